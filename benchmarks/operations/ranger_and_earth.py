"""`ranger` and `earth`."""

from functools import partial

from benchmarks.operations import Operation
from caretpy import earth, ranger

OPERATIONS = [
    Operation(
        "ranger()",
        ("small classes", "middling classes"),
        lambda x, y: partial(ranger, x, y, num_trees=200),
        "ranger::ranger(x = x, y = y, num.trees = 200, num.threads = 2)",
    ),
    Operation(
        "earth()",
        ("small numbers", "large numbers"),
        lambda x, y: partial(earth, x, y),
        "earth::earth(x, y)",
    ),
]
