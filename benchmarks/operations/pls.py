"""`plsr` with its cross-validation, and `plsda`."""

from functools import partial

from benchmarks.operations import Operation
from caretpy import plsda, plsr

OPERATIONS = [
    Operation(
        "plsr()",
        ("small numbers", "large numbers"),
        lambda x, y: partial(plsr, "y ~ .", x.assign(y=y), 8, validation="CV"),
        'pls::plsr(y ~ ., 8, data = d, validation = "CV")',
        "d <- cbind(x, y)",
    ),
    Operation(
        "plsda()",
        ("small classes", "large classes"),
        lambda x, y: partial(plsda, x, y, 8),
        "caret::plsda(x, y, 8)",
    ),
]
