"""The names of the resampling methods, in any letter case.

caret draws the resamples by the lower-cased name, but selects the estimator by the exact one.
"""

from collections.abc import Collection
from typing import Any

from caretpy.methods.spec import FitDiagnostics
from caretpy.rcompat.emulation import current_emulation
from caretpy.runtime.validation import validate_choice

BOOTSTRAPS = ("boot", "boot632", "optimism_boot", "boot_all")

ESTIMATOR_APPLIED = (
    "The bootstrap estimate was corrected as `method` says; caret does so only for a name in "
    "lower case."
)


def read_method_name(method: Any, allowed: Collection[str]) -> str:
    """Return the spelling in `allowed` of `method`, unless another spelling changes the result.

    Only "LOOCV" pools the rows, whereas "loocv" averages their scores. A corrected bootstrap keeps
    its spelling for `resolve_bootstrap_name`.
    """
    if isinstance(method, str) and method not in allowed:
        lower_name = method.lower()
        for name in allowed:
            if name.lower() == lower_name:
                return method if name in BOOTSTRAPS[1:] else "loocv" if name == "LOOCV" else name
    return validate_choice(method, "method", allowed)


def resolve_bootstrap_name(method: str, log: FitDiagnostics | None = None) -> str:
    """Resolve a name such as "Boot632", which caret runs as "boot". Return others unchanged."""
    if method.islower() or method.lower() not in BOOTSTRAPS:
        return method
    if current_emulation.get().reproduces_caret_bugs:
        return "boot"
    if log is not None:
        log.record_deviation(ESTIMATOR_APPLIED)
    return method.lower()
