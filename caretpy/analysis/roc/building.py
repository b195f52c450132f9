"""Building curves from pROC's arguments, for `roc` and for the functions that take them too."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from caretpy.analysis.roc.curve import Auc, Roc, read_area_settings
from caretpy.analysis.roc.inputs import Variables, encode_two_classes, read_scores, read_variables
from caretpy.analysis.roc.points import AreaSettings
from caretpy.rcompat.factors import MISSING
from caretpy.rcompat.formats import as_text
from caretpy.runtime.validation import validate_argument_names, validate_bool, validate_choice

AREA_OPTIONS = ("partial_auc", "partial_auc_focus", "partial_auc_correct")
CURVE_OPTIONS = ("levels", "percent", "na_rm", "direction", "quiet", *AREA_OPTIONS)


def build_curves(
    variables: Variables,
    levels: Any = None,
    percent: bool = False,
    na_rm: bool = True,
    direction: str = "auto",
    quiet: bool = False,
    **area_options: Any,
) -> list[Roc]:
    """Return a curve for each predictor. Choices that pROC reports go to standard error."""
    validate_choice(direction, "direction", ("auto", "<", ">"))
    settings = read_area_settings(validate_bool(percent, "percent"), **area_options)
    codes, classes = encode_two_classes(variables.response, levels)
    is_named = variables.response.name is not None
    messages = ["levels: control = {}, case = {}".format(*map(as_text, classes))]
    messages = messages if levels is None and is_named else []
    curves = []
    for name, column in variables.predictors.items():
        scores = read_scores(column)
        if not na_rm and (
            variables.response.isna().any() or np.isnan(scores[codes != MISSING]).any()
        ):
            raise ValueError(f"{name!r} or the response has missing values, and `na_rm` is False.")
        names = [str(variables.response.name), str(name)] if is_named else None
        curve = Roc(codes, scores, classes, direction, percent, settings, names)
        curves.append(replace(orient_curve(curve), call=f"roc.{variables.call}"))
        if direction == "auto":
            messages.append(f"direction: controls {curves[-1].direction} cases")
    for message in () if quiet else messages:
        print(f"Setting {message}", file=sys.stderr)
    return curves


def orient_curve(curve: Roc) -> Roc:
    """Require both classes, and resolve the direction "auto" by their median scores."""
    controls, cases = curve.controls, curve.cases
    for level, scores in zip(curve.levels, (controls, cases), strict=True):
        if not len(scores):
            raise ValueError(
                f"A ROC curve needs both classes, but no complete row has the response {level!r}. "
                "Choose the two classes with `levels`."
            )
    if curve.direction != "auto":
        return curve
    return replace(curve, direction="<" if np.median(controls) <= np.median(cases) else ">")


def get_curve(value: Any) -> Roc | None:
    """Return the curve that `value` is, or of which it is the area."""
    curve = value.roc if isinstance(value, Auc) else value
    return curve if isinstance(curve, Roc) else None


def require_curve(roc: Any) -> Roc:
    if (curve := get_curve(roc)) is None:
        raise TypeError(f"`roc` must be a result of roc(), not a {type(roc).__name__}.")
    return curve


def read_curve(function: str, first: Any, predictor: Any, options: dict[str, Any]) -> Roc:
    """Return the one curve that `function` is given, as such or by the arguments of `roc`.

    A given curve keeps its partial area, unless `options` has another.
    """
    if curve := get_curve(first):
        validate_argument_names(options, AREA_OPTIONS, f"`{function}` of a curve")
        if predictor is not None:
            raise TypeError(f"`{function}` of a curve takes its other arguments by name.")
        return with_area(curve, read_area_settings(curve.percent, **options)) if options else curve
    validate_argument_names(options, (*CURVE_OPTIONS, "data"), f"`{function}`")
    variables = read_variables(first, predictor, data=options.pop("data", None))
    if (count := variables.predictors.shape[1]) != 1:
        raise ValueError(f"`{function}` takes one predictor, not {count}.")
    return build_curves(variables, **options)[0]


def with_area(curve: Roc, settings: AreaSettings) -> Roc:
    if settings == curve.area_settings:
        return curve
    return replace(curve, area_settings=settings, ci=None)
