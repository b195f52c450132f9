"""Corrections in `analysis` and `metrics`: the right number by default, and R's under `emulate`."""

import joblib
import numpy as np
import pandas as pd
import pytest

import caretpy as cp
from caretpy.rcompat.inference import run_t_test
from tests.support.cases import load_xy

IMPORTANCE = """
score <- function(...) {
  fit <- train(..., method = "knn", tuneGrid = data.frame(k = 3), trControl = trainControl("none"))
  varImp(fit, scale = FALSE)$importance
}
"""


def train_knn(*arguments, **options):
    options = {"tuneGrid": {"k": 3}, "trControl": cp.trainControl("none"), "seed": 1} | options
    return cp.train(*arguments, method="knn", **options)


def load_cars():
    cars = cp.data("mtcars")[["mpg", "wt", "hp", "disp", "qsec"]].reset_index(drop=True)
    sparse_levels = np.where(np.arange(32) == 0, "c", np.where(cars["hp"] > 120, "a", "b"))
    return cars.assign(
        partly_removed=pd.Categorical(sparse_levels),
        removed=pd.Categorical(np.where(np.arange(32) == 3, "rare", "common")),
    )


IMPORTANCE_CASES = {
    # formula, preProcess, the equivalent formula on which caret is right, a word of the note
    "corr": ("mpg ~ wt + disp + qsec + hp", "corr", None, "disp"),
    "dummies": ("mpg ~ .", "nzv", "mpg ~ wt + hp + disp + qsec + partly_removed", "'removed'"),
    "subtracted": ("mpg ~ wt + hp + qsec - hp", None, "mpg ~ wt + qsec", "hp"),
    "logged": ("log(mpg) ~ wt + hp", None, "log_mpg ~ wt + hp", "transforms"),
}


@pytest.mark.parametrize("name", IMPORTANCE_CASES)
def test_importance_of_the_columns_and_outcome_in_use(name, r, assert_matches_r):
    formula, steps, equivalent, note = IMPORTANCE_CASES[name]
    cars = load_cars()
    if name == "corr":
        cars["disp"], equivalent = cars["wt"] + cars["hp"] / 999, "mpg ~ wt + qsec + hp"
    caret_scores, correct_scores = r(
        IMPORTANCE
        + """numbers <- transform(as.data.frame(data.matrix(cars)), log_mpg = log(mpg))
        list(score(as.formula(formula), cars, preProcess = steps),
             score(as.formula(equivalent), numbers))""",
        **{"formula": formula, "equivalent": equivalent, "cars": cars, "steps": steps},
    )
    actual = cp.varImp(train_knn(formula, data=cars, preProcess=steps), scale=False)
    assert list(actual.importance.index) == list(correct_scores.index)
    assert_matches_r("varImp", "columns in use", actual.importance, correct_scores)
    assert note in actual.differences[0]
    assert str(actual).endswith(f"\nNote: {actual.differences[0]}")
    with cp.emulate(caret="7.0-1"):
        fit = train_knn(formula, data=cars, preProcess=steps)
    emulated = cp.varImp(fit, scale=False)
    assert_matches_r("varImp", "emulated after the block", emulated.importance, caret_scores)
    assert emulated.differences == ()


def test_importance_without_a_formula_skips_removed_columns_and_weights(r, assert_matches_r):
    x, y = load_xy("iris")
    weights = 1.0 + np.arange(150) % 7
    caret_scores = r(
        """fit <- train(x, y, method = "rpart", weights = weights, preProcess = "corr",
                        tuneGrid = data.frame(cp = 0.1), trControl = trainControl("none"))
        varImp(fit, useModel = FALSE, scale = FALSE)$importance""",
        **{"x": x, "y": y, "weights": weights},
    )
    options = {"tuneGrid": {"cp": 0.1}, "trControl": cp.trainControl("none"), "weights": weights}
    fit = cp.train(x, y, "rpart", "corr", **options)
    actual = cp.varImp(fit, useModel=False, scale=False).importance
    assert_matches_r(
        "varImp", "columns in use", actual, caret_scores.drop(["Petal.Length", ".weights"])
    )
    with cp.emulate(caret="7.0-1"):
        actual = cp.varImp(fit, useModel=False, scale=False).importance
    assert_matches_r("varImp", "emulated", actual, caret_scores)


def test_components_keep_their_input_columns_and_add_no_note():
    x, y = load_xy("iris")
    actual = cp.varImp(train_knn(x, y, preProcess="pca"))
    assert (list(actual.importance.index), actual.differences) == (list(x), ())


def test_filter_r_squared_excludes_missing_rows(r, assert_matches_r):
    rows = cp.data("airquality")
    x, y = rows[["Ozone", "Solar.R", "Wind"]], rows["Temp"]
    expected = r(
        """sapply(x, function(column)
          filterVarImp(data.frame(column)[!is.na(column), , drop = FALSE], y[!is.na(column)],
                       nonpara = TRUE)$Overall)""",
        x=x,
        y=y,
    )
    assert_matches_r(
        "filterVarImp", "missing values", cp.filterVarImp(x, y, True)["Overall"], expected
    )


def test_learning_curve_scores_the_test_rows_alone(r, assert_matches_r):
    rows = cp.data("Sonar").iloc[:, [*range(8), -1]]
    held_out, pooled = r(
        """options <- list(method = "knn", tuneGrid = data.frame(k = 1),
                           trControl = trainControl("cv", number = 3))
        set.seed(1)
        training <- createDataPartition(rows$Class, p = 0.75, list = FALSE)[, 1]
        fit <- do.call(train, c(list(rows[training, 1:8], rows$Class[training]), options))
        set.seed(1)
        curve <- do.call(learning_curve_dat, c(list(rows, "Class", 1, 0.25, FALSE), options))
        list(postResample(predict(fit, rows[-training, ]), rows$Class[-training]),
             unlist(curve[curve$Data == "Testing", 1:2]))""",
        rows=rows,
    )

    def score_testing(**options):
        options |= {"tuneGrid": {"k": 1}, "trControl": cp.trainControl("cv", 3), "seed": 1}
        curve = cp.learning_curve_dat(rows, "Class", 1, 0.25, False, method="knn", **options)
        return curve.set_index("Data").loc["Testing", ["Accuracy", "Kappa"]].astype(float)

    assert_matches_r("learning_curve_dat", "test rows", score_testing(), held_out)
    assert_matches_r("learning_curve_dat", "pooled rows", score_testing(test_only=False), pooled)
    with cp.emulate(caret="7.1-0"):
        assert_matches_r("learning_curve_dat", "emulated", score_testing(), pooled)
        assert_matches_r("learning_curve_dat", "test rows", score_testing(test_only=True), held_out)


def test_emulation_pairs_different_resamples_and_shares_training_rows(r, assert_matches_r):
    x, y = load_xy("mtcars", "mpg")
    values, predictions = r(
        """fits <- lapply(c(a = 1, b = 2), function(seed) {
          set.seed(seed)
          rows <- seq(seed, 32, by = 2)
          train(x[rows, ], y[rows], method = "knn", tuneGrid = data.frame(k = 3),
                trControl = trainControl("cv", number = 3))
        })
        list(resamples(fits)$values, extractPrediction(fits)[1:2])""",
        x=x,
        y=y,
    )
    fits = {
        name: train_knn(x[i::2], y[i::2], trControl=cp.trainControl("cv", 3), seed=i + 1)
        for i, name in enumerate("ab")
    }
    with cp.emulate(caret="7.0-1"):
        assert_matches_r("resamples", "emulated", cp.resamples(fits).values, values)
        assert_matches_r(
            "extractPrediction", "emulated", cp.extractPrediction(fits).iloc[:, :2], predictions
        )
    assert cp.extractPrediction(fits)["obs"].tolist() == [*y[::2], *y[1::2]]
    with pytest.raises(ValueError, match="different resamples"):
        cp.resamples(fits)
    with cp.emulate(caret="7.1-0"), pytest.raises(ValueError, match="different resamples"):
        cp.resamples(fits)


def test_unknown_predicted_labels_are_dropped_only_when_emulating(r, assert_matches_r):
    pred, obs = list("abcba"), list("abbaa")
    expected = r("postResample(factor(pred), factor(obs))", pred=np.array(pred), obs=np.array(obs))
    assert cp.postResample(pred, obs)["Accuracy"] == 3 / 5
    with cp.emulate(caret="7.0-1"):
        assert_matches_r("postResample", "unknown labels", cp.postResample(pred, obs), expected)
        actual = cp.postResample(pd.Categorical(pred), pd.Categorical(obs))
    assert_matches_r("postResample", "unknown labels", actual, expected)


def test_an_empty_calibration_bin_has_no_percentage():
    rows = {"obs": ["a", "b", "b"], "model": [0.9, 0.1, 0.2]}
    actual = cp.calibration("obs ~ model", rows, cuts=3).data["Percent"]
    np.testing.assert_array_equal(actual, [0, np.nan, 100])


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_emulation_reaches_workers_and_later_curves(backend):
    x, y = (table[50:] for table in load_xy("iris"))
    control = cp.trainControl(
        "cv", 3, classProbs=True, savePredictions="final", summaryFunction=cp.prSummary
    )

    def fit_model():
        return train_knn(x, y, metric="AUC", trControl=control)

    with joblib.parallel_config(backend=backend, n_jobs=2):
        default_fit = fit_model()
        with cp.emulate(caret="7.0-1"):
            emulated_fit = fit_model()
    assert emulated_fit.results["AUC"].item() < 0.5 < 0.9 < default_fit.results["AUC"].item()
    for fit in (default_fit, emulated_fit):
        assert cp.prCurve(fit)["AUC"].iloc[-1] == pytest.approx(fit.results["AUC"].item())


@pytest.mark.parametrize("workflow", ["nestedTrain", "rfe", "sbf"])
def test_emulation_reaches_the_outer_scores_of_workflows(workflow):
    x, y = (table[50:] for table in load_xy("iris"))
    scheme = {"method": "cv", "number": 3}

    def compute_areas():
        if workflow == "nestedTrain":
            control = cp.trainControl(**scheme, classProbs=True, summaryFunction=cp.prSummary)
            options = {"metric": "AUC", "trControl": control, "outerControl": control}
            return cp.nestedTrain(x, y, method="lda", seed=1, **options).resample["AUC"]
        if workflow == "rfe":
            control = cp.rfeControl({**cp.ldaFuncs, "summary": cp.prSummary}, **scheme)
            return cp.rfe(x, y, sizes=[2], metric="AUC", rfeControl=control, seed=1).resample["AUC"]
        control = cp.sbfControl({**cp.ldaSBF, "summary": cp.prSummary}, **scheme)
        return cp.sbf(x, y, sbfControl=control, seed=1).resample["AUC"]

    with joblib.parallel_config(backend="loky", n_jobs=2):
        default_areas = compute_areas()
        with cp.emulate(caret="7.0-1"):
            emulated_areas = compute_areas()
    # A fold has 16 or 17 events, and caret 7.0-1 omits the area up to the first of them.
    assert (default_areas - emulated_areas).between(1 / 17 - 1e-8, 1 / 16 + 1e-8).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("magnitude", [1e160, 1e-170, 1e300, 1e-300])
def test_scores_of_extreme_values(magnitude, r, assert_matches_r):
    x, y = cp.data("mtcars")[["wt", "hp", "cyl"]], cp.data("mtcars")["mpg"]
    pred = 37 - 5 * x["wt"]
    scores, explained, t_values, r_squared, test = r(
        """list(postResample(pred, y), caret::R2(pred, y, "traditional"), filterVarImp(x, y),
                filterVarImp(x, y, TRUE), t.test(y))""",
        **{"x": x, "y": y, "pred": pred},
    )
    units = np.array([magnitude, 1, magnitude])
    large_pred, large_y = pred * magnitude, y * magnitude
    assert_matches_r(
        "postResample", "extreme values", cp.postResample(large_pred, large_y) / units, scores
    )
    actual = np.array([function(large_pred, large_y) for function in (cp.RMSE, cp.R2, cp.MAE)])
    assert_matches_r("RMSE", "extreme values", actual / units, scores.to_numpy())
    assert_matches_r("R2", "extreme predictions", cp.R2(large_pred, y), scores["Rsquared"])
    assert_matches_r("R2", "extreme values", cp.R2(large_pred, large_y, "traditional"), explained)
    for inputs in ((x * magnitude, y), (x, large_y), (x * magnitude, large_y)):
        assert_matches_r("filterVarImp", "extreme values", cp.filterVarImp(*inputs), t_values)
        assert_matches_r(
            "filterVarImp", "extreme values", cp.filterVarImp(*inputs, True), r_squared
        )
    assert_matches_r(
        "t.test", "extreme values", run_t_test(large_y).stderr / magnitude, test["stderr"]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"span": 0.5}, "nonpara=False has no argument 'span'"),
        ({"nonpara": True, "spam": 0.5}, "span"),
        ({"nonpara": True, "span": 0}, "`span`"),
        ({"nonpara": True, "degree": 3}, "`degree`"),
        ({"weights": [1, 2]}, "same length"),
        ({"weights": [1, -1, 1]}, "`weights`"),
    ],
)
def test_invalid_filter_options(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cp.filterVarImp([[1], [2], [4]], [1.0, 2.0, 3.0], **options)
