"""The perceptron and multinomial naive Bayes, fitted by scikit-learn. caret has neither."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.spec import Candidate, FitContext, Model, OrderBy, Parameter
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.printing import RPrintMixin, format_frame
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import format_quoted_list, validate_bool, validate_float


@dataclass(frozen=True, eq=False, repr=False)
class LinearClassifier(RPrintMixin):
    """A classifier that predicts the largest linear score. An absent class scores -inf."""

    label: str
    xNames: tuple[Any, ...]
    levels: Levels
    weights: FloatArray
    intercepts: FloatArray

    @property
    def coefficients(self) -> pd.DataFrame:
        values = np.vstack([self.intercepts, self.weights.T])
        return pd.DataFrame(values, ["(Intercept)", *self.xNames], list(self.levels.labels))

    def compute_scores(self, x: Predictors) -> FloatArray:
        return x.values @ self.weights.T + self.intercepts

    def __str__(self) -> str:
        return f"{self.label}\n\nCoefficients:\n{format_frame(self.coefficients, digits=4)}"


def _build_classifier(
    label: str, training: FitContext, present: IntArray, weights: FloatArray, intercepts: FloatArray
) -> LinearClassifier:
    """Return the classifier, given `weights` and `intercepts` for the classes in `present`."""
    levels = training.y.levels
    assert levels is not None
    all_weights = np.zeros((len(levels), len(training.x.names)))
    all_intercepts = np.full(len(levels), -np.inf)
    all_weights[present], all_intercepts[present] = weights, intercepts
    return LinearClassifier(label, training.x.names, levels, all_weights, all_intercepts)


def _predict_classes(
    fitted: LinearClassifier, x: Predictors, candidate: Candidate, stream: Stream
) -> IntArray:
    return fitted.compute_scores(x).argmax(axis=1)


def _build_epoch_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    if search == "grid":
        return [{"epochs": 5 * (i + 1) ** 2} for i in range(length)]
    return [{"epochs": epochs + 1} for epochs in stream.sample_int(100, length, replace=True)]


def _validate_perceptron_arguments(training: FitContext) -> None:
    validate_float(training.options["eta0"], "eta0", low=1e-300)
    validate_bool(training.options["shuffle"], "shuffle")


def _fit_perceptron(training: FitContext, candidate: Candidate, stream: Stream) -> LinearClassifier:
    from sklearn.linear_model import Perceptron

    seed = int(stream.sample_int(2**31 - 1, 1)[0])
    fitted = Perceptron(
        max_iter=candidate["epochs"], tol=None, random_state=seed, **training.options
    )
    fitted.fit(training.x.values, training.y.values, sample_weight=training.weights)
    weights, intercepts = fitted.coef_, fitted.intercept_
    if len(fitted.classes_) == 2:  # one score, positive for the second class
        weights, intercepts = np.vstack([0 * weights, weights]), np.append(0, intercepts)
    return _build_classifier("Perceptron", training, fitted.classes_, weights, intercepts)


def _build_smoothing_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    exponents = -np.arange(length, dtype=float) if search == "grid" else stream.runif(length, -3, 1)
    return [{"alpha": alpha} for alpha in 10**exponents]


def _validate_multinomial_nb_arguments(training: FitContext) -> None:
    validate_bool(training.options["fit_prior"], "fit_prior")
    if (negative := (training.x.values < 0).any(axis=0)).any():
        names = format_quoted_list(training.x.names[j] for j in np.flatnonzero(negative))
        raise ValueError(
            f"multinomial_nb models counts, but the columns {names} have negative values. "
            "Drop them, or use another method."
        )


def _fit_multinomial_nb(
    training: FitContext, candidate: Candidate, stream: Stream
) -> LinearClassifier:
    from sklearn.naive_bayes import MultinomialNB

    fitted = MultinomialNB(alpha=candidate["alpha"], **training.options)
    fitted.fit(training.x.values, training.y.values, sample_weight=training.weights)
    log_probabilities = fitted.feature_log_prob_, fitted.class_log_prior_
    return _build_classifier(
        "Multinomial Naive Bayes", training, fitted.classes_, *log_probabilities
    )


def _predict_probabilities(
    fitted: LinearClassifier, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    from scipy.special import softmax

    return softmax(fitted.compute_scores(x), axis=1)


MODELS = [
    Model(
        method="perceptron",
        label="Perceptron",
        tasks=["classification"],
        parameters=[Parameter("epochs", int, "#Passes over the Data", low=1)],
        grid=_build_epoch_grid,
        fit=_fit_perceptron,
        predict=_predict_classes,
        sort=OrderBy(["epochs"]),
        arguments={"eta0": 1.0, "shuffle": True},
        check=_validate_perceptron_arguments,
        factors="expanded",
        takes_weights=True,
    ),
    Model(
        method="multinomial_nb",
        label="Multinomial Naive Bayes",
        tasks=["classification"],
        parameters=[Parameter("alpha", float, "Additive Smoothing", low=1e-10)],
        grid=_build_smoothing_grid,
        fit=_fit_multinomial_nb,
        predict=_predict_classes,
        prob=_predict_probabilities,
        sort=OrderBy(["-alpha"]),
        arguments={"fit_prior": True},
        check=_validate_multinomial_nb_arguments,
        takes_weights=True,
    ),
]
