"""The search for the next term of the forward pass.

All candidates are scored incrementally. Only those that rounding could reorder are rescored in
earth's own arithmetic.
"""

import math
from typing import NamedTuple

import numpy as np

from caretpy.inputs.tables import Predictors
from caretpy.methods.earth.arguments import Settings
from caretpy.methods.earth.kernels import knots, rescoring
from caretpy.methods.earth.kernels.knots import KnotTable, SortedFeatures
from caretpy.methods.earth.terms import LINEAR
from caretpy.numerics.linalg.qr import QR, compute_pivoted_qr
from caretpy.rcompat.sums import compute_column_means, compute_sum
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled

ALIASING_TOLERANCE = 1e-8
_TIE_TOLERANCE = 1e-7
_MAX_BASIS_OFFSET = 1e-9  # relative to a basis element; above it, earth's scores are perturbed
_MAX_CACHE_BYTES = 2**27
_GAIN, _KNOT_INDEX, _HAS_MIRROR, _RUNNER_UP = range(4)


class Step(NamedTuple):
    """A candidate term and its reduction in RSS. A `knot_index` of 0 means a linear term."""

    gain: float
    parent: int
    feature: int
    knot_index: int
    has_mirror: bool


def compute_dense_ranks(x: Predictors) -> IntArray:
    """Return each value's rank among its feature's distinct values, by (feature, row)."""
    columns = np.ascontiguousarray(x.values.T)
    order = np.argsort(columns, axis=1)
    sorted_ranks = np.zeros(order.shape, np.int64)
    is_larger = np.diff(np.take_along_axis(columns, order, axis=1), axis=1) > 0
    np.cumsum(is_larger, axis=1, out=sorted_ranks[:, 1:])
    ranks = np.empty_like(sorted_ranks)
    np.put_along_axis(ranks, order, sorted_ranks, axis=1)
    return ranks


def compute_spans(
    settings: Settings, parent: FloatArray, feature_count: int, is_interaction: bool
) -> tuple[int, int, int]:
    """Return the row counts before the first knot, between knots, and after the last knot.

    The defaults are equations 43 and 45 of Friedman (1991), with earth's rounded constants.
    """
    row_count = len(parent)
    end_span = settings.endspan or int(7.32193 + math.log(feature_count) / 0.69315)
    end_span = max(1, min(end_span * (3 if is_interaction else 1), row_count // 2 - 1))
    if settings.minspan < 0:  # its magnitude is the maximum number of knots
        min_span = math.ceil(row_count / (1 - settings.minspan))
        return max(1, math.ceil(end_span / min_span) * min_span - 1), min_span, end_span
    support = max(1, feature_count * int(np.count_nonzero(parent > 0)))
    min_span = settings.minspan or int((2.9702 + math.log(support)) / 1.7329)
    interior = max(0, row_count - 2 * end_span)
    slack = interior if interior <= min_span else interior % min_span or min_span
    return end_span + slack // 2, min_span, end_span


def apply_q(qr: QR, vector: FloatArray) -> FloatArray:
    """Return ``Q @ vector``, as R's ``qr.qy`` does."""
    rotated = vector.copy()
    for k in reversed(range(min(len(qr.pivots), len(vector) - 1))):
        reflection = QR(qr.pivots[:1], qr.packed[k : k + 1, k:], qr.diagonal[k : k + 1])
        rotated[k:] = reflection.apply_q_transpose(rotated[k:])
    return rotated


def _standardize_response(responses: FloatArray) -> tuple[FloatArray, float]:
    """Return R's ``scale`` of a single non-constant response, and the divisor."""
    if len(responses) > 1:
        return responses, 1.0
    centered = responses[0] - compute_column_means(responses[0])
    scale = math.sqrt(compute_sum(centered * centered) / max(1, len(centered) - 1))
    return (centered[None] / scale, scale) if scale else (responses, 1.0)


class TermSearch:
    """The terms so far, and the cached scores of the terms that could follow.

    Every step fills two slots: a hinge or linear term, then its mirror. `is_active` is false for
    an omitted mirror. Matrices are stored by (slot or response, row).
    """

    def __init__(
        self,
        x: FloatArray,
        ranks: IntArray,
        responses: FloatArray,
        weights: FloatArray | None,
        settings: Settings,
    ) -> None:
        row_count, feature_count = x.shape
        self.x, self.settings, self.is_weighted = x, settings, weights is not None
        order = knots.sort_by_ranks(ranks, int(ranks.max()) + 1)
        self.features = SortedFeatures(order, np.take_along_axis(x.T, order, axis=1))
        self.slot_count = 1
        self.is_active = np.arange(settings.nk) == 0
        self.degrees = [0]
        self.dirs = np.zeros((settings.nk, feature_count), np.int64)
        self.cuts = np.zeros((settings.nk, feature_count))
        self.columns = np.zeros((settings.nk, row_count))
        self.basis, self.offsets = np.zeros(self.columns.shape), np.zeros(settings.nk)
        self.basis[0] = self.offsets[0] = 1 / math.sqrt(row_count)
        self.coordinates = np.zeros((settings.nk, len(responses)))
        self.responses, scale = _standardize_response(responses)
        if weights is None:
            self.columns[0], self.scoring_basis = 1, self.basis
            means = [[rescoring.compute_sequential_mean(values)] for values in self.responses]
            self.centered = self.responses - np.array(means)
        else:
            # earth's basis has an unweighted intercept, and then serves only to omit mirrors.
            self.columns[0], self.scoring_basis = np.sqrt(weights), np.zeros(self.columns.shape)
            self.scoring_basis[0] = self.columns[0] / math.sqrt(weights.sum())
            weighted_means = np.average(self.responses, axis=1, weights=weights)
            self.centered = (self.responses - weighted_means[:, None]) * self.columns[0]
            self.responses = self.columns[0] * responses / scale
        self._tables: dict[int, tuple[KnotTable, int]] = {}
        self._cache_bytes = 0
        self._used_features: set[int] = set()
        self._is_ill_scaled = False

    def can_extend(self, slot: int) -> bool:
        return bool(self.is_active[slot]) and self.degrees[slot] < self.settings.degree

    def find_best_steps(self, parents: list[int], rss: float, max_gain: float) -> list[Step]:
        """Return the best step of each of `parents`. Among equal gains, the first feature wins."""
        scores = np.full((len(parents), self.x.shape[1], 4), -1.0)
        for parent, parent_scores in zip(parents, scores, strict=True):
            raise_if_cancelled()
            table = self._update_table(parent)
            knots.score_knots(
                table,
                self.features,
                self.dirs[parent] == 0,
                self._get_sole_feature(parent),
                self.slot_count,
                max_gain,
                self.is_weighted,
                parent_scores,
            )
        gains, runners_up = scores[:, :, _GAIN], scores[:, :, _RUNNER_UP]
        is_unreliable = gains >= 0 if self._is_ill_scaled else np.isnan(runners_up)
        if is_unreliable.any():
            self._rescore(parents, scores, np.argwhere(is_unreliable), rss, max_gain)
        # Gains of different parents are compared too, as they order the queue of parents.
        best_gains = gains.max(axis=1, keepdims=True)
        thresholds = best_gains * (1 - _TIE_TOLERANCE)
        is_leading = (gains >= thresholds) & (gains > 0)
        has_tie = ((best_gains >= thresholds.T) & (thresholds <= best_gains.T)).sum(axis=1) > 1
        is_best = thresholds.max() <= best_gains[:, 0]
        has_tie |= is_best & (is_leading.sum(axis=1) + (runners_up >= thresholds).sum(axis=1) > 1)
        if has_tie.any():
            pairs = np.argwhere(is_leading & has_tie[:, None] & ~is_unreliable)
            self._rescore(parents, scores, pairs, rss, max_gain)
        steps = []
        for row, feature in enumerate(gains.argmax(axis=1).tolist()):
            gain, knot_index, has_mirror, _ = scores[row, feature].tolist()
            is_pair = bool(has_mirror and knot_index)
            steps.append(Step(gain, parents[row], feature, int(knot_index), is_pair))
        return steps

    def add_step(self, step: Step) -> int:
        """Fill the next two slots, and return the number of terms added."""
        slot, parent = self.slot_count, self.columns[step.parent]
        pair, values = slice(slot, slot + 2), self.x[:, step.feature]
        cut = self.features.values[step.feature, step.knot_index]
        self.dirs[pair], self.cuts[pair] = self.dirs[step.parent], self.cuts[step.parent]
        self.dirs[pair, step.feature] = 1 if step.knot_index else LINEAR, -1
        self.cuts[pair, step.feature] = cut
        self.degrees += [self.degrees[step.parent] + 1] * 2
        if step.knot_index:
            self.columns[slot] = parent * np.maximum(values - cut, 0)
            self.columns[slot + 1] = parent * np.maximum(cut - values, 0)
        else:
            self.columns[slot] = parent * values
        self._extend_basis(slot)
        self.is_active[pair] = True, step.has_mirror
        if step.has_mirror:
            squared_norm = self._extend_basis(slot + 1)
            if self.is_weighted and squared_norm <= knots.MIN_SQUARED_NORM:
                self.is_active[slot + 1], self.basis[slot + 1] = False, 0
        for new_slot in (slot, slot + 1):
            if self.is_weighted:  # earth's weighted regressions include omitted mirrors
                self._extend_scoring_basis(new_slot)
            self.coordinates[new_slot] = [
                rescoring.sum_products(response, self.scoring_basis[new_slot])
                for response in self.centered
            ]
        self._used_features.add(step.feature)
        self.slot_count += 2
        return 1 + int(self.is_active[slot + 1])

    def _extend_basis(self, slot: int) -> float:
        self.basis[slot] = self.columns[slot]
        squared_norm, offset = rescoring.orthonormalize_column(
            self.basis[slot], self.basis[:slot], 0.0
        )
        self.offsets[slot] = offset
        if not self.is_weighted and abs(offset) > _MAX_BASIS_OFFSET * self.offsets[0]:
            self._is_ill_scaled = True
        return squared_norm

    def _extend_scoring_basis(self, slot: int) -> None:
        residual, basis = self.columns[slot], self.scoring_basis[:slot]
        for _ in range(2):  # classical Gram-Schmidt needs a second pass to be orthogonal
            residual = residual - (basis @ residual) @ basis
        norm = np.linalg.norm(residual)
        if norm > ALIASING_TOLERANCE * np.linalg.norm(self.columns[slot]):
            self.scoring_basis[slot] = residual / norm

    def _get_sole_feature(self, parent: int) -> int:
        """Return the only feature in the model if `parent` is the intercept, or else -1."""
        return min(self._used_features) if parent == 0 and len(self._used_features) == 1 else -1

    def _update_table(self, parent: int) -> KnotTable:
        """Return the knot table of `parent`, with every current slot projected out."""
        table, start = self._tables.get(parent) or (self._build_table(parent), 1)
        if start < self.slot_count:
            new_slots = slice(start, self.slot_count)
            knots.project_out_columns(
                table,
                self.features,
                self.columns[parent],
                self.dirs[parent] == 0,
                self.scoring_basis[new_slots],
                self.coordinates[new_slots],
            )
        if parent not in self._tables:
            if self._cache_bytes > _MAX_CACHE_BYTES:
                return table
            self._cache_bytes += sum(array.nbytes for array in table)
        self._tables[parent] = table, self.slot_count
        return table

    def _build_table(self, parent: int) -> KnotTable:
        column, feature_count = self.columns[parent], self.x.shape[1]
        spans = compute_spans(self.settings, column, feature_count, is_interaction=parent > 0)
        capacity = np.count_nonzero(column > 0) // spans[1] + 2
        table = KnotTable(
            np.zeros(feature_count, np.int64),
            np.zeros((feature_count, capacity), np.int64),
            np.zeros((feature_count, capacity)),
            np.zeros((feature_count, 2 + len(self.centered), capacity)),
        )
        knots.fill_knot_table(
            table,
            self.features,
            column,
            self.dirs[parent] == 0,
            self.scoring_basis[0],
            self.centered,
            spans,
            self.is_weighted,
        )
        return table

    def _rescore(
        self, parents: list[int], scores: FloatArray, pairs: IntArray, rss: float, max_gain: float
    ) -> None:
        """Overwrite the `scores` of the (parent row, feature) `pairs` with earth's own."""
        slots, table_parent = slice(self.slot_count), -1
        for row, feature in pairs.tolist():
            raise_if_cancelled()
            parent, entry = parents[row], scores[row, feature]
            allows_linear = feature != self._get_sole_feature(parent)
            if self.is_weighted:
                knot_index = int(entry[_KNOT_INDEX])
                entry[_GAIN] = rss - self._compute_rss(parent, feature, knot_index, allows_linear)
                continue
            if parent != table_parent:
                table, table_parent = self._update_table(parent), parent
            count = table.counts[feature]
            entry[:_RUNNER_UP] = rescoring.rescore_knots(
                self.features.order[feature],
                self.features.values[feature],
                self.columns[parent],
                table.indices[feature, :count],
                table.squared_norms[feature],
                self.basis[slots],
                self.offsets,
                self.coordinates[slots],
                self.responses,
                self.centered,
                allows_linear,
                max_gain,
            )

    def _compute_rss(self, parent: int, feature: int, knot_index: int, has_linear: bool) -> float:
        """Return the weighted RSS with one more candidate, by a full QR decomposition as earth."""
        values, cut = self.x[:, feature], self.features.values[feature, knot_index]
        factors = [values] * has_linear + [np.maximum(values - cut, 0)] * (knot_index > 0)
        design = np.vstack([self.columns[: self.slot_count], self.columns[parent] * factors])
        qr, residuals = compute_pivoted_qr(design, ALIASING_TOLERANCE), []
        for response in self.responses:
            effects = qr.apply_q_transpose(response)
            effects[: len(qr.pivots)] = 0
            residuals.append(apply_q(qr, effects))
        flattened = np.concatenate(residuals)
        return rescoring.sum_products(flattened, flattened)
