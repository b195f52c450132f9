"""The fitted Gaussian process: kernlab's fields, its predictions and its printout."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from caretpy.inputs.tables import Predictors
from caretpy.methods.probabilities import expand_to_all_levels
from caretpy.methods.svm.expansion import KernelExpansion
from caretpy.methods.svm.fitted import format_kernel_lines, vote_for_classes
from caretpy.methods.svm.kernels.platt import couple_probabilities
from caretpy.methods.svm.scaling import Scaling
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.formats import as_text, format_number, round_to_digits
from caretpy.rcompat.printing import RPrintMixin
from caretpy.runtime.arrays import FloatArray, IntArray


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Gausspr(RPrintMixin):
    """A fitted Gaussian process, with the fields of kernlab's ``gausspr``.

    For classes, `alpha` and `alphaindex` are lists with an entry for each pair of classes. A
    positive latent value favours the pair's first class.

    Attributes:
        names: The predictors, after any formula and preprocessing.
        kpar: The kernel's parameters.
        y_scale: The scaling of a numeric outcome, if any.
        levels, classes: The outcome's levels, and the codes of those in the training rows.
        couples_as_kernlab: Whether probabilities have kernlab's bug for four or more classes.
        fitted, error: Class codes or scaled values for the training rows, and their mean loss.
        cross: That loss by kernlab's own cross-validation, if requested.

    >>> from caretpy import data, train
    >>> fit = train("Species ~ .", data=data("iris"), method="gaussprRadial", seed=1)
    >>> [len(alpha) for alpha in fit.finalModel.alpha]
    [100, 100, 100]
    """

    expansion: KernelExpansion
    names: tuple[Any, ...]
    kpar: dict[str, float]
    y_scale: Scaling | None = None
    levels: Levels | None = None
    classes: IntArray | None = None
    couples_as_kernlab: bool = False
    fitted: NDArray[Any] | None = None
    error: float | None = None
    cross: float | None = None

    @property
    def type(self) -> str:
        return "regression" if self.levels is None else "classification"

    @property
    def lev(self) -> list[Any] | None:
        return None if self.levels is None else list(self.levels.labels)

    @property
    def scaling(self) -> Scaling | None:
        return self.expansion.basis.scaling

    @property
    def xmatrix(self) -> FloatArray:
        return self.expansion.basis.vectors

    @property
    def alpha(self) -> Any:
        weights = self.expansion.weights
        return weights if self.levels is None else np.split(weights, self.expansion.starts[1:-1])

    @property
    def alphaindex(self) -> list[IntArray] | None:
        if self.levels is None:
            return None
        return np.split(self.expansion.rows, self.expansion.starts[1:-1])

    def predict_response(self, x: Predictors) -> NDArray[Any]:
        """Return the posterior means, or the codes of the classes with the most votes."""
        if (classes := self.classes) is not None:
            return self.expansion.map_decisions(
                x, lambda latent: classes[vote_for_classes(-latent, len(classes))]
            )
        values = self.expansion.compute_decisions(x)[:, 0]
        return values if self.y_scale is None else self.y_scale.invert(values)

    def predict_probabilities(self, x: Predictors) -> FloatArray:
        """Return a column for each level. With `couples_as_kernlab`, an entry can be negative."""
        assert self.classes is not None
        class_count, as_kernlab = len(self.classes), self.couples_as_kernlab
        probabilities = self.expansion.map_decisions(
            x, lambda latent: couple_probabilities(expit(latent), class_count, as_kernlab)
        )
        if not as_kernlab:
            probabilities = np.maximum(probabilities, 0)  # removes rounding errors
        return expand_to_all_levels(probabilities, self.classes, len(self.levels or ()))

    def __str__(self) -> str:
        lines = [
            'Gaussian Processes object of class "gausspr"',
            f"Problem type: {self.type}",
            "",
            *format_kernel_lines(self.kpar),
            "",
            f"Number of training instances learned : {len(self.xmatrix)}",
        ]
        if self.error is not None:
            lines.append(f"Train error : {as_text(round_to_digits(self.error, 9))}")
        if self.cross is not None:
            lines.append(
                f"Cross validation error : {format_number(round_to_digits(self.cross, 9))}"
            )
        return "\n".join(line and line + " " for line in lines)
