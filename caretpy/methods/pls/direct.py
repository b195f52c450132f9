"""`plsr` and `plsda`, called directly."""

import warnings
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from caretpy.methods.direct import DirectData, fit_directly, format_call, read_direct_data
from caretpy.methods.pls.cross_validation import build_segments, cross_validate
from caretpy.methods.pls.fitted import Mvr
from caretpy.methods.pls.fitting import fit_mvr
from caretpy.methods.pls.methods import build_model
from caretpy.methods.spec import Candidate, FitContext
from caretpy.rcompat.stream import Stream
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_bool, validate_choice, validate_integer

_ALGORITHMS = ["kernelpls", "widekernelpls", "simpls", "oscorespls"]
_SEGMENT_ARGUMENTS = {"segments": 10, "segment_type": "random", "length_seg": None}
_ARGUMENTS = {"method": "kernelpls", "scale": False, "center": True, "validation": "none"}


def plsr(
    x: Any = None,
    y: Any = None,
    ncomp: int | None = None,
    *,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    **options: Any,
) -> Mvr:
    """Fit a partial least squares regression of one outcome, as R's ``plsr`` does.

    Args:
        x, y: A formula and its data, or the predictors and the outcome.
        ncomp: The number of components; by default, as many as the data allow.
        **options: `method` is "kernelpls" (the default), "widekernelpls", "simpls" or
            "oscorespls". `scale` divides the predictors by their standard deviations.
            `validation` is "none", "LOO" or "CV". "CV" takes `segments` (10, or lists of row
            indices) or `length_seg`, and a `segment_type` of "random", "consecutive" or
            "interleaved".

    >>> from caretpy import data
    >>> model = plsr("octane ~ .", data("gasoline"), ncomp=3, validation="LOO")
    >>> model.RMSEP().loc["CV"].round(2).tolist()
    [1.54, 1.33, 0.38, 0.26]
    """
    if isinstance(x, str) and isinstance(y, Real) and ncomp is None:  # R's order of arguments
        y, ncomp = None, validate_integer(y, "ncomp", 1)
    training = read_direct_data(x, y, data, formula=formula, subset=subset, na_action=na_action)
    if training.y.levels is not None:
        raise ValueError("`plsr` needs a numeric outcome, but it has classes. Use `plsda`.")
    return _fit(training, ncomp, options, format_call("plsr", training, ncomp=ncomp, **options))


def plsda(
    x: Any = None,
    y: Any = None,
    ncomp: int = 2,
    probMethod: str = "softmax",
    prior: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    **options: Any,
) -> Mvr:
    """Fit a PLS regression of the classes' indicators, as caret's ``plsda`` does.

    Args:
        probMethod, prior: Only "softmax" is available, which has no use for a `prior`.
        **options: As in `plsr`.

    >>> from caretpy import data, predict
    >>> iris = data("iris")
    >>> model = plsda(iris.drop(columns="Species"), iris["Species"], ncomp=3)
    >>> predict(model, iris.iloc[[0, 149]]).tolist()
    ['setosa', 'virginica']
    """
    validate_choice(probMethod, "probMethod", ["softmax"])
    if prior is not None:
        warnings.warn('`prior` has no effect with probMethod="softmax". Remove it.', stacklevel=2)
    if np.ndim(ncomp):
        ncomp = np.max(ncomp)
        warnings.warn(f"`ncomp` takes one value, so its largest, {ncomp}, was used.", stacklevel=2)
    training = read_direct_data(x, y, data, formula=formula)
    if training.y.levels is None:
        raise ValueError("`plsda` needs classes, but the outcome is numeric. Use `plsr`.")
    return _fit(training, ncomp, options, format_call("plsda", training, ncomp=ncomp, **options))


def _fit(data: DirectData, ncomp: int | None, options: dict[str, Any], call: str) -> Mvr:
    if ncomp is not None:
        ncomp = validate_integer(ncomp, "ncomp", 1, min(len(data.x) - 1, len(data.x.names)))
    model = replace(
        build_model(call.partition("(")[0], "kernelpls"),
        parameters=[],
        fit=_fit_with_validation,
        arguments=_ARGUMENTS | _SEGMENT_ARGUMENTS,
    )
    return fit_directly(model, data, {"ncomp": ncomp}, options, call)


def _fit_with_validation(training: FitContext, candidate: Candidate, stream: Stream) -> Mvr:
    options, row_count = training.options, len(training.x)
    algorithm = match_choice(options["method"], "method", _ALGORITHMS)
    validation = match_choice(options["validation"], "validation", ["none", "CV", "LOO"])
    if not validate_bool(options["center"], "center"):
        raise ValueError("center=False is not available: the predictors are always centred.")
    if validation != "CV":
        for name, default in _SEGMENT_ARGUMENTS.items():
            if options[name] != default:
                training.log.warn(f'`{name}` has no effect unless validation="CV". Remove it.')
    ncomp = candidate["ncomp"] or min(row_count - 1, len(training.x.names))
    training = replace(training, grid=[])
    if validation == "none":
        return fit_mvr(algorithm, training, {"ncomp": ncomp}, stream)
    settings = {name: options[name] for name in _SEGMENT_ARGUMENTS}
    if validation == "LOO":
        settings = {"segments": row_count, "segment_type": "consecutive", "length_seg": None}
    segments, segment_type = build_segments(row_count, **settings, stream=stream)
    if (limit := row_count - max(map(len, segments)) - 1) < 1:
        raise ValueError("A segment leaves fewer than two rows to fit. Use more `segments`.")
    if ncomp > limit and candidate["ncomp"]:
        training.log.warn(f"`ncomp` was reduced to {limit}, the most that every fold allows.")
    ncomp = min(ncomp, limit)
    result = cross_validate(algorithm, training, ncomp, segments, segment_type, stream)
    model = fit_mvr(algorithm, training, {"ncomp": ncomp}, stream)
    return replace(model, validation=result, explained_sums_of_squares=result.error_reductions)
