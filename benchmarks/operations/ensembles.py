"""Stacking, beside caretEnsemble; and the synthetic samplers, beside ROSE and themis."""

from functools import partial

import caretpy
from benchmarks.operations import Operation

STACKING_TARGET = 5
MEMBERS = ("glm", "knn", "rpart", "pls")
R_LIST = f"caretEnsemble::caretList(x, y, methodList = c({', '.join(map(repr, MEMBERS))}))"
STACKING_INPUTS = ("small classes", "descriptors numbers")
SAMPLING_INPUTS = ("small classes", "large classes")


def build_list(x, y):
    return caretpy.caretList(x, y, methodList=MEMBERS)


def build_stacking_operation(subject, combine, r_code):
    def build_call(x, y):
        return lambda: combine(build_list(x, y))

    code = f"caretEnsemble::{r_code.format(R_LIST)}"
    return Operation(subject, STACKING_INPUTS, build_call, code, "library(pls)", STACKING_TARGET)


def drop_first_class_rows(x, y):
    """Keep a third of the first class, so that the sampler has rows to add."""
    frame = x.assign(y=y)
    return frame[(y.cat.codes > 0) | (frame.index % 3 == 0)]


R_FRAME = "frame <- cbind(x, y = y)[as.integer(y) > 1 | seq_along(y) %% 3 == 1, ]"
OPERATIONS = [
    build_stacking_operation(
        "caretList and caretStack",
        partial(caretpy.caretStack, method="glm"),
        'caretStack({}, method = "glm")',
    ),
    build_stacking_operation(
        "caretList and caretEnsemble", caretpy.caretEnsemble, "caretEnsemble({})"
    ),
    Operation(
        "ROSE",
        SAMPLING_INPUTS,
        lambda x, y: partial(caretpy.ROSE, "y ~ .", drop_first_class_rows(x, y)),
        "ROSE::ROSE(y ~ ., frame)",
        R_FRAME,
    ),
    Operation(
        "SMOTE",
        SAMPLING_INPUTS,
        lambda x, y: partial(caretpy.SMOTE, drop_first_class_rows(x, y), "y"),
        'themis::smote(frame, "y")',
        R_FRAME,
        optional_package="themis",
    ),
]
