"""Drawing each tree's training rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.ranger.kernels.generator import (
    STATE_SIZE,
    draw_index,
    draw_uniform,
    seed_generator,
    shuffle_items,
)
from caretpy.numerics.pointers import Pointer, get_data_pointer, offset_pointer, to_pointer_tuple
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_internal, jit_kernel


class SamplingPlan(NamedTuple):
    """How rows are sampled. Unless sampling is by class, there is one stratum of all rows.

    Attributes:
        rows, offsets: The row indices, grouped by stratum, and the start of each group.
        sizes: The number of draws from each stratum.
        cumulative_weights: Normalized to end at 1; empty without case weights.
    """

    rows: NDArray[np.int32]
    offsets: IntArray
    sizes: IntArray
    cumulative_weights: FloatArray
    replace: bool


class Samples(NamedTuple):
    """The samples of a batch of trees. Each array has a row for each tree.

    Attributes:
        states: The generator's state, which tree growth advances further.
        rows: The sampled rows, in the order in which they were drawn.
        inbag_counts: How often each row was drawn.
        oob_rows: The other rows, in the order that permutation importance shuffles; then padding.
    """

    states: NDArray[np.uint64]
    rows: NDArray[np.int32]
    inbag_counts: NDArray[np.int32]
    oob_rows: NDArray[np.int32]


def draw_samples(plan: SamplingPlan, seeds: IntArray) -> Samples:
    """Return the sample of the tree with each of `seeds`."""
    tree_count, row_count = len(seeds), len(plan.rows)
    samples = Samples(
        np.empty((tree_count, STATE_SIZE), np.uint64),
        np.empty((tree_count, plan.sizes.sum()), np.int32),
        np.zeros((tree_count, row_count), np.int32),
        np.empty((tree_count, row_count + 1), np.int32),
    )
    _fill_samples(plan, seeds, samples, np.empty(row_count, np.int32))
    return samples


@jit_internal
def _draw_weighted_row(state: Pointer, cumulative_weights: Pointer, row_count: int) -> int:
    uniform, low, size = draw_uniform(state), 0, row_count
    while size > 1:
        half = size >> 1
        low += half * (cumulative_weights[low + half - 1] < uniform)
        size -= half
    return low


@jit_kernel
def _fill_samples(
    arrays: SamplingPlan, seeds: IntArray, samples: Samples, buffer: NDArray[np.int32]
) -> None:
    plan, output, shuffled = (
        to_pointer_tuple(arrays),
        to_pointer_tuple(samples),
        get_data_pointer(buffer),
    )
    row_count, is_weighted = len(buffer), len(arrays.cumulative_weights) > 0
    for tree in range(len(seeds)):
        state = offset_pointer(output.states, tree * STATE_SIZE)
        rows = offset_pointer(output.rows, tree * samples.rows.shape[1])
        counts = offset_pointer(output.inbag_counts, tree * row_count)
        oob_rows = offset_pointer(output.oob_rows, tree * (row_count + 1))
        seed_generator(state, seeds[tree])
        drawn_count = oob_count = 0
        for stratum in range(len(arrays.sizes)):
            members = offset_pointer(plan.rows, plan.offsets[stratum])
            member_count = plan.offsets[stratum + 1] - plan.offsets[stratum]
            if not (plan.replace or is_weighted):
                for i in range(member_count):
                    shuffled[i] = members[i]
                shuffle_items(state, shuffled, member_count)
                seed_generator(state, seeds[tree])  # ranger shuffles with a copy of the state
                for i in range(plan.sizes[stratum], member_count):
                    oob_rows[oob_count] = shuffled[i]
                    oob_count += 1
            for i in range(plan.sizes[stratum]):
                if is_weighted:
                    row = _draw_weighted_row(state, plan.cumulative_weights, row_count)
                    while counts[row] and not plan.replace:
                        row = _draw_weighted_row(state, plan.cumulative_weights, row_count)
                else:
                    row = members[draw_index(state, member_count)] if plan.replace else shuffled[i]
                rows[drawn_count] = row
                counts[row] += 1
                drawn_count += 1
        if plan.replace or is_weighted:
            for row in range(row_count):
                oob_rows[oob_count] = row
                oob_count += counts[row] == 0
