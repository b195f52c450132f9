"""The calls of scikit-learn's LIBSVM, on subsets of one scaled training set."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn import config_context
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from caretpy.methods.libsvm.fitted import SvmSettings
from caretpy.methods.libsvm.kernels import fill_kernel_matrix, fill_submatrix
from caretpy.methods.libsvm.machine import Machine
from caretpy.methods.spec import FitContext
from caretpy.methods.svm.expansion import Basis
from caretpy.methods.svm.kernels.kernel_values import KernelParameters
from caretpy.methods.svm.scaled_data import ScaledData
from caretpy.methods.svm.scaling import ScalingRule
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled

SCALING = ScalingRule("an SVM", "e1071", "scale")

_KERNEL_NAMES = {"linear": "linear", "polynomial": "poly", "radial": "rbf", "sigmoid": "sigmoid"}
_MAX_STEPS = 10_000_000
_UNUSED_GENERATOR = np.random.RandomState(0)  # or each fit would advance NumPy's global one


class Solver(ScaledData):
    """What a resample's fits share: the scaled rows, and their kernel matrix if it fits in memory.

    Attributes:
        class_weights: The factor of the cost, by class code.
    """

    def __init__(self, training: FitContext, class_weights: FloatArray, stream: Stream) -> None:
        self.options, self.class_weights = training.options, class_weights
        super().__init__(training, SCALING, stream)
        self._cache_megabytes = max(float(self.options["cachesize"]), 0.1)
        self._stores_kernel = 8 * len(self.y) ** 2 <= self._cache_megabytes * 2**20
        self._kernel: tuple[KernelParameters, FloatArray] | None = None

    def fit(self, settings: SvmSettings, rows: IntArray, labels: IntArray | None = None) -> Machine:
        """Fit to `rows`. `labels` orders their classes, by default by first occurrence."""
        raise_if_cancelled()
        y, sizes = self.y.values[rows], np.zeros(2, np.int64)
        if self.y.levels is not None:
            if labels is None:
                labels = y[np.sort(np.unique(y, return_index=True)[1])]
            if len(labels) == 1:  # LIBSVM's model then always predicts that class
                labels = np.repeat(labels, 2)
                terms = np.empty((0, 1)), np.array([-1.0])
                return self._build_machine(settings, rows[:0], labels, sizes, *terms)
            y = (y[:, None] == labels).argmax(axis=1)  # scikit-learn sorts the classes
        estimator = self._build_estimator(settings, labels, len(rows))
        with config_context(assume_finite=True, skip_parameter_validation=True):
            estimator.fit(self._get_input(settings, rows), y)
        coefs, rho = estimator.dual_coef_, -estimator.intercept_
        coefs = (coefs.toarray() if issparse(coefs) else coefs).T
        if labels is not None:
            sizes = estimator.n_support_.astype(np.int64)
            if len(labels) == 2:  # scikit-learn negates a binary decision function
                coefs, rho = -coefs, -rho
        return self._build_machine(settings, rows[estimator.support_], labels, sizes, coefs, rho)

    def _build_machine(
        self, settings: SvmSettings, support_rows: IntArray, *fields: Any
    ) -> Machine:
        basis = Basis(self.basis.vectors[support_rows], support_rows, self.basis.scaling)
        return Machine(basis, settings.kernel_parameters, *fields)

    def _build_estimator(self, settings: SvmSettings, labels: IntArray | None, size: int) -> Any:
        shared = {
            "kernel": "precomputed" if self._stores_kernel else _KERNEL_NAMES[settings.kernel],
            "degree": settings.degree,
            "gamma": settings.gamma,
            "coef0": settings.coef0,
            "tol": float(self.options["tolerance"]),
            "shrinking": bool(self.options["shrinking"]),
            "cache_size": self._cache_megabytes,
            "max_iter": max(_MAX_STEPS, 100 * size),
        }
        if settings.type == "eps-regression":
            return SVR(C=settings.cost, epsilon=settings.epsilon, **shared)
        if labels is None:
            return NuSVR(C=settings.cost, nu=settings.nu, **shared)
        if settings.type == "nu-classification":
            return NuSVC(nu=settings.nu, random_state=_UNUSED_GENERATOR, **shared)
        weights = self.class_weights[labels]
        return SVC(
            C=settings.cost,
            class_weight=None if (weights == 1).all() else dict(enumerate(weights)),
            random_state=_UNUSED_GENERATOR,
            **shared,
        )

    def _get_input(self, settings: SvmSettings, rows: IntArray) -> Any:
        """Return the kernel matrix of `rows`, or else those rows as a sparse matrix.

        Only scikit-learn's sparse LIBSVM sums an inner product in e1071's order.
        """
        basis, parameters = self.basis, settings.kernel_parameters
        if not self._stores_kernel:
            return csr_array(basis.vectors[rows])
        if self._kernel is None or self._kernel[0] != parameters:
            # NumPy's allocator requests huge pages; numba's page faults would triple the time.
            matrix = np.empty((len(self.y), len(self.y)))
            columns = np.ascontiguousarray(basis.vectors.T)
            fill_kernel_matrix(columns, basis.squared_norms, parameters, matrix)
            self._kernel = parameters, matrix
        if np.array_equal(rows, basis.index):
            return self._kernel[1]
        submatrix = np.empty((len(rows), len(rows)))
        fill_submatrix(self._kernel[1], rows, submatrix)
        return submatrix
