import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import caretpy as cp
from caretpy import confusionMatrix, runif, sample, set_seed, train, trainControl
from caretpy.metrics.regression import compute_regression_scores
from caretpy.rcompat.formats import format_p_values, round_to_digits
from tests.support.cases import Case, build_parity_test, load_xy


@pytest.fixture(autouse=True)
def _emulate_live_caret(r):
    """Emulate the caret version that answers. `test_score_versions` covers the default."""
    with cp.emulate(caret=r.caret_version):
        yield


def build_control(summary, **control):
    return {"classProbs": True, "summaryFunction": summary, **control}


test_train = build_parity_test(
    [
        Case("Sonar:pr", "knn", metric="AUC", control=build_control(cp.prSummary)),
        Case("iris:logLoss", "knn", metric="logLoss", control=build_control(cp.mnLogLoss)),
        Case("Sonar:multi", "pls", metric="F1", control=build_control(cp.multiClassSummary)),
        Case("iris:multi", "knn", metric="prAUC", control=build_control(cp.multiClassSummary)),
        Case(
            "Glass:multi",
            "knn",
            metric="Mean_Balanced_Accuracy",
            control={"summaryFunction": cp.multiClassSummary},
        ),
    ]
)


def draw_classes(n, levels, seed=1, missing=0):
    """Return predictions that are mostly correct, and the observed classes."""
    set_seed(seed)
    obs = np.array(sample(list(levels), n, replace=True), object)
    pred = np.where(runif(n) < 0.6, obs, np.array(sample(list(levels), n, replace=True), object))
    pred[:missing] = None
    return pd.Categorical(pred, list(levels)), pd.Categorical(obs, list(levels))


def expand_counts(counts, levels):
    pred, obs = np.indices(np.shape(counts)).reshape(2, -1).repeat(np.ravel(counts), axis=1)
    return (pd.Categorical.from_codes(codes, list(levels)) for codes in (pred, obs))


MATRIX = """list(table = unclass(m$table), overall = m$overall, byClass = m$byClass,
                 text = capture.output(print(m)))"""


def check_matrix(assert_matches_r, actual, expected):
    assert_matches_r("confusionMatrix", "table", actual.table, expected["table"])
    assert_matches_r("confusionMatrix", "overall", actual.overall, expected["overall"])
    assert_matches_r("confusionMatrix", "byClass", actual.byClass, expected["byClass"])
    assert list(actual.overall.index) == list(expected["overall"].index)
    assert list(actual.byClass.index) == list(expected["byClass"].index)
    assert str(actual).split("\n") == list(expected["text"])


MATRICES = {
    "two": (draw_classes(160, ["yes", "no"]), {}),
    "positive": (draw_classes(70, "ab", missing=4), {"positive": "b", "mode": "prec_recall"}),
    "prevalence": (draw_classes(900, "ab"), {"prevalence": 0.1, "dnn": ["P", "The truth"]}),
    "three": (draw_classes(90, ["setosa", "versicolor", "virginica"]), {"mode": "everything"}),
    "priors": (draw_classes(90, "abc"), {"prevalence": pd.Series({"c": 0.7, "a": 0.1, "b": 0.2})}),
    "wide": (draw_classes(400, [f"a long label {i}" for i in range(9)]), {}),
    "perfect": (tuple(expand_counts([[9, 0], [0, 5]], "ab")), {"mode": "everything"}),
    "never": (tuple(expand_counts([[0, 0], [6, 5]], "ab")), {"mode": "everything"}),
    "absent": (
        tuple(expand_counts([[0, 2, 0], [3, 4, 0], [0, 0, 0]], "abc")),
        {"mode": "everything"},
    ),
}


@pytest.mark.parametrize("name", MATRICES)
def test_confusion_matrix_of_predictions(name, r, assert_matches_r):
    (pred, obs), options = MATRICES[name]
    code = "m <- do.call(confusionMatrix, c(list(pred, obs), options));" + MATRIX
    expected = r(code, pred=pred, obs=obs, options=options)
    check_matrix(assert_matches_r, confusionMatrix(pred, obs, **options), expected)


@pytest.mark.parametrize(
    "counts", [[[8, 3], [3, 120]], [[2.5, 1.25], [0.5, 7]]], ids=["int", "mean"]
)
def test_confusion_matrix_of_a_table(counts, r, assert_matches_r):
    expected = r('m <- confusionMatrix(counts, "B");' + MATRIX, counts=np.array(counts))
    check_matrix(assert_matches_r, confusionMatrix(counts, "B"), expected)


@pytest.mark.live
@settings(max_examples=40)
@given(st.integers(2, 4), st.lists(st.sampled_from([0, 0, 1, 2, 5, 16, 90]), min_size=16))
def test_confusion_matrix_of_random_counts(r, assert_matches_r, k, cells):
    counts = np.reshape(cells[: k * k], (k, k))
    code = 'm <- confusionMatrix(counts, mode = "everything");' + MATRIX
    check_matrix(
        assert_matches_r, confusionMatrix(counts, mode="everything"), r(code, counts=counts)
    )


@pytest.mark.parametrize(
    "control",
    [
        {"method": "cv", "number": 3},
        {"method": "boot632", "number": 3},
        {"method": "LGOCV", "number": 1},
    ],
    ids=lambda control: control["method"],
)
def test_confusion_matrix_of_a_fit(control, r, assert_matches_r):
    x, y = load_xy("iris")
    expected = r(
        """set.seed(1)
        fit <- train(x, y, method = "knn", trControl = do.call(trainControl, control))
        sapply(c("overall", "average", "none"), simplify = FALSE, function(norm) {
          m <- confusionMatrix(fit, norm)
          list(table = unclass(m$table), text = capture.output(print(m)))
        })""",
        x=x,
        y=y,
        control=control,
    )
    fit = train(x, y, "knn", trControl=trainControl(**control), seed=1)
    for norm, expected_matrix in expected.items():
        actual = confusionMatrix(fit, norm=norm)
        assert_matches_r("confusionMatrix", "of a fit", actual.table, expected_matrix["table"])
        assert str(actual).split("\n") == list(expected_matrix["text"])


RATES = {
    "sensitivity": [{}, {"positive": "b"}, {"na_rm": False}],
    "specificity": [{}, {"negative": "a"}, {"na_rm": False}],
    "posPredValue": [{}, {"positive": "b"}, {"prevalence": 0.2}],
    "negPredValue": [{}, {"negative": "a"}, {"prevalence": 0.2}],
    "precision": [{}, {"relevant": "b"}, {"na_rm": False}],
    "recall": [{}, {"relevant": "b"}, {"na_rm": False}],
    "F_meas": [{}, {"relevant": "b"}, {"beta": 2}],
}


def convert_to_r_names(options):
    return {name.replace("_", "."): value for name, value in options.items()}


@pytest.mark.parametrize("name", RATES)
def test_single_rates(name, r, assert_matches_r):
    function, (pred, obs), (many, truth) = (
        getattr(cp, name),
        draw_classes(60, "ab", 2, 5),
        draw_classes(80, "abcd"),
    )
    merged = {next(iter(RATES[name][1])): ["b", "d"]}
    expected = r(
        """call <- function(data, options) do.call(name, c(data, options))
        c(sapply(options, call, data = list(pred, obs)),
          sapply(options[1:2], call, data = list(table(pred, obs))),
          sapply(list(options[[2]], merged), call, data = list(table(many, truth))))""",
        name=name,
        pred=pred,
        obs=obs,
        many=many,
        truth=truth,
        options=[convert_to_r_names(options) for options in RATES[name]],
        merged=merged,
    )
    small, large = pd.crosstab(pred, obs), pd.crosstab(many, truth)
    actual = [function(pred, obs, **options) for options in RATES[name]]
    actual += [function(small, **options) for options in RATES[name][:2]]
    actual += [function(large, **options) for options in (RATES[name][1], merged)]
    assert_matches_r(name, "value", actual, expected)


@pytest.mark.parametrize("gaps", ["none", "pred", "obs", "constant"])
def test_regression_scores(gaps, r, assert_matches_r):
    obs = runif(30, 5, 9)
    pred = np.full(30, 7.0) if gaps == "constant" else obs + runif(30, -1, 2)
    {"pred": pred, "obs": obs}.get(gaps, pred.copy())[[3, 8]] = np.nan
    expected = r(
        """both <- function(f, ...) c(f(pred, obs, ...), f(pred, obs, ..., na.rm = TRUE))
        list(postResample = postResample(pred, obs), RMSE = both(RMSE), MAE = both(MAE),
             R2 = c(both(caret::R2), both(caret::R2, "traditional")))""",
        pred=pred,
        obs=obs,
    )

    def score_with_and_without_na_rm(function, *formula):
        return [function(pred, obs, *formula, na_rm=na_rm) for na_rm in (False, True)]

    assert_matches_r(
        "postResample", "numbers", cp.postResample(pred, obs), expected["postResample"]
    )
    assert_matches_r("RMSE", "value", score_with_and_without_na_rm(cp.RMSE), expected["RMSE"])
    assert_matches_r("MAE", "value", score_with_and_without_na_rm(cp.MAE), expected["MAE"])
    assert_matches_r(
        "R2",
        "value",
        score_with_and_without_na_rm(cp.R2) + score_with_and_without_na_rm(cp.R2, "traditional"),
        expected["R2"],
    )


@pytest.mark.parametrize("spread", [2.0**-48, 0.37])
def test_rsquared_is_bit_identical_to_r(spread, r, assert_matches_r):
    pred = 20.1 + np.floor(runif(200, 0, 3)).reshape(-1, 4) * spread
    obs = runif(200).reshape(-1, 4)
    code = "sapply(1:50, function(i) postResample(pred[i, ], obs[i, ])[[2]])"
    assert_matches_r(
        "R2", "last bit", list(map(cp.R2, pred, obs, strict=True)), r(code, pred=pred, obs=obs), 0
    )


@pytest.mark.parametrize("n", [1, 2, 8, 203])
def test_compensated_scores_match_r(n, r, assert_matches_r):
    obs, noise = runif(n), runif(n)
    with_missing = np.where(np.arange(n) == 5, np.nan, noise)
    nearly_constant = 20.1 + np.floor(3 * noise) * 2.0**-48
    for rows in ([obs + noise, obs + 1e6, nearly_constant, np.full(n, 0.1)], [noise, with_missing]):
        pred = np.array(rows)
        expected = r(
            "suppressWarnings(unname(apply(pred, 1, postResample, obs)))", pred=pred, obs=obs
        )
        assert_matches_r(
            "postResample",
            "inexact",
            compute_regression_scores(pred, obs, exact=False),
            expected,
            1e-15,
        )


def test_post_resample_of_classes(r, assert_matches_r):
    pred, obs = draw_classes(50, "abc", missing=3)
    pred = pred.reorder_categories(list("cab"))
    expected = r("postResample(pred, obs)", pred=pred, obs=obs)
    assert_matches_r("postResample", "classes", cp.postResample(pred, obs), expected)


def draw_summary_data(n, levels, seed, steps):
    """Return a summary function's `data`, with probabilities that tie if there are few `steps`."""
    pred, obs = draw_classes(n, levels, seed)
    votes = (
        np.floor(runif(n * len(levels), 0, steps)).reshape(n, -1) + np.eye(len(levels))[pred.codes]
    )
    prob = pd.DataFrame(votes / votes.sum(axis=1, keepdims=True), columns=list(levels))
    return prob.assign(pred=pred, obs=obs)


def check_summary(r, assert_matches_r, name, rows):
    levels = list(rows["obs"].cat.categories)
    expected = r("get(name)(rows, levels(rows$obs))", name=name, rows=rows)
    actual = getattr(cp, name)(rows, levels)
    assert list(actual.index) == list(expected.index)
    # The last bit breaks ties between candidates.
    assert_matches_r(name, "scores", actual, expected, 0)


SUMMARIES = [
    ("prSummary", "ab"),
    ("mnLogLoss", "cab"),
    ("multiClassSummary", "ba"),
    ("multiClassSummary", "abcde"),
]


@pytest.mark.parametrize(("name", "levels"), SUMMARIES)
def test_summary_functions(name, levels, r, assert_matches_r):
    rows = draw_summary_data(70, levels, 1, 3)
    with_missing = rows.copy()
    with_missing.loc[:2, [*levels, "pred"]] = np.nan
    constant = rows.assign(**dict.fromkeys(levels, 1 / len(levels)))
    for variant in (rows, rows[rows["obs"] != "b"], with_missing, constant):
        check_summary(r, assert_matches_r, name, variant)


@pytest.mark.live
@settings(max_examples=30)
@given(
    st.sampled_from(SUMMARIES), st.integers(2, 60), st.integers(0, 999), st.sampled_from([2, 999])
)
def test_summary_functions_on_random_rows(r, assert_matches_r, summary, n, seed, steps):
    check_summary(r, assert_matches_r, summary[0], draw_summary_data(n, summary[1], seed, steps))


def test_custom_summary_and_selection_functions(r, assert_matches_r):
    def relative_errors(data, lev=None, model=None):
        errors = ((data["pred"] - data["obs"]) / data["obs"]).abs()
        return {"MAPE": errors.mean(), "Worst": errors.max(), "Row": data["rowIndex"].min() + 1}

    def runner_up(x, metric, maximize):
        return int(np.argsort(x[metric].to_numpy())[1])

    x, y = load_xy("mtcars", "mpg")
    expected = r(
        """relative_errors <- function(data, lev = NULL, model = NULL) {
          errors <- abs((data$pred - data$obs) / data$obs)
          c(MAPE = mean(errors), Worst = max(errors), Row = min(data$rowIndex))
        }
        runner_up <- function(x, metric, maximize) order(x[, metric])[2]
        control <- trainControl("cv", 4, summaryFunction = relative_errors,
                                selectionFunction = runner_up)
        set.seed(1)
        fit <- train(x, y, method = "knn", tuneLength = 4, metric = "MAPE", maximize = FALSE,
                     trControl = control)
        list(fit$results, fit$bestTune, capture.output(print(fit)))""",
        x=x,
        y=y,
    )
    control = trainControl("cv", 4, summaryFunction=relative_errors, selectionFunction=runner_up)
    fit = train(x, y, "knn", tuneLength=4, metric="MAPE", maximize=False, trControl=control, seed=1)
    assert_matches_r("train", "own summary function", fit.results, expected[0])
    assert_matches_r("train", "own selection function", fit.bestTune, expected[1])
    assert str(fit).split("\n") == list(expected[2])


def test_p_value_format_and_rounding_match_r(r, assert_matches_r):
    groups = [
        [0.5, 1e-20],
        [0.0],
        [0.012345, 3e-5, np.nan, 1e-17],
        [1.0, 1e-4, 9.9e-5],
        [2e-9, 0.0],
    ]
    halves = (np.arange(1, 400, 2) / 160).tolist()
    expected = r(
        """list(lapply(groups, function(p) unlist(lapply(1:6, format.pval, pv = p))),
                round(halves, 4), round(halves * 8, 1))""",
        groups=groups,
        halves=halves,
    )
    for p, expected_texts in zip(groups, expected[0], strict=True):
        assert [text for digits in range(1, 7) for text in format_p_values(p, digits)] == list(
            expected_texts
        )
    assert_matches_r(
        "round", "four digits", [round_to_digits(x, 4) for x in halves], expected[1], 0
    )
    assert_matches_r(
        "round", "one digit", [round_to_digits(x * 8, 1) for x in halves], expected[2], 0
    )
