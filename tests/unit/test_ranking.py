"""The rank encoder that the forest, CART and gbm share."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from caretpy.numerics.ranking import compute_dense_ranks, make_column_batches


@pytest.mark.parametrize("row_count", [1, 2, 3, 200])
def test_dense_ranks_match_numpy_unique(row_count):
    values = np.random.default_rng(0).normal(size=row_count)
    third_value_in_last_row = np.append(values[1:] > 0, -1)
    infinities = np.where(np.abs(values) > 1, np.copysign(np.inf, values), values)
    columns = np.array(
        [values, values.round(), values > 0, values * 0, third_value_in_last_row, infinities]
    )
    actual = compute_dense_ranks(columns)
    for j, column in enumerate(columns):
        expected_values, expected_ranks = np.unique(column, return_inverse=True)
        assert_array_equal(actual.ranks[j], expected_ranks)
        assert_array_equal(actual.values[j, : actual.distinct_counts[j]], expected_values)


@pytest.mark.parametrize("row_count", [1, 10_000, 1_000_000])
def test_batches_cover_each_column_once(row_count):
    indices = np.arange(20)
    batches = [indices[batch] for batch in make_column_batches(row_count, len(indices))]
    assert_array_equal(np.concatenate(batches), indices)
