import gc
import threading

import numpy as np
import pandas as pd
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from caretpy import emulate, train, trainControl
from caretpy.methods.svm import expansion, fitting
from caretpy.methods.svm.kernels import active_row_cache, kernel_matrix, smo
from caretpy.methods.svm.kernels.kernel_values import (
    APPROXIMATION_ERROR,
    RADIAL,
    compute_kernel_block,
    compute_kernel_vector,
)
from caretpy.methods.svm.kernels.platt import couple_probabilities, list_class_pairs
from caretpy.numerics.pointers import get_data_pointer
from caretpy.numerics.simd.vector import WIDTH, broadcast, load, store
from caretpy.runtime.cancellation import cancellation_event
from tests.support.cases import load_xy

GRID = {"sigma": 0.1, "C": 4}


def train_svm(x, y, method="svmRadial", grid=GRID, classProbs=False, **arguments):
    control = trainControl("none", classProbs=classProbs)
    return train(x, y, method, tuneGrid=grid, trControl=control, seed=1, **arguments)


def fit_fixed_and_emulated(fit_model):
    with emulate(caret="7.0-1"):
        emulated = fit_model()
    assert emulated.differences == []
    return fit_model(), emulated


def compute_accuracy(fit, x, y):
    return np.mean(fit.predict(x) == y)


def test_coupling_is_fixed_and_a_model_keeps_its_fitted_behaviour():
    x, y = load_xy("Vowel")
    x = x.select_dtypes("number")
    grid, control = {"sigma": 0.1, "C": 32}, trainControl("cv", classProbs=True)
    fixed, emulated = fit_fixed_and_emulated(
        lambda: train(x, y, "svmRadial", tuneGrid=grid, trControl=control, seed=1)
    )
    assert fixed.differences == [fitting.COUPLING]
    assert emulated.results["Accuracy"][0] < 0.7 < 0.96 < fixed.results["Accuracy"][0]
    assert compute_accuracy(emulated, x, y) < 0.75
    with emulate(caret="7.0-1"):
        assert compute_accuracy(fixed, x, y) > 0.96


def test_coupling_recovers_the_probabilities_behind_consistent_pairs():
    probabilities = np.random.default_rng(0).dirichlet(np.ones(6), size=4)
    first, second = list_class_pairs(6).T
    pairwise = probabilities[:, first] / (probabilities[:, first] + probabilities[:, second])
    assert_allclose(couple_probabilities(pairwise, 6, as_kernlab=False), probabilities)


def train_without_setosa(**control):
    x, y = load_xy("iris")
    rows = {"index": [np.arange(50, 150, 2)], "indexOut": [np.arange(51, 150, 2)]}
    control = trainControl("cv", savePredictions=True, **rows, **control)
    return train(x, y, "svmRadial", tuneGrid=GRID, trControl=control, seed=1)


def test_labels_do_not_shift_when_a_class_is_absent():
    fixed, emulated = fit_fixed_and_emulated(train_without_setosa)
    assert fixed.differences == [fitting.SHIFTED_LABELS]
    assert fixed.results["Accuracy"][0] > 0.9
    assert_array_equal(emulated.pred["pred"].cat.codes, fixed.pred["pred"].cat.codes - 1)


def test_an_absent_class_has_no_probability():
    fit = train_without_setosa(classProbs=True)
    assert fit.differences == [fitting.ABSENT_CLASS]
    assert (fit.pred["setosa"] == 0).all()
    assert fit.results["Accuracy"][0] > 0.9


def test_class_weights_are_assigned_by_label():
    x, y = load_xy("iris")
    weights = pd.Series({"virginica": 4.0, "setosa": 0.01, "versicolor": 1.0})
    fixed, emulated = fit_fixed_and_emulated(lambda: train_svm(x, y, class_weights=weights))
    in_order = train_svm(x, y, class_weights=weights.sort_index().to_dict())
    assert (fixed.differences, in_order.differences) == ([fitting.MISASSIGNED_WEIGHTS], [])
    assert str(fixed.finalModel) == str(in_order.finalModel) != str(emulated.finalModel)
    assert fixed.finalModel.coef[0].min() == -4 * 0.01


def test_weighted_probabilities_are_not_inverted():
    x, y = load_xy("Sonar")
    y = y.cat.reorder_categories(["R", "M"])
    arguments = {"grid": {"sigma": 0.01, "C": 4}, "class_weights": {"R": 2, "M": 1}}
    fixed, emulated = fit_fixed_and_emulated(lambda: train_svm(x, y, classProbs=True, **arguments))
    assert fixed.differences == [fitting.INVERTED]
    assert compute_accuracy(emulated, x, y) < 0.1 < 0.9 < compute_accuracy(fixed, x, y)


@pytest.mark.parametrize(
    ("rows", "weights", "difference"),
    [
        (150, {"setosa": 1, "versicolor": 2, "virginica": 1}, fitting.WEIGHTED_PAIRS),
        (100, {"versicolor": 2}, fitting.UNNAMED_WEIGHTS),
        (101, None, fitting.TINY_CLASS),
    ],
)
def test_fits_where_kernlab_fails_unless_it_is_emulated(rows, weights, difference):
    x, y = (part.head(rows) for part in load_xy("iris"))
    y = y.cat.remove_unused_categories()
    fit = train_svm(x, y, classProbs=True, class_weights=weights)
    assert fit.differences == [difference]
    assert compute_accuracy(fit, x, y) > 0.9
    with emulate(caret="7.0-1"), pytest.raises(ValueError, match="kernlab fails"):
        train_svm(x, y, classProbs=True, class_weights=weights)


def test_class_weights_accept_boolean_labels():
    x, y = load_xy("Sonar")
    by_text = train_svm(x, y, class_weights={"M": 1, "R": 3})
    by_flag = train_svm(x, y == "R", class_weights={False: 1, True: 3})
    assert_array_equal(by_flag.finalModel.obj, by_text.finalModel.obj)


def test_emulated_constant_column_is_named_and_stops_all_scaling():
    x, y = load_xy("mtcars")
    with emulate(caret="7.0-1"), pytest.warns(UserWarning, match="'flat'"):
        model = train_svm(x.assign(flat=1.0), y).finalModel
    assert model.scaling is None
    assert model.y_scale is None


def test_cross_accepts_folds_that_lack_two_classes():
    x = load_xy("iris")[0].iloc[:8, :2]
    assert 0.25 <= train_svm(x, list("aaabbbcd"), cross=2).finalModel.cross <= 1
    assert train_svm(x.head(4), list("abcd"), cross=2).finalModel.cross == 1


@pytest.mark.parametrize("name", ["Vehicle", "BloodBrain"])
def test_results_do_not_depend_on_cache_size_or_solver_resumption(name, monkeypatch):
    x, y = (part.head(200) for part in load_xy(name))
    expected = train_svm(x, y).finalModel
    monkeypatch.setattr(smo, "_OPERATIONS_PER_CALL", 1)
    monkeypatch.setattr(active_row_cache, "_MAX_ENTRIES", 0)
    uncached = train_svm(x, y, cache=0).finalModel
    assert_array_equal(np.hstack(uncached.coef), np.hstack(expected.coef))
    assert_array_equal(uncached.b, expected.b)


def test_resamples_reuse_pooled_buffers_until_run_ends(monkeypatch):
    x, y = load_xy("Sonar")
    control = trainControl("cv", allowParallel=False)
    unpooled = train(x, y, "svmRadial", trControl=control, seed=1)
    monkeypatch.setattr(kernel_matrix, "_MIN_POOLED_SIZE", 0)
    allocate, buffers = kernel_matrix._allocate_from_pool, []

    def record_allocation(*shape):
        matrix = allocate(*shape)
        buffers.append(matrix.base)
        return matrix

    monkeypatch.setattr(kernel_matrix, "_allocate_from_pool", record_allocation)
    pooled = train(x, y, "svmRadial", trControl=control, seed=1)
    assert_frame_equal(pooled.results, unpooled.results, check_exact=True)
    assert buffers[0] is buffers[9] is not None
    gc.collect()
    assert not kernel_matrix._buffer_pools


@pytest.mark.parametrize("method", ["svmRadial", "svmLinear"])
def test_fitted_classes_equal_predictions_near_the_boundary(method):
    half = np.random.default_rng(1).integers(-2, 3, size=(40, 2)).astype(float)
    x, y = np.vstack([half, -half]), np.repeat(["a", "b"], 40)
    fit = train_svm(x, y, method, GRID if method == "svmRadial" else {"C": 1}, tol=1e-9)
    values = fit.finalModel.decision_values(x).to_numpy().ravel()
    is_decisive = np.abs(values) > 1e-13
    assert np.abs(values).min() < 1e-6
    assert_array_equal(fit.finalModel.fitted[is_decisive], values[is_decisive] > 0)


def test_solver_raises_on_cancellation():
    stop = threading.Event()
    stop.set()
    token = cancellation_event.set(stop)
    try:
        with pytest.raises(KeyboardInterrupt):
            train_svm(*load_xy("iris"))
    finally:
        cancellation_event.reset(token)


@pytest.mark.parametrize(("method", "grid"), [("svmRadial", GRID), ("svmLinear", {"C": 1})])
def test_probabilities_do_not_depend_on_block_sizes(method, grid, monkeypatch):
    x, y = load_xy("Glass")
    unblocked = train_svm(x, y, method, grid, classProbs=True).predict(x, "prob")
    for name, size in {
        "_MAX_CACHED_ENTRIES": 0,
        "_TILE_SIZE": 16,
        "_MAX_BLOCK_ENTRIES": 800,
    }.items():
        monkeypatch.setattr(expansion, name, size)
    in_blocks = train_svm(x, y, method, grid, classProbs=True).predict(x, "prob")
    assert_frame_equal(in_blocks, unblocked, rtol=0, atol=1e-10)


def test_the_radial_kernel_has_the_precision_of_exp():
    distances = np.append(np.linspace(0, 700, 9999), [1e4, 1e300])
    values = compute_kernel_block(np.zeros((1, 10001)), np.zeros(1), distances, (RADIAL, 1.0, 1.0))
    assert_allclose(values[0], np.exp(-distances), rtol=5e-16)


def test_approximate_radial_values_are_within_their_error_bound():
    @njit
    def approximate_radial(distances, values):
        for k in range(0, len(distances), WIDTH):
            vector = compute_kernel_vector(
                broadcast(0.0), load(get_data_pointer(distances), k), (RADIAL, 1.0, 1.0), False
            )
            store(get_data_pointer(values), k, vector)

    distances, values = np.linspace(0, 110, 100_000), np.empty(100_000)
    approximate_radial(distances, values)
    assert_allclose(values, np.exp(-distances), rtol=0.9 * APPROXIMATION_ERROR)


def test_kernlab_fields_reproduce_the_decision_values():
    x, y = load_xy("iris")
    model = train_svm(x, y, "svmLinear", {"C": 1}).finalModel
    scaled = ((x - x.mean()) / x.std()).to_numpy()
    assert_allclose(model.xmatrix[2], scaled[model.alphaindex[2]])
    assert_array_equal(model.alpha[2], np.abs(model.coef[2]))
    rebuilt = scaled @ (model.coef[2] @ model.xmatrix[2]) - model.b[2]
    assert_allclose(model.decision_values(x)["versicolor/virginica"], rebuilt)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("iris", {"class_weights": [1, 2, 3]}, "must name each class"),
        ("iris", {"class_weights": {"Setosa": 2}}, "Did you mean 'setosa'"),
        ("iris", {"class_weights": {"setosa": 0}}, "above 0"),
        ("iris", {"classProbs": True, "prob_model": False}, "prob_model"),
        ("iris", {"scaled": [True, False]}, "2 flags"),
        ("iris", {"scaled": 1}, "scaled"),
        ("iris", {"scale": False}, "Did you mean 'scaled'"),
        ("iris", {"tol": 0}, "tol"),
        ("iris", {"cross": 1}, "cross"),
        ("iris", {"type": "nu-svc"}, "C-svc"),
        ("iris", {"grid": {"sigma": 1, "C": 0}}, "no support vectors"),
        ("iris", {"method": "svmPoly", "grid": {"degree": 50, "scale": 9, "C": 1}}, "overflows"),
        ("mtcars", {"class_weights": {"a": 1}}, "regression"),
        ("mtcars", {"prob_model": True}, "regression"),
        ("mtcars", {"epsilon": 9}, "no support vectors"),
    ],
)
def test_invalid_arguments_raise(name, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train_svm(*load_xy(name), **arguments)


def test_probabilities_need_a_probability_model():
    x, y = load_xy("iris")
    with pytest.raises(ValueError, match="classProbs=True"):
        train_svm(x, y).predict(x, "prob")
    assert_allclose(train_svm(x, y, prob_model=True).predict(x, "prob").sum(axis=1), 1)
