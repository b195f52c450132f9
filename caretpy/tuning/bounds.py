"""The limits that `predictionBounds` puts on numeric predictions."""

from typing import Any

from caretpy.inputs.tables import Outcome

BOUNDS_APPLIED = (
    "`predictionBounds` limited the resampled predictions; caret applies them only in `predict`."
)


def compute_outcome_limits(y: Outcome) -> tuple[float, float] | None:
    """Return the range of a numeric outcome, widened by 5% at each end."""
    if y.levels is not None:
        return None
    low, high = float(y.values.min()), float(y.values.max())
    return low - 0.05 * (high - low), high + 0.05 * (high - low)


def resolve_bounds(
    bounds: tuple[Any, Any], limits: tuple[float, float] | None
) -> list[float | None]:
    """Return the lower and upper bound, or None for each. True selects the value in `limits`."""
    pairs = zip(bounds, limits or (None, None), strict=True)
    return [limit if b is True else None if b is False else b for b, limit in pairs]
