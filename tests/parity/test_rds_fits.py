"""Fits that caret trained and saved, which must print and predict here as they do in R."""

import pickle
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from caretpy import (
    confusionMatrix,
    getModelInfo,
    getTrainPerf,
    load,
    predictors,
    readRDS,
    resamples,
    save,
    set_seed,
    summary,
    train,
    trainControl,
    twoClassSummary,
    varImp,
)
from caretpy.r_import.fit import convert_fit
from caretpy.rcompat.rds.byte_source import ByteSource
from caretpy.rcompat.rds.named import NamedComponents
from caretpy.rcompat.rds.parser import read_value
from caretpy.rcompat.session import runif

pytestmark = pytest.mark.live

TRAIN_AND_SAVE = """
x <- d[names(d) != "y"]
control <- function(method = "cv", ...) trainControl(method, 2, ...)
set.seed(1)
fit <- {call}
{afterwards}
saveRDS(fit, path)
attempt <- function(value) tryCatch({{ set.seed(2); value }}, error = function(e) NULL)
list(
  text = paste(capture.output(print(fit)), collapse = "\n"),
  raw = attempt(drop(unname(predict(fit, new)))),
  prob = attempt(predict(fit, new, type = "prob")),
  importance = attempt(varImp(fit)$importance),
  results = fit$results, resample = fit$resample, pred = fit$pred, index = fit$control$index,
  trainingData = fit$trainingData, confusion = attempt(unname(confusionMatrix(fit)$table))
)
"""

ARGUMENTS_BY_METHOD = {
    "rf": "ntree = 20, importance = TRUE",
    "svmLinear": "",
    "svmPoly": "tuneGrid = expand.grid(degree = 1:2, scale = 0.1, C = 1)",
    "svmRadial": "",
    "svmRadialCost": "",
    "svmRadialSigma": "",
    "knn": "",
    "pls": "scale = TRUE",
    "kernelpls": "",
    "simpls": "",
    "pcr": "",
    "lm": "",
    "glm": "",
    "rpart": "",
    "rpart1SE": "",
    "rpart2": "",
    "widekernelpls": "",
    "nnet": "trace = FALSE, maxit = 20",
    "multinom": "trace = FALSE",
    "avNNet": "trace = FALSE, maxit = 20, repeats = 2",
    "pcaNNet": "trace = FALSE, maxit = 20",
    "LogitBoost": "",
    "gbm": "verbose = FALSE",
    "glmnet": "",
    "lda": "",
    "qda": "",
    "treebag": "nbagg = 5",
    "naive_bayes": "",
}
CLASSIFIERS = [method for method in ARGUMENTS_BY_METHOD if method not in ("lm", "pcr")]
FACTOR_METHODS = ("rf", "lm", "glm", "rpart", "rpart2", "gbm", "treebag", "naive_bayes")


def make_frame(class_count=0, row_count=130):
    """Return numeric columns, a non-syntactic name, both factor types and a dependent outcome."""
    rng = np.random.default_rng(7)
    frame = pd.DataFrame(rng.uniform(1, 5, (row_count, 3)), columns=["a", "b", "dose (mg)"])
    frame["arm"] = pd.Categorical(rng.choice(["u", "v", "w"], row_count), ["w", "u", "v"])
    frame["grade"] = pd.Categorical(
        rng.choice(["lo", "mid", "hi"], row_count), ["lo", "mid", "hi"], True
    )
    y = frame["a"] - np.log(frame["b"]) + (frame["arm"] == "u") + rng.normal(size=row_count)
    labels = ["yes", "no", "maybe"][:class_count]
    return frame.assign(y=pd.qcut(y, class_count, labels).cat.as_unordered() if class_count else y)


@pytest.fixture
def train_in_r(r, tmp_path):
    """Train in R on all but the last rows. Return the loaded fit, R's results and those rows."""

    def run(call, frame, afterwards=""):
        path, new = tmp_path / "fit.rds", frame.tail(20).drop(columns="y")
        code = TRAIN_AND_SAVE.format(call=call, afterwards=afterwards)
        r_result = r(code, d=frame.head(-20), new=new, path=str(path))
        return readRDS(path), r_result, new

    return run


@pytest.fixture
def assert_fit_matches_r(train_in_r, assert_matches_r, tmp_path):
    def check(call, frame, afterwards=""):
        fit, r_result, new = train_in_r(call, frame, afterwards)
        assert fit.unusable is None
        assert str(fit) == r_result["text"][0]
        save(fit, tmp_path / "fit.caretpy")
        for fit_copy in (fit, load(tmp_path / "fit.caretpy")):
            set_seed(2)
            assert_matches_r("readRDS", "predictions", fit_copy.predict(new), r_result["raw"])
        if fit.levels and fit.control.classProbs:
            assert_matches_r(
                "readRDS", "probabilities", fit.predict(new, type="prob"), r_result["prob"]
            )
        return fit, r_result

    return check


def list_round_trip_cases():
    for method in ARGUMENTS_BY_METHOD:
        for interface in ("formula", "xy"):
            if "regression" in getModelInfo(method, regex=False)[method].tasks:
                yield method, interface, 0
            if method in CLASSIFIERS:
                yield method, interface, 2 if interface == "xy" or method == "glm" else 3


@pytest.mark.parametrize(("method", "interface", "class_count"), list(list_round_trip_cases()))
def test_round_trip(assert_fit_matches_r, assert_matches_r, method, interface, class_count):
    frame = make_frame(class_count)
    if interface == "xy" or method.startswith(("rpart", "treebag")):  # caret fails on the name
        frame = frame.rename(columns={"dose (mg)": "dose"})
    if interface == "xy" and method not in FACTOR_METHODS:
        frame = frame.drop(columns=["arm", "grade"])
    data_arguments = "y ~ ., d" if interface == "formula" else "x, d$y"
    options = [
        f"trControl = control(classProbs = {'TRUE' if class_count else 'FALSE'})",
        ARGUMENTS_BY_METHOD[method],
    ]
    option_code = ", ".join(filter(None, options))
    call = f"train({data_arguments}, method = '{method}', tuneLength = 2, {option_code})"
    fit, r_result = assert_fit_matches_r(call, frame, "library(gbm)" if method == "gbm" else "")
    actual, expected = varImp(fit).importance, r_result["importance"]
    expected.index = expected.index.str.replace(r"[`\\]", "", regex=True)
    actual.index = actual.index.str.replace("`", "")
    assert_matches_r("readRDS", "importance", actual.loc[expected.index], expected)
    assert str(fit.finalModel)
    assert set(predictors(fit)) <= set(fit.coefnames)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ arm * grade + a:b - 1",
        "y ~ b:arm + a + (a + `dose (mg)`)^2 + grade/b",
        "log(y + 9) ~ poly(a, 3) + scale(b) + scale(a, scale = FALSE):arm + I(-a/b^2 > -0.5)",
        'y ~ . - b + poly(b, 2, raw = TRUE) + I(arm == "u"):a + factor(a > 3) + log(a, base = 3)',
        "y ~ as.numeric(grade) + text + flag * a",
    ],
)
@pytest.mark.parametrize("return_data", ["TRUE", "FALSE"])
def test_formulas(assert_fit_matches_r, formula, return_data):
    frame = make_frame().assign(text=["B", "a", "c", "a", "B"] * 26, flag=lambda d: d["b"] > 2)
    control, grid = f"control('none', returnData = {return_data})", "data.frame(ncomp = 3)"
    fit, r_result = assert_fit_matches_r(
        f"train({formula}, d, method = 'pls', trControl = {control}, tuneGrid = {grid})",
        frame,
    )
    if fit.data is not None:
        assert list(fit.trainingData)[1:] == list(r_result["trainingData"])[1:]
        assert np.allclose(fit.predict(), fit.predict(frame.head(-20)))


@pytest.mark.parametrize("boosting_type", ["discrete", "real", "gentle"])
def test_ada(assert_fit_matches_r, boosting_type):
    """caret swaps ada's labels unless they are in alphabetical order."""
    frame = make_frame(2).drop(columns="dose (mg)")
    frame["y"] = frame["y"].cat.reorder_categories(["no", "yes"])
    call = f"""train(x, d$y, "ada", type = "{boosting_type}",
      tuneGrid = data.frame(iter = 7, maxdepth = 2, nu = 0.1),
      trControl = control(classProbs = TRUE))"""
    fit, _ = assert_fit_matches_r(call, frame)
    assert f"Method: {boosting_type}" in str(fit.finalModel)


@pytest.mark.parametrize("class_count", [0, 3])
def test_null_model(assert_fit_matches_r, class_count):
    call = f"train(x, d$y, 'null', trControl = control('none', classProbs = {class_count} > 0))"
    assert_fit_matches_r(call, make_frame(class_count))


@pytest.mark.parametrize("usekernel", ["TRUE", "FALSE"])
def test_naive_bayes_densities(assert_fit_matches_r, usekernel):
    grid = f"data.frame(laplace = 1, usekernel = {usekernel}, adjust = 2)"
    call = (
        f'train(x, d$y, "naive_bayes", tuneGrid = {grid}, trControl = control(classProbs = TRUE))'
    )
    assert_fit_matches_r(call, make_frame(3))


def test_a_formula_with_over_a_thousand_terms(assert_fit_matches_r):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 1100))).add_prefix("v")
    assert_fit_matches_r(
        "train(y ~ ., d, method = 'pls', trControl = control('none'))", frame.assign(y=runif(30))
    )


SETTINGS = {
    "pca": """y ~ ., d, method = "knn", preProcess = c("nzv", "BoxCox", "center", "scale", "pca"),
      trControl = control()""",
    "trimmed glm": """x, d$y, "glm", preProcess = c("YeoJohnson", "range"),
      trControl = control(trim = TRUE, returnData = FALSE)""",
    "trimmed rpart": """x, d$y, "rpart",
      trControl = control("LGOCV", trim = TRUE, returnData = FALSE, sampling = "up")""",
    "trimmed glmnet": """y ~ ., d, method = "glmnet",
      trControl = control("boot632", trim = TRUE, selectionFunction = "oneSE")""",
    "trimmed treebag": """x, d$y, "treebag", nbagg = 5,
      trControl = control(trim = TRUE, returnData = FALSE)""",
    "matrix": """as.matrix(x[1:2]), d$y, "svmRadial", preProcess = "spatialSign",
      trControl = control(returnData = FALSE)""",
    "oob": 'x, d$y, "rf", ntree = 9, weights = d$a, trControl = control("oob", indexFinal = 1:99)',
    "LOOCV": 'y ~ a + b, d[1:25, ], method = "knn", tuneLength = 2, trControl = control("LOOCV")',
    "adaptive": """y ~ a + b, d, method = "knn", trControl = trainControl("adaptive_cv", 5,
      adaptive = list(min = 3, alpha = 0.05, method = "gls", complete = TRUE))""",
}


@pytest.mark.parametrize("setting", SETTINGS)
def test_preprocessing_and_controls(assert_fit_matches_r, setting):
    columns = ["a", "b", "y"] if setting == "matrix" else ["a", "b", "arm", "grade", "y"]
    assert_fit_matches_r(f"train({SETTINGS[setting]})", make_frame(2)[columns])


def test_race_settings_are_read(assert_fit_matches_r):
    fit, _ = assert_fit_matches_r(f"train({SETTINGS['adaptive']})", make_frame(2)[["a", "b", "y"]])
    assert fit.control.adaptive == {"min": 3, "alpha": 0.05, "method": "gls", "complete": True}


def test_missing_values_weights_bounds_and_a_manual_choice(assert_fit_matches_r):
    frame = make_frame()
    frame.loc[[3, 8], "a"] = np.nan
    call = """train(y ~ a + arm, d, weights = b, method = "rpart", na.action = na.omit,
      trControl = control(predictionBounds = c(2, NA)))"""
    fit, _ = assert_fit_matches_r(call, frame)
    assert fit.predict().index.tolist() == [row for row in range(110) if row not in (3, 8)]
    call = "train(x[1:3], d$y, 'knn', preProcess = 'medianImpute', trControl = control())"
    assert assert_fit_matches_r(call, frame, "fit <- update(fit, data.frame(k = 2))")[0].manual


def test_predict_without_newdata_raises_for_invalid_rows_outside_subset(assert_fit_matches_r):
    frame = make_frame()
    frame.loc[0, "a"] = np.inf
    call = "train(y ~ a + b, d, subset = -1, method = 'rpart', trControl = control())"
    with pytest.raises(ValueError, match="Pass `newdata`"):
        assert_fit_matches_r(call, frame)[0].predict()


@pytest.mark.parametrize("return_data", ["TRUE", "FALSE"])
def test_a_fit_from_before_ptype_and_levels(assert_fit_matches_r, return_data):
    control = f"control(returnData = {return_data})"
    call = f"train(x[1:2], d$y, 'pls', preProcess = 'scale', trControl = {control})"
    assert_fit_matches_r(call, make_frame(3), "fit$ptype <- fit$levels <- NULL")


def test_text_columns_unused_levels_and_numbers_as_levels(assert_fit_matches_r):
    frame = make_frame()[["a", "y"]].assign(
        text=["B", "a"] * 65, size=pd.Categorical([4, 6, 8, 8, 4] * 26, [4, 5, 6, 8])
    )
    assert_fit_matches_r("train(x, d$y, 'lm', trControl = control(returnData = FALSE))", frame)
    assert_fit_matches_r("train(y ~ ., d, method = 'knn', trControl = control())", frame)


@pytest.mark.parametrize(
    "arguments",
    [
        "y ~ arm * a + grade, d, method = 'lm'",
        "y ~ as.numeric(arm) + as.factor(grade) + factor(b > 3), d, method = 'knn'",
        "y ~ ., d, method = 'rf', ntree = 9, preProcess = 'scale'",
        "x, d$y, 'lm'",
        "x, d$y, 'glm'",
        "x, d$y, 'rpart'",
        "x, d$y, 'gbm', verbose = FALSE",
    ],
)
@pytest.mark.parametrize("return_data", ["TRUE", "FALSE"])
def test_a_missing_value_selects_the_na_level(assert_fit_matches_r, arguments, return_data):
    frame = make_frame().drop(columns="dose (mg)")
    frame.loc[::4, "arm"] = frame.loc[::5, "grade"] = np.nan
    frame["y"] += 3 * frame["arm"].isna() - 2 * frame["grade"].isna()
    call = f"""{{
      factors <- c("arm", "grade")
      d[factors] <- x[factors] <- lapply(d[factors], addNA)
      new[factors] <- lapply(new[factors], addNA)
      train({arguments}, trControl = control(returnData = {return_data}))
    }}"""
    fit, _ = assert_fit_matches_r(call, frame)
    if fit.data is not None:
        assert fit.predict().notna().all()


@pytest.mark.parametrize("function", ["mean", "median", "'median'", "max", "function(x, ...) 0"])
def test_knn_summary_is_recognised_or_rejected(train_in_r, assert_matches_r, function):
    frame = make_frame()[["a", "b", "dose (mg)", "y"]]
    frame.loc[::3, "a"] = np.nan
    call = f"""train(x, d$y, "pls", preProcess = "knnImpute",
      trControl = control("none", preProcOptions = list(k = 5, knnSummary = {function})))"""
    fit, r_result, new = train_in_r(call, frame)
    if function.strip("'") in ("mean", "median"):
        assert_matches_r("readRDS", "predictions", fit.predict(new), r_result["raw"])
    else:
        assert "`knnSummary` is neither" in fit.unusable


def test_a_scaled_column_is_one_predictor(assert_fit_matches_r):
    for arguments in ("y ~ a + b, d", "d[1:2], d$y"):
        call = f"""{{
          d$a <- scale(d$a, FALSE, FALSE); new$a <- scale(new$a, FALSE, FALSE)
          train({arguments}, method = "lm", trControl = control())
        }}"""
        assert len(assert_fit_matches_r(call, make_frame())[0].predict()) == 110


def test_imported_tables_match_a_python_fit(train_in_r, assert_matches_r):
    call = """train(x[1:3], d$y, "knn", metric = "ROC", trControl = control(
      savePredictions = "all", classProbs = TRUE, summaryFunction = twoClassSummary))"""
    frame = make_frame(2)
    fit, r_result, _ = train_in_r(call, frame)
    control = trainControl(
        "cv", 2, savePredictions="all", classProbs=True, summaryFunction=twoClassSummary
    )
    x, y = frame.head(-20).iloc[:, :3], frame["y"].head(-20)
    python_fit = train(x, y, "knn", metric="ROC", trControl=control, seed=1)
    assert fit.bestTune == python_fit.bestTune
    assert fit.control.seeds == python_fit.control.seeds
    assert fit.control.summaryFunction is twoClassSummary
    assert_matches_r("readRDS", "index", fit.control.index, python_fit.control.index)
    assert_matches_r("readRDS", "indexOut", fit.control.indexOut, python_fit.control.indexOut)
    assert_matches_r(
        "readRDS", "confusion", confusionMatrix(fit).table.to_numpy(), r_result["confusion"]
    )
    assert_matches_r("readRDS", "filter importance", varImp(fit).importance, r_result["importance"])
    for name in ("results", "resample", "resampledCM", "pred", "trainingData"):
        tables = [getattr(fit_copy, name) for fit_copy in (fit, python_fit)]
        keys = list(tables[0].columns.intersection(["Resample", "k", "rowIndex"]))
        ordered = [fit_copy.sort_values(keys, ignore_index=True) for fit_copy in tables]
        pd.testing.assert_frame_equal(*ordered, check_like=True, check_dtype=name != "resampledCM")
    retrained = train(x, y, "knn", metric="ROC", trControl=fit.control)
    scores = resamples({"R": fit, "here": retrained}).values
    assert np.allclose(scores["R~ROC"], scores["here~ROC"])


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("train(y ~ a + b, d, method = 'lda2'", "method 'lda2' cannot be read"),
        ("train(y ~ a + b, d, method = getModelInfo('^knn')$knn", "method 'custom' cannot be read"),
        ("train(y ~ sin(a) + b, d, method = 'glm'", "cannot call 'sin'"),
        ("train(y ~ splines::ns(a, 2), d, method = 'glm'", "calls ns through a package"),
        ("train(x[1:2], d$y, 'glm', preProcess = 'bagImpute'", "bagImpute"),
        (
            "train(recipes::step_center(recipes::recipe(y ~ a + b, d), a), d, method = 'knn'",
            "recipe",
        ),
    ],
    ids=["unsupported", "custom", "sin", "ns", "bagImpute", "recipe"],
)
def test_unsupported_fit_prints_and_raises_on_predict(
    train_in_r, assert_matches_r, tmp_path, call, reason
):
    loaded, r_result, new = train_in_r(f"{call}, trControl = control())", make_frame(2))
    save(loaded, tmp_path / "fit.caretpy")
    for fit in (loaded, load(tmp_path / "fit.caretpy"), pickle.loads(pickle.dumps(loaded))):
        assert str(fit) == r_result["text"][0]
        assert fit.trainingData.shape == r_result["trainingData"].shape
        assert len(getTrainPerf(fit)) == 1
        assert_matches_r(
            "readRDS", "confusion", confusionMatrix(fit).table.to_numpy(), r_result["confusion"]
        )
        with pytest.raises(ValueError, match=f"cannot predict.*{reason}"):
            fit.predict(new)
        with pytest.raises(ValueError, match="read from R cannot be refitted"):
            fit.update(fit.bestTune)
        if fit.finalModel is None:
            for reader in (summary, predictors, *[varImp] * bool(fit.modelInfo.varImp)):
                with pytest.raises(ValueError, match=f"needs the final model.*{reason}"):
                    reader(fit)


def iterate_numeric_vectors(value):
    if value.type in ("integer", "double") and len(value.values):
        yield value
    for part in (*(value.values if value.type == "list" else ()), *value.attributes.values()):
        yield from iterate_numeric_vectors(part)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "method", ["rf", "svmRadial", "knn", "pls", "glm", "rpart", "gbm", "glmnet"]
)
def test_mutated_model_predicts_or_raises_value_error(train_in_r, tmp_path, method):
    options = ", ".join(filter(None, ["trControl = control('none')", ARGUMENTS_BY_METHOD[method]]))
    _, _, new = train_in_r(f"train(y ~ a + arm, d, method = '{method}', {options})", make_frame(2))
    with (tmp_path / "fit.rds").open("rb") as file:
        saved = read_value(ByteSource(file, 2**30))
    vectors, rng = (
        list(iterate_numeric_vectors(NamedComponents.from_object(saved)["finalModel"])),
        np.random.default_rng(0),
    )
    for index in rng.integers(len(vectors), size=15):
        original = vectors[index].values
        vectors[index].values = mutated = original[: len(original) - rng.integers(2)].astype(float)
        mutated[:2] = rng.choice([-7, 0, 1, 1e9, np.nan])
        with suppress(ValueError):
            assert len(convert_fit(saved).predict(new)) == len(new)
        vectors[index].values = original
