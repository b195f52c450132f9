"""`roc` and `auc`."""

from dataclasses import replace
from typing import Any

import caretpy
from caretpy.analysis.roc import intervals
from caretpy.analysis.roc.building import CURVE_OPTIONS, build_curves, get_curve, read_curve
from caretpy.analysis.roc.curve import Auc, Roc
from caretpy.analysis.roc.inputs import read_groups, read_variables
from caretpy.analysis.roc.multiclass import MulticlassRoc
from caretpy.runtime.validation import validate_argument_names, validate_bool

_INTERVAL_OPTIONS = (
    "of",
    "ci_method",
    "conf_level",
    "boot_n",
    "boot_stratified",
    "progress",
    "parallel",
    "specificities",
    "sensitivities",
)


def roc(
    response: Any = None,
    predictor: Any = None,
    column: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    controls: Any = None,
    cases: Any = None,
    auc: bool = True,
    ci: bool = False,
    plot: bool = False,
    smooth: bool = False,
    algorithm: int | None = None,
    **options: Any,
) -> Roc | dict[str, Roc]:
    """Build a ROC curve as pROC does. Several predictors give a dict of curves.

    The data are ``(response, predictor)``, ``(formula, data)``, ``(data, response's name,
    predictor's name)``, or `controls` and `cases`.

    Args:
        auc: As in R. The area is available either way.
        ci, plot: Whether to call `ci` and `plot` too, with their arguments among `options`.
        smooth, algorithm: `smooth` must be False. As in pROC 1.19, `algorithm` has no effect.
        **options: `levels` is the class of the controls, then that of the cases; by default, the
            first two. So the **second** level is the event, unlike in caret. `direction` is "<" if
            cases have the higher scores, ">", or "auto", which compares the medians. Also
            `percent`, `na_rm`, `quiet`, and the arguments of `auc`.

    >>> curve = roc(["no", "no", "yes", "yes"], [0.2, 0.7, 0.6, 0.9], quiet=True)
    >>> curve.auc, curve.direction, curve.sensitivities.tolist()
    (0.75, '<', [1.0, 1.0, 0.5, 0.5, 0.0])
    """
    validate_bool(auc, "auc")
    if validate_bool(smooth, "smooth"):
        raise ValueError("smooth=True is not supported. Remove it to get the empirical curve.")
    if formula is not None:
        response, predictor = formula, response
    curve_options = {name: options.pop(name) for name in CURVE_OPTIONS if name in options}
    names = _INTERVAL_OPTIONS if validate_bool(ci, "ci") else ()
    interval_options = {
        name.removeprefix("ci_"): options.pop(name) for name in names if name in options
    }
    if not validate_bool(plot, "plot"):
        validate_argument_names(options, (*CURVE_OPTIONS, *names), "`roc`")
    if controls is None and cases is None:
        variables = read_variables(response, predictor, column, data)
    elif response is None and predictor is None:
        variables = read_groups(controls, cases)
    else:
        raise TypeError("Give `response` and `predictor`, or `controls` and `cases`, not both.")
    if not isinstance(response, str) and variables.predictors.shape[1] != 1:
        raise ValueError(
            f"`predictor` has {variables.predictors.shape[1]} columns. Pass one class's scores, "
            "or use multiclass_roc."
        )
    curves = dict(zip(variables.predictors, build_curves(variables, **curve_options), strict=True))
    for name, curve in curves.items():
        if ci:
            curves[name] = replace(curve, ci=intervals.ci(curve, **interval_options))
        if plot:
            caretpy.plot(
                curves[name], **options
            )  # by the public name, which loads Matplotlib lazily
    return next(iter(curves.values())) if len(curves) == 1 else curves


def auc(response: Any, predictor: Any = None, **options: Any) -> Auc:
    """Return the area under a curve, which may also be given by the arguments of `roc`.

    Args:
        **options: `partial_auc` is two limits of the rate `partial_auc_focus`, "specificity" or
            "sensitivity". `partial_auc_correct` rescales that area so that chance gives 0.5.

    >>> curve = roc(["no", "no", "yes", "yes"], [0.2, 0.7, 0.6, 0.9], quiet=True)
    >>> print(auc(curve, partial_auc=[1, 0.5]))
    Partial area under the curve (specificity 1-0.5): 0.25
    """
    if isinstance(response, MulticlassRoc):
        return response.with_area(**options).auc
    if get_curve(response):  # as in R, the curve's own partial area is not the default
        options.setdefault("partial_auc", False)
    return read_curve("auc", response, predictor, options).auc
