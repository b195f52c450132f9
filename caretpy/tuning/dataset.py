"""The training `Dataset`, read from `x` and `y` or a formula."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from caretpy.inputs import frames
from caretpy.inputs.schema import Schema
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.enclosing import trace_source_rows
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.factors import LOGICAL
from caretpy.resampling.copies import has_copies
from caretpy.resampling.training_rows import (
    read_subset_rows,
    read_weights,
    select_complete_rows,
    separate_weights,
    validate_na_action,
    validate_weights,
)
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.messages import Argument, Message
from caretpy.runtime.validation import format_quoted_list

if TYPE_CHECKING:
    from caretpy.inputs.formula import Design

UNUSED_LEVELS = "Unused categories of predictors were dropped; caret keeps them as empty levels."
WEIGHTS_EXCLUDED = (
    "The formula's `.` left out the `weights` column; caret makes it a predictor too."
)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Validated training data.

    Attributes:
        index: The rows' labels in the user's frame.
        frame, rows: For a formula, the columns it names, and the rows of them that were kept.
        dropped_levels: Whether a predictor had unused categories.
        logicals: The indices in `x` of columns that were given as booleans.
        source_rows: Each row's index in the user's table, if some rows may be copies of one.
        is_renumbered: Whether `subset` or `na_action` moved or dropped rows.
        excludes_weights: Whether the formula's dot left out the column of `weights`.
        lists_weights: Whether a formula's `to_frame` has ``.weights``, as from caret 7.1-0.
    """

    x: Predictors
    y: Outcome
    weights: FloatArray | None
    index: pd.Index
    design: Design | None = None
    frame: pd.DataFrame | None = None
    rows: IntArray | None = None
    dropped_levels: bool = False
    logicals: tuple[int, ...] = ()
    source_rows: IntArray | None = None
    is_renumbered: bool = False
    excludes_weights: bool = False
    lists_weights: bool = False

    @property
    def schema(self) -> Schema:
        return Schema(self.x.names, self.x.factors, self.y.levels, self.design)

    def copy_with_empty_cache(self) -> Dataset:
        """Return a shallow copy with an empty `x.shared` cache, which is freed after the run."""
        return replace(self, x=self.x.with_rows(self.x.values))

    def with_logical_factors(self) -> Dataset:
        factors = self.x.factors | dict.fromkeys(self.logicals, LOGICAL)
        return replace(self, x=replace(self.x, factors=dict(sorted(factors.items()))))

    def get_raw_predictors(self) -> pd.DataFrame:
        """Return the predictors as they were before any formula expanded them."""
        if self.frame is None:
            return self.x.to_frame(self.index)
        if self.design is None:  # a fit read from R
            return self.frame.drop(columns=[".outcome", ".weights"], errors="ignore")
        return self.frame.iloc[self.rows].drop(columns=[self.design.outcome], errors="ignore")

    def to_frame(self) -> pd.DataFrame:
        """Return caret's ``trainingData``: the predictors as given, and ``.outcome``."""
        if self.frame is not None and self.design is None:
            return self.frame.copy()
        predictors = self.get_raw_predictors()
        if self.frame is not None and self.design is not None:
            renamed = {self.design.outcome: _make_unique_name(".outcome", predictors)}
            table = self.frame.iloc[self.rows].rename(columns=renamed)
            extras = (
                {_make_unique_name(".weights", table): self.weights} if self.lists_weights else {}
            )
            return table.assign(**extras)
        extras = {".outcome": self.y.to_series(self.index).array, ".weights": self.weights}
        return predictors.assign(
            **{_make_unique_name(k, predictors): v for k, v in extras.items() if v is not None}
        )


def _make_unique_name(name: str, frame: pd.DataFrame) -> str:
    return _make_unique_name(f".{name}", frame) if name in frame else name


def get_x_or_formula(x: Any, form: str | None) -> Any:
    """Return the first argument of `read_dataset`, which caret accepts as `x` or `form`."""
    if form is not None and x is not None:
        raise TypeError("Pass only one of `x` and `form`.")
    return form or x


def read_dataset(
    x: Any,
    y: Any = None,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    keep_unused: bool = False,
    contrasts: Mapping[str, Any] | None = None,
) -> Dataset:
    """Read ``(x, y)``, or ``(formula, data)``. By default, incomplete rows are kept."""
    action = validate_na_action(na_action)
    if isinstance(x, str):
        if (data is None) == (y is None):
            raise TypeError('A formula needs `data`, and no `y`: train("y ~ .", data=frame).')
        return _read_formula_dataset(
            x, y if data is None else data, weights, subset, action, keep_unused, contrasts
        )
    if contrasts is not None:
        raise TypeError('`contrasts` needs a formula, as in train("y ~ .", data=frame).')
    if x is None or y is None or data is not None:
        raise TypeError("Pass the predictors `x` and the outcome `y`, or a formula and `data`.")
    frame, outcome = frames.as_frame(x), frames.as_series(y)
    frames.check_paired(x=frames.get_pairing_view(x, frame), y=frames.get_pairing_view(y, outcome))
    dtypes = frame.dtypes.tolist()
    predictors = frames.encode_predictors(frame, dtypes, drop_unused=not keep_unused)
    rows = read_subset_rows(outcome, subset)
    if action in ("omit", "exclude"):
        incomplete = np.isnan(predictors.values).any(axis=1) | outcome.isna().to_numpy()
        rows = select_complete_rows(rows, incomplete, weights, frame)
    if not np.array_equal(rows, np.arange(len(frame))):
        predictors = frames.encode_predictors(frame.iloc[rows], dtypes, drop_unused=not keep_unused)
    has_dropped_levels = (
        not keep_unused and bool(predictors.factors) and _has_unused_levels(frame, rows)
    )
    predictors = check_missing_values(predictors, action)
    details = {
        "dropped_levels": has_dropped_levels,
        "logicals": _find_logical_columns(frame, dtypes),
    }
    return _build_dataset(predictors, outcome, weights, frame, rows, **details)


def _find_logical_columns(frame: pd.DataFrame, dtypes: list[Any]) -> tuple[int, ...]:
    candidate_columns = (j for j, dtype in enumerate(dtypes) if dtype.kind in "bO")
    return tuple(j for j in candidate_columns if frames.is_logical(frame.iloc[:, j]))


def _read_formula_dataset(
    formula: str,
    data: Any,
    weights: Any,
    subset: Any,
    action: str,
    keep_unused: bool,
    contrasts: Any,
) -> Dataset:
    from caretpy.inputs.formula import Coding, fit_design

    frame = frames.as_frame(data, "data")
    emulation = current_emulation.get()
    frame, weights, excludes_weights = separate_weights(formula, frame, weights)
    design = fit_design(formula, frame, not keep_unused, Coding.from_contrasts(contrasts))
    outcome = design.evaluate_response(frame)
    rows = read_subset_rows(outcome, subset)
    if action in ("omit", "exclude"):
        rows = select_complete_rows(rows, design.find_incomplete_rows(frame), weights, frame)
    if len(np.unique(rows)) < len(frame):
        design = design.drop_unused_levels(frame, rows, text_only=True)
    predictors = check_missing_values(design.build_training_predictors(frame, rows), action)
    factors = [name for name in design.untransformed_columns if str(name) in design.fitted_terms]
    has_dropped_levels = not keep_unused and _has_unused_levels(frame[factors])
    lists_weights = weights is not None and len(rows) == len(frame)
    dataset = _build_dataset(
        predictors, outcome, weights, frame, rows, dropped_levels=has_dropped_levels
    )
    return replace(
        dataset,
        design=design,
        frame=frames.select_named_columns(frame, design.variables).copy(),
        rows=rows,
        excludes_weights=excludes_weights,
        lists_weights=lists_weights and not emulation.is_caret_up_to("7.0-1"),
    )


def _has_unused_levels(frame: pd.DataFrame, rows: IntArray | slice = slice(None)) -> bool:
    return any(
        frame.iloc[rows, j].nunique() < len(dtype.categories)
        for j, dtype in enumerate(frame.dtypes.tolist())
        if isinstance(dtype, pd.CategoricalDtype)
    )


def check_missing_values(x: Predictors, action: str) -> Predictors:
    if action == "fail" and np.isnan(x.values).any():
        raise ValueError(format_missing_values_error(x))
    return x


def format_missing_values_error(x: Predictors) -> str:
    names = [x.names[j] for j in np.flatnonzero(np.isnan(x.values).any(axis=0))]
    return Message(
        t"Columns {format_quoted_list(names)} have missing values. "
        t"Drop those rows with {Argument('na_action', 'omit')}, or "
        t'impute numbers with {Argument("preProcess", "medianImpute")}, "knnImpute" or "bagImpute".'
    )


def _build_dataset(
    x: Predictors,
    outcome: pd.Series,
    weights: Any,
    frame: pd.DataFrame,
    rows: IntArray,
    **details: Any,
) -> Dataset:
    """Subset `outcome`, `weights` and the index to `rows`. `x` is already subsetted."""
    index = frame.index
    case_weights = None if weights is None else validate_weights(read_weights(weights, frame)[rows])
    if not np.array_equal(rows, np.arange(len(frame))):
        outcome, index = outcome.iloc[rows], index[rows]
        details |= {"is_renumbered": True, "source_rows": rows if has_copies(rows) else None}
    y = frames.read_complete_outcome(outcome, drop_unused=True)
    check_trainable(x, y)
    if (source_rows := trace_source_rows(x, y, index)) is not None:
        details["source_rows"] = source_rows
    return Dataset(x, y, case_weights, index, **details)


def check_trainable(x: Predictors, y: Outcome) -> None:
    if len(x) < 2 or not x.names:
        raise ValueError(
            f"Training needs at least 2 rows and 1 predictor, but has {len(x)} and {len(x.names)}."
        )
    if y.levels is not None and len(y.levels) < 2:
        raise ValueError(
            f"The outcome has only one class, {format_quoted_list(y.levels.labels)}. "
            "It needs at least two."
        )
