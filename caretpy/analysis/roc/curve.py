"""The result classes of `roc` and `auc`."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from caretpy.analysis.roc.points import (
    AreaSettings,
    RankedScores,
    RocPoints,
    compute_area,
    rank_scores,
)
from caretpy.rcompat.factors import MISSING
from caretpy.rcompat.formats import as_text, format_number
from caretpy.rcompat.printing import RPrintMixin
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_bool, validate_float

_PRINTED_DIGITS = 4


@dataclass(frozen=True, eq=False, repr=False)
class Roc(RPrintMixin):
    """An empirical ROC curve, with pROC's fields.

    Attributes:
        codes, scores: For each row given: 0 for a control, 1 for a case or -1; and its score.
        levels: The class of the controls, and that of the cases.
        direction: "<" if the cases are expected at high scores, and ">" at low ones.
        names: The names of the response and the predictor; None for `controls` and `cases`.
        ci: The interval that ``roc(ci=True)`` computed.
    """

    codes: IntArray
    scores: FloatArray
    levels: list[Any]
    direction: str
    percent: bool
    area_settings: AreaSettings
    names: list[str] | None = None
    call: str = ""
    ci: Any = None

    @cached_property
    def is_complete(self) -> BoolArray:
        return (self.codes != MISSING) & ~np.isnan(self.scores)

    @cached_property
    def ranked(self) -> RankedScores:
        is_case = self.codes[self.is_complete] == 1
        sign = 1.0 if self.direction == "<" else -1.0
        return rank_scores(self.predictor, is_case, sign, 100.0 if self.percent else 1.0)

    @property
    def points(self) -> RocPoints:
        return self.ranked.points

    @property
    def predictor(self) -> FloatArray:
        return self.scores[self.is_complete]

    @property
    def response(self) -> np.ndarray:
        return np.array(self.levels, object)[self.codes[self.is_complete]]

    @property
    def controls(self) -> FloatArray:
        return self.scores[self.is_complete & (self.codes == 0)]

    @property
    def cases(self) -> FloatArray:
        return self.scores[self.is_complete & (self.codes == 1)]

    @property
    def thresholds(self) -> FloatArray:
        return self.points.thresholds

    @property
    def sensitivities(self) -> FloatArray:
        return self.points.sensitivities

    @property
    def specificities(self) -> FloatArray:
        return self.points.specificities

    @property
    def auc(self) -> Auc:
        area = compute_area(self.points, self.area_settings)
        if self.area_settings.is_corrected and area < self.points.scale * (0.5 - 1e-12):
            message = "`partial_auc_correct` is undefined below the diagonal, so the area is NaN."
            warnings.warn(message, stacklevel=3)
            area = np.nan
        return Auc.build(area, self)

    def __str__(self) -> str:
        controls, cases = f"{len(self.controls)} controls", f"{len(self.cases)} cases"
        if self.names:
            response, predictor = self.names
            controls = f"{predictor} in {controls} ({response} {as_text(self.levels[0])})"
            cases += f" ({response} {as_text(self.levels[1])})"
        lines = ["", "Call:", self.call, "", f"Data: {controls} {self.direction} {cases}."]
        return "\n".join([*lines, str(self.auc), *([] if self.ci is None else [str(self.ci)])])


class Auc(float):
    """An area. It is a number everywhere, except that `print` shows pROC's sentence."""

    roc: Any

    @classmethod
    def build(cls, area: float, curve: Any) -> Auc:
        result = cls(area)
        result.roc = curve
        return result

    def __format__(self, specification: str) -> str:
        return format(float(self), specification)

    def __str__(self) -> str:
        settings, percent = self.roc.area_settings, self.roc.percent
        label = "area under the curve"
        if settings.limits:
            limits = "-".join(format_number(limit) + "%" * percent for limit in settings.limits)
            kind = "corrected partial" if settings.is_corrected else "partial"
            label = f"{kind} {label} ({settings.focus} {limits})"
        if not isinstance(self.roc, Roc):
            label = f"multi-class {label}"
        return f"{label.capitalize()}: {format_rate(self, percent)}"


def round_for_printing(value: float) -> float:
    """R's ``signif``, which rounds the scaled value, so that a near-tie goes to the even digit."""
    if not value or not math.isfinite(value):
        return value
    factor = 10.0 ** (_PRINTED_DIGITS - 1 - math.floor(math.log10(abs(value))))
    return round(value * factor) / factor


def format_rate(value: float, percent: bool) -> str:
    return format_number(round_for_printing(value)) + "%" * percent


def read_area_settings(
    percent: bool,
    partial_auc: Any = False,
    partial_auc_focus: str = "specificity",
    partial_auc_correct: bool = False,
) -> AreaSettings:
    if partial_auc is False or partial_auc is None:
        return AreaSettings()
    if np.shape(partial_auc) != (2,) or len(set(partial_auc)) < 2:
        raise ValueError(f"`partial_auc` must be two different limits, not {partial_auc!r}.")
    scale = 100 if percent else 1
    lower, upper = sorted(validate_float(limit, "partial_auc", 0, scale) for limit in partial_auc)
    return AreaSettings(
        (upper, lower),
        match_choice(partial_auc_focus, "partial_auc_focus", ("specificity", "sensitivity")),
        validate_bool(partial_auc_correct, "partial_auc_correct"),
    )
