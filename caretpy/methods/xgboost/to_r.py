"""How a call of xgbTree, xgbLinear or xgbDART is repeated in R."""

from collections.abc import Mapping
from typing import Any

from caretpy.methods.r_call import RCall
from caretpy.methods.xgboost.fitted import XgbBooster

_FIT_VERSION_KEY = "xgboost of the fit"


def _get_fit_versions(fitted: XgbBooster) -> dict[str, str]:
    return {_FIT_VERSION_KEY: fitted.version}


def _explain_mismatch(task: str, versions: Mapping[str, str]) -> str | None:
    r_version = ".".join(versions["xgboost"].split(".")[:3])  # R's package adds a fourth part
    if versions[_FIT_VERSION_KEY] == r_version:
        return None
    return (
        f"Likely cause: the fit was trained with xgboost {versions[_FIT_VERSION_KEY]}, but R has "
        f"{r_version}, and versions sample rows and columns differently. Install xgboost "
        f"{r_version} in Python, and train again."
    )


_DART_CHECK_GRID = {  # the default grid is slow, as a round's cost grows with the tree count
    "nrounds": [10, 20], "max_depth": [1, 2], "eta": 0.3, "gamma": 0, "subsample": 0.5,
    "colsample_bytree": 0.8, "rate_drop": [0.01, 0.5], "skip_drop": 0.05, "min_child_weight": 1,
}  # fmt: skip
_CHECK_TUNING: dict[str, dict[str, Any]] = {
    "xgbTree": {},
    "xgbLinear": {},
    "xgbDART": {"tuneGrid": _DART_CHECK_GRID},
}

R_CALL = RCall(
    keeps_underscores=True,
    minimum_caret="7.1-0",  # earlier versions cannot run xgboost 3
    check_arguments={
        (method, task): {"nthread": 1, **tuning}
        for method, tuning in _CHECK_TUNING.items()
        for task in ("classification", "regression")
    },
    get_fit_versions=_get_fit_versions,
    explain_mismatch=_explain_mismatch,
)
