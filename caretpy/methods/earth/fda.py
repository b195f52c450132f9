"""Flexible discriminant analysis by optimal scoring (Hastie, Tibshirani and Buja, 1994).

MARS regresses orthonormal class scores on the predictors, and LDA classifies its predictions.
"""

from dataclasses import dataclass

import numpy as np

from caretpy.inputs.tables import Predictors
from caretpy.methods.deviations import fail_if_emulating
from caretpy.methods.earth.arguments import resolve_settings
from caretpy.methods.earth.fitted import Earth
from caretpy.methods.earth.fitting import Submodels, build_model
from caretpy.methods.earth.path import build_path
from caretpy.methods.earth.search import apply_q
from caretpy.methods.probabilities import expand_to_all_levels, softmax
from caretpy.methods.spec import Candidate, FitContext, FitDiagnostics
from caretpy.numerics.linalg.qr import compute_pivoted_qr
from caretpy.rcompat.formats import format_number, format_numbers, round_to_digits
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.rcompat.printing import RPrintMixin, format_vector
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.sums import compute_sum
from caretpy.runtime.arrays import FloatArray, IntArray

NO_DISCRIMINANT = "An fda model with only an intercept predicts the class priors; mda fails."
DENSITY_UNDERFLOW = (
    "fda's probabilities were computed on the log scale; for a row that is far from every class, "
    "mda's underflow, and give NaN or lose their precision."
)
_MIN_LOG_DENSITY = np.log(np.finfo(np.float64).tiny)


@dataclass(frozen=True, eq=False)
class Discriminant:
    """The linear discriminant on the predicted scores.

    Attributes:
        scaling: Maps the scores to the discriminant variates, by (score, variate).
        means, prior, classes: The centroid, proportion and level code of each training class.
    """

    scaling: FloatArray
    means: FloatArray
    prior: FloatArray
    classes: IntArray
    level_count: int

    def compute_log_densities(self, scores: FloatArray) -> FloatArray:
        """Return the unnormalized log posterior by (row, class), for `scores` by (score, row)."""
        variates = scores.T @ self.scaling
        distances = np.column_stack([((variates - mean) ** 2).sum(axis=1) for mean in self.means])
        return np.log(self.prior) - distances / 2

    def predict_classes(self, scores: FloatArray) -> IntArray:
        return self.classes[self.compute_log_densities(scores).argmax(axis=1)]


@dataclass(frozen=True, eq=False, repr=False)
class Fda(RPrintMixin):
    """R's ``fda`` object: the MARS `fit`, and the eigenvalues (`values`) of optimal scoring."""

    fit: Earth
    discriminant: Discriminant
    values: FloatArray
    training_error: float

    @property
    def dimension(self) -> int:
        return self.discriminant.means.shape[1]

    @property
    def means(self) -> FloatArray:
        return self.discriminant.means

    @property
    def prior(self) -> FloatArray:
        return self.discriminant.prior

    @property
    def percent_explained(self) -> FloatArray:
        variances = self.values / (1 - self.values)
        return 100 * np.cumsum(variances[: self.dimension]) / variances.sum()

    def __str__(self) -> str:
        cells = format_numbers(round_to_digits(value, 2) for value in self.percent_explained)
        percentages = {f"v{number}": cell for number, cell in enumerate(cells, start=1)}
        error = format_number(round_to_digits(self.training_error, 5))
        return (
            f"Dimension: {self.dimension} \n\nPercent Between-Group Variance Explained:\n"
            f"{format_vector(percentages) if percentages else 'NULL'}\n\n"
            f"Training Misclassification Error: {error} ( N = {len(self.fit.residuals)} )"
        )


@dataclass(frozen=True, eq=False)
class ResampleFda:
    """A resample's fit, without the statistics of a final model."""

    submodels: Submodels
    discriminant: Discriminant
    log: FitDiagnostics


def compute_scaling(rotation: FloatArray, eigenvalues: FloatArray) -> FloatArray:
    """Return the map from scores to variates that have unit variance within the classes."""
    retained = eigenvalues[: rotation.shape[1]]
    return rotation / (np.sqrt(1 - retained) * np.sqrt(retained))


def _build_class_scores(proportions: FloatArray) -> FloatArray:
    """Return Helmert contrasts made orthonormal under `proportions`, by (score, class)."""
    class_count = len(proportions)
    helmert = np.diag(np.arange(class_count, dtype=np.float64)) - np.tri(class_count, k=-1)
    helmert[0] = 1
    root_proportions = np.sqrt(proportions / compute_sum(proportions))
    qr = compute_pivoted_qr(helmert * root_proportions)
    return np.array([apply_q(qr, axis) for axis in np.eye(class_count)[1:]]) / root_proportions


def _score_classes(training: FitContext) -> tuple[IntArray, IntArray, FloatArray, FloatArray]:
    """Return the present classes, each row's index among them, its weight, and the scores."""
    classes, codes = np.unique(training.y.values, return_inverse=True)
    row_count = len(codes)
    if training.weights is None:
        weights, totals = np.ones(row_count), np.bincount(codes).astype(np.float64)
    else:
        weights = row_count * training.weights / compute_sum(training.weights)
        totals = np.array([compute_sum(weights[codes == code]) for code in range(len(classes))])
    if len(classes) < 2 or not totals.all():
        raise ValueError("fda needs at least two classes, each with a positive sum of `weights`.")
    return classes, codes, weights, _build_class_scores(totals / row_count)


def fit_fda(training: FitContext, candidate: Candidate, stream: Stream) -> Fda | ResampleFda:
    classes, codes, weights, class_scores = _score_classes(training)
    responses = class_scores.take(codes, axis=1)
    settings = resolve_settings(training.options, candidate, len(training.x.names))
    path = build_path(training, responses, weights, settings)
    terms = path.select_terms(candidate["nprune"])
    fitted_scores = path.solve_coefficients(terms) @ path.columns[terms]
    _, eigenvalues, rotation = np.linalg.svd(responses * weights @ fitted_scores.T / len(codes))
    eigenvalues = np.minimum(eigenvalues, 1 - MACHINE_EPSILON)
    dimension = min(len(terms) - 1, np.count_nonzero(eigenvalues > MACHINE_EPSILON))
    if not dimension:
        fail_if_emulating(NO_DISCRIMINANT, training, stream, "mda")
    scaling = compute_scaling(rotation[:dimension].T, eigenvalues)
    discriminant = Discriminant(
        scaling=scaling,
        means=class_scores.T @ scaling * eigenvalues[:dimension],
        prior=np.bincount(codes) / len(codes),
        classes=classes,
        level_count=training.y.n_classes,
    )
    submodels = Submodels(path, None, candidate["nprune"])
    if not training.last:
        return ResampleFda(submodels, discriminant, training.log)
    if training.class_probs:
        _record_underflow(discriminant.compute_log_densities(fitted_scores), training.log, stream)
    names = tuple(f"Theta{number}" for number in range(1, len(classes)))
    error = np.mean(discriminant.predict_classes(fitted_scores) != training.y.values)
    model = build_model(submodels, names, training, stream)
    return Fda(model, discriminant, eigenvalues, float(error))


def _record_underflow(log_densities: FloatArray, log: FitDiagnostics, stream: Stream) -> None:
    has_underflow = (log_densities.max(axis=1) < _MIN_LOG_DENSITY).any()
    if has_underflow and not stream.emulation.reproduces_caret_bugs:
        log.record_deviation(DENSITY_UNDERFLOW)


def _predict_scores(fitted: Fda | ResampleFda, x: Predictors) -> FloatArray:
    if isinstance(fitted, Fda):
        return fitted.fit.compute_linear_predictors(x.values)
    return fitted.submodels.compute_linear_predictors(x.values, fitted.submodels.nprune)


def predict_fda(
    fitted: Fda | ResampleFda, x: Predictors, candidate: Candidate, stream: Stream
) -> IntArray:
    return fitted.discriminant.predict_classes(_predict_scores(fitted, x))


def predict_posterior(
    fitted: Fda | ResampleFda, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    discriminant = fitted.discriminant
    log_densities = discriminant.compute_log_densities(_predict_scores(fitted, x))
    if isinstance(fitted, ResampleFda):
        _record_underflow(log_densities, fitted.log, stream)
    if stream.emulation.reproduces_caret_bugs:  # mda gives NaN if every density underflows
        densities = np.exp(log_densities)
        with np.errstate(invalid="ignore"):
            posterior = densities / densities.sum(axis=1, keepdims=True)
    else:
        posterior = softmax(log_densities)
    return expand_to_all_levels(posterior, discriminant.classes, discriminant.level_count)
