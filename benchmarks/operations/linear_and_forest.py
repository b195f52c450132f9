"""Direct calls of stats and randomForest, and bare objects read from R's files."""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.operations import Operation
from caretpy import glm, lm, partialPlot, predict, randomForest, readRDS, summary, tuneRF
from caretpy.parity.bridge import run_r

NUMBERS = ["small numbers", "large numbers"]
CLASSES = ["small classes", "large classes"]
FOREST_INPUTS = ["small classes", "middling classes"]
JOIN_IN_R = "d <- cbind(x, y = y)"
SELECTION_IN_R = "{0}(x, y, {0}Control = {0}Control({1}, method = 'cv', number = 2), ntree = 50)"


def build_lm_call(x, y):
    table = x.join(y)
    return lambda: predict(lm("y ~ .", table), table, interval="prediction")


def build_glm_call(x, y):
    table = x.join(y)
    return lambda: summary(glm("y ~ .", "binomial", table))


def build_forest_call(x, y):
    table = x.join(y)
    return lambda: predict(randomForest("y ~ .", table, ntree=100), table)


def build_partial_call(x, y):
    return partial(partialPlot, randomForest(x, y, ntree=50), x, "x1", plot=False)


def declare_reading(name, r_object, inputs):
    """Return the operation of reading `r_object` from a file, and predicting with it."""
    r_setup = f"{JOIN_IN_R}; set.seed(1); saveRDS({r_object}, path <- tempfile())"

    def build_call(x, y):
        directory = tempfile.TemporaryDirectory()  # deleted with the returned function
        source = f"{r_setup}; file.copy(path, target)"
        run_r(source, x=x, y=y, target=f"{directory.name}/object.rds")
        return lambda: predict(readRDS(Path(directory.name, "object.rds")), x)

    return Operation(f"readRDS of {name}", inputs, build_call, "predict(readRDS(path), x)", r_setup)


OPERATIONS = [
    Operation(
        "direct lm",
        NUMBERS,
        build_lm_call,
        'predict(lm(y ~ ., d), d, interval = "prediction")',
        JOIN_IN_R,
    ),
    Operation("direct glm", CLASSES, build_glm_call, "summary(glm(y ~ ., binomial, d))", JOIN_IN_R),
    Operation(
        "direct randomForest",
        FOREST_INPUTS,
        build_forest_call,
        "predict(randomForest::randomForest(y ~ ., d, ntree = 100), d)",
        JOIN_IN_R,
    ),
    Operation(
        "tuneRF",
        FOREST_INPUTS,
        # No step can improve by 100%, so both languages try the same three values.
        lambda x, y: partial(tuneRF, x, y, improve=1, trace=False, plot=False),
        "capture.output(randomForest::tuneRF(x, y, improve = 1, trace = FALSE, plot = FALSE))",
    ),
    Operation(
        "partialPlot",
        FOREST_INPUTS,
        build_partial_call,
        'randomForest::partialPlot(forest, x, "x1", plot = FALSE)',
        "forest <- randomForest::randomForest(x, y, ntree = 50)",
    ),
    declare_reading("glm", "glm(as.formula('y ~ .', globalenv()), binomial, d)", CLASSES),
    declare_reading("randomForest", "randomForest::randomForest(x, y, ntree = 100)", FOREST_INPUTS),
    declare_reading("preProcess", "preProcess(x, c('YeoJohnson', 'pca'))", NUMBERS),
    declare_reading("dummyVars", "dummyVars(as.formula('~ .', globalenv()), x)", NUMBERS),
    declare_reading("rfe", SELECTION_IN_R.format("rfe", "rfFuncs"), FOREST_INPUTS),
    declare_reading("sbf", SELECTION_IN_R.format("sbf", "rfSBF"), FOREST_INPUTS),
]
