from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numba import njit

from caretpy import data, train, trainControl, varImp
from caretpy.methods.nnet import fitting as nnet
from caretpy.methods.nnet.kernels import network
from caretpy.methods.nnet.kernels.ordered_products import add_products
from caretpy.numerics.pointers import get_data_pointer
from caretpy.numerics.simd.vector import pad_length

GRIDS = {"nnet": {"size": 3, "decay": 0.1}, "multinom": {"decay": 0.1}}


@pytest.fixture(scope="module")
def iris():
    frame = data("iris")
    return frame.drop(columns="Species"), frame["Species"]


def train_network(x, y, method="nnet", grid=None, control=None, **arguments):
    grid, control = grid or GRIDS[method], control or trainControl("none")
    return train(x, y, method, tuneGrid=grid, trControl=control, seed=1, **arguments)


@njit
def _add_products(out, left, right, first, last, width):
    add_products(
        get_data_pointer(out),
        get_data_pointer(left),
        get_data_pointer(right),
        right.shape[1],
        first,
        last,
        width,
    )


@pytest.mark.parametrize("width", [1, 16, 17, 37])
def test_products_are_summed_in_order(width):
    generator = np.random.default_rng(width)
    left, right = generator.normal(size=50), generator.normal(size=(50, pad_length(width)))
    actual = generator.normal(size=pad_length(width))
    expected = actual.copy()
    for k in range(2, 49):
        expected += left[k] * right[k]
    _add_products(actual, left, right, 2, 49, width)
    assert np.array_equal(actual, expected)


@pytest.mark.parametrize(("output_type", "n_outputs"), [(network.ENTROPY, 1), (network.SOFTMAX, 3)])
def test_objective_exits_early_only_above_limit(output_type, n_outputs):
    generator = np.random.default_rng(output_type)
    x, classes = generator.normal(size=(700, 2)), generator.integers(max(n_outputs, 2), size=700)
    net = network.build_network(x, 0, n_outputs, True, output_type, classes)
    bound, early_exit_count = network.build_lower_bound(net), 0
    for start, step in product([0.1, 3, 300], [0.01, 1, 10, 1000]):
        origin = start * generator.normal(size=3 * n_outputs)
        network.compute_objective(net, bound, origin, np.inf)
        network.compute_gradient(net, bound, origin, np.empty(len(origin)))
        for trial in origin + step * generator.normal(size=(10, len(origin))):
            objective = network.compute_objective(net, bound, trial, np.inf)
            assert network.compute_objective(net, bound, trial, objective) == objective
            early_exit_count += (
                bound.trial_losses[0]
                < network.compute_objective(net, bound, trial, 0.0)
                < objective
            )
    assert early_exit_count > 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"maxit": -1}, "`maxit` must be at least 0"),
        ({"reltol": -1}, "`reltol` must be at least 0"),
        ({"rang": "wide"}, "`rang` must be a number"),
        ({"skip": 1}, "`skip` must be True or False"),
        ({"lineout": True}, "Did you mean 'linout'"),
        ({"MaxNWts": 20}, "Pass MaxNWts=27"),
        ({"method": "multinom", "MaxNWts": 17}, "Pass MaxNWts=18"),
        ({"Wts": [0.1, 0.2]}, "2 values for 27 weights"),
        ({"mask": "all"}, "`mask` must be a list"),
        ({"grid": {"size": 0, "decay": 0}}, "skip=True"),
    ],
)
def test_invalid_argument_raises(iris, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        train_network(*iris, **arguments)


def test_linout_with_two_classes_raises(iris):
    with pytest.raises(ValueError, match="Drop `linout`"):
        train_network(iris[0], (iris[1] == "setosa").astype("category"), linout=True)


def test_requested_logistic_output_outside_its_range_warns(iris):
    x = iris[0]
    with pytest.warns(UserWarning, match="linout=True"):
        train_network(x.iloc[:, 1:], x.iloc[:, 0], linout=False)


def test_overflowing_initial_loss_raises(iris):
    x = iris[0]
    with pytest.raises(ValueError, match="Rescale"):
        train_network(x.iloc[:, 1:], x.iloc[:, 0] * 1e200, linout=True)


@pytest.mark.parametrize("method", GRIDS)
def test_only_the_final_model_is_traced(iris, method, capsys):
    control = trainControl("cv", number=3)
    quiet = train_network(*iris, method, control=control)
    assert capsys.readouterr().out == ""
    traced = train_network(*iris, method, control=control, trace=True)
    assert capsys.readouterr().out.count("# weights") == 1
    assert np.array_equal(quiet.finalModel.wts, traced.finalModel.wts)


@pytest.mark.parametrize("method", GRIDS)
def test_labels_are_correct_with_absent_class(iris, method):
    x, y = iris
    control = trainControl("none", classProbs=True, indexFinal=np.arange(50, 150))
    fit = train_network(x, y, method, control=control)
    assert (fit.predict(x) == y)[50:].mean() > 0.9
    assert (fit.predict(x, type="prob")["setosa"] == 0).all()
    assert nnet.ABSENT_CLASS in fit.differences


@pytest.mark.parametrize("method", GRIDS)
def test_importance_names_the_contrasts_of_a_factor(method):
    frame = data("scat")
    fit = train_network(frame[["Site", "Length"]], frame["Species"], method)
    assert list(varImp(fit).importance.index) == ["SiteYOLA", "Length"]


def test_predict_with_wrong_weight_count_raises(iris):
    fit = train_network(*iris)
    damaged = replace(fit.finalModel, wts=np.zeros(1000))
    with pytest.raises(ValueError, match="damaged"):
        replace(fit, finalModel=damaged).predict(iris[0])
