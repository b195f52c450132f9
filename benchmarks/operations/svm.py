"""The direct calls of e1071 and kernlab."""

from functools import partial

from benchmarks.operations import Operation
from caretpy import ksvm, sigest, svm

_INPUTS = ("small classes", "small numbers", "middling classes")

OPERATIONS = [
    Operation(
        "svm",
        (*_INPUTS, "descriptors numbers"),
        lambda x, y: partial(svm, x, y),
        "e1071::svm(x, y)",
    ),
    Operation(
        "svm with probabilities",
        ("small classes", "middling classes"),
        lambda x, y: partial(svm, x, y, probability=True),
        "e1071::svm(x, y, probability = TRUE)",
    ),
    Operation(
        "ksvm",
        (*_INPUTS, "descriptors numbers"),
        lambda x, y: partial(ksvm, x, y),
        "kernlab::ksvm(x, y)",
        "x <- as.matrix(x)",
    ),
    Operation(
        "sigest",
        ("small numbers", "large numbers"),
        lambda x, y: partial(sigest, x),
        "kernlab::sigest(x)",
        "x <- as.matrix(x)",
    ),
]
