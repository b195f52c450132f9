"""How the shared suites call LogitBoost."""

from tests.support.families import MethodSettings

SETTINGS = {"LogitBoost": MethodSettings(grid={"nIter": [1, 5, 11]})}
