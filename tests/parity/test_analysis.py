import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import caretpy as cp
from caretpy import filterVarImp, resamples, set_seed, train, trainControl, varImp
from caretpy.rcompat.inference import ADJUSTMENTS, adjust_p_values, run_t_test
from tests.support.cases import load_xy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FIT = """
fitted <- function(method, ...) {
  set.seed(1)
  train(x, y, method = method, trControl = do.call(trainControl, control), ...)
}
text <- function(x) capture.output(print(x))
"""
CV = {"method": "cv", "number": 3}


def fit_model(x, y, method, control=CV, **arguments):
    set_seed(1)
    return train(x, y, method, trControl=trainControl(**control), **arguments)


def assert_same_text(actual, expected):
    """The third line is R's echo of the expression that was typed."""
    lines = str(actual).split("\n")
    assert lines[:2] + lines[3:] == [*expected[:2], *expected[3:]]


def check_t_test(assert_matches_r, subject, actual, expected):
    for field in ("statistic", "parameter", "p_value", "conf_int", "estimate", "stderr"):
        assert_matches_r(subject, field, getattr(actual, field), expected[field.replace("_", ".")])


@pytest.mark.parametrize(
    ("name", "outcome", "control", "adjustment"),
    [
        ("iris", None, {"method": "repeatedcv", "number": 3, "repeats": 2}, "bonferroni"),
        ("mtcars", "mpg", {"method": "boot", "number": 11, "returnResamp": "all"}, "holm"),
    ],
    ids=["classes", "numbers"],
)
def test_resamples(name, outcome, control, adjustment, r, assert_matches_r):
    x, y = load_xy(name, outcome)
    expected = r(
        FIT
        + """fits <- list(knn = fitted("knn"), pls = fitted("pls"),
                          `one near` = fitted("knn", tuneGrid = data.frame(k = 1)))
        all <- resamples(fits)
        gaps <- diff(all, adjustment = adjustment, confLevel = 0.9)
        some <- diff(all, models = c("pls", "knn"), metric = all$metrics[2], adjustment = "none")
        test <- compare_models(fits[[1]], fits[[3]])
        list(values = all$values, statistics = summary(all)$statistics, difs = gaps$difs,
             tests = gaps$statistics, test = test, test_text = text(test),
             cor = modelCor(all), ranks = modelCor(all, all$metrics[2], method = "spearman"),
             texts = lapply(list(all, summary(all), gaps, summary(gaps), summary(some)), text),
             performance = getTrainPerf(fits$pls))""",
        x=x,
        y=y,
        control=control,
        adjustment=adjustment,
    )
    fits = {method: fit_model(x, y, method, control) for method in ("knn", "pls")}
    fits["one near"] = fit_model(x, y, "knn", control, tuneGrid={"k": 1})
    actual = resamples(fits)
    differences = cp.diff(actual, adjustment=adjustment, confLevel=0.9)
    selected = actual.diff(["pls", "knn"], actual.metrics[1], adjustment="none")
    assert_matches_r("resamples", "values", actual.values, expected["values"])
    assert_matches_r("resamples", "summary", cp.summary(actual).statistics, expected["statistics"])
    assert_matches_r("resamples", "differences", differences.difs, expected["difs"])
    for metric, tests in expected["tests"].items():
        for pair, test in tests.items():
            check_t_test(assert_matches_r, "resamples", differences.statistics[metric][pair], test)
    printed = [actual, actual.summary(), differences, cp.summary(differences), selected.summary()]
    for result, text in zip(printed, expected["texts"], strict=True):
        assert_same_text(result, text)

    test = cp.compare_models(fits["knn"], fits["one near"])
    check_t_test(assert_matches_r, "compare_models", test, expected["test"])
    assert str(test).split("\n") == list(expected["test_text"])
    assert_matches_r("modelCor", "Pearson", cp.modelCor(actual), expected["cor"])
    ranks = cp.modelCor(actual, actual.metrics[1], method="spearman")
    assert_matches_r("modelCor", "Spearman", ranks, expected["ranks"])
    assert_matches_r(
        "getTrainPerf", "scores", cp.getTrainPerf(fits["pls"]), expected["performance"]
    )


@pytest.mark.parametrize("alternative", ["two.sided", "less", "greater"])
def test_t_test(alternative, r, assert_matches_r):
    x = np.append(cp.rnorm(40, 3), np.nan)
    expected = r(
        """test <- t.test(x, alternative = alternative, mu = 0.5, conf.level = 0.975)
        list(test, capture.output(print(test)))""",
        x=x,
        alternative=alternative,
    )
    actual = run_t_test(x, alternative=alternative, mu=0.5, conf_level=0.975)
    check_t_test(assert_matches_r, "t.test", actual, expected[0])
    assert str(actual).split("\n") == list(expected[1])


def test_p_adjust(r, assert_matches_r):
    samples = [cp.runif(n).round(2) ** 2 for n in (1, 2, 3, 6, 15)] + [
        np.array([0.02, np.nan, 0.01])
    ]
    expected = r(
        "lapply(samples, function(p) sapply(methods, p.adjust, p = p, simplify = FALSE))",
        samples=samples,
        methods=ADJUSTMENTS,
    )
    for p, expected_by_method in zip(samples, expected, strict=True):
        assert_matches_r(
            "p.adjust",
            "p-values",
            {m: adjust_p_values(p, m) for m in ADJUSTMENTS},
            expected_by_method,
        )


@pytest.mark.parametrize(
    ("name", "outcome", "nonpara"),
    [
        ("Sonar", None, False),
        ("iris", None, False),
        ("Glass", None, False),
        ("HouseVotes84", None, False),
        ("BloodBrain", None, True),
        ("BloodBrain", None, False),
        ("airquality", "Ozone", True),
        ("airquality", "Ozone", False),
        ("Servo", None, True),
    ],
)
def test_filter(name, outcome, nonpara, r, assert_matches_r):
    x, y = load_xy(name, outcome, complete=False)
    x, y = x[y.notna()].iloc[:, :60], y.dropna()
    expected = r("unname(as.matrix(filterVarImp(x, y, nonpara)))", x=x, y=y, nonpara=nonpara)
    with cp.emulate(caret="7.0-1"):
        assert_matches_r("filterVarImp", "scores", filterVarImp(x, y, nonpara), expected)


@pytest.mark.live
@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(5, 60), st.sampled_from([0, 0, 0, 2, 3, 5]))
def test_filter_on_tied_and_missing_values(r, assert_matches_r, seed, n, k):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.exponential(size=(n, 6)).round(1) * (rng.random((n, 6)) < 0.7))
    x.iloc[:2, 0], x[1] = np.nan, 1.0
    y = pd.Categorical(rng.permutation(n) % k) if k else rng.normal(size=n)
    code = "unname(as.matrix(filterVarImp(x, y, TRUE)))"
    expected = r(code, x=x, y=y)
    with cp.emulate(caret="7.0-1"):
        assert_matches_r("filterVarImp", "ties", filterVarImp(x, y, True), expected)


IMPORTANCES = [
    ("knn", "Sonar", {}),
    ("knn", "iris", {}),
    ("knn", "mtcars", {"nonpara": False, "scale": False}),
    ("pls", "Sonar", {}),
    ("pls", "mtcars", {"useModel": False}),
    ("kernelpls", "Vehicle", {}),
    ("simpls", "mtcars", {"scale": False}),
    ("pcr", "mtcars", {}),
    ("svmRadial", "iris", {"scale": False}),
]


@pytest.mark.parametrize(
    ("method", "name", "options"), IMPORTANCES, ids=[f"{m}-{name}" for m, name, _ in IMPORTANCES]
)
def test_importance_and_predictors(method, name, options, r, assert_matches_r):
    x, y = load_xy(name)
    expected = r(
        FIT
        + """fit <- fitted(method)
        ranks <- do.call(varImp, c(list(fit), options))
        list(ranks$importance, text(ranks), predictors(fit), runif(1))""",
        x=x,
        y=y,
        method=method,
        control=CV,
        options=options,
    )
    fit = fit_model(x, y, method)
    with cp.emulate(caret="7.0-1"):
        actual = varImp(fit, **options)
    assert_matches_r(method, "varImp", actual.importance, expected[0])
    assert list(actual.importance.index) == list(expected[0].index)
    assert str(actual).split("\n") == list(expected[1])
    assert_matches_r(method, "predictors", cp.predictors(fit), expected[2])
    with cp.emulate(caret="7.0-1"):
        assert str(actual).split("\n") == list(expected[1])
    assert_matches_r(method, "generator after printing varImp", cp.runif(1), expected[3], 0)


def test_importance_and_predictors_after_formula_and_preprocessing(r, assert_matches_r):
    x, y = load_xy("GermanCredit")
    rows = x.iloc[:200, :5].assign(rich=(x["Amount"] > 3000).astype("category"), y=y)
    rows["age"] = pd.cut(x["Age"], [0, 30, 50, 99], labels=["young", "mid", "old"], ordered=False)
    expected = r(
        """lapply(list(NULL, "pca"), function(steps) {
          fit <- train(y ~ ., rows, method = "knn", preProcess = steps,
                       trControl = trainControl("none"))
          list(predictors(fit), varImp(fit)$importance)
        })""",
        rows=rows,
    )
    for steps, (names, importance) in zip([None, "pca"], expected, strict=True):
        fit = train("y ~ .", rows, "knn", steps, trControl=trainControl("none"))
        assert_matches_r("predictors", "names", cp.predictors(fit), names)
        assert_matches_r("varImp", "after a formula", varImp(fit).importance, importance)


def test_thresholder(r, assert_matches_r):
    x, y = load_xy("Sonar")
    control = CV | {"classProbs": True, "savePredictions": "all"}
    cuts = [0.6, 0.0, 0.2, 0.4, 1.0, 0.6]
    expected = r(
        FIT
        + """fit <- fitted("knn")
        list(thresholder(fit, cuts), thresholder(fit, cuts, FALSE, c("J", "Pos Pred Value")))""",
        x=x,
        y=y,
        control=control,
        cuts=cuts,
    )
    with cp.emulate(caret="7.0-1"):
        fit = fit_model(x, y, "knn", control)
    assert_matches_r("thresholder", "chosen candidate", cp.thresholder(fit, cuts), expected[0])
    all_candidates = cp.thresholder(fit, cuts, False, ["J", "Pos Pred Value"])
    assert_matches_r("thresholder", "all candidates", all_candidates, expected[1])


@pytest.mark.parametrize(
    ("function", "name"),
    [("extractPrediction", "iris"), ("extractPrediction", "mtcars"), ("extractProb", "iris")],
)
def test_extraction(function, name, r, assert_matches_r):
    x, y = load_xy(name)
    sets = {"testX": x[1::9], "testY": y[1::9].reset_index(drop=True), "unkX": x[3::20]}
    x, y = x[::2], y[::2]
    expected = r(
        FIT
        + """fits <- list(near = fitted("knn"), latent = fitted("pls"))
        list(do.call(extract, c(list(fits), sets)),
             get(extract)(unname(fits), unkX = sets$unkX))""",
        x=x,
        y=y,
        control=CV,
        sets=sets,
        extract=function,
    )
    fits, extract = (
        {"near": fit_model(x, y, "knn"), "latent": fit_model(x, y, "pls")},
        getattr(cp, function),
    )
    assert_matches_r(function, "all sets", extract(fits, **sets), expected[0])
    assert_matches_r(
        function, "unknowns", extract(list(fits.values()), unkX=sets["unkX"]), expected[1]
    )
