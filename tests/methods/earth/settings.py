"""How the shared suites call the methods of the earth family."""

from dataclasses import replace

from tests.support.families import MethodSettings

# caret 7.0-1 cannot build the default grid from predictors that are yet to be imputed.
_GRID = {"nprune": [3, 6], "degree": 1}
_CANDIDATE = {"nprune": 5, "degree": 2}
_PRUNED = MethodSettings(
    quick_arguments={"tuneGrid": _GRID}, grid=_GRID, single_candidate=_CANDIDATE
)

SETTINGS = {
    "bagEarth": MethodSettings(
        quick_arguments={"B": 3, "tuneGrid": _GRID}, single_candidate=_CANDIDATE
    ),
    "earth": _PRUNED,
    # Without a penalty, pruning never leaves only the intercept, on which caret aborts.
    "fda": replace(_PRUNED, quick_arguments={"tuneGrid": _GRID, "penalty": -1}),
    "gcvEarth": MethodSettings(grid={"degree": [1, 2]}),
}
