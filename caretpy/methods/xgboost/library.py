"""The optional xgboost library."""

from types import ModuleType

MINIMUM_VERSION = (3, 2)
_FIRST_VERSION_WITHOUT_DART = (3, 3)
_INSTALL_COMMAND = "pip install --upgrade xgboost"


def import_xgboost() -> ModuleType:
    """Return the library, or raise `ImportError` with the command that installs it."""
    requirement = "xgbTree, xgbLinear and xgbDART need xgboost {}.{} or later".format(
        *MINIMUM_VERSION
    )
    try:
        import xgboost
    except ModuleNotFoundError as error:
        raise ImportError(f"{requirement}. Run: {_INSTALL_COMMAND}") from error
    if _parse_version(xgboost) < MINIMUM_VERSION:
        raise ImportError(f"{requirement}, not {xgboost.__version__}. Run: {_INSTALL_COMMAND}")
    return xgboost


def get_dropout_booster() -> str:
    """Return the `booster` that takes `rate_drop`. Later versions merge "dart" into "gbtree"."""
    return "dart" if _parse_version(import_xgboost()) < _FIRST_VERSION_WITHOUT_DART else "gbtree"


def _parse_version(xgboost: ModuleType) -> tuple[int, ...]:
    return tuple(int(part) for part in xgboost.__version__.split(".")[:2])
