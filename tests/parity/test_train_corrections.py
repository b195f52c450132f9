"""Calls of `train` on which caret leaks or scores another model.

Each default is checked against an explicit R call that gives the correct result, and each emulation
against caret's result.
"""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from caretpy import (
    createFolds,
    data,
    emulate,
    groupKFold,
    runif,
    set_seed,
    tolerance,
    train,
    trainControl,
    update,
)
from tests.support.cases import load_xy

IRIS_X, IRIS_Y = load_xy("iris")
CARS_X, CARS_Y = load_xy("mtcars")
CV = trainControl("cv", number=4)
HALVES = [np.arange(0, 150, 2), np.arange(1, 150, 2)]


def test_index_out_without_index_matches_r(r):
    expected = r("""
        halves <- list(seq(1L, 150L, 2L), seq(2L, 150L, 2L))
        lapply(list(right = rev(halves), caret = NULL), function(index) {
          set.seed(1)
          control <- caret::trainControl("cv", 2, index = index, indexOut = halves)
          caret::train(iris[1:4], iris$Species, "knn", trControl = control)$results$Accuracy
        })""")
    control = trainControl("cv", number=2, indexOut=HALVES)
    corrected = train(IRIS_X, IRIS_Y, "knn", trControl=control, seed=1)
    with emulate(caret="7.0-1"), pytest.warns(UserWarning, match="also holds out"):
        emulated = train(IRIS_X, IRIS_Y, "knn", trControl=control, seed=1)
    assert_allclose(corrected.results["Accuracy"], expected["right"], rtol=1e-12)
    assert_allclose(emulated.results["Accuracy"], expected["caret"], rtol=1e-12)
    assert "indexOut" in corrected.differences[0]
    assert emulated.differences == []


def test_overlapping_indices_raise():
    control = trainControl(index=[HALVES[0]], indexOut=[np.arange(0, 150, 3)])
    with pytest.raises(ValueError, match="'Resample1' trains on rows that it also holds out"):
        train(IRIS_X, IRIS_Y, "knn", trControl=control)


@pytest.mark.parametrize("name", ["index", "indexOut", "indexFinal"])
@pytest.mark.parametrize("row_filter", [{"na_action": "omit"}, {"subset": np.arange(1, 20)}])
def test_indices_with_dropped_rows_raise(name, row_filter):
    frame = data("mtcars")
    frame.loc[frame.index[0], "hp"] = np.nan
    rows = np.arange(12)
    control = trainControl("cv", **{name: rows if name == "indexFinal" else [rows]})
    with pytest.raises(ValueError, match=f"`{name}` could refer"):
        train("mpg ~ .", data=frame, method="knn", trControl=control, **row_filter)
    with pytest.raises(ValueError, match=f"`{name}` could refer"):
        train(frame[["hp", "wt"]], frame["mpg"], "knn", trControl=control, **row_filter)


def test_indices_are_accepted_if_no_row_is_dropped():
    control = trainControl(index=HALVES)
    fit = train(IRIS_X, IRIS_Y, "knn", na_action="omit", trControl=control, seed=1)
    assert_frame_equal(fit.results, train(IRIS_X, IRIS_Y, "knn", trControl=control, seed=1).results)


def test_index_smaller_than_holdout_warns():
    with pytest.warns(UserWarning, match="fewer rows than it holds out.*returnTrain=True"):
        train(IRIS_X, IRIS_Y, "knn", trControl=trainControl(index=createFolds(IRIS_Y, 5)))


@pytest.mark.parametrize("method", ["cv", "boot", "LGOCV", "LOOCV", "timeslice"])
def test_rows_duplicated_by_subset_do_not_leak(method):
    rows = np.repeat(np.arange(32), 1 + np.arange(32) % 3)
    control = trainControl(method, number=3, initialWindow=50, horizon=5)
    fit = train(CARS_X, CARS_Y, "knn", subset=rows, trControl=control, seed=1)
    for training, test in zip(
        *(fit.control.index.values(), fit.control.indexOut.values()), strict=True
    ):
        assert len(test)
        assert set(rows[training]).isdisjoint(rows[test])
    assert "Copies of a row" in fit.differences[0]


def test_formula_dot_excludes_weights_column(r):
    expected = r("""
        cars <- cbind(mtcars, w = 1:32 %% 5 + 1)
        lapply(list(right = mpg ~ . - w, caret = mpg ~ .), function(formula) {
          set.seed(1)
          control <- caret::trainControl("cv", 4)
          caret::train(formula, cars, weights = w, method = "lm", trControl = control)$results$RMSE
        })""")
    cars = data("mtcars").assign(w=np.arange(1, 33) % 5 + 1)
    call = {"data": cars, "weights": "w", "method": "lm", "trControl": CV, "seed": 1}
    corrected = train("mpg ~ .", **call)
    with emulate(caret="7.0-1"):
        emulated = train("mpg ~ .", **call)
    assert_allclose(corrected.results["RMSE"], expected["right"], rtol=1e-10)
    assert_allclose(emulated.results["RMSE"], expected["caret"], rtol=1e-10)
    assert "`weights` column" in corrected.differences[0]
    assert len(corrected.predict(CARS_X)) == 32
    assert not any(
        "w" in name.split(":")
        for name in train("mpg ~ .^2", **call | {"method": "rpart"}).coefnames
    )
    named = train("mpg ~ wt + w", **call)
    assert (named.coefnames, named.differences) == (["wt", "w"], [])


def test_formula_dot_excludes_weights_passed_as_series():
    cars = data("mtcars").assign(w=np.arange(1, 33) % 5 + 1)
    call = {"data": cars, "method": "lm", "trControl": CV, "seed": 1}
    expected = train("mpg ~ .", weights="w", **call)
    for weights in (cars["w"], cars["w"].astype(float)):
        actual = train("mpg ~ .", weights=weights, **call)
        assert_frame_equal(actual.results, expected.results)
        assert actual.differences == expected.differences
    assert "w" in train("mpg ~ .", weights=cars["w"] + 1, **call).coefnames
    with emulate(caret="7.0-1"):
        assert "w" in train("mpg ~ .", weights=cars["w"], **call).coefnames


def test_prediction_bounds_apply_to_resampled_predictions(r):
    expected = r("""
        bounded <- function(data, ...) {
          data$pred <- pmin(pmax(data$pred, 15), 25)
          caret::defaultSummary(data)
        }
        set.seed(1)
        control <- caret::trainControl("cv", 4, summaryFunction = bounded)
        caret::train(mpg ~ ., mtcars, method = "pls", trControl = control)$results$RMSE""")
    call = {"data": data("mtcars"), "method": "pls", "seed": 1}
    control = trainControl("cv", number=4, predictionBounds=[15, 25], savePredictions="all")
    fit = train("mpg ~ .", trControl=control, **call)
    assert_allclose(fit.results["RMSE"], expected, rtol=1e-10)
    assert fit.pred["pred"].between(15, 25).all()
    assert "predictionBounds" in fit.differences[0]
    control.predictionBounds = [-100, 100]
    assert train("mpg ~ .", trControl=control, **call).differences == []


def test_true_prediction_bound_uses_training_rows():
    x = pd.DataFrame({"a": np.arange(30.0)})
    control = trainControl(index=[range(21)], predictionBounds=[True, True], savePredictions="all")
    fit = train(x, x["a"], "lm", trControl=control)
    assert fit.pred["pred"].max() == 21  # 20, and 5% of the training range


def keep_first_rows(x, y):
    return x.iloc[:100], y.iloc[:100]


def add_jittered_rows(x, y):
    return pd.concat([x, x + 1e-6]), pd.concat([y, y])


@pytest.mark.parametrize("sampling", ["up", add_jittered_rows])
def test_out_of_bag_scores_reject_a_sampler_that_adds_rows(sampling):
    call = {"method": "rf", "ntree": 20, "trControl": trainControl("oob", sampling=sampling)}
    with pytest.raises(ValueError, match="copies are in the bag"):
        train(IRIS_X[:120], IRIS_Y[:120], **call)
    with emulate(caret="7.0-1"):
        assert train(IRIS_X[:120], IRIS_Y[:120], **call).results["Kappa"].min() > 0.9


@pytest.mark.parametrize("sampling", ["up", "down", keep_first_rows])
def test_out_of_bag_scores_accept_a_sampler_that_adds_no_rows(sampling):
    call = {"method": "rf", "ntree": 20, "trControl": trainControl("oob", sampling=sampling)}
    x, y = IRIS_X.sample(frac=1, random_state=0), IRIS_Y.sample(frac=1, random_state=0)
    with emulate(caret="7.0-1"):
        expected = train(x, y, seed=1, **call)
    assert_frame_equal(train(x, y, seed=1, **call).results, expected.results)


def test_out_of_bag_scores_reject_bounds_inside_outcome_range():
    with pytest.raises(ValueError, match="cannot apply `predictionBounds`"):
        train(CARS_X, CARS_Y, trControl=trainControl("oob", predictionBounds=[15, None]))


def test_group_k_fold_returns_k_folds_and_matches_r(r):
    expected = r("""
        lapply(1:12, function(seed) {
          set.seed(seed)
          list(folds = unname(caret::groupKFold(rep(1:10, 3), k = 5)), after = runif(1))
        })""")
    groups, caret_counts = np.tile(np.arange(10), 3), set()
    for seed, r_result in enumerate(expected, 1):
        set_seed(seed)
        folds = list(groupKFold(groups, k=5).values())
        assert runif(1) == r_result["after"]
        held_out = [set(groups) - set(groups[rows]) for rows in folds]
        assert sorted(group for fold in held_out for group in fold) == list(range(10))
        assert len(folds) == sum(map(bool, held_out)) == 5
        caret_counts.add(len(r_result["folds"]))
        if len(r_result["folds"]) < 5:
            with emulate(caret="7.0-1"):
                set_seed(seed)
                folds = groupKFold(groups, k=5).values()
        for actual, rows in zip(folds, r_result["folds"], strict=True):
            assert_array_equal(actual + 1, rows)
    assert caret_counts > {5}


def test_tolerance_uses_absolute_value_of_negative_score(r):
    scores = {"Kappa": [-0.5, -0.101, -0.1]}
    assert tolerance(scores, "Kappa", maximize=True) == 1
    expected = r('caret::tolerance(data.frame(Kappa = c(-0.5, -0.101, -0.1)), "Kappa", 1.5, TRUE)')
    with emulate(caret="7.0-1"):
        assert tolerance(scores, "Kappa", maximize=True) + 1 == expected[0]


def test_sampling_subsets_weights_and_records_deviation():
    call = {"weights": 1.0 + np.arange(120), "trControl": trainControl("none", sampling="up")}
    assert "`weights` followed" in train(IRIS_X[:120], IRIS_Y[:120], "rpart", **call).differences[0]
    with emulate(caret="7.0-1"), pytest.raises(ValueError, match="120 `weights` for 150"):
        train(IRIS_X[:120], IRIS_Y[:120], "rpart", **call)


def test_update_keeps_index_final_and_records_deviation():
    control = trainControl("cv", number=3, indexFinal=np.arange(20))
    fit = train(CARS_X, CARS_Y, "knn", trControl=control, seed=1)
    updated = update(fit, {"k": 20})
    assert_allclose(updated.predict(CARS_X[:1]), CARS_Y[:20].mean())
    assert "`update` kept" in updated.differences[0]
    with emulate(caret="7.0-1"):
        fit = train(CARS_X, CARS_Y, "knn", trControl=control, seed=1)
    assert_allclose(update(fit, {"k": 32}).predict(CARS_X[:1]), CARS_Y.mean())


def test_undefined_score_warns_with_cause():
    with pytest.warns(UserWarning, match="'Rsquared' are undefined on 4 of 4.*predicts one value"):
        train(CARS_X, CARS_Y, "null", trControl=CV)


@pytest.mark.parametrize("method", ["glmnet", "pls", "svmLinear", "knn"])
@pytest.mark.parametrize("magnitude", [1e160, 1e-170])
def test_extreme_magnitudes_raise_with_column_name(method, magnitude):
    with pytest.raises(ValueError, match="columns 'wt' have values of magnitude"):
        train(CARS_X.assign(wt=CARS_X["wt"] * magnitude), CARS_Y, method)
    with pytest.raises(ValueError, match="columns 'y' have values of magnitude"):
        train(CARS_X, CARS_Y * magnitude, method)
