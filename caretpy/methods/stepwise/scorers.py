"""The AIC of the current model, and of the models that differ from it by one term."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from caretpy.methods.linear.kernels.irls import IrlsResult, IrlsSolver
from caretpy.methods.stepwise.bounds import DevianceBounds
from caretpy.methods.stepwise.factorization import Factorization, Terms, toggle_term
from caretpy.runtime.arrays import FloatArray, IntArray


class Score(NamedTuple):
    rank: int
    deviance: float
    aic: float


class Neighbors(NamedTuple):
    """The drops, then the additions. The AIC is infinite if a bound has ruled one out."""

    ranks: IntArray
    deviances: FloatArray
    aic_changes: FloatArray


class LeastSquaresScorer:
    """Scores linear models from `factorization` alone. `aic_offset` is the AIC's constant term."""

    tie_tolerance = 1e-10  # equal columns tie exactly in R, but are rounded differently here

    def __init__(
        self, factorization: Factorization, row_count: int, k: float, aic_offset: float
    ) -> None:
        self.factorization, self._row_count = factorization, row_count
        self._k, self._aic_offset = k, aic_offset

    def move_to(self, terms: Terms) -> Score:
        """Make `terms` the current model, and return its score."""
        self.factorization.move_to(terms)
        rank, rss = self.factorization.rank, self.factorization.rss
        aic = self._row_count * np.log(rss / self._row_count) + self._k * rank
        return Score(rank, rss, float(aic + self._aic_offset))

    def score_neighbors(self, can_drop: bool, additions: Terms) -> Neighbors:
        current = self.factorization
        parts = [current.evaluate_drops()] if can_drop else []
        parts += [current.evaluate_additions(additions)] if additions else []
        ranks, rss = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        changes = self._row_count * np.log(rss / current.rss) + self._k * (ranks - current.rank)
        return Neighbors(ranks, rss, changes)


class IrlsScorer:
    """Scores GLMs by R's iterations, for the neighbours that `DevianceBounds` cannot rule out.

    Args:
        solver: The problem with all columns.
        entropy: The family's member of `ENTROPIES`; None fits every neighbour.
        is_gaussian: Whether the deviance enters the criterion by its logarithm.
    """

    tie_tolerance = 0.0  # with separated classes, tiny differences decide R's choice too

    def __init__(
        self,
        factorization: Factorization,
        solver: IrlsSolver,
        k: float,
        entropy: Callable[[FloatArray], FloatArray] | None,
        is_gaussian: bool,
    ) -> None:
        self.factorization, self._full_solver, self._k = factorization, solver, k
        self._entropy, self._is_gaussian = entropy, is_gaussian
        self._best_neighbor: dict[Terms, tuple[IrlsSolver, IrlsResult]] = {}

    def move_to(self, terms: Terms) -> Score:
        """Make `terms` the current model, and return its score."""
        self.factorization.move_to(terms)
        self._solver, self._result = self._best_neighbor.get(terms) or self._fit_terms(terms)
        iterate, rank = self._result.final_iterate, len(self._result.regression.pivots)
        aic = self._solver.compute_aic(iterate, rank) + (self._k - 2) * rank
        return Score(rank, iterate.deviance, aic)

    def score_neighbors(self, can_drop: bool, additions: Terms) -> Neighbors:
        terms, current_rank = self.factorization.terms, len(self._result.regression.pivots)
        changed_terms = (terms if can_drop else ()) + additions
        ranks, deviances = self._bound_neighbors(can_drop, additions)
        lower_bounds = self._compute_aic_changes(ranks, deviances)
        changes, best_change = np.full(len(ranks), np.inf), 0.0
        for i in np.argsort(lower_bounds, stable=True):
            if self._entropy and lower_bounds[i] > best_change:
                break
            neighbor = toggle_term(terms, changed_terms[i])
            solver, result = self._fit_terms(neighbor)
            ranks[i], deviances[i] = len(result.regression.pivots), result.final_iterate.deviance
            changes[i] = self._compute_aic_changes(ranks[i], deviances[i])
            if changes[i] < best_change and ranks[i] != current_rank:
                best_change, self._best_neighbor = changes[i], {neighbor: (solver, result)}
        return Neighbors(ranks, deviances, changes)

    def _fit_terms(self, terms: Terms) -> tuple[IrlsSolver, IrlsResult]:
        columns = self._full_solver.columns[self.factorization.list_columns(terms)]
        solver = replace(self._full_solver, columns=columns)
        return solver, solver.run_iterations()

    def _bound_neighbors(self, can_drop: bool, additions: Terms) -> tuple[IntArray, FloatArray]:
        """Return lower bounds on each neighbour's rank and deviance."""
        current, rank = self.factorization, len(self._result.regression.pivots)
        changed_terms = (current.terms if can_drop else ()) + additions
        widths = np.array([len(current.term_columns[term]) for term in changed_terms])
        ranks, deviances = np.zeros(len(widths), np.int64), np.zeros(len(widths))
        if not self._entropy or rank < len(self._solver.columns) or not widths.all():
            return ranks, deviances
        bounds = DevianceBounds(self._solver, self._result, self._entropy)
        if not bounds.is_accurate:
            return ranks, deviances
        if drop_count := len(widths) - len(additions):
            ranks[:drop_count] = rank - widths[:drop_count]
            deviances[:drop_count] = bounds.bound_drops(widths[:drop_count], self._k)
        if additions:
            ranks[drop_count:] = current.evaluate_additions(additions)[0]
            indices = np.flatnonzero(ranks == rank + widths)
            column_indices = current.list_columns(tuple(changed_terms[i] for i in indices))[1:]
            columns = self._full_solver.columns[column_indices]
            deviances[indices] = bounds.bound_additions(columns, widths[indices])
        return ranks, deviances

    def _compute_aic_changes(self, ranks: IntArray, deviances: FloatArray) -> FloatArray:
        """As in MASS, the dispersion is the current model's Pearson estimate."""
        solver, iterate = self._solver, self._result.final_iterate
        rank, dispersion = len(self._result.regression.pivots), 1.0
        if self._is_gaussian:
            return len(solver.y) * np.log(deviances / iterate.deviance) + self._k * (ranks - rank)
        if solver.family.estimates_dispersion:
            pearson = self._result.weights @ np.square((solver.y - iterate.mu) / iterate.mu_eta)
            dispersion = float(pearson / (np.count_nonzero(solver.weights) - rank))
        return (deviances - iterate.deviance) / dispersion + self._k * (ranks - rank)
