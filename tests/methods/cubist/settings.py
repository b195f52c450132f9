"""How the shared suites call the methods of the cubist family."""

from tests.support.families import MethodSettings

_GRID = {"committees": [1, 3], "neighbors": [0, 2, 9]}

SETTINGS = {
    "cubist": MethodSettings(
        quick_arguments={"tuneGrid": _GRID},
        grid=_GRID,
        constant_column_calls=[{"tuneGrid": {"committees": 3, "neighbors": k}} for k in (0, 5)],
        single_candidate={"committees": 2, "neighbors": 3},
        random_loocv=True,
    )
}
