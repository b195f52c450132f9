"""One forward pass and its pruning sequence, which together serve every `nprune`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtrtri

from caretpy.methods.earth.arguments import Settings
from caretpy.methods.earth.forward import Termination, compute_gcv, run_forward_pass
from caretpy.methods.earth.kernels.elimination import eliminate_terms
from caretpy.methods.earth.kernels.selection import improve_exhaustively, select_forward
from caretpy.methods.earth.search import ALIASING_TOLERANCE, TermSearch, compute_dense_ranks
from caretpy.methods.earth.terms import evaluate_terms
from caretpy.methods.linear.kernels.families import FAMILIES, LINKS
from caretpy.methods.linear.kernels.irls import IrlsResult, IrlsSolver
from caretpy.methods.linear.kernels.logistic import LogisticSolver
from caretpy.methods.spec import FitContext
from caretpy.numerics.linalg.qr import compute_pivoted_qr
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray

_MAX_EXHAUSTIVE_CONDITION = 1e10


@dataclass(frozen=True, eq=False)
class PruningPath:
    """The terms of a forward pass, and their best subset of each size.

    Attributes:
        x, responses, weights: The training data; `responses` is by (response, row).
        columns: The unweighted terms as the forward pass computed them, by (term, row).
        r_factor, effects: The R factor of the weighted terms, and Q'y by (response, term).
        subsets: A mask of terms for each size, starting at 1.
        term_order: The order in which a subset lists its terms, unless they are the leading ones.
    """

    x: FloatArray
    responses: FloatArray
    weights: FloatArray | None
    settings: Settings
    termination: Termination
    dirs: IntArray
    cuts: FloatArray
    columns: FloatArray
    r_factor: FloatArray
    effects: FloatArray
    subsets: BoolArray
    rss_per_subset: FloatArray
    term_order: IntArray

    @cached_property
    def gcv_per_subset(self) -> FloatArray:
        return np.array(
            [
                compute_gcv(rss, size, self.settings.penalty, len(self.x))
                for size, rss in enumerate(self.rss_per_subset.tolist(), start=1)
            ]
        )

    def select_terms(self, nprune: int | None) -> IntArray:
        """Return the subset of at most `nprune` terms that has the lowest GCV."""
        if self.settings.pmethod == "none":
            return np.arange(len(self.dirs))[:nprune]
        size = int(self.gcv_per_subset[:nprune].argmin()) + 1
        mask = self.subsets[size - 1]
        return np.arange(size) if mask[:size].all() else self.term_order[mask[self.term_order]]

    def evaluate_terms(self, x: FloatArray, terms: IntArray) -> FloatArray:
        return evaluate_terms(x, self.dirs[terms], self.cuts[terms])

    def recompute_columns(self, terms: IntArray) -> FloatArray:
        """Return ``columns[terms]``, rounded as in R's ``update`` of a fitted model.

        With separated classes, the last bits of the columns determine the glm's coefficients.
        """
        columns = self.evaluate_terms(self.x, terms)
        if self.weights is None:
            return columns
        return columns * np.sqrt(self.weights) / np.sqrt(self.weights)

    def solve_coefficients(self, terms: IntArray) -> FloatArray:
        """Return the least-squares coefficients of `terms`, by (response, term)."""
        qr = compute_pivoted_qr(self.r_factor[:, terms].T, 0.0)
        return np.array([qr.solve(effects) for effects in self.effects])


@dataclass(frozen=True, eq=False)
class LogisticModels:
    """Fits a binomial glm to each response of `path`, once for each subset of terms."""

    path: PruningPath
    weights: FloatArray
    epsilon: float
    maxit: int
    warn: Callable[[str], None]
    _cache: dict[tuple[bytes, bool], list[tuple[IrlsSolver, IrlsResult]]] = field(
        default_factory=dict
    )

    def fit_terms(
        self, terms: IntArray, is_update: bool = False
    ) -> list[tuple[IrlsSolver, IrlsResult]]:
        is_update &= self.path.weights is not None or self.path.settings.degree > 2
        if (key := (terms.tobytes(), is_update)) not in self._cache:
            columns = self.path.recompute_columns(terms) if is_update else self.path.columns[terms]
            solvers = [
                LogisticSolver(
                    columns,
                    response * (self.weights > 0),
                    self.weights,
                    FAMILIES["binomial"],
                    LINKS["logit"],
                    self.epsilon,
                    self.maxit,
                    inference=False,
                    warn=self.warn,
                )
                for response in self.path.responses
            ]
            self._cache[key] = [(solver, solver.run_iterations()) for solver in solvers]
        return self._cache[key]

    def solve_coefficients(self, terms: IntArray, is_update: bool = False) -> FloatArray:
        fits = self.fit_terms(terms, is_update)
        return np.array([result.final_iterate.estimates for _, result in fits])


def _prepare_weights(weights: FloatArray | None) -> FloatArray | None:
    """Return None for equal weights. Zero weights become slightly positive, as in earth."""
    if weights is None or np.abs(weights - weights[0]).max() <= 1e-8:
        return None
    return np.maximum(weights, weights.mean() / 1e8)


def _get_ranks(training: FitContext) -> IntArray:
    """Return the ranks of the features, which resamples take from one sort of all rows."""
    whole = training.whole
    if whole is None or training.rows is None:
        return training.x.shared("earth.ranks", lambda: compute_dense_ranks(training.x))
    ranks = whole.x.shared("earth.ranks", lambda: compute_dense_ranks(whole.x))
    return ranks.take(training.rows, axis=1)


def build_path(
    training: FitContext, responses: FloatArray, weights: FloatArray | None, settings: Settings
) -> PruningPath:
    """Return the path of `responses`, reusing the previous one of `training.x` if it is equal."""
    if len(training.x) < 2:
        raise ValueError(f"earth needs at least 2 rows, not {len(training.x)}.")
    weights = _prepare_weights(weights)
    return training.x.shared(
        "earth.path",
        lambda: _compute_path(training, responses, weights, settings),
        key=(settings, responses.tobytes(), None if weights is None else weights.tobytes()),
    )


def _find_subsets(
    r_factor: FloatArray,
    effects: FloatArray,
    full_rss: float,
    settings: Settings,
    warn: Callable[[str], None],
) -> tuple[BoolArray, FloatArray, IntArray]:
    """Return the `subsets`, `rss_per_subset` and `term_order` that `pmethod` finds."""

    def build_factor() -> FloatArray:
        last_row = np.append(np.zeros(len(r_factor)), np.sqrt(full_rss))
        return np.vstack([np.hstack([r_factor, effects.T]), last_row])

    if settings.pmethod == "forward":
        return select_forward(build_factor())
    inverse = np.ascontiguousarray(dtrtri(r_factor)[0])
    subsets, subset_rss = eliminate_terms(inverse, effects.copy(), full_rss, len(effects) == 1)
    if settings.pmethod != "exhaustive":
        return subsets, subset_rss, np.arange(len(subsets))
    order = np.argsort(-subsets.sum(axis=0), kind="stable")
    sizes = slice(settings.max_subset_size)
    subsets, subset_rss = subsets[sizes], subset_rss[sizes]
    if np.linalg.cond(r_factor) > _MAX_EXHAUSTIVE_CONDITION:
        warn('The terms are ill conditioned, so `pmethod`="exhaustive" fell back to "backward".')
    else:
        improve_exhaustively(build_factor(), order, subsets, subset_rss)
    return subsets, subset_rss, np.arange(len(order))


def _compute_path(
    training: FitContext, responses: FloatArray, weights: FloatArray | None, settings: Settings
) -> PruningPath:
    x = training.x.values
    search = TermSearch(x, _get_ranks(training), responses, weights, settings)
    termination = run_forward_pass(search)
    slots = np.flatnonzero(search.is_active)
    qr = compute_pivoted_qr(search.columns[slots], ALIASING_TOLERANCE)
    slots, r_factor = slots[qr.pivots], qr.r_factor
    rotated = np.array([qr.apply_q_transpose(values) for values in responses * search.columns[0]])
    effects, residuals = rotated[:, : len(slots)].copy(), rotated[:, len(slots) :]
    full_rss = float((residuals * residuals).sum())
    return PruningPath(
        x,
        responses,
        weights,
        settings,
        termination,
        search.dirs[slots],
        search.cuts[slots],
        search.columns[slots] / search.columns[0],
        r_factor,
        effects,
        *_find_subsets(r_factor, effects, full_rss, settings, training.log.warn),
    )
