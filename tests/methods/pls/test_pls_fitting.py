from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from caretpy import getModelInfo, train, trainControl

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NO_RESAMPLING = trainControl("none")
parametrize_algorithms = pytest.mark.parametrize("method", ["pls", "simpls"])


def simulate_data(n, p):
    random = np.random.default_rng(1)
    x = random.normal(size=(n, p))
    return x, x @ random.normal(size=p) + random.normal(size=n)


@parametrize_algorithms
@pytest.mark.parametrize("n", [40, 800])
def test_components_beyond_the_rank_give_minimum_norm_least_squares(method, n):
    z, y = simulate_data(n, 3)
    x = np.column_stack([z, z[:, :2], z.sum(axis=1), np.full(n, 3.1)])
    fit = train(x, y, method, tuneGrid={"ncomp": 7}, trControl=NO_RESAMPLING)
    minimum_norm = np.linalg.pinv(x - x.mean(axis=0), 1e-10) @ y
    assert_allclose(fit.finalModel.coefficients[:, 0, -1], minimum_norm, atol=1e-10)


@parametrize_algorithms
@pytest.mark.parametrize("anomaly", [None, "predictor", "outcome", "collinear"])
def test_shared_gram_matrix_matches_independent_fit_on_ill_conditioned_data(method, anomaly):
    x, y = simulate_data(1000, 8)
    if anomaly == "predictor":
        x[:, 3] = 1e9 * (np.arange(1000) == 5)
    elif anomaly == "outcome":
        y[5] = 1e12
    elif anomaly == "collinear":
        x = 1e-5 * x + x[:, :1]
    grid, held_out = {"ncomp": 7}, np.arange(100)
    control = trainControl("cv", indexOut=[held_out], savePredictions=True)
    shared = train(x, y, method, tuneGrid=grid, trControl=control).pred["pred"]
    independent = train(x[100:], y[100:], method, tuneGrid=grid, trControl=NO_RESAMPLING).predict(
        x[held_out]
    )
    assert_allclose(shared, independent, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    "held_out",
    [
        np.split(np.arange(1000), 5),
        [np.arange(200), np.arange(100, 300), np.arange(300, 500)],
        [np.arange(200), np.arange(200, 400).repeat(2)],
        [np.arange(200)[::-1], np.arange(200, 400)],
        [np.arange(200), np.arange(0, 400, 2), np.arange(1)],
    ],
    ids=["folds", "overlapping", "repeated rows", "unsorted", "same first row"],
)
def test_shared_gram_matrix_is_correct_for_any_held_out_rows(held_out):
    x, y = simulate_data(1000, 8)
    train_pls = partial(train, method="pls", tuneGrid={"ncomp": 7})
    fit = train_pls(x, y, trControl=trainControl("cv", indexOut=held_out, savePredictions=True))
    independent = [
        train_pls(np.delete(x, rows, axis=0), np.delete(y, rows), trControl=NO_RESAMPLING).predict(
            x[rows]
        )
        for rows in held_out
    ]
    assert_allclose(fit.pred["pred"], np.concatenate(independent), rtol=0, atol=1e-10)
    assert_allclose(
        fit.predict(x), train_pls(x, y, trControl=NO_RESAMPLING).predict(x), rtol=0, atol=1e-10
    )


def test_parallel_results_equal_serial_results_bit_for_bit():
    x, y = simulate_data(6000, 150)
    serial, parallel = (
        train(
            x,
            y,
            "pls",
            tuneLength=20,
            trControl=trainControl("cv", allowParallel=is_parallel),
            seed=1,
        )
        for is_parallel in (False, True)
    )
    assert serial.results.equals(parallel.results)
    assert serial.predict(x).equals(parallel.predict(x))


def test_wrapper_may_modify_training_rows_in_place():
    def fit(training, candidate, stream):
        np.negative(training.y.values, out=training.y.values)
        return pls.fit(training, candidate, stream)

    pls, (x, y) = getModelInfo("pls", regex=False)["pls"], simulate_data(400, 5)
    negated = replace(pls, fit=fit, predict=lambda *arguments: -pls.predict(*arguments))
    actual, expected = (
        train(x, y, model, trControl=trainControl("cv"), seed=1) for model in (negated, pls)
    )
    assert_allclose(actual.results, expected.results, rtol=0, atol=1e-10)
    assert_allclose(actual.predict(x), expected.predict(x), rtol=0, atol=1e-10)
