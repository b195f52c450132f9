"""pROC's functions."""

from functools import partial

import caretpy
from benchmarks.operations import Operation

INPUTS = ("small classes", "large classes")
R_SETUP = """scores <- list(rowSums(x), x$x1 + x$x2 + x$x4 / 3)
    curves <- lapply(scores, function(score) pROC::roc(y, score, direction = "<", quiet = TRUE))"""


def build_operation(subject, run, r_code):
    def build_call(x, y):
        scores = x.sum(axis=1), x["x1"] + x["x2"] + x["x4"] / 3
        curves = [caretpy.roc(y, score, direction="<", quiet=True) for score in scores]
        return partial(run, y=y, score=scores[0], curves=curves)

    return Operation(subject, INPUTS, build_call, f"pROC::{r_code}", R_SETUP)


OPERATIONS = [
    build_operation(
        "roc and auc",
        lambda y, score, **_: caretpy.roc(y, score, quiet=True).auc,
        "roc(y, scores[[1]], quiet = TRUE)",
    ),
    build_operation("ci_auc", lambda curves, **_: caretpy.ci_auc(curves[0]), "ci.auc(curves[[1]])"),
    build_operation(
        "ci_auc, 100 bootstraps",
        lambda curves, **_: caretpy.ci_auc(curves[0], method="bootstrap", boot_n=100),
        'ci.auc(curves[[1]], method = "bootstrap", boot.n = 100)',
    ),
    build_operation(
        "coords",
        lambda curves, **_: caretpy.coords(curves[0], "best"),
        'coords(curves[[1]], "best")',
    ),
    build_operation(
        "ci_coords, 5 bootstraps",
        lambda curves, **_: caretpy.ci_coords(curves[0], 0.9, "specificity", boot_n=5),
        'ci.coords(curves[[1]], 0.9, "specificity", boot.n = 5)',
    ),
    build_operation(
        "roc_test",
        lambda curves, **_: caretpy.roc_test(*curves),
        "roc.test(curves[[1]], curves[[2]])",
    ),
    Operation(
        "multiclass_roc",
        ("glass classes", "middling classes"),
        lambda x, y: lambda: caretpy.multiclass_roc(y, x["x1"]).auc,
        "pROC::multiclass.roc(y, x$x1, quiet = TRUE)",
    ),
]
