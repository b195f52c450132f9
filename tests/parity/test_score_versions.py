"""Seeded differential tests of every score on small degenerate inputs, in both caret versions.

The tolerance is 0 wherever a score can choose a model, because its last bit breaks ties.
Recording caret 7.1-0's answers needs yardstick 1.5.0, whose macro averages caret's NEWS describes.
"""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

import caretpy as cp
from caretpy.metrics.regression import compute_regression_scores
from tests.support.cases import load_xy

SAMPLE_COUNT = 48
SUMMARIES = ("defaultSummary", "mnLogLoss", "multiClassSummary")
BINARY_SUMMARIES = ("twoClassSummary", "prSummary")
RATES = ("sensitivity", "specificity", "precision", "recall", "F_meas")
PREDICTIVE_VALUES = ("posPredValue", "negPredValue")

PREAMBLE = """
if (packageVersion("caret") >= "7.1-0") stopifnot(packageVersion("yardstick") >= "1.5.0")
or_null <- function(value) tryCatch(suppressWarnings(value), error = function(e) NULL)
"""


@pytest.fixture(
    params=[pytest.param(v, marks=pytest.mark.caret(v)) for v in ("7.1-0", "7.0-1")],
)
def version(request):
    """Run by default against caret 7.1-0, and under `emulate` against 7.0-1."""
    with cp.emulate(caret="7.0-1") if request.param == "7.0-1" else nullcontext():
        yield request.param


def draw_integers(count, upper):
    return np.floor(cp.runif(count, 0, upper)).astype(int)


def draw_class_rows(seed):
    """Return `obs`, `pred` and probabilities, often with absent classes, ties, zeros and NaN."""
    cp.set_seed(seed)
    levels = list("abcde"[: (2, 2, 3, 5)[seed % 4]])
    row_count = int(cp.sample([1, 2, 3, 5, 8, 30], 1)[0])
    labels = {}
    for name in ("obs", "pred"):
        present = cp.sample(len(levels), 1 + draw_integers(1, len(levels) * 2)[0] % len(levels))
        codes = present[draw_integers(row_count, len(present))]
        if cp.runif(1)[0] < 0.2 and row_count > 2:
            codes[cp.sample(row_count, 1)] = -1
        labels[name] = pd.Categorical.from_codes(codes, levels)
    votes = draw_integers(row_count * len(levels), (2, 4, 999)[seed % 3]).reshape(row_count, -1)
    votes[votes.sum(axis=1) == 0] = 1
    prob = votes / votes.sum(axis=1, keepdims=True)
    prob[cp.runif(row_count) < (0, 0, 0, 0, 0, 0.3, 0)[seed % 7]] = np.nan
    return pd.DataFrame(prob, columns=levels).assign(**labels)


def draw_numeric_rows(seed):
    cp.set_seed(seed)
    row_count = int(cp.sample([1, 2, 3, 7, 40, 600], 1)[0])
    obs = draw_integers(row_count, (1, 3, 999, 999, 999)[seed % 5]) / 7
    offsets = (obs, 3 * obs, 0, 0, 20.1, obs)[seed % 6]
    pred = offsets + draw_integers(row_count, 9) * (0.3, 0.0, 1.1, 0.0, 2.0**-48, 1e-9)[seed % 6]
    for values in (obs, pred):
        if cp.runif(1)[0] < 0.25:
            values[cp.sample(row_count, 1)] = np.nan
    return pd.DataFrame({"obs": obs, "pred": pred})


def compare_answers(assert_matches_r, samples, expected, compute, tolerance=0):
    """Compare by name with each answer of R's, skipping the few calls on which R fails."""
    answer_count = failure_count = 0
    for index, (sample, answers) in enumerate(zip(samples, expected, strict=True)):
        for name, answer in answers.items():
            answer_count, failure_count = answer_count + 1, failure_count + (answer is None)
            if answer is not None:
                actual = np.ravel(np.asarray(compute(name, sample), float), order="F")
                try:
                    assert_matches_r(
                        name, "degenerate inputs", actual, np.asarray(answer, float), tolerance
                    )
                except AssertionError as error:
                    error.add_note(f"{name}, sample {index}:\n{sample}")
                    raise
    assert failure_count < answer_count / 10


def test_summaries_of_classes(version, r, assert_matches_r):
    samples = [draw_class_rows(seed) for seed in range(SAMPLE_COUNT)]
    expected = r(
        PREAMBLE
        + """lapply(samples, function(rows) {
          names <- c(summaries, if (nlevels(rows$obs) == 2) binary)
          sapply(names, simplify = FALSE,
                 function(name) or_null(as.numeric(get(name)(rows, levels(rows$obs)))))
        })""",
        samples=samples,
        summaries=SUMMARIES,
        binary=BINARY_SUMMARIES,
    )
    compare_answers(assert_matches_r, samples, expected, lambda name, rows: getattr(cp, name)(rows))


@pytest.mark.parametrize("na_rm", [True, False])
def test_rates_of_predictions(version, na_rm, r, assert_matches_r):
    samples = [draw_class_rows(4 * seed) for seed in range(SAMPLE_COUNT)]
    expected = r(
        PREAMBLE
        + """lapply(samples, function(rows) sapply(names, simplify = FALSE, function(name) {
          score <- function(...) get(name)(rows$pred, rows$obs, ..., na.rm = na_rm)
          or_null(as.numeric(c(score(), score("a"), score("b"))))
        }))""",
        samples=samples,
        names=RATES + PREDICTIVE_VALUES * na_rm,
        na_rm=na_rm,
    )

    def compute(name, rows):
        options = {} if na_rm else {"na_rm": False}
        function = getattr(cp, name)
        return [function(rows["pred"], rows["obs"], label, **options) for label in (None, "a", "b")]

    compare_answers(assert_matches_r, samples, expected, compute)


def draw_counts(seed):
    cp.set_seed(seed)
    class_count = 2 + seed % 3
    return cp.sample([0.0, 0, 0, 1, 2, 17], class_count**2, True).reshape(class_count, -1)


def test_rates_of_tables_and_matrices(version, r, assert_matches_r):
    samples = [draw_counts(seed) for seed in range(SAMPLE_COUNT // 2)]
    has_matrix_method = ("sensitivity", "specificity", *PREDICTIVE_VALUES)
    expected = r(
        PREAMBLE
        + """lapply(samples, function(counts) sapply(names, simplify = FALSE, function(name) {
          score <- get(name)
          or_null(as.numeric(c(score(as.table(counts)), score(as.table(counts), "B"),
                               if (name %in% has_matrix_method) score(counts, "B"))))
        }))""",
        samples=samples,
        names=RATES + PREDICTIVE_VALUES,
        has_matrix_method=has_matrix_method,
    )

    def compute(name, counts):
        labels, function = list("ABCD"[: len(counts)]), getattr(cp, name)
        table = pd.DataFrame(counts, labels, labels)
        of_matrix = [function(counts, "B")] if name in has_matrix_method else []
        return [function(table), function(table, "B"), *of_matrix]

    compare_answers(assert_matches_r, samples, expected, compute)


def test_confusion_matrices(version, r, assert_matches_r):
    samples = [np.zeros((2, 2)), *(draw_counts(seed) for seed in range(SAMPLE_COUNT))]
    expected = r(
        PREAMBLE
        + """lapply(samples, function(counts) {
          result <- confusionMatrix(counts, mode = "everything")
          list(result$overall, result$byClass, capture.output(print(result)))
        })""",
        samples=samples,
    )
    for counts, (overall, by_class, text) in zip(samples, expected, strict=True):
        actual = cp.confusionMatrix(counts, mode="everything")
        assert_matches_r(
            "confusionMatrix", "Accuracy and Kappa", actual.overall[:2], overall[:2], 0
        )
        assert_matches_r("confusionMatrix", "overall", actual.overall, overall)
        assert_matches_r("confusionMatrix", "byClass", actual.byClass, by_class, 0)
        assert str(actual).split("\n") == list(text)


def test_regression_scores(version, r, assert_matches_r):
    samples = [draw_numeric_rows(seed) for seed in range(2 * SAMPLE_COUNT)]
    expected = r(
        PREAMBLE
        + """lapply(samples, function(rows) {
          both <- function(f, ...) sapply(c(FALSE, TRUE), function(na.rm)
            f(rows$pred, rows$obs, ..., na.rm = na.rm))
          list(postResample = or_null(as.numeric(postResample(rows$pred, rows$obs))),
               RMSE = or_null(both(RMSE)), MAE = or_null(both(MAE)),
               R2 = or_null(as.numeric(both(caret::R2, "traditional"))))
        })""",
        samples=samples,
    )

    def compute(name, rows):
        if name == "postResample":
            return cp.postResample(rows["pred"], rows["obs"])
        options = {"formula": "traditional"} if name == "R2" else {}
        function = getattr(cp, name)
        return [function(rows[["pred"]], rows["obs"], na_rm=v, **options) for v in (False, True)]

    compare_answers(assert_matches_r, samples, expected, compute)


def test_compensated_rsquared_of_nearly_constant_values(version, r, assert_matches_r):
    """Each row of `rows` serves as the outcome once, with all rows as the candidates."""
    rows = 20.1 + draw_integers(6 * 8, 9).reshape(6, 8) * 2.0 ** -np.c_[[0, 12, 20, 30, 40, 48]]
    expected = r(
        PREAMBLE
        + """lapply(1:6, function(i)
          apply(rows, 1, function(pred) postResample(pred, rows[i, ])[[2]]))""",
        rows=rows,
    )
    for obs, scores in zip(rows, expected, strict=True):
        actual = compute_regression_scores(rows, obs, exact=False)[1]
        assert_matches_r("postResample", "nearly constant values", actual, scores, 1e-15)


def draw_filter_rows(seed):
    cp.set_seed(seed)
    class_count = 2 + seed % 4
    row_count = class_count + draw_integers(1, 40)[0]
    x = pd.DataFrame({f"x{n}": draw_integers(row_count, n) / 3 for n in (1, 2, 5, 99, 999)})
    x.loc[cp.runif(row_count) < 0.3, "x999"] = np.nan
    return x.assign(y=pd.Categorical(cp.sample(row_count) % class_count))


def test_roc_filter(version, r, assert_matches_r):
    samples = [draw_filter_rows(seed) for seed in range(SAMPLE_COUNT // 2)]
    expected = r(
        PREAMBLE
        + """lapply(samples, function(rows)
          list(filterVarImp = or_null(unname(unlist(filterVarImp(rows[1:5], rows$y))))))""",
        samples=samples,
    )
    compare_answers(
        assert_matches_r,
        samples,
        expected,
        lambda _, rows: cp.filterVarImp(rows.iloc[:, :5], rows["y"]),
    )


@pytest.mark.parametrize("name", ["prSummary", "mnLogLoss", "multiClassSummary"])
def test_lev_in_another_order(version, name, r, assert_matches_r):
    rows = pd.DataFrame({"obs": list("aabab"), "pred": list("abbaa")}, dtype="category")
    rows = rows.assign(a=[0.9, 0.3, 0.4, 0.8, 0.6], b=[0.1, 0.7, 0.6, 0.2, 0.4])
    expected, consistent = r(
        PREAMBLE
        + """reordered <- transform(rows, obs = relevel(obs, "b"), pred = relevel(pred, "b"))
        lapply(list(rows, reordered), get(name), lev = c("b", "a"))""",
        rows=rows,
        name=name,
    )
    with cp.emulate(caret=version):
        assert_matches_r(name, "reordered lev", getattr(cp, name)(rows, ["b", "a"]), expected)
    if version == "7.1-0":
        correct = consistent if name == "prSummary" else expected
        assert_matches_r(name, "reordered lev", getattr(cp, name)(rows, ["b", "a"]), correct)


@pytest.mark.parametrize("magnitude", [1e160, 1e-170])
def test_emulation_keeps_overflow_and_underflow(version, magnitude, r):
    pred, obs = np.array([[1, 2, 4, 3], [1, 2, 3, 5]]) * magnitude
    expected = r("postResample(pred, obs)", pred=pred, obs=obs)
    with cp.emulate(caret=version):
        np.testing.assert_allclose(cp.postResample(pred, obs), expected, rtol=1e-15)


TUNED_METRICS = {
    "Kappa": ("defaultSummary", "iris"),
    "Rsquared": ("defaultSummary", "mtcars"),
    "ROC": ("twoClassSummary", "two species"),
    "AUC": ("prSummary", "two species"),
    "logLoss": ("mnLogLoss", "two species"),
    "Mean_F1": ("multiClassSummary", "iris"),
}


@pytest.mark.parametrize("metric", TUNED_METRICS)
def test_train_matches_to_the_last_bit(version, metric, r, assert_matches_r):
    summary, name = TUNED_METRICS[metric]
    x, y = load_xy("mtcars", "mpg") if name == "mtcars" else load_xy("iris")
    if name == "two species":
        x, y = x[50:], y[50:].cat.remove_unused_categories()
    control = {"method": "cv", "number": 5, "classProbs": name != "mtcars"}
    grid = pd.DataFrame({"k": [1, 3, 5, 7, 9, 15, 21]})
    results, best_k = r(
        PREAMBLE
        + """control <- do.call(trainControl, c(control, summaryFunction = get(summary)))
        set.seed(1)
        fit <- train(x, y, method = "knn", metric = metric, tuneGrid = grid, trControl = control)
        list(fit$results, fit$bestTune$k)""",
        **{"x": x, "y": y, "control": control, "summary": summary, "metric": metric, "grid": grid},
    )
    control = cp.trainControl(**control, summaryFunction=getattr(cp, summary))
    fit = cp.train(x, y, "knn", metric=metric, tuneGrid=grid, trControl=control, seed=1)
    assert_matches_r("train", "results", fit.results, results)
    assert_matches_r("train", f"last bit of {metric}", fit.results[metric], results[metric], 0)
    assert fit.bestTune["k"] == best_k[0]


def test_thresholder(version, r, assert_matches_r):
    x, y = load_xy("Sonar")
    control = {"method": "cv", "number": 10, "classProbs": True, "savePredictions": "final"}
    x, y = x.iloc[::4, 55:], y[::4]  # weak predictors, so that some folds have no true positive
    expected = r(
        PREAMBLE
        + """set.seed(1)
        fit <- train(x, y, method = "knn", trControl = do.call(trainControl, control))
        suppressWarnings(thresholder(fit, c(0.5, 0.7, 1)))""",
        **{"x": x, "y": y, "control": control},
    )
    fit = cp.train(x, y, "knn", trControl=cp.trainControl(**control), seed=1)
    with pytest.warns(UserWarning, match="undefined in some resamples"):
        assert_matches_r(
            "thresholder", "undefined rates", cp.thresholder(fit, [0.5, 0.7, 1]), expected
        )


def test_regression_filter_options(version, r, assert_matches_r):
    cars = cp.data("mtcars")
    x, y, weights = cars[["wt", "hp", "cyl"]], cars["mpg"], cars["carb"].to_numpy() - 1.0
    calls = [
        {"weights": weights},
        {"nonpara": True, "weights": weights + 1},
        {"nonpara": True, "span": 0.5, "degree": 1},
        {"nonpara": True, "family": "symmetric"},
    ]
    expected = r(
        """lapply(calls, function(options)
          suppressWarnings(do.call(filterVarImp, c(list(x, y), options))$Overall))""",
        **{"x": x, "y": y, "calls": calls},
    )
    for options, scores in zip(calls, expected, strict=True):
        assert_matches_r(
            "filterVarImp", "options", cp.filterVarImp(x, y, **options)["Overall"], scores
        )
