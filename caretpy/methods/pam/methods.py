"""The `Model` record of pam: its grid, fitting, prediction and importances."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from caretpy.inputs.grids import make_even_sequence
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.by_class import read_class_values, read_optional_prior
from caretpy.methods.deviations import fail_if_emulating, warn_if_ineffective
from caretpy.methods.discriminant.methods import group_by_class
from caretpy.methods.pam.fitted import SIGN_CONTRASTS, Pam
from caretpy.methods.probabilities import expand_to_all_levels, softmax
from caretpy.methods.spec import (
    AllAtOnce,
    Candidate,
    FitContext,
    Model,
    OrderBy,
    Parameter,
    SubmodelGrouping,
)
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.summaries import compute_quantiles
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_bool,
    validate_choice,
    validate_float,
)

ABSENT_CLASS = "pam gave probability 0 to a class absent from its training rows; caret gives none."
SINGLE_PREDICTOR = "pam was fitted to a single predictor, on which pamr fails."
CLIPPED_SCORES = "pam computed probabilities from whole scores; pamr clips them at ±500."

_PATH_LENGTH = 30  # pamr's default number of thresholds, of which caret drops the first and last
_MAX_SCORE = 500
_SCORES_PER_BATCH = 2**20
_PATH_ARGUMENTS = {"n_threshold": _PATH_LENGTH, "remove_zeros": True}
_ARGUMENTS = {
    "prior": None,
    "scale_sd": True,
    "offset_percent": 50,
    "threshold_scale": None,
    "se_scale": None,
    "sign_contrast": "both",
    "hetero": None,
    **_PATH_ARGUMENTS,
}


def _build_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    is_complete = np.isfinite(x.values).all(axis=1)
    training = FitContext(x.take(is_complete), y.take(is_complete), options=_ARGUMENTS)
    largest = float(np.abs(_estimate_centroids(training, 0.0).contrasts).max())
    low, high = make_even_sequence(0, largest, _PATH_LENGTH)[[1, -2]]
    thresholds = (
        make_even_sequence(low, high, length)
        if search == "grid"
        else stream.runif(length, low, high)
    )
    return [{"threshold": threshold} for threshold in thresholds]


def _read_class_scales(training: FitContext, name: str) -> FloatArray | None:
    levels = training.y.levels
    assert levels is not None
    if training.options[name] is None:
        return None
    scales = read_class_values(training.options[name], name, levels)
    if not scales.all():
        raise ValueError(f"`{name}` must be positive for every class, not {scales.tolist()}.")
    return scales


def _validate_arguments(training: FitContext) -> None:
    options, levels = training.options, training.y.levels
    assert levels is not None
    read_optional_prior(training)
    validate_bool(options["scale_sd"], "scale_sd")
    validate_float(options["offset_percent"], "offset_percent", 0, 100)
    validate_choice(options["sign_contrast"], "sign_contrast", SIGN_CONTRASTS)
    validate_choice(options["hetero"], "hetero", (None, *levels.labels))
    for name in ("threshold_scale", "se_scale"):
        _read_class_scales(training, name)
    warn_if_ineffective(training, _PATH_ARGUMENTS, "when the grid gives the thresholds")


def _compute_scales(training: FitContext, residuals: FloatArray, class_count: int) -> FloatArray:
    """Return each predictor's within-class standard deviation, plus a quantile of them all."""
    if not training.options["scale_sd"]:
        return np.ones(residuals.shape[1])
    degrees_of_freedom = max(len(residuals) - class_count, 1)
    sd = np.sqrt(np.einsum("ij,ij->j", residuals, residuals) / degrees_of_freedom)
    sd += compute_quantiles(sd, [training.options["offset_percent"] / 100])[0]
    if not sd.all():
        names = format_quoted_list(training.x.names[j] for j in np.flatnonzero(sd == 0))
        raise ValueError(
            f"The columns {names} are constant within classes, so pam cannot scale them. Drop them."
        )
    return sd


def _estimate_centroids(training: FitContext, threshold: float) -> Pam:
    x, y, reference_centroid = training.x, training.y, None
    assert y.levels is not None
    if (hetero := training.options["hetero"]) is not None:
        if not (is_reference := y.values == y.levels.labels.index(hetero)).any():
            raise ValueError(f"`hetero` is {hetero!r}, but no training row has that class.")
        reference_centroid = x.values[is_reference].mean(axis=0)
        training = replace(training, x=x.with_rows(np.abs(x.values - reference_centroid)))
    groups, residuals = group_by_class(training)
    if len(groups.codes) < 2:
        raise ValueError(
            "pam needs two classes, but the training rows have only "
            f"{format_quoted_list(groups.labels)}."
        )
    threshold_scale = _read_class_scales(training, "threshold_scale")
    se_scale = _read_class_scales(training, "se_scale")
    # Relative to the first class, so that a constant column has a contrast of exactly 0.
    origin = groups.centres[0]
    return Pam(
        groups,
        origin + groups.counts / len(y) @ (groups.centres - origin),
        _compute_scales(training, residuals, len(groups.codes)),
        np.ones(len(groups.codes)) if threshold_scale is None else threshold_scale[groups.codes],
        np.sqrt(1 / groups.counts - 1 / len(y)) if se_scale is None else se_scale[groups.codes],
        training.options["sign_contrast"],
        reference_centroid,
        threshold,
    )


def _fit_pam(training: FitContext, candidate: Candidate, stream: Stream) -> Pam:
    if len(training.x.names) == 1:
        fail_if_emulating(SINGLE_PREDICTOR, training, stream, "pamr")
    fitted = _estimate_centroids(training, candidate["threshold"])
    if len(fitted.groups.codes) < training.y.n_classes and training.class_probs:
        training.log.record_deviation(ABSENT_CLASS)
    if training.last:
        (predicted,) = _predict_classes(fitted, training.x, [candidate], stream)
        fitted = replace(fitted, errors=int(np.count_nonzero(predicted != training.y.values)))
    return fitted.attach_log(training.log)


def _predict_classes(
    fitted: Pam, x: Predictors, candidates: Sequence[Candidate], stream: Stream
) -> IntArray:
    thresholds = [candidate["threshold"] for candidate in candidates]
    batch_size = max(_SCORES_PER_BATCH // (max(x.values.shape) * len(fitted.groups.codes)), 1)
    class_indices = [
        fitted.compute_scores(x.values, thresholds[start : start + batch_size]).argmax(axis=2).T
        for start in range(0, len(thresholds), batch_size)
    ]
    return fitted.groups.codes[np.ascontiguousarray(np.vstack(class_indices))]


def _predict_probabilities(
    fitted: Pam, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    scores = fitted.compute_scores(x.values, [candidate["threshold"]])[:, 0]
    exponentials = np.exp(np.clip(scores, -_MAX_SCORE, _MAX_SCORE))
    posterior = exponentials / exponentials.sum(axis=1, keepdims=True)
    if np.abs(scores).max() > _MAX_SCORE:
        posterior = fitted.correct_values(posterior, softmax(scores), CLIPPED_SCORES, stream)
    return expand_to_all_levels(posterior, fitted.groups.codes, len(fitted.groups.levels))


def _compute_importances(fitted: Pam, threshold: float | None = None) -> pd.DataFrame:
    """Return the signed distance of each shrunken centroid from the overall one, in `sd` units."""
    threshold = fitted.threshold if threshold is None else validate_float(threshold, "threshold", 0)
    return fitted.label_centroids(fitted.shrink_centroids([threshold])[0])


MODELS = [
    Model(
        method="pam",
        label="Nearest Shrunken Centroids",
        library="pamr",
        tasks=["classification"],
        parameters=[Parameter("threshold", float, "Shrinkage Threshold", low=0)],
        grid=_build_grid,
        fit=_fit_pam,
        predict=AllAtOnce(_predict_classes),
        prob=_predict_probabilities,
        loop=SubmodelGrouping("threshold"),
        sort=OrderBy(["threshold"]),
        arguments=_ARGUMENTS,
        check=_validate_arguments,
        varImp=_compute_importances,
        predictors=Pam.list_predictors,
        has_signed_importance=True,
    )
]
