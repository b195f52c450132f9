"""`read_csv`, `scale`, the splitters of other packages, and caret's helpers and simulators."""

import tempfile
from functools import partial

import caretpy
from benchmarks.operations import Operation

CLASSES = ("small classes", "large classes")
NUMBERS = ("small numbers", "large numbers")


def build_read_call(x, y):
    file = tempfile.NamedTemporaryFile(suffix=".csv")  # noqa: SIM115 (deleted with the call)
    x.assign(y=y).to_csv(file.name, index=False, float_format="%.15g")
    return lambda: caretpy.read_csv(file.name)


def build_class_distance_call(x, y):
    return lambda: caretpy.classDist(x, y).predict(x)


def build_simulator_operation(name, row_divisor=1):
    """Simulate as many rows as the input has, divided by `row_divisor`."""
    return Operation(
        name + f", 1/{row_divisor} of the rows" * (row_divisor > 1),
        NUMBERS,
        lambda x, y: partial(getattr(caretpy, name), len(x) // row_divisor),
        f"{name}(nrow(x) %/% {row_divisor})",
    )


OPERATIONS = [
    Operation(
        "read_csv",
        (*CLASSES, "wide numbers"),
        build_read_call,
        "read.csv(path)",
        "path <- tempfile(); write.csv(cbind(x, y), path, row.names = FALSE)",
    ),
    Operation("scale", NUMBERS, lambda x, y: partial(caretpy.scale, x), "scale(x)"),
    Operation(
        "sample_split",
        CLASSES,
        lambda x, y: partial(caretpy.sample_split, y),
        "caTools::sample.split(y)",
        'loadNamespace("caTools")',
    ),
    Operation(
        "kfold",
        CLASSES,
        lambda x, y: partial(caretpy.kfold, x, 5, y),
        "dismo::kfold(x, 5, y)",
        'loadNamespace("dismo")',
    ),
    Operation(
        "maxDissim, 20 rows",
        NUMBERS,
        lambda x, y: partial(caretpy.maxDissim, x[:5], x[5:], 20),
        "maxDissim(a, b, 20)",
        'loadNamespace("proxy"); a <- x[1:5, ]; b <- x[-(1:5), ]',
    ),
    Operation(
        "classDist and predict", CLASSES, build_class_distance_call, "predict(classDist(x, y), x)"
    ),
    Operation("nzv", NUMBERS, lambda x, y: partial(caretpy.nzv, x), "nzv(x)"),
    Operation("expoTrans", NUMBERS, lambda x, y: partial(caretpy.expoTrans, y), "expoTrans(y)"),
    Operation(
        "checkConditionalX",
        CLASSES,
        lambda x, y: partial(caretpy.checkConditionalX, x, y),
        "checkConditionalX(x, y)",
    ),
    Operation(
        "checkResamples",
        CLASSES,
        lambda x, y: partial(caretpy.checkResamples, caretpy.createResample(y, 5), x, y),
        "checkResamples(index, x, y)",
        "index <- createResample(y, 5)",
    ),
    *map(build_simulator_operation, ("twoClassSim", "SLC14_1", "LPH07_1", "LPH07_2")),
    build_simulator_operation("SLC14_2", row_divisor=4),
]
