"""The solver's problems for one training set, and their shared kernel matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.spec import FitContext
from caretpy.methods.svm.expansion import Basis, KernelExpansion
from caretpy.methods.svm.kernels.kernel_matrix import allocate_kernel_matrix, reset_kernel_matrix
from caretpy.methods.svm.kernels.kernel_values import KernelParameters
from caretpy.methods.svm.kernels.platt import list_class_pairs
from caretpy.methods.svm.kernels.smo import Problems, Solutions, solve_problems
from caretpy.methods.svm.scaling import KSVM_SCALING, Scaling, choose_scaling, fit_scaling
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray

_FLOAT32_ERROR_BOUND = 1e-6  # 16 rounding errors, to allow for the solver's sums


class Workspace:
    """State shared by a resample's candidates: the scaled rows, sorted by class, and their kernel.

    Attributes:
        classes: The codes of the levels that are present. Below, a class is an index into these.
        class_offsets: Class c has the basis rows ``class_offsets[c]:class_offsets[c + 1]``.
            Regression counts as one class.
        outcome: Per row of the basis, the class or the scaled numeric outcome.
    """

    def __init__(self, training: FitContext, stream: Stream) -> None:
        x, y, self.options = training.x.values, training.y, training.options
        scaling = choose_scaling(training, KSVM_SCALING, stream)
        self.y_scale: Scaling | None = None
        if y.levels is None:
            if (y.values == y.values[0]).all():
                raise ValueError("The outcome is constant, so there are no support vectors.")
            self.y_scale = scaling and fit_scaling(y.values[:, None])
            self.outcome: NDArray[Any] = (
                self.y_scale.transform(y.values) if self.y_scale else y.values
            )
            self.classes, order, sizes = None, np.arange(len(y)), np.array([len(y)])
        else:
            counts = np.bincount(y.values)
            self.classes, order = np.flatnonzero(counts), np.argsort(y.values, kind="stable")
            if len(self.classes) < 2:
                raise ValueError("An SVM needs two classes, but the training rows have only one.")
            sizes = counts[self.classes]
            self.outcome = np.repeat(np.arange(len(sizes)), sizes)
        self.class_offsets = _compute_offsets(sizes)
        self.basis = Basis(scaling.transform(x[order]) if scaling else x[order], order, scaling)
        vectors, squared_norms = self.basis.vectors, self.basis.squared_norms
        distinct_kernels = {
            tuple(v for name, v in each.items() if name not in ("C", "Weight"))
            for each in training.grid
        }
        cache_megabytes = self.options["cache"]
        self._kernel_matrix = allocate_kernel_matrix(
            vectors,
            squared_norms,
            self.class_offsets,
            cache_megabytes,
            max(len(distinct_kernels), 1),
        )
        self._kernel_parameters: KernelParameters | None = None

    def build_problems(self, weights: FloatArray, rows: IntArray) -> Problems:
        """Return all the problems of one model on `rows`. `weights` is indexed by class."""
        if self.classes is None:
            return self._build_regression_problem(rows)
        pairs = list_class_pairs(len(self.classes))
        by_class = [rows[self.outcome[rows] == c] for c in range(len(self.classes))]
        problem_rows = np.concatenate([by_class[c] for c in pairs.ravel().tolist()])
        sizes = np.array([len(each) for each in by_class])[pairs].sum(axis=1)
        return self.build_pair_problems(weights, pairs, problem_rows, sizes)

    def build_pair_problems(
        self, weights: FloatArray, pairs: IntArray, rows: IntArray, sizes: IntArray
    ) -> Problems:
        """Return one problem per pair of classes. Problem i takes the next ``sizes[i]`` `rows`."""
        classes = self.outcome[rows]
        signs = np.where(classes == pairs[:, 0].repeat(sizes), -1.0, 1.0)
        return Problems(_compute_offsets(sizes), pairs, rows, signs, signs * weights[classes])

    def _build_regression_problem(self, rows: IntArray) -> Problems:
        """Return the eps-svr problem, with two dual variables per row: one for each sign."""
        doubled_rows, signs = np.concatenate([rows, rows]), np.repeat([1.0, -1.0], len(rows))
        targets = self.outcome[doubled_rows] - signs * self.options["epsilon"]
        return Problems(
            np.array([0, len(doubled_rows)]),
            np.zeros((1, 2), np.int64),
            doubled_rows,
            targets,
            signs,
        )

    def solve(
        self,
        problems: Problems,
        kernel_parameters: KernelParameters,
        cost: float,
        shrinking: bool = True,
    ) -> tuple[KernelExpansion, Solutions]:
        """Return the decision functions that solve `problems`, and the solver's raw output."""
        if kernel_parameters != self._kernel_parameters:
            self._kernel_parameters = None
            self._diagonal, self._kernel_parameters = (
                reset_kernel_matrix(self._kernel_matrix, kernel_parameters),
                kernel_parameters,
            )
        tolerance = float(self.options["tol"])
        solutions = solve_problems(
            problems,
            self._kernel_matrix,
            kernel_parameters,
            self._diagonal,
            cost,
            tolerance,
            shrinking,
        )
        beta, rows, starts = solutions.beta, problems.rows, problems.starts
        if self.classes is None:
            half = len(rows) // 2
            beta, starts = beta[:half] + beta[half:], starts // 2
        support = beta.nonzero()[0]
        terms = support.searchsorted(starts), rows[support], beta[support]
        return KernelExpansion(self.basis, kernel_parameters, *terms, solutions.b), solutions

    def approximate_decisions(self, solutions: Solutions) -> tuple[FloatArray, float]:
        """Return each training row's two-class decision value, and a bound on its error.

        The values come from the solver's gradient, and so from a single-precision kernel matrix.
        """
        values = np.empty(len(self.outcome))
        values[self.basis.index] = (
            (2.0 * self.outcome - 1) - solutions.negative_gradient - solutions.b
        )
        return values, _FLOAT32_ERROR_BOUND * (
            np.abs(solutions.beta).sum() * self._diagonal.max() + 1
        )


def _compute_offsets(sizes: IntArray) -> IntArray:
    return np.concatenate([[0], sizes.cumsum()])
