"""The fitted support vector machine: kernlab's fields, its predictions and its printout."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.frames import read_new_predictors, select_named_columns
from caretpy.inputs.tables import Predictors
from caretpy.methods.fitted_model import FittedModel
from caretpy.methods.svm.expansion import KernelExpansion
from caretpy.methods.svm.kernels.kernel_values import LINEAR, RADIAL, KernelParameters
from caretpy.methods.svm.kernels.platt import (
    compute_pairwise_probabilities,
    couple_probabilities,
    list_class_pairs,
)
from caretpy.methods.svm.scaling import Scaling
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.formats import as_text, format_number, round_to_digits
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.choices import match_choice

MAX_DEGREE = 100


def to_kernel_parameters(kpar: dict[str, float]) -> KernelParameters:
    """Convert kernlab's `kpar` to the solver's representation."""
    if "sigma" in kpar:
        return RADIAL, float(kpar["sigma"]), 1.0
    return (int(kpar["degree"]), float(kpar["scale"]), float(kpar["offset"])) if kpar else LINEAR


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ksvm(FittedModel):
    """A fitted support vector machine, with the fields of kernlab's ``ksvm``.

    For classes, `coef`, `alpha`, `alphaindex` and `xmatrix` are lists with an entry for each pair
    of classes, as `b`, `obj` and `prob_model` have a row for each. Rows are counted from 0.

    Attributes:
        names: The predictors, after any formula and preprocessing.
        param, kpar: The cost and epsilon, and the kernel's parameters.
        obj: The minimum of each problem's objective function.
        y_scale: The scaling of a numeric outcome, if any.
        levels, classes: The outcome's levels, and the code predicted for each fitted class.
        prob_model: Platt's A and B; None without probabilities.
        couples_as_kernlab: Whether probabilities have kernlab's bug for four or more classes.
        fitted, error: Votes or scaled values for the training rows, and their mean loss.
        cross: That loss by kernlab's own cross-validation, if requested.
        ymatrix: The class codes or scaled outcome of the training rows, if `fitted` is stored.

    >>> from caretpy import data, train
    >>> train("Species ~ .", data=data("iris"), method="svmLinear", seed=1).finalModel.nSV
    29
    """

    expansion: KernelExpansion
    names: tuple[Any, ...]
    param: dict[str, float]
    kpar: dict[str, float]
    obj: FloatArray
    y_scale: Scaling | None = None
    levels: Levels | None = None
    classes: IntArray | None = None
    prob_model: FloatArray | None = None
    couples_as_kernlab: bool = False
    fitted: NDArray[Any] | None = None
    error: float | None = None
    cross: float | None = None
    ymatrix: NDArray[Any] | None = None

    @property
    def type(self) -> str:
        return "eps-svr" if self.levels is None else "C-svc"

    @property
    def lev(self) -> list[Any] | None:
        return None if self.levels is None else list(self.levels.labels)

    @property
    def scaling(self) -> Scaling | None:
        return self.expansion.basis.scaling

    @property
    def SVindex(self) -> IntArray:
        return np.unique(self.expansion.basis.index[self.expansion.rows])

    @property
    def nSV(self) -> int:
        return len(self.SVindex)

    @property
    def b(self) -> FloatArray:
        return self.expansion.b

    @property
    def coef(self) -> Any:
        return self._split_by_problem(self.expansion.weights)

    @property
    def alpha(self) -> Any:
        weights = self.expansion.weights
        return self._split_by_problem(weights if self.levels is None else np.abs(weights))

    @property
    def alphaindex(self) -> Any:
        return self._split_by_problem(self.expansion.basis.index[self.expansion.rows])

    @property
    def xmatrix(self) -> Any:
        return self._split_by_problem(self.expansion.basis.vectors[self.expansion.rows])

    def _split_by_problem(self, by_term: NDArray[Any]) -> Any:
        """Split the per-term array `by_term` by problem, each part in training row order."""
        boundaries, index = (
            self.expansion.starts[1:-1],
            self.expansion.basis.index[self.expansion.rows],
        )
        parts = zip(np.split(by_term, boundaries), np.split(index, boundaries), strict=True)
        ordered = [part[np.argsort(row_indices)] for part, row_indices in parts]
        return ordered[0] if self.levels is None else ordered

    def predict(self, newdata: Any = None, type: str = "response") -> Any:
        """Predict the "response", "probabilities", "decision" values or "votes" (class by row).

        Incomplete rows are omitted. Without `newdata`, the response is `get_fitted`.
        """
        type = match_choice(type, "type", ["response", "probabilities", "votes", "decision"])
        if newdata is None and type == "response":
            return self.get_fitted()
        x, rows = self.read_newdata(newdata, "omit")
        if type == "probabilities":
            return rows.to_frame(self.predict_probabilities(x), self.lev)
        if type == "response" or self.classes is None or self.levels is None:
            return rows.to_series(self.predict_response(x), self.levels)
        decisions = self.expansion.compute_decisions(x)
        if type == "decision":
            return rows.to_frame(decisions, name_class_pairs(self.levels, self.classes))
        labels = [self.levels.labels[code] for code in self.classes]
        return rows.to_frame(_count_votes(decisions, len(labels)), labels).T

    def predict_point(self, newdata: Any) -> Any:
        return self.predict(newdata)

    def get_fitted(self) -> pd.Series:
        """Return the training rows' classes or, as in kernlab, their standardised values."""
        if self.fitted is None:
            raise ValueError("This SVM has no fitted values. Fit it with fit=True.")
        return self.training_rows.to_series(self.fitted, self.levels)

    def get_residuals(self) -> pd.Series:
        """Return a regression's residuals, on the scale of `get_fitted`."""
        if self.levels is not None or self.ymatrix is None or self.fitted is None:
            raise ValueError("An SVM has residuals only if it is a regression with fit=True.")
        return self.training_rows.to_series(self.ymatrix - self.fitted)

    def summary(self) -> Ksvm:
        """Return the model, whose printout is all that kernlab reports."""
        return self

    def decision_values(self, newdata: Any) -> pd.DataFrame:
        """kernlab's ``predict(type = "decision")``: in column "a/b", a positive value favours b.

        `newdata` needs the columns `names`. For regression, the one column is the prediction.
        """
        frame = select_named_columns(newdata, self.names)
        x = read_new_predictors(frame, self.names, {})
        if self.classes is None or self.levels is None:
            return pd.DataFrame({"value": self.predict_response(x)}, frame.index)
        pairs = name_class_pairs(self.levels, self.classes)
        return pd.DataFrame(self.expansion.compute_decisions(x), frame.index, pairs)

    def predict_response(self, x: Predictors) -> NDArray[Any]:
        """Return the numeric predictions, or the codes of the classes with the most votes."""
        if self.classes is not None:
            class_count = len(self.classes)
            return self.classes[
                self.expansion.map_decisions(
                    x, lambda values: vote_for_classes(values, class_count)
                )
            ]
        values, scaling = self.expansion.compute_decisions(x)[:, 0], self.y_scale
        return values if scaling is None else scaling.invert(values)

    def predict_probabilities(self, x: Predictors) -> FloatArray:
        """Return a column for each level. As in kernlab, an entry can be negative."""
        sigmoids, classes, levels = self.prob_model, self.classes, self.levels
        if sigmoids is None or classes is None or levels is None:
            raise ValueError(
                "This SVM was fitted without a probability model. Train it with "
                "trControl=trainControl(classProbs=True), or call ksvm with prob_model=True."
            )

        def convert_to_probabilities(decisions: FloatArray) -> FloatArray:
            pairwise = compute_pairwise_probabilities(decisions, sigmoids)
            probabilities = np.zeros((len(decisions), len(levels)))
            probabilities[:, classes] = couple_probabilities(
                pairwise, len(classes), self.couples_as_kernlab
            )
            return probabilities

        return x.shared(
            "svm probabilities",
            lambda: self.expansion.map_decisions(x, convert_to_probabilities),
            self,
        )

    def __str__(self) -> str:
        cost = f"cost C = {as_text(self.param['C'])}"
        if self.levels is None:
            task, cost = "regression", f"epsilon = {as_text(self.param['epsilon'])}  {cost}"
        else:
            task = "classification"
        lines = [
            'Support Vector Machine object of class "ksvm"',
            "",
            f"SV type: {self.type}  ({task})",
            f" parameter : {cost}",
            "",
            *format_kernel_lines(self.kpar),
            "",
            f"Number of Support Vectors : {self.nSV}",
            "",
            "Objective Function Value : "
            + " ".join(format_number(round_to_digits(v, 4)) for v in self.obj),
        ]
        if self.error is not None:
            lines.append(f"Training error : {as_text(round_to_digits(self.error, 6))}")
        if self.cross is not None:
            lines.append(
                f"Cross validation error : {format_number(round_to_digits(self.cross, 6))}"
            )
        if self.prob_model is not None:
            lines.append("Probability model included.")
        return "\n".join(line and line + " " for line in lines) + self.format_notes()


def format_kernel_lines(kpar: dict[str, float]) -> list[str]:
    """Return kernlab's printout of the kernel that `kpar` describes."""
    values = "  ".join(f"{name} =  {as_text(value)}" for name, value in kpar.items())
    if "sigma" in kpar:
        return ["Gaussian Radial Basis kernel function.", f" Hyperparameter : {values}"]
    if kpar:
        return ["Polynomial kernel function.", f" Hyperparameters : {values}"]
    return ["Linear (vanilla) kernel function."]


def name_class_pairs(levels: Levels, classes: IntArray) -> list[str]:
    """Return a name such as "a/b" for each pair of the codes `classes`."""
    texts = levels.texts
    return [f"{texts[a]}/{texts[b]}" for a, b in classes[list_class_pairs(len(classes))]]


def vote_for_classes(decisions: FloatArray, class_count: int) -> IntArray:
    """Return the first class with the most one-against-one votes. A decision of 0 is no vote."""
    if class_count == 2:
        return (decisions[:, 0] > 0).astype(np.int64)
    return _count_votes(decisions, class_count).argmax(axis=1)


def _count_votes(decisions: FloatArray, class_count: int) -> IntArray:
    first_classes, second_classes = list_class_pairs(class_count).T
    vote_indices = (
        np.where(decisions < 0, first_classes, second_classes)
        + class_count * np.arange(len(decisions))[:, None]
    )
    votes = np.bincount(vote_indices[decisions != 0], minlength=class_count * len(decisions))
    return votes.reshape(-1, class_count)
