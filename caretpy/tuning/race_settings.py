"""The `adaptive` argument of `trainControl`."""

from collections.abc import Mapping
from typing import Any

from caretpy.runtime.validation import (
    validate_argument_names,
    validate_bool,
    validate_choice,
    validate_float,
    validate_integer,
)

ADAPTIVE_METHODS = {"adaptive_cv": "repeatedcv", "adaptive_boot": "boot", "adaptive_LGOCV": "LGOCV"}
"""Each adaptive method, and the method whose resamples it draws."""

DEFAULT_RACE_SETTINGS = {"min": 5, "alpha": 0.05, "method": "gls", "complete": True}


def read_race_settings(adaptive: Any) -> dict[str, Any]:
    """Return `adaptive`, validated, with the defaults of the entries that it omits."""
    if not isinstance(adaptive, Mapping | None):
        raise TypeError(f"`adaptive` must be a dict, such as {{'min': 5}}, not {adaptive!r}.")
    validate_argument_names(adaptive or {}, DEFAULT_RACE_SETTINGS, "`adaptive`")
    settings = DEFAULT_RACE_SETTINGS | dict(adaptive or {})
    return {
        "min": validate_integer(settings["min"], "adaptive['min']", low=2),
        "alpha": validate_float(settings["alpha"], "adaptive['alpha']", low=1e-7, high=1),
        "method": validate_choice(settings["method"], "adaptive['method']", ("gls", "BT")),
        "complete": validate_bool(settings["complete"], "adaptive['complete']"),
    }


def require_resamples_to_race(settings: Mapping[str, Any], resample_count: int) -> None:
    if settings["min"] >= resample_count:
        raise ValueError(
            f"`adaptive['min']` is {settings['min']}, but must be less than the number of "
            f"resamples, {resample_count}. Lower it, or use more resamples."
        )
