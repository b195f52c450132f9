"""`roc_test`: whether two curves differ in area, or at one operating point."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from caretpy.analysis.roc.building import CURVE_OPTIONS, build_curves, get_curve, read_curve
from caretpy.analysis.roc.coordinates import read_query
from caretpy.analysis.roc.curve import Roc
from caretpy.analysis.roc.inputs import read_variables
from caretpy.analysis.roc.intervals import compute_margin, select_method
from caretpy.analysis.roc.points import RocPoints, compute_area
from caretpy.analysis.roc.sampling import Bootstrap, compute_delong_variance, compute_placements
from caretpy.rcompat.formats import as_text, format_number
from caretpy.rcompat.inference import ALTERNATIVES, compute_p_value, format_hypothesis_test
from caretpy.rcompat.printing import RPrintMixin
from caretpy.rcompat.session import get_current_stream, stream_transaction
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_argument_names, validate_bool, validate_float

_OTHER_RATE = {"sensitivity": "specificity", "specificity": "sensitivity"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RocTest(RPrintMixin):
    """R's ``htest``. `conf_int`, of the difference, is given by DeLong's paired test only."""

    statistic: float
    parameter: dict[str, float]
    p_value: float
    conf_int: tuple[float, float] | None
    conf_level: float
    estimate: pd.Series
    quantity: str
    alternative: str
    method: str
    data_names: str
    roc1: Roc
    roc2: Roc

    def __str__(self) -> str:
        return format_hypothesis_test(
            self,
            self.data_names,
            {"Z" if self.conf_int else "D": self.statistic} | self.parameter,
            f"{self.quantity} is {ALTERNATIVES[self.alternative]} 0",
            self.estimate.to_dict(),
        )


def roc_test(
    roc1: Any = None,
    roc2: Any = None,
    predictor2: Any = None,
    *,
    response: Any = None,
    predictor1: Any = None,
    method: str | None = None,
    alternative: str = "two.sided",
    paired: bool | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    conf_level: float = 0.95,
    boot_n: int = 2000,
    boot_stratified: bool = True,
    reuse_auc: bool = True,
    progress: Any = None,
    parallel: bool = False,
    **options: Any,
) -> RocTest:
    """Compare two curves, or ``(response, predictor1, predictor2)``, or ``("y ~ a + b", data)``.

    Args:
        method: "delong"; "bootstrap", the default for partial areas or opposite directions; or
            "sensitivity" or "specificity", which compare the other rate at that argument's value.
        paired: By default, whether the curves have the same response. Paired curves are compared
            on the rows that are complete in both.
        reuse_auc: Whether each curve keeps its own partial area.
        progress, parallel: As in pROC 1.19, they have no effect.
        **options: Arguments of `roc`; for two curves, of `auc`.

    >>> from caretpy import data
    >>> round(roc_test("am ~ wt + disp", data("mtcars"), quiet=True).p_value, 4)
    0.1687
    """
    from scipy.special import ndtr, stdtr

    alternative = match_choice(alternative, "alternative", ALTERNATIVES)
    roc1 = roc1 if response is None else response
    roc2 = roc2 if predictor1 is None else predictor1
    if get_curve(roc1):
        if isinstance(predictor2, str) and method is None:  # R's third argument for two curves
            method, predictor2 = predictor2, None
        if not validate_bool(reuse_auc, "reuse_auc"):
            options.setdefault("partial_auc", False)
    curves, data_names = _read_curves(roc1, roc2, predictor2, options)
    curves, is_paired = _pair_curves(curves, paired)
    method = select_method(method, curves, ("delong", "bootstrap", *_OTHER_RATE))
    difference, quantity = curves[0].auc - curves[1].auc, "difference in AUC"
    parameter: dict[str, float] = {}
    conf_int, distribution = None, ndtr
    if method == "delong":
        difference /= curves[0].points.scale
        error, parameter = _compute_delong_error(curves, is_paired)
        if is_paired:
            margin = compute_margin(error, conf_level)
            conf_int = difference - margin, difference + margin
        else:
            distribution = partial(stdtr, parameter["df"])
    else:
        measures: list[Callable[[RocPoints], Any]]
        measures = [partial(compute_area, settings=curve.area_settings) for curve in curves]
        if method in _OTHER_RATE:
            rate = validate_float(sensitivity if method == "sensitivity" else specificity, method)
            query = read_query(curves[0].area_settings, rate, method, _OTHER_RATE[method])
            measures = [lambda points: query.evaluate(points).item()] * 2
            quantity = f"difference in {_OTHER_RATE[method]} at {as_text(rate)} {method}"
        bootstrap = Bootstrap(boot_n, boot_stratified)
        difference, error = _bootstrap_difference(curves, measures, is_paired, bootstrap)
        parameter = {"boot.n": bootstrap.count, "boot.stratified": float(boot_stratified)}
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = 0.0 if difference == error == 0 else float(np.divide(difference, error))
    name = "DeLong's" if method == "delong" else method.capitalize()
    return RocTest(
        statistic=statistic,
        parameter=parameter,
        p_value=compute_p_value(statistic, distribution, alternative),
        conf_int=conf_int,
        conf_level=conf_level,
        estimate=pd.Series({_name_area(c, i): float(c.auc) for i, c in enumerate(curves, 1)}),
        quantity=quantity,
        alternative=alternative,
        method=f"{name} test for two {'correlated ' * is_paired}ROC curves",
        data_names=data_names,
        roc1=curves[0],
        roc2=curves[1],
    )


def _read_curves(
    first: Any, second: Any, third: Any, options: dict[str, Any]
) -> tuple[list[Roc], str]:
    """Return the two curves, and their description in the printout."""
    if get_curve(first):
        if not get_curve(second) or third is not None:
            raise TypeError("`roc1` is a curve, so `roc2` must be one, with no `predictor2`.")
        return [read_curve("roc_test", c, None, options) for c in (first, second)], "roc1 and roc2"
    validate_argument_names(options, (*CURVE_OPTIONS, "data"), "`roc_test`")
    data = options.pop("data", None)
    parts = [read_variables(first, second, data=data)]
    parts += [] if third is None else [read_variables(first, third)]
    curves = [curve for part in parts for curve in build_curves(part, **options)]
    if len(curves) != 2:
        raise ValueError(f"roc_test compares two predictors, not {len(curves)}.")
    first_name, second_name = (name for part in parts for name in part.predictors)
    source = " in data" if isinstance(first, str) else ""
    levels = ", ".join(map(as_text, curves[0].levels))
    return curves, f"{first_name} and {second_name}{source} by {parts[0].response.name} ({levels})"


def _pair_curves(curves: list[Roc], paired: bool | None) -> tuple[list[Roc], bool]:
    """Return the curves, on their common rows if they are paired, and whether they are."""
    first, second = curves
    if first.percent != second.percent:
        raise ValueError("One curve has percent=True, and the other has not. Build them alike.")
    if first.area_settings != second.area_settings:
        warnings.warn("The curves have different `partial_auc` settings.", stacklevel=3)
    can_pair = first.levels == second.levels and np.array_equal(first.codes, second.codes)
    if paired and not can_pair:
        raise ValueError("paired=True needs curves with the same response and `levels`.")
    if paired is not None and not paired and can_pair:
        warnings.warn("The curves have the same response, so they may be paired.", stacklevel=3)
    if not (can_pair if paired is None else paired):
        return curves, False
    is_complete = first.is_complete & second.is_complete
    return [
        curve
        if np.array_equal(curve.is_complete, is_complete)
        else replace(curve, scores=np.where(is_complete, curve.scores, np.nan), ci=None)
        for curve in curves
    ], True


def _compute_delong_error(curves: list[Roc], is_paired: bool) -> tuple[float, dict[str, float]]:
    """Return the standard error of the difference and, if unpaired, Welch's degrees of freedom."""
    first, second = (compute_placements(curve.ranked) for curve in curves)
    if is_paired:
        differences = [a - b for a, b in zip(first, second, strict=True)]
        return math.sqrt(compute_delong_variance(differences)), {}
    variances = np.array([compute_delong_variance(first), compute_delong_variance(second)])
    sizes = np.array([len(curve.predictor) for curve in curves])
    with np.errstate(invalid="ignore"):
        degrees_of_freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    return math.sqrt(variances.sum()), {"df": float(degrees_of_freedom)}


def _bootstrap_difference(
    curves: list[Roc],
    measures: list[Callable[[RocPoints], Any]],
    is_paired: bool,
    bootstrap: Bootstrap,
) -> tuple[float, float]:
    """Return the difference between the curves' `measures`, and its standard error."""

    def compute_difference(first: RocPoints, second: RocPoints) -> float:
        return measures[0](first) - measures[1](second)

    observed = compute_difference(*(curve.points for curve in curves))
    ranked = [curve.ranked for curve in curves]
    groups = [ranked] if is_paired else [ranked[:1], ranked[1:]]
    with stream_transaction(get_current_stream()) as stream:
        differences = bootstrap.compute_statistics(groups, compute_difference, stream)
    return observed, float(differences.std(ddof=1))


def _name_area(curve: Roc, number: int) -> str:
    settings = curve.area_settings
    if settings.limits is None:
        return f"AUC of roc{number}"
    limits = "-".join(map(format_number, settings.limits))
    return f"{'Corrected ' * settings.is_corrected}pAUC ({limits} {settings.focus}) of roc{number}"
