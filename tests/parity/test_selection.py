from contextlib import nullcontext
from functools import partial

import numpy as np
import pandas as pd
import pytest

import caretpy as cp
from caretpy.parity.request import get_r_rng_state
from caretpy.rcompat.session import get_current_stream
from tests.support.cases import load_xy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SELECTION_R_CODE = """
if (identical(control$seeds, "draw")) control["seeds"] <- list(NULL)
if (!is.null(dots$trControl)) dots$trControl <- do.call(trainControl, dots$trControl)
dots[[paste0(selector, "Control")]] <- do.call(paste0(selector, "Control"),
                                               c(list(functions = functions), control))
set.seed(seed)
fit <- if (formula) {
  call <- as.call(c(as.name(selector), quote(y ~ .), data = quote(cbind(x, y = y)), dots))
  eval(call)
} else do.call(selector, c(list(x, y), dots))
state <- .Random.seed[-1]
# predict.sbf hands lm a matrix after a formula, and fails.
predicted <- if (selector == "sbf" && formula) {
  predict(fit$fit, data.frame(model.matrix(~ ., head(x, 12))))
} else predict(fit, head(x, 12))
pred <- if (selector == "rfe") fit$pred else fit$pred$predictions
if (!is.null(pred$rowIndex)) pred$rowIndex <- pred$rowIndex - 1
list(index = lapply(fit$control$index, function(rows) rows - 1), results = fit$results,
     variables = if (selector == "rfe") fit$variables else unname(lapply(fit$variables, as.list)),
     optVariables = as.list(fit$optVariables), resample = fit$resample, pred = pred,
     state = state, predicted = predicted, text = capture.output(print(fit)),
     varImp = if (selector == "rfe") varImp(fit),
     confusion = if (is.factor(y) && (selector == "rfe" || fit$control$saveDetails))
       unname(unclass(confusionMatrix(fit)$table)))
"""
CV = {"method": "cv", "number": 3}


def load_subset(name, columns=8, step=1):
    x, y = load_xy(*name.split(":"))
    return x.iloc[::step, :columns].reset_index(drop=True), y[::step].reset_index(drop=True)


def check_selection(
    r,
    assert_matches_r,
    selector,
    functions,
    x,
    y,
    control,
    *,
    overrides=None,
    formula=False,
    seed=1,
    caret=None,
    **dots,
):
    """Run the selection in caretpy and in R, compare the results, and return the fit.

    `overrides` maps a function-set key to a function and its R code. `caret` is the version to
    emulate, if any.
    """
    overrides, control = overrides or {}, CV | control
    code = "".join(f"functions${key} <- {text}\n" for key, (_, text) in overrides.items())
    expected = r(
        f"functions <- {functions}\n{code}{SELECTION_R_CODE}",
        **{"selector": selector, "x": x, "y": y.array, "control": control, "dots": dots},
        **{"formula": formula, "seed": seed},
    )
    function_set = getattr(cp, functions) | {
        key: function for key, (function, _) in overrides.items()
    }
    if isinstance(control.get("seeds"), str):
        control["seeds"] = None
    if "trControl" in dots:
        dots["trControl"] = cp.trainControl(**dots["trControl"])
    dots[f"{selector}Control"] = getattr(cp, f"{selector}Control")(function_set, **control)
    inputs = {"form": "y ~ .", "data": x.assign(y=y)} if formula else {"x": x, "y": y}
    with cp.emulate(caret=caret) if caret else nullcontext():
        cp.set_seed(seed)
        fit = getattr(cp, selector)(**inputs, **dots)
        compare_with_caret(fit, x, expected, partial(assert_matches_r, selector))
    return fit


def compare_with_caret(fit, x, expected, assert_matches_r):
    assert_matches_r("folds", fit.control.index, expected["index"], 0)
    if fit.method == "rfe":
        assert_matches_r("variables", fit.variables, expected["variables"])
        assert_matches_r("varImp", cp.varImp(fit).reset_index(), expected["varImp"].reset_index())
    else:
        assert fit.variables == [unwrap_strings(names) for names in expected["variables"]]
    assert_matches_r("results", fit.results, expected["results"])
    assert fit.optVariables == unwrap_strings(expected["optVariables"])
    assert_matches_r("generator", get_r_rng_state(get_current_stream()), expected["state"], 0)
    if fit.control.method != "LOOCV":
        assert_matches_r("resample", fit.resample, expected["resample"])
    if expected["pred"] is not None:
        assert_matches_r("held-out predictions", *sort_columns(fit.pred, expected["pred"]))
    if expected["confusion"] is not None:
        assert_matches_r(
            "confusionMatrix", cp.confusionMatrix(fit).table.to_numpy(), expected["confusion"]
        )
    assert_matches_r(
        "predictions", *sort_columns(cp.predict(fit, x.head(12)), expected["predicted"])
    )
    assert str(fit).split("\nNote: ")[0].split("\n") == list(expected["text"])


def unwrap_strings(items):
    return [item[0] for item in items]


def sort_columns(actual, expected_values):
    """lrFuncs puts `pred` after the probabilities."""
    if isinstance(actual, pd.DataFrame):
        return actual.sort_index(axis=1), expected_values.sort_index(axis=1)
    return actual, expected_values


KNN = {"method": "knn", "trControl": CV, "tuneLength": 2}
PLS = {"method": "pls", "trControl": CV | {"classProbs": True}, "preProcess": ["center", "scale"]}
RFE_CASES = {
    "rf-classes": ("rfFuncs", "Sonar", {"saveDetails": True}, {"ntree": 25}),
    "rf-rerank": ("rfFuncs", "Vehicle", {"rerank": True, "seeds": "draw"}, {"ntree": 15}),
    "rf-numbers": ("rfFuncs", "mtcars:mpg", {"method": "boot"}, {"ntree": 20, "nodesize": 3}),
    "rf-factors": ("rfFuncs", "Servo", {"returnResamp": "all"}, {"ntree": 20}),
    "lm": ("lmFuncs", "BloodBrain", {"method": "repeatedcv", "repeats": 2}, {"metric": "MAE"}),
    "lm-632": ("lmFuncs", "mtcars:mpg", {"method": "boot632", "rerank": True}, {}),
    "lm-loo": ("lmFuncs", "mtcars:mpg", {"method": "LOOCV"}, {"metric": "Rsquared"}),
    "lm-formula": ("lmFuncs", "Servo", {"method": "LGOCV", "p": 0.8}, {"formula": True}),
    "lr": ("lrFuncs", "Sonar", {"rerank": True}, {}),
    "lda": ("ldaFuncs", "iris", {"saveDetails": True}, {}),
    "lda-four": ("ldaFuncs", "Vehicle", {"seeds": [[1, 2, 3]] * 3 + [[4]]}, {}),
    "treebag-classes": ("treebagFuncs", "Sonar", {}, {"nbagg": 4}),
    "treebag-numbers": ("treebagFuncs", "mtcars:mpg", {"rerank": True}, {"nbagg": 3}),
    "caret-knn": ("caretFuncs", "iris", {}, KNN),
    "caret-pls": ("caretFuncs", "Sonar", {"rerank": True}, PLS),
}


@pytest.mark.parametrize("case", RFE_CASES)
def test_rfe(case, r, assert_matches_r):
    functions, name, control, dots = RFE_CASES[case]
    x, y = load_subset(name, step=1 if name.startswith(("mtcars", "Servo")) else 2)
    caret = "7.0-1" if case in ("lm-632", "lda-four") else None
    check_selection(
        r, assert_matches_r, "rfe", functions, x, y, control, sizes=[2, 3], caret=caret, **dots
    )


SBF_CASES = {
    "rf": ("rfSBF", "Sonar", {"saveDetails": True}, {"ntree": 25}),
    "rf-seeds": ("rfSBF", "Vehicle", {"seeds": "draw"}, {"ntree": 15}),
    "lm": ("lmSBF", "BloodBrain", {"method": "boot", "number": 7}, {}),
    "lm-formula": ("lmSBF", "Servo", {"method": "LGOCV"}, {"formula": True}),
    "lda": ("ldaSBF", "Glass", {"method": "repeatedcv", "repeats": 2}, {}),
    "treebag": ("treebagSBF", "mtcars:mpg", {"seeds": [4, 3, 2, 1]}, {"nbagg": 3}),
    "caret": ("caretSBF", "Sonar", {}, KNN),
}


@pytest.mark.parametrize("case", SBF_CASES)
def test_sbf(case, r, assert_matches_r):
    functions, name, control, dots = SBF_CASES[case]
    check_selection(r, assert_matches_r, "sbf", functions, *load_subset(name), control, **dots)


@pytest.mark.parametrize(
    ("functions", "dots"), [("rfSBF", {"ntree": 10}), ("caretSBF", KNN)], ids=["rf", "caret"]
)
def test_sbf_regression_matches_r(functions, dots, r, assert_matches_r):
    """R runs gamScores' own code, without its check for the gam package, which it does not use."""
    r_code = """local({
      score <- gamScores
      environment(score) <- list2env(list(requireNamespaceQuietStop = identity))
      score
    })"""
    overrides = {"score": (getattr(cp, functions)["score"], r_code)}
    check_selection(
        r,
        assert_matches_r,
        "sbf",
        functions,
        *load_subset("BloodBrain"),
        {},
        overrides=overrides,
        **dots,
    )


@pytest.mark.parametrize(("functions", "name"), [("ldaSBF", "iris"), ("lmSBF", "mtcars:mpg")])
def test_sbf_with_no_selected_columns_matches_r(functions, name, r, assert_matches_r):
    reject_all = {"filter": (lambda score, x, y: score < 0, "function(score, x, y) score < 0")}
    check_selection(
        r, assert_matches_r, "sbf", functions, *load_subset(name), {}, overrides=reject_all
    )


@pytest.mark.parametrize(("selector", "functions"), [("rfe", "caretFuncs"), ("sbf", "caretSBF")])
def test_boolean_columns_match_r(selector, functions, r, assert_matches_r):
    x, y = load_subset("iris", step=2)
    x = x.assign(long=x["Sepal.Length"] > 5.5).iloc[:, [1, 2, 4]]
    dots = {"method": "naive_bayes", "trControl": CV} | ({"sizes": 2} if selector == "rfe" else {})
    check_selection(r, assert_matches_r, selector, functions, x, y, {}, **dots)


def test_rfe_with_custom_functions_matches_r(r, assert_matches_r):
    def rank(fitted, x, y):
        scores = fitted.importance["MeanDecreaseGini"] + cp.runif(x.shape[1])
        scores = scores.sort_values(ascending=False)
        return pd.DataFrame({"Overall": scores, "var": scores.index})

    r_code = """function(object, x, y) {
      scores <- sort(object$importance[, "MeanDecreaseGini"] + runif(ncol(x)), decreasing = TRUE)
      data.frame(Overall = scores, var = names(scores))
    }"""
    overrides = {
        "summary": (cp.twoClassSummary, "twoClassSummary"),
        "rank": (rank, r_code),
        "selectSize": (
            partial(cp.pickSizeTolerance, tol=10),
            "function(...) pickSizeTolerance(..., tol = 10)",
        ),
    }
    arguments = {"overrides": overrides, "sizes": [2, 4, 6], "metric": "ROC", "ntree": 20}
    check_selection(
        r, assert_matches_r, "rfe", "rfFuncs", *load_subset("Sonar"), {"rerank": True}, **arguments
    )


@pytest.mark.parametrize("multivariate", [False, True])
def test_sbf_with_custom_functions_matches_r(multivariate, r, assert_matches_r):
    def score(x, y):
        return x.corrwith(y).abs() if multivariate else abs(x.corr(y))

    overrides = {
        "score": (score, "function(x, y) abs(drop(cor(x, y)))"),
        "filter": (
            lambda score, x, y: score > score.median(),
            "function(score, x, y) score > median(score)",
        ),
    }
    control = {"multivariate": multivariate}
    check_selection(
        r,
        assert_matches_r,
        "sbf",
        "rfSBF",
        *load_subset("mtcars:mpg"),
        control,
        overrides=overrides,
        ntree=10,
    )


def test_emulated_lmSBF_converts_mixed_columns_to_factors(r, assert_matches_r):
    x, y = load_subset("mtcars:mpg")
    x = x[["cyl", "drat", "qsec", "wt"]].astype({"cyl": "category"})
    emulated = check_selection(r, assert_matches_r, "sbf", "lmSBF", x, y, {}, caret="7.0-1")
    corrected = cp.sbf(x, y, cp.sbfControl(cp.lmSBF, **CV), seed=1)
    passes = r("vapply(x, lmSBF$score, 0, y = y) <= 0.05", x=x, y=y)
    assert corrected.optVariables == list(x.columns[np.asarray(passes, bool)])
    assert corrected.optVariables != emulated.optVariables
    assert (len(corrected.differences), len(emulated.differences)) == (1, 0)


ROWS = np.arange(32)
HALVES = [ROWS[::2], ROWS[1::2]]
USER_SPLITS = {
    "overlap": ("cv", {"index": [ROWS[:24], ROWS[8:]], "indexOut": HALVES}),
    "indexOut-alone": ("cv", {"indexOut": HALVES}),
    "LOOCV-indexOut": ("LOOCV", {"index": HALVES, "indexOut": [ROWS[1:12:2], ROWS[:12:2]]}),
}


@pytest.mark.parametrize("case", USER_SPLITS)
def test_emulated_rfe_scores_the_rows_that_caret_scores(case, r, assert_matches_r):
    (method, splits), (x, y) = USER_SPLITS[case], load_subset("mtcars:mpg")
    expected = r(
        """splits <- lapply(splits, lapply, function(rows) as.integer(unlist(rows) + 1))
        set.seed(1)
        control <- do.call(rfeControl, c(list(lmFuncs, method = method, number = 2), splits))
        rfe(x, y, 2, rfeControl = control)$results""",
        **{"x": x, "y": y.array, "method": method, "splits": splits},
    )
    control = cp.rfeControl(cp.lmFuncs, method=method, number=2, **splits)
    with cp.emulate(caret="7.0-1"):
        fit = cp.rfe(x, y, 2, rfeControl=control, seed=1)
    assert_matches_r("rfe", "results", fit.results, expected)
    assert not fit.differences
    if case != "overlap":
        assert "indexOut" in cp.rfe(x, y, 2, rfeControl=control, seed=1).differences[0]


def test_emulated_rfe_applies_an_inner_index_to_each_resamples_own_rows(r, assert_matches_r):
    x, y = load_subset("mtcars:mpg")
    expected = r(
        """set.seed(1)
        inner <- trainControl("cv", index = list(a = 1:16, b = 17:32))
        rfe(x, y, 2, rfeControl = rfeControl(caretFuncs, number = 3), method = "pls",
            trControl = inner)$results""",
        **{"x": x, "y": y.array},
    )
    inner = cp.trainControl("cv", index=[ROWS[:16], ROWS[16:]])
    with cp.emulate(caret="7.0-1"):
        fit = cp.rfe(
            x, y, 2, rfeControl=cp.rfeControl(number=3), method="pls", trControl=inner, seed=1
        )
    assert_matches_r("rfe", "results", fit.results, expected)
    assert not fit.differences


def test_rfe_accepts_the_name_of_the_method_that_its_functions_fit(r, assert_matches_r):
    dots = {"sizes": 2, "method": "rf", "ntree": 20}
    check_selection(r, assert_matches_r, "rfe", "rfFuncs", *load_subset("mtcars:mpg"), {}, **dots)


def test_rfe_lists_only_held_out_scores_of_the_632_bootstrap(r, assert_matches_r):
    x, y = load_subset("mtcars:mpg")
    expected = r(
        """set.seed(1)
        fit <- rfe(x, y, 2, rfeControl = rfeControl(lmFuncs, method = "boot632", number = 3))
        list(results = fit$results, resample = subset(fit$resample, Resample != "AllData"))""",
        **{"x": x, "y": y.array},
    )
    control = cp.rfeControl(cp.lmFuncs, method="boot632", number=3, saveDetails=True)
    fit = cp.rfe(x, y, 2, rfeControl=control, seed=1)
    assert_matches_r("rfe", "results", fit.results, expected["results"])
    assert_matches_r("rfe", "resample", fit.resample, expected["resample"])
    assert set(fit.pred["Resample"]) == set(fit.control.index)
    assert "held-out rows" in fit.differences[0]


SBF_7_1 = """set.seed(1)
control <- sbfControl(rfSBF, method = method, number = 4, seeds = if (seeded) NULL else NA)
fit <- sbf(x, y, sbfControl = control, ntree = 10)
list(results = fit$results, resample = fit$resample, state = .Random.seed[-1],
     final = varImp(fit), all = varImp(fit, onlyFinal = FALSE), text = capture.output(print(fit)))
"""


def prepare_sbf_comparison(r, method, seeded):
    """Return R's result, and a function that makes the same call in caretpy."""
    x, y = load_subset("Sonar", columns=13, step=4)
    control = cp.sbfControl(cp.rfSBF, method, number=4, seeds=None if seeded else np.nan)
    expected = r(SBF_7_1, x=x, y=y.array, method=method, seeded=seeded)
    return expected, partial(cp.sbf, x, y, control, ntree=10, seed=1)


@pytest.mark.caret("7.1-0")
@pytest.mark.parametrize(
    ("method", "seeded"), [("cv", False), ("LOOCV", False), ("boot632", False), ("boot632", True)]
)
def test_sbf_and_its_importances_in_caret_7_1(method, seeded, r, assert_matches_r):
    expected, select = prepare_sbf_comparison(r, method, seeded)
    with cp.emulate(caret="7.1-0") if method == "boot632" else nullcontext():
        fit = select()
    assert_matches_r("sbf", "results", fit.results, expected["results"])
    assert_matches_r("sbf", "generator", get_r_rng_state(fit.end), expected["state"], 0)
    for key, only_final in (("final", True), ("all", False)):
        importance = fit.varImp(only_final).reset_index()
        assert_matches_r("sbf", "varImp", importance, expected[key].reset_index())
    assert str(fit).split("\n") == list(expected["text"])


@pytest.mark.caret("7.1-0")
def test_sbf_keeps_the_apparent_score_out_of_the_held_out_mean(r, assert_matches_r):
    expected, select = prepare_sbf_comparison(r, "boot632", False)
    scores, fit = expected["resample"].set_index("Resample")["Accuracy"], select()
    held_out = scores.drop("AllData")
    excess = (1 - np.exp(-1)) * (scores.mean() - held_out.mean())
    assert_matches_r(
        "sbf", "results", fit.results["Accuracy"], expected["results"]["Accuracy"] - excess
    )
    assert_matches_r("sbf", "resample", fit.resample["Accuracy"].to_numpy(), held_out.to_numpy())
    assert_matches_r("sbf", "generator", get_r_rng_state(fit.end), expected["state"], 0)
    assert excess > 0.01
    assert "held-out scores" in fit.differences[0]


@pytest.mark.caret("7.1-0")
def test_ldaFuncs_ranks_four_classes_as_caret_7_1(r, assert_matches_r):
    check_selection(
        r, assert_matches_r, "rfe", "ldaFuncs", *load_subset("Vehicle", step=2), {}, sizes=[2, 3]
    )


def test_emulated_anovaScores_tests_the_rounding_errors_of_a_constant(r, assert_matches_r):
    _, classes = load_subset("iris", step=3)
    _, numbers = load_subset("mtcars:mpg")
    for y in (classes, numbers):
        constant = np.full(len(y), 0.1)
        expected = r("suppressWarnings(anovaScores(x, y))", x=constant, y=y.array)
        with cp.emulate(caret="7.0-1"):
            assert_matches_r("anovaScores", "constant", [cp.anovaScores(constant, y)], expected)
        assert cp.anovaScores(constant, y) == 1 > expected[0]


def test_sbf_lists_a_constant_column_that_caret_would_keep(r, assert_matches_r):
    x, y = load_subset("Sonar", step=2)
    x = x.assign(constant=0.1)
    overrides = {"filter": (lambda score, x, y: score < 1, "function(score, x, y) score < 1")}
    arguments = {"overrides": overrides, "ntree": 5, "caret": "7.0-1"}
    emulated = check_selection(r, assert_matches_r, "sbf", "rfSBF", x, y, {}, **arguments)
    corrected = cp.sbf(x, y, emulated.control, ntree=5, seed=1)
    assert "constant" in emulated.varImp(onlyFinal=False).index
    assert "constant" not in corrected.varImp(onlyFinal=False).index
    assert "constant column" in corrected.differences[0]


def test_anovaScores_matches_r(r, assert_matches_r):
    x, y = load_xy("airquality", "Temp", complete=False)
    x, month = x[["Solar.R", "Wind", "Day"]].assign(zero=0.0), x["Month"].astype("category")
    code = "c(sapply(x, anovaScores, month), sapply(x, anovaScores, y))"
    actual = [cp.anovaScores(x[name], outcome) for outcome in (month, y) for name in x]
    assert_matches_r("anovaScores", "log p", np.log(actual), np.log(r(code, x=x, y=y, month=month)))


@pytest.mark.parametrize(
    ("name", "method", "control", "test_prop", "dots"),
    [
        ("iris", "knn", CV, 0.25, {}),
        ("Sonar", "rf", CV | {"classProbs": True}, 0.3, {"ntree": 10, "tuneLength": 1}),
        ("mtcars:mpg", "pls", {"number": 4, "returnResamp": "all"}, 0, {}),
    ],
    ids=["classes", "probabilities", "numbers"],
)
def test_learning_curve_dat_matches_r(
    name, method, control, test_prop, dots, r, assert_matches_r, capsys
):
    x, y = load_subset(name)
    dat = x.assign(y=y)
    dots = {"outcome": "y", "proportion": [1, 0.555], "test_prop": test_prop, **dots}
    expected = r(
        """set.seed(1)
        dots$trControl <- do.call(trainControl, control)
        text <- capture.output(
          curve <- do.call(learning_curve_dat, c(list(dat, method = method), dots)))
        list(curve = curve, text = text, state = .Random.seed[-1])""",
        **{"dat": dat, "method": method, "control": control, "dots": dots},
    )
    cp.set_seed(1)
    with cp.emulate(caret="7.0-1"):  # caret's "Testing" score includes the training rows
        dots |= {"method": method, "trControl": cp.trainControl(**control)}
        curve = cp.learning_curve_dat(dat, **dots)
    assert capsys.readouterr().out.splitlines() == list(expected["text"])
    labels = ["Data", "Training_Size"]
    assert_matches_r("learning_curve_dat", "rows", curve[labels], expected["curve"][labels], 0)
    # R's merge shuffles the resamples of each size.
    actual, expected_values = (
        t.sort_values([*labels, *curve.columns[:2]]) for t in (curve, expected["curve"])
    )
    assert_matches_r("learning_curve_dat", "scores", actual, expected_values)
    assert_matches_r(
        "learning_curve_dat",
        "generator",
        get_r_rng_state(get_current_stream()),
        expected["state"],
        0,
    )
