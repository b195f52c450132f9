"""No optimisation of the forest's kernels changes a tree or a prediction."""

import numpy as np
import pandas as pd
import pytest

from caretpy import train, trainControl
from caretpy.methods.forest import fitting
from caretpy.methods.forest.kernels import builder, trees
from caretpy.methods.forest.kernels.classification import presorted
from caretpy.methods.forest.kernels.classification.workspace import (
    allocate_classification_workspace,
)
from caretpy.methods.forest.kernels.sorting_networks import (
    NETWORK_PADDING,
    STEP_SIZE,
    build_sorting_networks,
)
from caretpy.numerics.simd.vector import WIDTH


def train_forest(x, y, mtry=6, ntree=12, **options):
    control = trainControl("none")
    return train(
        x, y, "rf", tuneGrid={"mtry": mtry}, trControl=control, seed=1, ntree=ntree, **options
    )


def get_tree_table(fit):
    model = fit.finalModel
    return pd.concat([model.getTree(k) for k in range(model.ntree)])


def grow_tree_table(x, y, **options):
    return get_tree_table(train_forest(x, y, **options))


def make_mixed_data(class_count):
    """Return continuous, binary and discrete features. A `class_count` of 0 means regression."""
    rng = np.random.default_rng(1)
    x = np.hstack([rng.normal(size=(600, 9)), rng.integers(0, [2, 2, 2, 5, 9], (600, 5))])
    y = pd.Series(x[:, 0] + x[:, 9] + rng.normal(size=600))
    if class_count:
        return x, pd.qcut(y, class_count, labels=list("abcdefg"[:class_count]))
    return x, y.round(1)


def make_data_with_factor(class_count):
    x, y = make_mixed_data(class_count)
    return pd.DataFrame(x).add_prefix("x").astype({"x13": int}).astype({"x13": "category"}), y


def override_tree_parameters(monkeypatch, **overrides):
    monkeypatch.setattr(
        fitting,
        "build_tree_parameters",
        lambda *arguments: builder.build_tree_parameters(*arguments)._replace(**overrides),
    )


def disable_screening(monkeypatch):
    monkeypatch.setattr(
        builder,
        "allocate_classification_workspace",
        lambda *arguments: allocate_classification_workspace(*arguments)._replace(
            min_class_weight=0.0
        ),
    )


@pytest.mark.parametrize("max_block_sort_size", [0, 512])
@pytest.mark.parametrize("scores_all_blocks", [False, True])
def test_block_sorting_does_not_change_regression_trees(
    max_block_sort_size, scores_all_blocks, monkeypatch
):
    x, y = make_mixed_data(0)
    expected = grow_tree_table(x, y)
    override_tree_parameters(
        monkeypatch, max_block_sort_size=max_block_sort_size, scores_all_blocks=scores_all_blocks
    )
    assert grow_tree_table(x, y).equals(expected)


@pytest.mark.parametrize("class_count", [2, 7])
@pytest.mark.parametrize(("min_presort_distinct", "scores_all_blocks"), [(3, True), (1000, False)])
def test_presorting_does_not_change_classification_trees(
    class_count, min_presort_distinct, scores_all_blocks, monkeypatch
):
    x, y = make_mixed_data(class_count)
    expected = grow_tree_table(x, y)
    override_tree_parameters(
        monkeypatch, min_presort_distinct=min_presort_distinct, scores_all_blocks=scores_all_blocks
    )
    assert grow_tree_table(x, y).equals(expected)


def test_untagged_keys_give_the_same_trees(monkeypatch):
    x, y = make_data_with_factor(7)
    expected = grow_tree_table(x, y, nodesize=3)
    monkeypatch.setattr(presorted, "_MAX_TAG_BITS", 0)
    assert grow_tree_table(x, y, nodesize=3).equals(expected)


@pytest.mark.parametrize("classwt", [None, [1, 1, 1], [1, 2.7, 30]])
def test_count_based_scores_give_the_same_trees_as_exact_scores(classwt, monkeypatch):
    x, y = make_mixed_data(3)
    x, y = x[:441], y[:441]
    actual = grow_tree_table(x, y, classwt=classwt)
    disable_screening(monkeypatch)
    assert actual.equals(grow_tree_table(x, y, classwt=classwt))


@pytest.mark.parametrize(
    ("row_count", "class_count"), [(3000, 2), (3000, 5), (3000, 60), (40_000, 3)]
)
@pytest.mark.parametrize("noise", [0.01, 2])
def test_screening_never_discards_the_best_split(row_count, class_count, noise, monkeypatch):
    rng = np.random.default_rng(1)
    x = np.hstack([rng.normal(size=(row_count, 4)), rng.integers(0, [5, 40], (row_count, 2))])
    signal = x[:, 0] + x[:, 4] + noise * rng.normal(size=row_count)
    y = pd.qcut(signal, class_count, labels=range(class_count))
    actual = grow_tree_table(x, y, mtry=5, ntree=2)
    disable_screening(monkeypatch)
    assert actual.equals(grow_tree_table(x, y, mtry=5, ntree=2))


def test_every_sorting_network_sorts():
    rng, (steps, offsets) = np.random.default_rng(1), build_sorting_networks()
    for k in range(1, len(offsets) - 1):
        size = STEP_SIZE * k - k % STEP_SIZE
        keys = np.vstack(
            [rng.integers(0, 9 * k, (size, 20)), np.full((NETWORK_PADDING, 20), 9 * k)]
        )
        expected = np.sort(keys, axis=0)
        for indices in steps[offsets[k] : offsets[k + 1]] // WIDTH:
            keys[indices] = np.sort(keys[indices], axis=0)
        assert np.array_equal(keys, expected)


@pytest.mark.parametrize("class_count", [0, 3])
def test_skipping_out_of_bag_predictions_does_not_change_trees(class_count, monkeypatch):
    x, y = make_mixed_data(class_count)
    expected = grow_tree_table(x, y, mtry=2)
    monkeypatch.setattr(fitting, "_needs_oob_predictions", lambda *_: False)
    assert grow_tree_table(x, y, mtry=2).equals(expected)


@pytest.mark.parametrize("class_count", [0, 3])
def test_predictions_do_not_depend_on_the_row_count(class_count):
    x, y = make_data_with_factor(class_count)
    fit, repeated = train_forest(x, y, maxnodes=60), pd.concat([x] * 6, ignore_index=True)
    output_type = "prob" if class_count else "raw"
    assert fit.predict(repeated, type=output_type)[:600].equals(fit.predict(x, type=output_type))


@pytest.mark.parametrize("class_count", [0, 3])
def test_results_do_not_depend_on_batch_sizes(class_count, monkeypatch):
    x, y = make_mixed_data(class_count)
    unbatched = train_forest(x, y, mtry=2, importance=True)
    expected_predictions = unbatched.predict(x)
    monkeypatch.setattr(builder, "_VALUES_PER_BATCH", 20_000)
    monkeypatch.setattr(trees, "_ROWS_PER_CHUNK", 77)
    monkeypatch.setattr(trees, "_LEAVES_PER_CHUNK", 160)
    batched = train_forest(x, y, mtry=2, importance=True)
    assert len(batched.finalModel.forest) > 1
    assert get_tree_table(batched).equals(get_tree_table(unbatched))
    assert batched.finalModel.importance.equals(unbatched.finalModel.importance)
    assert np.array_equal(batched.finalModel.oob_errors, unbatched.finalModel.oob_errors)
    assert batched.predict(x).equals(expected_predictions)


@pytest.mark.parametrize("class_count", [0, 3])
@pytest.mark.parametrize("method", ["cv", "boot"])
def test_ranks_derived_from_the_full_data_give_the_same_forests(class_count, method, monkeypatch):
    x, y = make_data_with_factor(class_count)
    x["adjacent_floats"] = 1 + np.arange(len(x)) % 5 * 2.0**-52
    control = trainControl(method, number=3, savePredictions=True)
    actual = train(x, y, "rf", ntree=5, trControl=control, seed=1).pred
    monkeypatch.setattr(fitting, "_DERIVED_RANKS_MIN_FRACTION", 2)
    assert actual.equals(train(x, y, "rf", ntree=5, trControl=control, seed=1).pred)
