"""The measures by which `cv_glmnet` scores held-out rows, at every lambda."""

import numpy as np

from caretpy.inputs.tables import Outcome
from caretpy.methods.glmnet.fitted import Glmnet
from caretpy.methods.spec import FitDiagnostics
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.choices import match_choice

_COMMON_NAMES = {"mse": "Mean-Squared Error", "mae": "Mean Absolute Error"}
_CLASS_NAMES = {"class": "Misclassification Error", **_COMMON_NAMES}
MEASURE_NAMES = {
    "gaussian": {**_COMMON_NAMES, "deviance": "Mean-squared Error"},
    "binomial": {"deviance": "Binomial Deviance", "auc": "AUC", **_CLASS_NAMES},
    "multinomial": {"deviance": "Multinomial Deviance", **_CLASS_NAMES},
}
"""By family, the printed name of each measure. The first is the default."""
_MIN_PROBABILITY = 1e-5
_MIN_AUC_FOLD_SIZE = 10


def resolve_measure(type_measure: str, family: str, fold_size: float, log: FitDiagnostics) -> str:
    """Return `type_measure`, or as in R the family's default where it does not apply."""
    measure = match_choice(type_measure, "type_measure", ("default", *MEASURE_NAMES["binomial"]))
    default = next(iter(MEASURE_NAMES[family]))
    if measure == "default":
        return default
    if measure not in MEASURE_NAMES[family]:
        log.warn(f"The {family} family has no `type_measure` {measure!r}, so {default!r} is used.")
        return default
    if measure == "auc" and fold_size < _MIN_AUC_FOLD_SIZE:
        log.warn(
            f"`type_measure` 'auc' needs {_MIN_AUC_FOLD_SIZE} rows per fold, so {default!r} is "
            "used. Lower `nfolds`."
        )
        return default
    return measure


def compute_row_losses(model: Glmnet, links: FloatArray, y: Outcome, measure: str) -> FloatArray:
    """Return the losses by (row, lambda), given `links` by (row, lambda, class)."""
    if y.levels is None:
        errors = y.values[:, None] - links[..., 0]
        return np.abs(errors) if measure == "mae" else errors**2
    probabilities = model.invert_link(links)
    if model.family == "binomial":
        probabilities = np.concatenate([1 - probabilities, probabilities], axis=2)
    if measure == "class":
        return (probabilities.argmax(axis=2) != y.values[:, None]).astype(float)
    if measure == "deviance":
        observed = probabilities[np.arange(len(y)), :, y.values]
        return -2 * np.log(observed.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY))
    errors = np.eye(y.n_classes)[y.values, None] - probabilities
    return (np.abs(errors) if measure == "mae" else errors**2).sum(axis=2)


def compute_aucs(scores: FloatArray, y: Outcome, weights: FloatArray) -> FloatArray:
    """Return the weighted AUC of each column of `scores`; NaN if `y` has only one class."""
    scores = np.ascontiguousarray(scores.T)
    order = np.argsort(scores, axis=1)
    is_step = np.diff(np.take_along_axis(scores, order, axis=1), axis=1) != 0
    positives, negatives = weights * y.values, weights * (1 - y.values)
    cumulative = np.cumsum(negatives[order], axis=1)
    total = cumulative[:, -1:]
    # The weights of the negatives that score strictly below and strictly above each row
    below, above = np.zeros((2, *scores.shape))
    below[:, 1:] = np.maximum.accumulate(cumulative[:, :-1] * is_step, axis=1)
    above[:, :-1] = np.maximum.accumulate(
        ((total - cumulative[:, :-1]) * is_step)[:, ::-1], axis=1
    )[:, ::-1]
    with np.errstate(invalid="ignore"):
        somers_d = (positives[order] * (below - above)).sum(axis=1) / (
            positives.sum() * total[:, 0]
        )
    return (somers_d + 1) / 2
