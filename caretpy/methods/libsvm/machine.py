"""LIBSVM's model: support vectors grouped by class, with one-against-one coefficients."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caretpy.inputs.tables import Predictors
from caretpy.methods.svm.expansion import Basis, KernelExpansion
from caretpy.methods.svm.fitted import vote_for_classes
from caretpy.methods.svm.kernels.kernel_values import KernelParameters
from caretpy.methods.svm.kernels.platt import list_class_pairs
from caretpy.runtime.arrays import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Machine:
    """The decision functions of one fit. A positive value favours a pair's first class.

    Attributes:
        basis: The support vectors: ``class_sizes[0]`` of the first class, and so on.
        labels: The class codes in LIBSVM's order, that of first occurrence; None in regression.
        coefs: For each support vector, its coefficient against each other class in turn.
        rho: The negative intercept of each pair of classes.
    """

    basis: Basis
    kernel_parameters: KernelParameters
    labels: IntArray | None
    class_sizes: IntArray
    coefs: FloatArray
    rho: FloatArray

    @cached_property
    def expansion(self) -> KernelExpansion:
        rows, weights = [np.arange(len(self.coefs))], [self.coefs[:, 0].copy()]
        if len(self.rho) > 1:
            by_class = np.split(rows[0], self.class_sizes.cumsum()[:-1])
            pairs = list_class_pairs(len(by_class)).tolist()
            rows = [np.concatenate([by_class[i], by_class[j]]) for i, j in pairs]
            weights = [
                np.concatenate([self.coefs[by_class[i], j - 1], self.coefs[by_class[j], i]])
                for i, j in pairs
            ]
        terms = np.cumsum([0, *map(len, rows)]), np.concatenate(rows), np.concatenate(weights)
        return KernelExpansion(self.basis, self.kernel_parameters, *terms, self.rho)

    def convert_decisions(self, decisions: FloatArray) -> NDArray[Any]:
        """Return the scaled values, or the codes of the classes with the most votes."""
        if self.labels is None:
            return decisions[:, 0]
        votes = np.where(decisions > 0, -1.0, 1.0)  # 0 is a vote for the second class
        return self.labels[vote_for_classes(votes, len(self.labels))]

    def predict(self, x: Predictors) -> NDArray[Any]:
        return self.expansion.map_decisions(x, self.convert_decisions)
