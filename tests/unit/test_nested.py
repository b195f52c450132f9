from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn.metrics import matthews_corrcoef, r2_score

from caretpy import (
    Model,
    groupKFold,
    nestedStudy,
    nestedTrain,
    resamples,
    rnorm,
    train,
    trainControl,
)
from tests.support.cases import load_xy
from tests.support.nested import assert_same_nested_result

X, Y = load_xy("iris")
CARS, MPG = load_xy("mtcars")
DESCRIPTOR_SETS = {"engine": CARS[["cyl", "disp", "hp"]], "body": CARS[["wt", "drat", "qsec"]]}
CONTROLS = {
    "outerControl": trainControl("repeatedcv", 3, 2),
    "trControl": trainControl("cv", 3),
    "seed": 1,
}


def test_defaults_are_repeated_outer_cv_and_ten_inner_folds():
    nested = nestedTrain(X, Y, "knn", seed=1)
    assert nested.resample["Resample"].iloc[[0, -1]].tolist() == ["Fold01.Rep01", "Fold10.Rep10"]
    assert nested.finalModel.control.description() == "Cross-Validated (10 fold)"
    assert len(nested.tuning["Fold01.Rep01"]) == 3
    first_repeat = nested.pred[nested.pred["Repeat"] == "Rep01"]
    assert nested.pooled["MCC"].iloc[0] == pytest.approx(
        matthews_corrcoef(first_repeat["obs"], first_repeat["pred"])
    )
    assert (
        nested.confusion["Rep01"].to_numpy().tolist()
        == pd.crosstab(first_repeat["pred"], first_repeat["obs"]).to_numpy().tolist()
    )
    assert nested.results.loc["Accuracy", "SD"] == pytest.approx(
        nested.resample["Accuracy"].to_numpy().reshape(10, 10).mean(axis=1).std(ddof=1)
    )
    assert nested.importanceStability().index[0].startswith("Petal")


def test_pooled_regression_scores_include_q2_and_rsquared():
    nested = nestedTrain(CARS, MPG, "pls", **CONTROLS)
    last_repeat = nested.pred[nested.pred["Repeat"] == "Rep2"]
    assert nested.pooled.loc["Rep2", "Q2"] == pytest.approx(
        r2_score(last_repeat["obs"], last_repeat["pred"])
    )
    assert nested.pooled.loc["Rep2", "Rsquared"] == pytest.approx(
        last_repeat["obs"].corr(last_repeat["pred"]) ** 2
    )
    assert nested.parameterStability.loc["ncomp", "max"] == nested.resample["ncomp"].max()
    assert nested.importances.shape == (10, 6)


def test_outer_estimate_on_noise_is_at_chance_and_inner_estimate_is_biased():
    inner, outer = [], []
    for _ in range(6):
        x, y = rnorm(40 * 400).reshape(40, 400), ["a", "b"] * 20
        nested = nestedTrain(
            x, y, "knn", tuneGrid={"k": range(1, 21)}, outerControl=trainControl("cv", 10)
        )
        inner.append(nested.optimism["inner"])
        outer.append(nested.optimism["outer"])
    assert abs(np.mean(outer) - 0.5) < 0.08
    assert np.mean(inner) > np.mean(outer) + 0.08


@pytest.mark.parametrize("formula", ["mpg ~ .", "mpg ~ poly(wt, 2) + scale(hp) + qsec"])
def test_held_out_rows_do_not_affect_the_fit(formula):
    frame, training = CARS.join(MPG), np.arange(24)
    perturbed = frame.copy()
    perturbed.iloc[25:] *= 50
    outer = trainControl("cv", index=[training])
    arguments = {"preProcess": ["nzv", "center", "scale", "pca"], "outerControl": outer, "seed": 1}
    fits = [nestedTrain(formula, table, "svmRadial", **arguments) for table in (frame, perturbed)]
    assert_frame_equal(*(fit.tuning["Resample1"] for fit in fits), check_exact=True)
    assert fits[0].pred["pred"][0] == fits[1].pred["pred"][0]


def test_groups_are_not_split_by_outer_or_inner_folds():
    groups, overlaps = np.arange(150) % 10, []

    def fit(training, candidate, stream):
        return set(training.x.values[:, 0])

    def predict(training_groups, x, candidate, stream):
        overlaps.append(training_groups & set(x.values[:, 0]))
        return np.zeros(len(x), int)

    outer, inner = (trainControl("cv", index=groupKFold(groups, k)) for k in (3, 5))
    nestedTrain(
        {"group": groups},
        Y,
        Model(method="spy", fit=fit, predict=predict),
        outerControl=outer,
        trControl=inner,
    )
    assert len(overlaps) > 6
    assert not any(overlaps)


@pytest.mark.parametrize("scheme", ["LOOCV", "boot632", "optimism_boot", "timeslice"])
def test_outer_scheme_gives_scores_for_each_resample(scheme):
    outer = trainControl(scheme, number=3, initialWindow=26, horizon=3)
    nested = nestedTrain(CARS, MPG, "pls", **CONTROLS | {"outerControl": outer})
    assert 1 < nested.estimate["RMSE"] < 8
    assert len(nested.resample) == len(nested.control.index)


def test_single_row_class_gets_zero_probability_without_failure():
    y = Y.cat.add_categories("rare").mask(Y.index == 0, "rare")
    nested = nestedTrain(
        X, y, "pls", **CONTROLS | {"trControl": trainControl("cv", 3, classProbs=True)}
    )
    assert nested.failures is None
    assert nested.pred.loc[nested.pred["obs"] == "rare", "rare"].tolist() == [0, 0]


def test_study_matches_nested_train_and_corrected_t_test():
    study = nestedStudy(
        DESCRIPTOR_SETS,
        MPG,
        {"pls": {}, "short knn": {"method": "knn", "tuneLength": 2}},
        scrambles=3,
        **CONTROLS,
    )
    assert_same_nested_result(
        study["body", "short knn"],
        nestedTrain(DESCRIPTOR_SETS["body"], MPG, "knn", tuneLength=2, **CONTROLS),
    )
    assert study.results["method"].iloc[-1] == "null"

    tests = study.tests()
    differences = (
        study["engine", "pls"].resample["RMSE"] - study["engine", "short knn"].resample["RMSE"]
    )
    t = differences.mean() / np.sqrt(differences.var() * (1 / 6 + 1 / 2))
    assert len(tests) == 10
    assert tests["p"][0] == pytest.approx(2 * stats.t.sf(abs(t), 5))
    assert tests["pAdjusted"].min() == pytest.approx(min(10 * tests["p"].min(), 1))
    assert (study.scrambling["scrambledBest"] > study.scrambling["RMSE"]).all()


def test_resamples_includes_outer_folds_with_different_best_parameters():
    fits = {method: nestedTrain(CARS, MPG, method, **CONTROLS) for method in ("knn", "pls")}
    assert fits["pls"].resample["ncomp"].nunique() > 1
    resample_scores = resamples(fits).values.set_index("Resample")
    for method, fit in fits.items():
        expected = fit.resample.set_index("Resample")["RMSE"]
        assert resample_scores[f"{method}~RMSE"].to_dict() == expected.to_dict()


def test_permutation_p_value_excludes_nan_scores():
    trees = {cp: {"method": "rpart", "tuneGrid": {"cp": [cp]}} for cp in (0.2, 0.99)}
    controls = {"outerControl": trainControl("cv", 3), "trControl": trainControl("none")}
    with pytest.warns(UserWarning, match="have no Rsquared"):
        study = nestedStudy(CARS, MPG, trees, metric="Rsquared", scrambles=19, seed=1, **controls)
    (_, tree_row), (_, root_only_row) = study.scrambling.iterrows()
    finite_count = np.isfinite(study.scrambled["all", 0.2]).sum()
    assert 0 < finite_count < 19
    assert tree_row["scrambledBest"] < tree_row["Rsquared"]
    assert tree_row["p"] == 1 / (1 + finite_count)
    assert np.isnan(root_only_row["p"])


def test_study_ranks_by_the_corrected_bootstrap_estimate():
    study = nestedStudy(CARS, MPG, "pls", **CONTROLS | {"outerControl": trainControl("boot632", 3)})
    fit = study["all", "pls"]
    assert study.results["RMSE"][0] == fit.estimate["RMSE"] != fit.resample["RMSE"].mean()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": {}}, "`x` is empty"),
        ({"methods": []}, "`methods` is empty"),
        ({"methods": ["pls", "knn", "pls"]}, "`methods` repeats 'pls'"),
        ({"outerControl": trainControl("cv", 3, seeds=[[1], [2]])}, "needs 4 .* it has 2"),
    ],
)
def test_study_error_names_the_invalid_argument(arguments, message):
    with pytest.raises(ValueError, match=message):
        nestedStudy(**{"x": DESCRIPTOR_SETS, "y": MPG, "methods": "pls"} | arguments)


def test_formula_in_both_x_and_form_raises():
    with pytest.raises(TypeError, match="only one of `x` and `form`"):
        nestedTrain("mpg ~ wt", form="mpg ~ hp", data=CARS.assign(mpg=MPG), method="lm")


def test_study_with_invalid_input_raises_before_fitting():
    with pytest.raises(ValueError, match=r"descriptors 'body'.*31 rows"):
        nestedStudy(
            {"engine": DESCRIPTOR_SETS["engine"], "body": DESCRIPTOR_SETS["body"][1:]}, MPG, "pls"
        )
    with pytest.raises(ValueError, match="index"):
        nestedStudy(
            {"engine": DESCRIPTOR_SETS["engine"], "body": DESCRIPTOR_SETS["body"][::-1]},
            MPG.to_numpy(),
            "pls",
        )
    with pytest.raises(TypeError, match="ntree"):
        nestedStudy(DESCRIPTOR_SETS, MPG, {"pls": {}, "rf": {"ntrees": 5}})


def test_study_applies_subset_and_rejects_per_method_weights():
    rows = np.arange(24)
    study = nestedStudy(DESCRIPTOR_SETS, MPG, "pls", subset=rows, **CONTROLS)
    assert_same_nested_result(
        study["body", "pls"], nestedTrain(DESCRIPTOR_SETS["body"][:24], MPG[:24], "pls", **CONTROLS)
    )
    with pytest.raises(TypeError, match="'weights' cannot"):
        nestedStudy(DESCRIPTOR_SETS, MPG, {"lm": {"weights": MPG}}, **CONTROLS)


def test_logicals_as_factors_applies_in_every_fold():
    factor_columns = set()
    model = Model(
        method="spy",
        fit=lambda training, *_: factor_columns.add(tuple(training.x.factors)),
        predict=lambda fitted, x, *_: np.zeros(len(x)),
        factors="kept",
        logicals_as_factors=True,
    )
    nestedTrain(CARS[["wt"]].assign(manual=CARS["am"] == 1), MPG, model, **CONTROLS)
    assert factor_columns == {(1,)}


def test_single_class_outer_training_set_is_recorded_as_failure():
    outer = trainControl(index=[np.arange(50), np.arange(0, 150, 2)])
    with pytest.warns(UserWarning, match="only one class"):
        nested = nestedTrain(X, Y, "pls", outerControl=outer, seed=1)
    assert nested.failures["Resample"].tolist() == ["Resample1"]


def test_level_absent_from_subset_is_dropped():
    cars = CARS.assign(mpg=MPG, make=["a", "b"] * 15 + ["c"] * 2)
    nested = nestedTrain("mpg ~ wt + make", cars, "pls", subset=np.arange(30), **CONTROLS)
    assert nested.finalModel.coefnames == ["wt", "makeb"]


def test_study_encodes_factors_for_numeric_only_methods():
    x = CARS[["wt", "cyl"]].astype({"cyl": "category"})
    study = nestedStudy(x, MPG, "knn", scrambles=2, **CONTROLS)
    by_formula = nestedTrain("mpg ~ .", x.join(MPG), "knn", **CONTROLS)
    assert_same_nested_result(study["all", "knn"], by_formula)
    assert study["all", "knn"].predict(x).equals(by_formula.predict(x))
    assert study.scrambling["scrambledBest"][0] > 1.5 * study.scrambling["RMSE"][0]


@pytest.mark.parametrize("method", ["boot", "cv"])
def test_printout_describes_user_supplied_index(method):
    outer, inner = (
        trainControl(method, index=[np.flatnonzero(np.arange(32) % k != i) for i in range(k)])
        for k in (4, 3)
    )
    text = str(nestedTrain(CARS, MPG, "pls", outerControl=outer, trControl=inner, seed=1))
    assert "Outer: User-supplied index (4 resamples)" in text
    assert "Inner: User-supplied index (3 resamples)" in text


def test_index_with_subset_raises():
    control, rows = trainControl(index=[np.arange(20)]), np.arange(1, 32)
    x = CARS[["wt", "cyl"]].astype({"cyl": "category"})
    for run, name in product((nestedTrain, nestedStudy), ("outerControl", "trControl")):
        predictors = x if run is nestedStudy else CARS
        with pytest.raises(ValueError, match="before or after `subset`"):
            run(predictors, MPG, "knn", subset=rows, **{name: control})


def test_weights_column_is_excluded_from_predictors_in_every_fold():
    frame = DESCRIPTOR_SETS["body"].assign(mpg=MPG, w=1 / MPG)
    nested = nestedTrain("mpg ~ .", frame, "lm", weights="w", **CONTROLS)
    assert_frame_equal(
        nested.resample,
        nestedTrain(DESCRIPTOR_SETS["body"], MPG, "lm", weights=frame["w"], **CONTROLS).resample,
    )
    assert nested.finalModel.coefnames == list(DESCRIPTOR_SETS["body"])
    assert "`weights` column" in nested.differences[0]


def test_prediction_bounds_apply_to_outer_predictions():
    controls = CONTROLS | {"trControl": trainControl("cv", 3, predictionBounds=(18, 22))}
    nested = nestedTrain(CARS, MPG, "pls", **controls)
    assert nested.pred["pred"].agg(["min", "max"]).tolist() == [18, 22]
    with pytest.raises(TypeError, match="`predictionBounds` would be ignored"):
        nestedTrain(CARS, MPG, partial(train, method="pls"), **controls)


def test_study_lists_differences_only_for_affected_fits():
    unused = CARS[["wt"]].assign(cyl=pd.Categorical(CARS["cyl"], [4, 6, 8, 12]))
    study = nestedStudy(
        {"plain": DESCRIPTOR_SETS["body"], "unused": unused}, MPG, "knn", **CONTROLS
    )
    assert not study["plain", "knn"].differences
    assert "Unused categories" in study["unused", "knn"].differences[0]


def test_undefined_scores_give_one_warning_for_each_loop():
    root_only = {"tuneGrid": {"cp": [0.99]}, **CONTROLS}
    with pytest.warns(UserWarning, match="'Rsquared'.*predicts one value") as caught:
        nestedTrain(CARS, MPG, "rpart", **root_only)
    assert [str(warning.message).startswith("Outer") for warning in caught] == [False, True]


def test_filter_importances_exclude_columns_removed_by_preprocessing():
    x = DESCRIPTOR_SETS["body"].assign(rare=(MPG.max() == MPG) * 1.0)
    nested = nestedTrain(x, MPG, "knn", preProcess="nzv", **CONTROLS)
    assert set(nested.importanceStability().index) == set(DESCRIPTOR_SETS["body"])
