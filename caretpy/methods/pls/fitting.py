"""Fitting one PLS or principal component regression. Classes become indicator columns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.deviations import fail_if_emulating
from caretpy.methods.pls.diagnostics import TrainingScores
from caretpy.methods.pls.fitted import Mvr
from caretpy.methods.pls.kernels.components import (
    KERNEL,
    NIPALS,
    SIMPLS,
    Components,
    fit_pls_components,
    fit_pls_from_gram,
)
from caretpy.methods.pls.kernels.gram import FoldProducts, Gram, estimate_break_even_rows
from caretpy.methods.pls.kernels.pcr import fit_pcr_components
from caretpy.methods.pls.kernels.products import Sample
from caretpy.methods.spec import Candidate, FitContext
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.summaries import find_constant_columns
from caretpy.resampling.schemes import get_complement
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.lazy import make_lazy
from caretpy.runtime.validation import format_quoted_list

TOO_MANY_COMPONENTS = "Components beyond the rank of the data add nothing; caret fails on them."
_SOLVERS = {"oscorespls": NIPALS, "kernelpls": KERNEL, "widekernelpls": KERNEL, "simpls": SIMPLS}


def fit_mvr(algorithm: str, training: FitContext, candidate: Candidate, stream: Stream) -> Mvr:
    scale = _compute_scales(training.x) if training.options["scale"] else None
    if scale is not None:
        training = replace(training, x=replace(training.x, values=training.x.values / scale))
    components = _fit_components(training, candidate["ncomp"], algorithm, stream)
    if not components.converged:
        training.log.warn("A pls component had not converged after 100 iterations.")
    explained = components.score_squares * components.y_loadings.T**2 if training.last else None
    model = Mvr(
        method=algorithm,
        xNames=training.x.names,
        levels=training.y.levels,
        Xmeans=components.x_means,
        Ymeans=components.y_means,
        scale=scale,
        projection=components.projection.T,
        loadings=components.loadings.T,
        loading_weights=components.weights.T,
        Yloadings=components.y_loadings.T,
        explained_sums_of_squares=explained,
    )
    if not training.last:
        return model
    # This costs two passes over the data, which most uses of a final model do not need.
    return replace(
        model, training=make_lazy(_compute_training_scores, model, training.x, training.y)
    )


def _compute_training_scores(model: Mvr, scaled_x: Predictors, y: Outcome) -> TrainingScores:
    centered = scaled_x.values - model.Xmeans
    total = float(np.einsum("ij,ij->", centered, centered))
    return TrainingScores(centered @ model.projection, build_targets(y), total)


def _fit_components(
    training: FitContext, requested: int, algorithm: str, stream: Stream
) -> Components:
    """Fit the components, indexing the full data instead of copying the rows if possible."""
    if (full_data := training.whole_if_unread) and training.rows is not None:
        targets = full_data.x.shared("pls targets", lambda: build_targets(full_data.y))
        sample, full_x = Sample(full_data.x.values, targets, training.rows), full_data.x
    else:
        rows = np.arange(len(training.y))
        sample, full_x = Sample(training.x.values, build_targets(training.y), rows), None
    ncomp = _limit_components(requested, len(sample.rows), training, stream)
    if algorithm == "svdpc":
        return fit_pcr_components(sample, ncomp)
    solver = _SOLVERS[algorithm]
    gram = _compute_gram_if_faster(sample, full_x, training.folds, ncomp)
    components = gram and fit_pls_from_gram(gram, ncomp, solver)
    return components or fit_pls_components(sample, ncomp, solver)


def build_targets(y: Outcome) -> FloatArray:
    """Return the response matrix: one indicator column per class, or the numeric outcome."""
    return np.eye(y.n_classes).take(y.values, axis=0) if y.levels else y.values.reshape(-1, 1)


def _compute_gram_if_faster(
    sample: Sample, full_x: Predictors | None, folds: Sequence[IntArray], ncomp: int
) -> Gram | None:
    """Return the Gram matrix of `sample`, if that is faster than one data pass per component.

    If possible, it is the Gram matrix of `full_x` minus that of the held-out rows.
    """
    n, (total_row_count, p) = len(sample.rows), sample.x.shape
    break_even_row_count = estimate_break_even_rows(n, p, ncomp)
    held_out_count = total_row_count - n
    if not held_out_count and folds:  # the final fit reuses the products if the folds computed them
        held_out_count = len(folds[0])
    if full_x is not None and 0 < held_out_count < min(break_even_row_count, n / 2):
        held_out_rows = get_complement(sample.rows, total_row_count)
        if n + len(held_out_rows) == total_row_count:  # no row is repeated
            build_products = partial(FoldProducts, sample.x, sample.targets, folds)
            return full_x.shared("pls products", build_products).exclude_rows(held_out_rows)
    return Gram.from_sample(sample) if n < break_even_row_count else None


def _compute_scales(x: Predictors) -> FloatArray:
    """Return each column's standard deviation. No column may be constant."""
    if (constant := find_constant_columns(x.values)).any():
        names = format_quoted_list(x.names[j] for j in np.flatnonzero(constant))
        raise ValueError(f"scale=True cannot scale the constant columns {names}.")
    return x.values.std(axis=0, ddof=1)


def _limit_components(requested: int, row_count: int, training: FitContext, stream: Stream) -> int:
    """Return the number of components to fit, which the size of the data limits."""
    column_count = len(training.x.names)
    limit = max(min(row_count - 1, column_count), 1)
    if requested > limit:
        training.log.warn(f"`ncomp` is {requested}, but these rows allow only {limit} components.")
        # caret lowers the fitted candidate to the number of columns, but not its submodels.
        exceeding_count = sum(candidate["ncomp"] > limit for candidate in training.grid)
        if limit < column_count or exceeding_count > 1:
            fail_if_emulating(TOO_MANY_COMPONENTS, training, stream)
    return min(requested, limit)
