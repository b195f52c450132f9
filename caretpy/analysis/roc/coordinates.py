"""`coords`: thresholds and rates at chosen points of a ROC curve."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from caretpy.analysis.roc.building import require_curve
from caretpy.analysis.roc.points import AreaSettings, RocPoints
from caretpy.runtime.arrays import BoolArray, FloatArray
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_choice

DEFAULT_COLUMNS = ("threshold", "specificity", "sensitivity")


class _Rows(NamedTuple):
    """Points on `curve`. `weight` is the value of specificity relative to sensitivity."""

    threshold: FloatArray
    specificity: FloatArray
    sensitivity: FloatArray
    curve: RocPoints
    weight: float

    def __call__(self, name: str) -> FloatArray:
        return _FORMULAS[name](self)

    @property
    def scale(self) -> float:
        return self.curve.scale

    def compute_share(self, part: str, other: str) -> FloatArray:
        return self.scale * self(part) / (self(part) + self(other))

    def take(self, indices: Any) -> _Rows:
        threshold, specificity, sensitivity = (column[indices] for column in self[:3])
        return _Rows(threshold, specificity, sensitivity, self.curve, self.weight)


def _complement(name: str) -> Callable[[_Rows], FloatArray]:
    return lambda rows: rows.scale - rows(name)


def _compute_corner_distance(rows: _Rows) -> FloatArray:
    return rows("1-sensitivity") ** 2 + rows.weight * rows("1-specificity") ** 2


_FORMULAS: dict[str, Callable[[_Rows], FloatArray]] = {
    "threshold": lambda rows: rows.threshold,
    "specificity": lambda rows: rows.specificity,
    "sensitivity": lambda rows: rows.sensitivity,
    "accuracy": lambda rows: (
        rows.scale * (rows("tp") + rows("tn")) / (rows.curve.case_count + rows.curve.control_count)
    ),
    "tn": lambda rows: rows.specificity * rows.curve.control_count / rows.scale,
    "tp": lambda rows: rows.sensitivity * rows.curve.case_count / rows.scale,
    "fn": lambda rows: rows.curve.case_count - rows("tp"),
    "fp": lambda rows: rows.curve.control_count - rows("tn"),
    "npv": lambda rows: rows.compute_share("tn", "fn"),
    "ppv": lambda rows: rows.compute_share("tp", "fp"),
    "fdr": lambda rows: rows.compute_share("fp", "tp"),
    "fpr": _complement("specificity"),
    "tpr": lambda rows: rows.sensitivity,
    "tnr": lambda rows: rows.specificity,
    "fnr": lambda rows: rows.compute_share("fn", "tp"),
    **{
        f"1-{name}": _complement(name)
        for name in ("specificity", "sensitivity", "accuracy", "npv", "ppv")
    },
    "precision": lambda rows: rows("ppv"),
    "recall": lambda rows: rows.sensitivity,
    "lr_pos": lambda rows: rows.sensitivity / rows("1-specificity"),
    "lr_neg": lambda rows: rows("1-sensitivity") / rows.specificity,
    "youden": lambda rows: rows.sensitivity + rows.weight * rows.specificity,
    "closest.topleft": lambda rows: _compute_corner_distance(rows) / rows.scale,
}
_ASCENDING = ("specificity", "tn", "fn", "tnr", "fnr", "1-sensitivity")
_DESCENDING = ("sensitivity", "tp", "fp", "tpr", "fpr", "1-specificity", "recall")
_SHORT_NAMES = {"t": "threshold", "topleft": "closest.topleft", "npe": "1-npv", "ppe": "1-ppv"}


@dataclass(frozen=True, eq=False)
class CoordinateQuery:
    """Validated arguments of `coords`, which a bootstrap applies to each of its curves."""

    x: str | FloatArray
    input: str
    ret: list[str]
    best_method: str
    weight: float
    area: AreaSettings

    def evaluate(self, curve: RocPoints) -> FloatArray:
        """Return a row for each selected point, and a column for each of `ret`."""
        rows = _Rows(curve.thresholds, curve.specificities, curve.sensitivities, curve, self.weight)
        if isinstance(self.x, str):
            rows = self._select_named(rows)
        elif self.input == "threshold":
            indices = np.searchsorted(curve.values, curve.sign * self.x)
            rows = rows.take(indices)._replace(threshold=self.x)
        else:
            rows = _interpolate_rows(rows, self.input, self.x)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.column_stack([rows(name) for name in self.ret])

    def _select_named(self, all_rows: _Rows) -> _Rows:
        rows, focus = all_rows, self.area.focus
        if self.area.limits:
            upper, lower = self.area.limits
            rows = rows.take((lower <= rows(focus)) & (rows(focus) <= upper))
        if self.x == "all":
            return _add_limit_rows(rows, all_rows, self.area)
        if len(rows.threshold) < 2:
            return rows
        if self.x == "local maximas":
            return rows.take(_find_corners(rows))
        merit = rows("youden") if self.best_method == "youden" else -_compute_corner_distance(rows)
        return rows.take(merit == merit.max())


def _interpolate_rows(rows: _Rows, name: str, targets: FloatArray) -> _Rows:
    """Return the points where `name` equals `targets`: the best of several, or an interpolation."""
    is_descending = name in _DESCENDING
    if is_descending:
        rows = rows.take(slice(None, None, -1))
    values = rows(name)
    if ((targets < values[0]) | (targets > values[-1])).any():
        raise ValueError(
            f"`x` must be a {name} from {values[0]:g} to {values[-1]:g}, not {targets}."
        )
    above = np.searchsorted(values, targets)
    is_exact = values[above] == targets
    below = np.where(is_exact, above, above - 1)
    widths = np.where(is_exact, 1.0, values[above] - values[below])
    fractions = (values[above] - targets) / widths
    specificity, sensitivity = (
        rate[above] + fractions * (rate[below] - rate[above])
        for rate in (rows.specificity, rows.sensitivity)
    )
    threshold = np.where(is_exact & (name in DEFAULT_COLUMNS), rows.threshold[above], np.nan)
    return rows._replace(threshold=threshold, specificity=specificity, sensitivity=sensitivity)


def _add_limit_rows(rows: _Rows, all_rows: _Rows, area: AreaSettings) -> _Rows:
    """Extend the `rows` of a partial area to its limits."""
    limits = sorted(area.limits or (), reverse=area.focus in _DESCENDING)
    for side, limit in enumerate(limits):
        if limit not in rows(area.focus):
            extra = _interpolate_rows(all_rows, area.focus, np.array([limit]))
            parts = (rows, extra) if side else (extra, rows)
            columns = [np.concatenate([part(name) for part in parts]) for name in DEFAULT_COLUMNS]
            rows = _Rows(columns[0], columns[1], columns[2], rows.curve, rows.weight)
    return rows


def _find_corners(rows: _Rows) -> BoolArray:
    """Return the points from which neither neighbour gains one rate at no cost in the other."""
    is_more_specific = np.append(True, np.diff(rows.specificity) > 0)
    is_more_sensitive = np.append(np.diff(rows.sensitivity) < 0, True)
    is_more_sensitive[1:] |= rows.sensitivity[1:] == 0
    return is_more_specific & is_more_sensitive


def read_query(
    curve_area: AreaSettings,
    x: Any,
    input: str,
    ret: Any,
    best_method: str = "youden",
    best_weights: Sequence[float] = (1, 0.5),
) -> CoordinateQuery:
    if np.shape(best_weights) != (2,) or not (best_weights[0] > 0 and 0 < best_weights[1] < 1):
        raise ValueError(
            "`best_weights` must be the relative cost of a false negative, and a prevalence "
            f"between 0 and 1, not {best_weights!r}."
        )
    cost, prevalence = best_weights
    if isinstance(x, str):
        x = match_choice(x, "x", ("all", "local maximas", "best"))
    elif not len(x := np.array(x, float).ravel()) or np.isnan(x).any():
        raise ValueError(f"`x` must be at least one number, with none missing, not {x}.")
    names = [ret] if isinstance(ret, str) else list(ret)
    input = _match_name(input, "input", _FORMULAS)
    return CoordinateQuery(
        x,
        validate_choice(input, "input", ("threshold", *_ASCENDING, *_DESCENDING)),
        list(_FORMULAS) if names == ["all"] else [_match_name(n, "ret", _FORMULAS) for n in names],
        _match_name(best_method, "best_method", ("youden", "closest.topleft")),
        (1 - prevalence) / (cost * prevalence),
        curve_area,
    )


def _match_name(value: str, argument: str, allowed: Any) -> str:
    return match_choice(_SHORT_NAMES.get(value, value), argument, allowed)


def coords(
    roc: Any,
    x: Any = "all",
    input: str = "threshold",
    ret: Any = DEFAULT_COLUMNS,
    *,
    ignore_partial_auc: bool = False,
    best_method: str = "youden",
    best_weights: Sequence[float] = (1, 0.5),
    transpose: bool = False,
) -> pd.DataFrame:
    """Return a row for each chosen point of a curve.

    Args:
        x: "all", "local maximas", "best" (a row for each tie), or values of `input`.
        input: "threshold", or a monotone rate or count, between whose values it interpolates.
        ret: The columns, such as "accuracy", "ppv" or "lr_pos"; or "all".
        best_method: "youden", or "closest.topleft".
        best_weights: The cost of a false negative relative to a false positive; the prevalence.

    >>> from caretpy import roc
    >>> coords(roc([0, 0, 1, 1, 1], [1, 3, 2, 4, 5], quiet=True), "best").round(2)
       threshold  specificity  sensitivity
    0        3.5          1.0         0.67
    """
    curve = require_curve(roc)
    area = AreaSettings() if ignore_partial_auc else curve.area_settings
    query = read_query(area, x, input, ret, best_method, best_weights)
    table = pd.DataFrame(query.evaluate(curve.points), columns=query.ret)
    return table.T if transpose else table
