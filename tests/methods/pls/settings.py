"""How the shared suites call the methods of the pls family."""

from tests.support.families import MethodSettings

_GRID = {"ncomp": [1, 3]}
_CALLS = [{"tuneGrid": {"ncomp": 3}}]

SETTINGS = {
    "kernelpls": MethodSettings(grid=_GRID),
    "pcr": MethodSettings(grid=_GRID, constant_column_calls=_CALLS),
    "pls": MethodSettings(grid=_GRID, constant_column_calls=_CALLS, random_loocv=True),
    "simpls": MethodSettings(grid=_GRID),
    "widekernelpls": MethodSettings(grid=_GRID),
}
