"""Steps that replace columns by components: principal, independent, or kernel principal."""

from abc import abstractmethod
from bisect import bisect_left
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from caretpy.inputs.tables import Predictors
from caretpy.numerics.linalg.svd import compute_right_singular_vectors
from caretpy.preprocess.kernels.fast_ica import (
    compute_contrast_derivatives,
    multiply_matrices,
    run_deflation_ica,
    run_parallel_ica,
)
from caretpy.preprocess.options import KERNEL_PARAMETERS, Options
from caretpy.preprocess.step import (
    Columns,
    Step,
    StepContext,
    StepFitter,
    append_columns,
    drop_columns,
    get_values,
    select_names,
)
from caretpy.rcompat import sums
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.memory import require_memory
from caretpy.runtime.validation import format_quoted_list

_EIGENVALUE_TOLERANCE = 1e-12  # an eigenvalue below this fraction of the largest is rounding error


@dataclass(frozen=True, eq=False)
class Projection(Step):
    """Appends components to the table, and drops `columns` except `retained_columns`.

    If `center` and `scale` are given, the columns are standardized with them first.
    """

    prefix: ClassVar[str]
    retained_columns: Columns
    center: FloatArray | None = field(default=None, kw_only=True)
    scale: FloatArray | None = field(default=None, kw_only=True)

    @property
    @abstractmethod
    def component_count(self) -> int: ...

    @abstractmethod
    def compute_scores(self, values: FloatArray) -> FloatArray: ...

    @property
    def names(self) -> Columns:
        return tuple(f"{self.prefix}{j + 1}" for j in range(self.component_count))

    def apply(self, x: Predictors) -> Predictors:
        values = get_values(x, self.columns)
        if self.center is not None and self.scale is not None:
            values = (values - self.center) / self.scale
        with np.errstate(invalid="ignore"):
            scores = self.compute_scores(values)
        return append_columns(
            drop_columns(x, {*self.columns} - {*self.retained_columns}), self.names, scores
        )


def fit_standardized(
    fit: StepFitter, x: Predictors, columns: Columns, context: StepContext
) -> Step:
    """Estimate a projection that first centers and scales `columns` by their moments in `x`."""
    values = get_values(x, columns)
    center = sums.compute_mean(values)
    std = sums.compute_sd(values - center)
    scale = np.where(std > 0, std, 1.0)
    projection = fit(Predictors((values - center) / scale, columns), columns, context)
    assert isinstance(projection, Projection)
    return replace(projection, center=center, scale=scale)


@dataclass(frozen=True, eq=False)
class Pca(Projection):
    """`explained_variance_ratio` covers all components, retained or not. It is None if unknown."""

    prefix = "PC"
    rotation: FloatArray
    explained_variance_ratio: FloatArray | None = None

    @property
    def component_count(self) -> int:
        return self.rotation.shape[1]

    def compute_scores(self, values: FloatArray) -> FloatArray:
        return multiply_matrices(values, self.rotation)


def fit_pca(x: Predictors, columns: Columns, context: StepContext) -> Pca:
    """Fit as R's ``prcomp``, which standardizes again. The signs are those of LAPACK's SVD."""
    centered = _center_columns(x, columns, "pca")
    std = np.sqrt(sums.compute_sum(centered * centered) / (len(x) - 1))
    if constant := select_names(columns, std == 0):
        if not context.try_correction("PCA gave constant columns no weight, whereas caret fails."):
            raise ValueError(
                f"Columns {format_quoted_list(constant)} have zero variance, on which the emulated "
                '"pca" fails. Add the step "zv".'
            )
        context.warn(
            f"Columns {format_quoted_list(constant)} have zero variance, so PCA gives them no "
            "weight."
        )
    axes, singular_values = _compute_principal_axes(
        centered / np.where(std > 0, std, 1), context.options
    )
    return Pca(
        columns,
        context.retained_columns,
        np.ascontiguousarray(axes),
        singular_values**2 / (singular_values @ singular_values),
    )


def _compute_principal_axes(values: FloatArray, options: Options) -> tuple[FloatArray, FloatArray]:
    """Return the retained right singular vectors, as columns, and all singular values.

    LAPACK first reduces a wide matrix to a triangular one, whose SVD determines the signs. Deriving
    the vectors from that SVD takes half the time, but is inaccurate for very small components.
    """
    row_count, column_count = values.shape
    if column_count >= 11 * row_count // 6:
        left, singular_values, _ = np.linalg.svd(np.linalg.qr(values.T, mode="r").T)
        component_count = _choose_component_count(singular_values, options)
        if singular_values[:component_count][-1] > 1e-4 * singular_values[0]:
            return values.T @ (
                left[:, :component_count] / singular_values[:component_count]
            ), singular_values
    singular_values, axes = compute_right_singular_vectors(values)
    return axes[: _choose_component_count(singular_values, options)].T, singular_values


def _choose_component_count(singular_values: FloatArray, options: Options) -> int:
    """Return `pcaComp`, or else the fewest components that reach `thresh`, but at least two."""
    variance_ratios = singular_values**2 / sums.compute_sum(singular_values**2)
    required_count = bisect_left(
        range(len(variance_ratios)),
        options.thresh,
        key=lambda n: sums.compute_sum(variance_ratios[:n]),
    )
    return options.pcaComp or max(required_count, 2)


@dataclass(frozen=True, eq=False)
class Ica(Projection):
    """`K` is the whitening matrix and `W` the unmixing matrix, as in fastICA."""

    prefix = "ICA"
    K: FloatArray
    W: FloatArray

    @property
    def component_count(self) -> int:
        return self.W.shape[1]

    def compute_scores(self, values: FloatArray) -> FloatArray:
        return multiply_matrices(values, self.K, self.W)


def fit_ica(x: Predictors, columns: Columns, context: StepContext) -> Ica:
    options, centered = context.options, _center_columns(x, columns, "ica")
    require_memory(
        3 * 8 * len(columns) ** 2,  # the covariances, and their two sets of singular vectors
        f'"ica" on {len(columns):,} columns',
        'Give it fewer columns, or use "pca".',
    )
    component_count = min(options.n_comp, *centered.shape)
    start = (
        context.stream.rnorm(component_count * component_count)
        .reshape(component_count, component_count)
        .T
    )
    axes, variances, _ = np.linalg.svd(multiply_matrices(centered.T, centered) / len(x))
    if (
        rank := np.count_nonzero(variances > _EIGENVALUE_TOLERANCE * variances[0])
    ) < component_count:
        raise ValueError(
            f'"ica" cannot find {component_count} components in columns that span only {rank} '
            "dimensions. "
            "Lower `n_comp` (`ICAcomp` in `preProcOptions`)."
        )
    whitening = axes[:, :component_count] * (1 / np.sqrt(variances[:component_count]))
    unmix = run_parallel_ica if options.alg_typ == "parallel" else run_deflation_ica
    directions = unmix(
        multiply_matrices(whitening.T, centered.T).T,
        start,
        lambda sources: compute_contrast_derivatives(sources, options.fun == "exp", options.alpha),
        options.maxit - 1,  # fastICA counts its starting point as an iteration
        options.tol,
    )
    return Ica(columns, context.retained_columns, whitening, directions.T)


@dataclass(frozen=True, eq=False)
class KernelPca(Projection):
    """kernlab's fields, and the column means of the training kernel matrix, to center new rows."""

    prefix = "kPC"
    kernel: str
    kpar: dict[str, float]
    xmatrix: FloatArray
    kernel_column_means: FloatArray
    pcv: FloatArray
    eig: FloatArray

    @property
    def component_count(self) -> int:
        return len(self.eig)

    def compute_scores(self, values: FloatArray) -> FloatArray:
        scores = np.empty((len(values), self.component_count))
        batch = max(2**22 // len(self.xmatrix), 1)  # bounds the memory
        for start in range(0, len(values), batch):
            rows = slice(start, start + batch)
            kernel_matrix = _compute_kernel_matrix(
                values[rows], self.xmatrix, self.kernel, self.kpar
            )
            scores[rows] = _center_kernel_matrix(kernel_matrix, self.kernel_column_means) @ self.pcv
        return scores


def fit_kernel_pca(x: Predictors, columns: Columns, context: StepContext) -> KernelPca:
    from scipy.linalg import eigh

    options, values = context.options, _require_distinct_rows(x, columns, "kpca").copy()
    require_memory(
        3 * 8 * len(values) ** 2,  # the raw and centered kernel matrices, and the eigenvectors
        f'"kpca" on {len(values):,} rows',
        'Fit it on a sample of the rows, or use "pca".',
    )
    kpar = KERNEL_PARAMETERS[options.kernel] | options.kpar
    kernel_matrix = _compute_kernel_matrix(values, values, options.kernel, kpar)
    mean = kernel_matrix.mean(axis=0)
    # All eigenvectors, by the routine that R calls: a subset would come with other signs.
    eigenvalues, vectors = eigh(_center_kernel_matrix(kernel_matrix, mean) / len(x), driver="evr")
    eigenvalues, vectors = eigenvalues[::-1], vectors[:, ::-1]
    component_count = options.features or np.count_nonzero(eigenvalues > options.th)
    component_count = min(
        component_count, np.count_nonzero(eigenvalues > _EIGENVALUE_TOLERANCE * abs(eigenvalues[0]))
    )
    if not component_count:
        raise ValueError('"kpca" finds no eigenvalue above `th`. Lower it, or change `kpar`.')
    pcv = vectors[:, :component_count] / np.sqrt(eigenvalues[:component_count])
    return KernelPca(
        columns,
        context.retained_columns,
        options.kernel,
        kpar,
        values,
        mean,
        pcv,
        eigenvalues[:component_count],
    )


def _compute_kernel_matrix(
    a: FloatArray, b: FloatArray, kernel: str, kpar: dict[str, float]
) -> FloatArray:
    from scipy.spatial.distance import cdist

    if kernel == "vanilladot":
        return a @ b.T
    if kernel == "polydot":
        return (kpar["scale"] * (a @ b.T) + kpar["offset"]) ** kpar["degree"]
    return np.exp(
        -kpar["sigma"] * cdist(a, b, "sqeuclidean" if kernel == "rbfdot" else "euclidean")
    )


def _center_kernel_matrix(kernel_matrix: FloatArray, mean: FloatArray) -> FloatArray:
    return kernel_matrix - kernel_matrix.mean(axis=1, keepdims=True) - mean + mean.mean()


def _center_columns(x: Predictors, columns: Columns, step: str) -> FloatArray:
    values = _require_distinct_rows(x, columns, step)
    return values - sums.compute_column_means(values)


def _require_distinct_rows(x: Predictors, columns: Columns, step: str) -> FloatArray:
    values = get_values(x, columns)
    if (values == values[:1]).all():
        raise ValueError(
            f"{step!r} needs two distinct rows that have no missing value, but has {len(x)} "
            "complete rows and none differ. Add an imputer, or drop the mostly missing columns."
        )
    return values
