"""`avNNet`."""

from functools import partial

from benchmarks.operations import Operation
from caretpy import avNNet

OPERATIONS = [
    Operation(
        "avNNet()",
        ("small classes", "large classes"),
        lambda x, y: partial(avNNet, x, y, size=3, decay=0.1, repeats=2, maxit=50, trace=False),
        "caret::avNNet(x, y, size = 3, decay = 0.1, repeats = 2, maxit = 50, trace = FALSE)",
    )
]
