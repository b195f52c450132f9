"""The fitted support vector machine: e1071's fields, its predictions and its printout."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.tables import Predictors
from caretpy.methods.fitted_model import FittedModel
from caretpy.methods.libsvm.kernels import couple_probabilities
from caretpy.methods.libsvm.machine import Machine
from caretpy.methods.libsvm.printout import format_model, format_summary
from caretpy.methods.probabilities import expand_to_all_levels
from caretpy.methods.svm.expansion import SIGMOID
from caretpy.methods.svm.fitted import name_class_pairs
from caretpy.methods.svm.kernels.kernel_values import LINEAR, RADIAL, KernelParameters
from caretpy.methods.svm.kernels.platt import compute_pairwise_probabilities
from caretpy.methods.svm.scaling import Scaling
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.printing import RPrintMixin
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import validate_bool, validate_choice

# In the order of e1071's numeric codes.
TYPES = (
    "C-classification",
    "nu-classification",
    "one-classification",
    "eps-regression",
    "nu-regression",
)
KERNELS = ("linear", "polynomial", "radial", "sigmoid")

_MIN_PROBABILITY = 1e-7


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SvmSettings:
    """The arguments of `svm` that define the model, with `type` and `kernel` as names."""

    type: str
    kernel: str
    cost: float
    degree: int
    gamma: float
    coef0: float
    nu: float
    epsilon: float
    probability: bool

    @property
    def kernel_parameters(self) -> KernelParameters:
        return {
            "linear": LINEAR,
            "polynomial": (self.degree, self.gamma, self.coef0),
            "radial": (RADIAL, self.gamma, 1.0),
            "sigmoid": (SIGMOID, self.gamma, self.coef0),
        }[self.kernel]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Svm(SvmSettings, FittedModel):
    """A fitted support vector machine, with the fields of e1071's ``svm``.

    Rows and class codes count from 0. Pairs of classes follow the order of `labels`.

    Attributes:
        names: The predictors, after any formula and preprocessing.
        levels, y_scale: The levels of a class outcome, or the scaling of a numeric one.
        sigmoids: Platt's A and B for each pair of classes, with `probability`.
        sigma: The Laplace scale of a regression's standardised residuals, with `probability`.
        accuracies, tot_accuracy: With `cross`, the percentage correct by fold, and overall.
        MSE, tot_MSE, scorrcoeff: With `cross`, the mean squared error by fold and overall, and the
            squared correlation.
        decisions, fitted, residuals: The training rows' decision values, their predicted class
            codes or values, and a regression's residuals.

    >>> from caretpy import data, train
    >>> fit = train("Species ~ .", data("iris"), "svmLinear2", tuneGrid={"cost": 1}, seed=1)
    >>> fit.finalModel.tot_nSV
    29
    """

    machine: Machine
    names: tuple[Any, ...]
    levels: Levels | None = None
    y_scale: Scaling | None = None
    sigmoids: FloatArray | None = None
    sigma: float | None = None
    accuracies: FloatArray | None = None
    tot_accuracy: float | None = None
    MSE: FloatArray | None = None
    tot_MSE: float | None = None
    scorrcoeff: float | None = None
    decisions: FloatArray | None = None
    fitted: NDArray[Any] | None = None
    residuals: FloatArray | None = None

    @property
    def x_scale(self) -> Scaling | None:
        return self.machine.basis.scaling

    @property
    def SV(self) -> pd.DataFrame:
        return pd.DataFrame(self.machine.basis.vectors, self.index, list(self.names), copy=True)

    @property
    def index(self) -> IntArray:
        return self.machine.basis.index

    @property
    def coefs(self) -> FloatArray:
        return self.machine.coefs

    @property
    def rho(self) -> FloatArray:
        return self.machine.rho

    @property
    def labels(self) -> IntArray | None:
        return self.machine.labels

    @property
    def nclasses(self) -> int:
        return len(self.nSV)

    @property
    def nSV(self) -> IntArray:
        return self.machine.class_sizes

    @property
    def tot_nSV(self) -> int:
        return len(self.index)

    @property
    def probA(self) -> FloatArray | None:
        return None if self.sigmoids is None else self.sigmoids[:, 0]

    @property
    def probB(self) -> FloatArray | None:
        return None if self.sigmoids is None else self.sigmoids[:, 1]

    def predict_response(self, x: Predictors) -> NDArray[Any]:
        """Return the numeric predictions, or the codes of the classes with the most votes."""
        return self.machine.expansion.map_decisions(x, self.convert_decisions)

    def convert_decisions(self, decisions: FloatArray) -> NDArray[Any]:
        """Return the response for these decision values."""
        predicted = self.machine.convert_decisions(decisions)
        return predicted if self.y_scale is None else self.y_scale.invert(predicted)

    def predict_probabilities(self, x: Predictors) -> FloatArray:
        """Return a column for each level."""
        sigmoids, labels = self.sigmoids, self.labels
        if sigmoids is None or labels is None:
            raise ValueError(
                "This SVM was fitted without a probability model. Fit a classification with "
                "probability=True, or with trControl=trainControl(classProbs=True)."
            )

        def convert_to_probabilities(decisions: FloatArray) -> FloatArray:
            pairwise = 1 - compute_pairwise_probabilities(decisions, sigmoids)
            return couple_probabilities(
                pairwise.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY), len(labels)
            )

        probabilities = self.machine.expansion.map_decisions(x, convert_to_probabilities)
        return expand_to_all_levels(probabilities, labels, len(self.levels or ()))

    def predict(
        self,
        newdata: Any = None,
        decision_values: bool = False,
        probability: bool = False,
        na_action: str = "omit",
    ) -> pd.Series | SvmPrediction:
        """Predict `newdata`, or else return the fitted values.

        With `decision_values` or `probability`, the result is an `SvmPrediction`, and with
        `probability` its class is the most probable one. `na_action` is "omit" to drop incomplete
        rows, or "exclude" to give them missing results.
        """
        needs_decisions = validate_bool(decision_values, "decision_values")
        needs_probabilities = validate_bool(probability, "probability")
        is_padded = validate_choice(na_action, "na_action", ["omit", "exclude"]) == "exclude"
        if newdata is None and not (needs_decisions or needs_probabilities):
            return self.get_fitted()
        x, rows = self.read_newdata(newdata, "pad" if is_padded else "omit")
        if not (needs_decisions or needs_probabilities):
            return rows.to_series(self.predict_response(x), self.levels)
        decisions, probabilities = self.machine.expansion.compute_decisions(x), None
        predicted = self.convert_decisions(decisions)
        if needs_probabilities and self.levels is not None and self.labels is not None:
            values = self.predict_probabilities(x)[:, self.labels]
            predicted = self.labels[values.argmax(axis=1)]
            probabilities = rows.to_frame(values, [self.levels.labels[k] for k in self.labels])
        return SvmPrediction(
            rows.to_series(predicted, self.levels),
            rows.to_frame(decisions, self._decision_names) if needs_decisions else None,
            probabilities,
        )

    def predict_point(self, newdata: Any) -> Any:
        return self.predict(newdata)

    def predict_distribution(self, newdata: Any) -> Any:
        self.require_classes()
        x, rows = self.read_newdata(newdata)
        return rows.to_frame(self.predict_probabilities(x), self.levels and self.levels.labels)

    @property
    def _decision_names(self) -> list[str]:
        if self.levels is None or self.labels is None:
            return ["value"]
        return name_class_pairs(self.levels, self.labels)

    @property
    def decision_values(self) -> pd.DataFrame | None:
        """The training rows' `decisions`: in column "a/b", a positive value favours a."""
        if self.decisions is None:
            return None
        return self.training_rows.to_frame(self.decisions, self._decision_names)

    def get_fitted(self) -> pd.Series:
        if self.fitted is None:
            raise ValueError("This SVM has no fitted values. Fit it with fitted=True.")
        return self.training_rows.to_series(self.fitted, self.levels)

    def get_residuals(self) -> pd.Series:
        if self.residuals is None:
            raise ValueError("An SVM has residuals only if it is a regression with fitted=True.")
        return self.training_rows.to_series(self.residuals)

    def coef(self) -> pd.Series:
        """Return the intercept and slopes of a linear decision function, on the scaled data."""
        if self.kernel != "linear" or self.nclasses > 2:
            raise ValueError(
                'coef needs kernel="linear" and at most two classes, but this SVM has the '
                f"{self.kernel} kernel and {len(self.levels or ())} classes. See its `coefs`."
            )
        slopes = self.coefs[:, 0] @ self.machine.basis.vectors
        return pd.Series([-self.rho[0], *slopes], ["(Intercept)", *self.names])

    def summary(self) -> SvmSummary:
        return SvmSummary(self)

    def __str__(self) -> str:
        return format_model(self) + self.format_notes()


@dataclass(frozen=True, eq=False)
class SvmPrediction:
    """The predictions `fit`, with what R attaches to them as attributes, if it was requested."""

    fit: pd.Series
    decision_values: pd.DataFrame | None
    probabilities: pd.DataFrame | None


@dataclass(frozen=True, eq=False, repr=False)
class SvmSummary(RPrintMixin):
    """Prints the `model` with its classes and its cross-validation."""

    model: Svm

    def __str__(self) -> str:
        return format_summary(self.model) + self.model.format_notes()
