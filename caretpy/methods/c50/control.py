"""`C5_0Control`, and the validation of the `control` and `costs` arguments."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from caretpy.methods.spec import FitContext
from caretpy.rcompat.formats import as_text
from caretpy.rcompat.session import get_current_stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_bool,
    validate_float,
    validate_integer,
)

SEED_RANGE = 4096
_MAX_BAND_COUNT = 10_000
_MAX_COST = 1e9


def C5_0Control(
    subset: bool = True,
    bands: int = 0,
    winnow: bool = False,
    noGlobalPruning: bool = False,
    CF: float = 0.25,
    minCases: int = 2,
    fuzzyThreshold: bool = False,
    sample: float = 0.0,
    seed: int | None = None,
    earlyStopping: bool = True,
    label: str = "outcome",
) -> dict[str, Any]:
    """Return the `control` argument of the C5.0 methods, as R's ``C5.0Control`` does.

    Args:
        subset: Whether a factor's levels may share a branch.
        bands: Order the rules by utility, and report the errors of this many prefixes of them.
        winnow: Whether to remove unhelpful predictors first. ``method="C5.0"`` tunes this.
        noGlobalPruning: Whether to skip the last pruning step, which considers the whole tree.
        CF: The confidence level of pruning. A smaller value prunes more.
        minCases: The weight that at least two branches of each split must have.
        fuzzyThreshold: Whether values near a threshold follow both branches.
        sample: The fraction of the rows to train on; 0 for all. The others are a test set.
        seed: The seed of that sample. If there is a `sample`, the default is drawn at random.
        earlyStopping: Whether boosting stops at a very accurate or very inaccurate classifier.
        label: The outcome's name in the summary.

    >>> C5_0Control(CF=0.1, minCases=5)["minCases"]
    5
    """
    if not isinstance(label, str):
        raise TypeError(f"`label` must be a string, not {label!r}.")
    if validate_integer(bands, "bands", 0, _MAX_BAND_COUNT) == 1:
        raise ValueError(f"`bands` must be 0, or from 2 to {_MAX_BAND_COUNT}, not 1.")
    control: dict[str, Any] = {
        "subset": validate_bool(subset, "subset"),
        "bands": int(bands),
        "winnow": validate_bool(winnow, "winnow"),
        "noGlobalPruning": validate_bool(noGlobalPruning, "noGlobalPruning"),
        "CF": validate_float(CF, "CF", 0, 1),
        "minCases": validate_integer(minCases, "minCases", 0, 2**31 - 1),
        "fuzzyThreshold": validate_bool(fuzzyThreshold, "fuzzyThreshold"),
        "sample": validate_float(sample, "sample", 0, 0.999),
        "earlyStopping": validate_bool(earlyStopping, "earlyStopping"),
        "label": label,
    }
    if seed is None:
        # R evaluates `control = C5.0Control()` after `train` has drawn its resamples. Python
        # evaluates it before, so drawing an unused seed would change them.
        seed = int(get_current_stream().sample_int(SEED_RANGE, 1)[0]) if sample else 0
    return control | {"seed": validate_integer(seed, "seed") % SEED_RANGE}


def read_control(control: Any) -> dict[str, Any]:
    """Return the validated `control`, or the default one if it is None."""
    default = C5_0Control()
    if control is None:
        return default
    if not isinstance(control, Mapping) or control.keys() != default.keys():
        raise TypeError(f"`control` must be a result of `C5_0Control`, not {control!r}.")
    return C5_0Control(**control)


def read_costs(training: FitContext) -> FloatArray | None:
    """Return `costs` with a row for each predicted class and a column for each true one."""
    costs, levels = training.options["costs"], training.y.levels
    if costs is None:
        return None
    assert levels is not None
    if isinstance(costs, pd.DataFrame) and not isinstance(costs.columns, pd.RangeIndex):
        rows = costs.columns if isinstance(costs.index, pd.RangeIndex) else costs.index
        if any(list(map(as_text, labels)) != levels.texts for labels in (rows, costs.columns)):
            raise ValueError(
                "The rows and the columns of `costs` must both be the classes "
                f"{format_quoted_list(levels.labels)}, in this order."
            )
    try:
        matrix = np.array(costs, float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"`costs` must be a matrix of numbers, not {costs!r}.") from error
    if matrix.shape != (len(levels), len(levels)):
        raise ValueError(
            f"`costs` must be a {len(levels)} by {len(levels)} matrix, with a row and a column for "
            f"each class, but has the shape {matrix.shape}."
        )
    if not ((matrix >= 0) & (matrix <= _MAX_COST)).all():
        raise ValueError(f"`costs` must hold numbers from 0 to {_MAX_COST:g}, not {costs!r}.")
    if (matrix[~np.eye(len(levels), dtype=bool)] < 1).any():
        training.log.warn("C5.0 treats `costs` below 1 as 1. Scale them so that the smallest is 1.")
    return matrix


def get_effective_costs(matrix: FloatArray | None) -> Any:
    """Return the costs in single precision and at least 1, or None if they are then all equal."""
    if matrix is None:
        return None
    costs = np.maximum(matrix, 1).astype(np.float32)
    np.fill_diagonal(costs, 0)
    return costs if costs.max() > 1 else None
