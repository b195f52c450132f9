"""The optimised forest equals the plain reference implementation, bit for bit."""

import numpy as np
import pytest

from caretpy.methods.forest.kernels.builder import (
    ClassificationBuilder,
    RegressionBuilder,
    build_tree_parameters,
)
from caretpy.methods.forest.kernels.features import (
    Ranking,
    build_ranked_features,
    compute_sort_positions,
)
from caretpy.methods.forest.kernels.layout import RowSampler
from caretpy.rcompat.session import select_stream
from tests.methods.forest import reference_forest

ROW_COUNT, TREE_COUNT = 200, 4
SAMPLER = RowSampler(
    1, np.arange(ROW_COUNT), np.array([0, ROW_COUNT]), np.array([ROW_COUNT]), ROW_COUNT, True
)
PARAMETERS = [
    {"mtry": 1, "nodesize": 1, "max_node_count": 2 * ROW_COUNT - 1},
    {"mtry": 4, "nodesize": 5, "max_node_count": 2 * ROW_COUNT - 1},
    {"mtry": 12, "nodesize": 1, "max_node_count": 41},
]


def make_data():
    """Return continuous, discrete, binary, constant and duplicated features, and a noisy signal."""
    rng = np.random.default_rng(1)
    continuous = rng.normal(size=(ROW_COUNT, 5))
    discrete = rng.integers(0, [40, 9, 3, 2, 2, 1], (ROW_COUNT, 6))
    x = np.hstack([continuous, discrete, continuous[:, :1]])
    return x, x[:, 0] + x[:, 8] + rng.normal(size=ROW_COUNT)


def rank_features(x, sorts_blocks):
    level_counts = np.ones(x.shape[1], np.int64)
    return build_ranked_features(x, Ranking.from_matrix(x), level_counts, sorts_blocks)


def assert_same_trees(builder, state, expected_trees, x):
    batches = [batch.trees for batch in builder.grow_batches(state)]
    actual_trees = [(trees, index) for trees in batches for index in range(len(trees))]
    for (trees, index), expected in zip(actual_trees, expected_trees, strict=True):
        nodes, leaves = trees.get_node_slice(index), trees.find_leaves(x)[index]
        assert np.array_equal(
            np.column_stack([trees.node_links[nodes], trees.node_values[nodes]]), expected
        )
        expected_predictions = [reference_forest.predict_row(expected, row) for row in x]
        assert np.array_equal(trees.node_values[nodes][leaves], expected_predictions)


@pytest.mark.parametrize("parameters", PARAMETERS)
@pytest.mark.parametrize(
    ("class_weights", "cutoff"),
    [
        ([1.0, 1.0], [0.5, 0.5]),
        ([1.0] * 5, [0.2] * 5),
        ([1.0, 1 - 2**-53, 1.0], [1 / 3] * 3),  # default weights can be off by one ulp
        ([0.3, 2.7, 1.1], [0.2, 0.4, 0.4]),
    ],
)
def test_classification_forest_equals_reference(class_weights, cutoff, parameters):
    x, signal = make_data()
    y = signal.argsort().argsort() * len(cutoff) // ROW_COUNT
    class_weights, cutoff = np.array(class_weights), np.array(cutoff)
    state, expected_state = select_stream(1).state, select_stream(1).state
    expected_trees, expected_oob = reference_forest.grow_classification_forest(
        x, y, class_weights, cutoff, TREE_COUNT, expected_state, **parameters
    )
    features = rank_features(x, sorts_blocks=False)
    builder = ClassificationBuilder(
        features, SAMPLER, build_tree_parameters(features, permutation_count=0, **parameters),
        TREE_COUNT, compute_sort_positions(features, matches_r_tie_order=True), y, class_weights,
        cutoff, reports_oob=True,
    )  # fmt: skip

    assert_same_trees(builder, state, expected_trees, x)
    assert np.array_equal(builder.oob.predictions, expected_oob)
    assert np.array_equal(state, expected_state)


@pytest.mark.parametrize("parameters", PARAMETERS)
@pytest.mark.parametrize("outcome", ["continuous", "rounded", "step"])
@pytest.mark.parametrize("stores_node_means", [False, True])
def test_regression_forest_equals_reference(outcome, stores_node_means, parameters):
    x, signal = make_data()
    step = np.where(x[:, 8] > 0, 0.1, 0.7)  # in a constant node, every score is a rounding error
    y = {"continuous": signal, "rounded": signal.round(1), "step": step}[outcome]
    state, expected_state = select_stream(1).state, select_stream(1).state
    expected_trees, expected_oob = reference_forest.grow_regression_forest(
        x, y, TREE_COUNT, expected_state, **parameters
    )
    features = rank_features(x, sorts_blocks=True)
    builder = RegressionBuilder(
        features, SAMPLER, build_tree_parameters(features, permutation_count=0, **parameters),
        TREE_COUNT, y, stores_node_means, reports_oob=True,
    )  # fmt: skip

    assert_same_trees(builder, state, expected_trees, x)
    assert np.array_equal(builder.oob_predictions, expected_oob)
    assert np.array_equal(state, expected_state)
