"""`gafs` and `safs` beside caret: every table, the printouts and the generator's state."""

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

SEARCH_R_CODE = """
if (!is.null(dots$trControl)) dots$trControl <- do.call(trainControl, dots$trControl)
for (name in intersect(c("metric", "maximize"), names(control)))
  control[[name]] <- unlist(control[[name]])
control <- c(list(functions = functions, verbose = TRUE), control)
dots[[paste0(selector, "Control")]] <- do.call(paste0(selector, "Control"), control)
set.seed(seed)
log <- capture.output(fit <- suppressWarnings(do.call(selector, c(list(x, y), dots))))
state <- .Random.seed[-1]
final <- if (selector == "gafs") fit$ga else fit$sa
differences <- fit$differences
if (!is.null(differences)) {
  differences$Variable <- as.character(differences$Variable)
  rownames(differences) <- NULL
}
list(index = lapply(fit$control$index, function(rows) rows - 1), seeds = fit$control$seeds,
     internal = fit$internal, external = fit$external, averages = fit$averages,
     final_internal = final$internal, final_external = final$external,
     subsets = lapply(final$subsets, function(columns) unname(columns) - 1),
     resampled_vars = unname(lapply(fit$resampled_vars, as.list)), differences = differences,
     optVariables = as.list(fit$optVariables), optIter = fit$optIter, state = state, log = log,
     predicted = predict(fit, head(x, 12)), text = capture.output(print(fit)),
     varImp = if (with_importance) varImp(fit))
"""
CV = {"method": "cv", "number": 2}
KNN = {"method": "knn", "trControl": CV, "tuneLength": 2}
LM = {"method": "lm", "trControl": CV}
PLS = {
    "method": "pls",
    "trControl": CV | {"classProbs": True},
    "tuneGrid": pd.DataFrame({"ncomp": [1]}),
}


def load_rows(name):
    x, y = load_xy(*name.split(":"))
    step = 1 + len(y) // 100
    return x.iloc[::step, :12].reset_index(drop=True), y[::step].reset_index(drop=True)


@pytest.fixture
def check_search(r, assert_matches_r, capsys):
    def check(
        functions,
        name,
        control,
        *,
        overrides=None,
        r_code="",
        caret=None,
        seed=1,
        with_importance=False,
        python_dots=None,
        **dots,
    ):
        """Run the search in caretpy and in R, compare the results, and return the fit.

        `overrides` maps a function-set key to a function and its R code. `python_dots` are the
        arguments that `r_code` sets in R. `caret` is the version to emulate, if any.
        """
        selector, (x, y) = "gafs" if functions.endswith("GA") else "safs", load_rows(name)
        overrides, control = overrides or {}, CV | control
        code = "".join(f"functions${key} <- {text}\n" for key, (_, text) in overrides.items())
        expected = r(
            f"functions <- {functions}\n{code}{r_code}{SEARCH_R_CODE}",
            **{"selector": selector, "x": x, "y": y.array, "control": control, "dots": dots},
            **{"seed": seed, "with_importance": with_importance},
        )
        function_set = getattr(cp, functions) | {key: pair[0] for key, pair in overrides.items()}
        if "trControl" in dots:
            dots["trControl"] = cp.trainControl(**dots["trControl"])
        dots[f"{selector}Control"] = getattr(cp, f"{selector}Control")(
            function_set, verbose=True, allowParallel=False, **control
        )
        capsys.readouterr()
        with cp.emulate(caret=caret) if caret else nullcontext():
            cp.set_seed(seed)
            fit = getattr(cp, selector)(x, y, **dots | (python_dots or {}))
            compare_with_caret(fit, x, expected, partial(assert_matches_r, selector))
        log = [line.replace("+0,", ",") for line in expected["log"]]  # 7.1-0 omits a change of 0
        assert capsys.readouterr().out.splitlines() == log
        return fit

    return check


def compare_with_caret(fit, x, expected, assert_matches_r):
    assert_matches_r("folds", fit.control.index, expected["index"], 0)
    assert_matches_r("seeds", np.ravel(fit.control.seeds), expected["seeds"], 0)
    for table in ("internal", "external", "averages"):
        assert_matches_r(table, getattr(fit, table), expected[table])
    assert list(fit.resampled_vars.values()) == list(
        map(unwrap_strings, expected["resampled_vars"])
    )
    final = fit.final_search
    assert_matches_r("final search", final.internal, expected["final_internal"])
    if fit.control.holdout:
        assert_matches_r("final holdout", final.external, expected["final_external"])
    assert list(map(list, final.subsets)) == list(map(list, expected["subsets"]))
    assert [fit.optIter] == list(expected["optIter"])
    assert fit.optVariables == unwrap_strings(expected["optVariables"])
    assert_matches_r("generator", get_r_rng_state(get_current_stream()), expected["state"], 0)
    if expected["differences"] is not None:
        assert_matches_r("differences", fit.variable_differences, expected["differences"])
    else:  # caret also fails to tabulate a single metric
        assert fit.variable_differences is None or len(fit.perfNames) == 1
    if expected["varImp"] is not None:
        assert_matches_r("varImp", cp.varImp(fit).reset_index(), expected["varImp"].reset_index())
    assert_matches_r("predictions", cp.predict(fit, x.head(12)), expected["predicted"])
    assert str(fit).split("\n") == list(expected["text"])


def unwrap_strings(items):
    return [item[0] for item in items]


FOREST_GA, FOREST_SA = {"iters": 2, "popSize": 4, "ntree": 15}, {"iters": 7, "ntree": 15}
WITH_IMPORTANCE = {"iters": 6, "with_importance": True}
EMULATED = {"caret": "7.0-1"}
KAPPA = {"metric": {"internal": "Kappa", "external": "Accuracy"}}
CASES = {
    "rfGA-classes": (
        "Sonar",
        {"number": 3},
        FOREST_GA | WITH_IMPORTANCE | {"popSize": 5, "iters": 5},
    ),
    "rfGA-numbers": (
        "mtcars:mpg",
        {"method": "LGOCV"},
        FOREST_GA | {"iters": 3, "elite": 2, "pmutation": 0.6},
    ),
    "rfGA-factors": ("Servo", {"holdout": 0.25}, FOREST_GA | {"pcrossover": 0, "nodesize": 3}),
    "rfGA-boot": ("Vehicle", {"method": "boot", "holdout": 0.2}, FOREST_GA | EMULATED),
    "rfGA-seeds": ("iris", {"seeds": [5, 4, 3, 2, 1], **KAPPA}, FOREST_GA | {"pmutation": 0}),
    "treebagGA-classes": ("iris", {}, {"iters": 2, "popSize": 2, "nbagg": 3} | EMULATED),
    "treebagGA-numbers": ("mtcars:mpg", {}, {"iters": 2, "popSize": 2, "nbagg": 3} | EMULATED),
    "caretGA-knn": ("iris", {}, {"iters": 2, "popSize": 2} | KNN),
    "rfSA-classes": ("Sonar", {"improve": 3}, FOREST_SA | WITH_IMPORTANCE | {"iters": 12}),
    "rfSA-numbers": ("mtcars:mpg", {"method": "repeatedcv", "repeats": 2}, FOREST_SA),
    "rfSA-holdout": ("iris", {"holdout": 0.3, "improve": 2, **KAPPA}, FOREST_SA),
    "rfSA-loo": ("mtcars:mpg", {"method": "LOOCV"}, {"iters": 1, "ntree": 10} | EMULATED),
    "treebagSA-classes": ("Sonar", {"holdout": 0.2}, {"iters": 2, "nbagg": 4} | EMULATED),
    "caretSA-lm": ("mtcars:mpg", {}, {"iters": 2} | LM),
    "caretSA-pls": ("Sonar", {}, {"iters": 2} | PLS),
}


@pytest.mark.parametrize("case", CASES)
def test_search(case, check_search):
    name, control, options = CASES[case]
    assert not check_search(case.split("-")[0], name, control, **options).differences


# caret rejects these operators' own signatures, so R gets a wrapper.
SELECTION = "function(population, fitness, r = NULL, q = NULL, ...) caret:::{}(population, fitness)"
OPERATORS = {
    **{
        name: ("selection", SELECTION.format(name))
        for name in ("gafs_tourSelection", "gafs_rwSelection", "gafs_nlrSelection")
    },
    "gafs_uCrossover": (
        "crossover",
        "function(population, fitness, parents, ...) gafs_uCrossover(population, parents)",
    ),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_gafs_with_another_operator(name, check_search):
    key, r_code = OPERATORS[name]
    check_search(
        "rfGA", "Sonar", {}, overrides={key: (getattr(cp, name), r_code)}, elite=1, **FOREST_GA
    )


def test_gafs_with_suggestions(check_search):
    """The first suggestion is empty, so that it gets a random predictor."""
    suggestions = np.array([[0] * 12, [1, 0] * 6])
    check_search("rfGA", "Sonar", {}, suggestions=suggestions, **FOREST_GA)


def test_safs_with_an_initial_subset_and_custom_moves(check_search):
    overrides = {
        "initial": ([7, 2], "c(8, 3)"),
        "perturb": (
            partial(cp.safs_perturb, number=3),
            "function(x, vars, number) safs_perturb(x, vars, 3)",
        ),
        "prob": (lambda old, new, iteration: 0.5, "function(old, new, iteration) 0.5"),
        "selectIter": (
            partial(cp.tolerance, tol=10),
            "function(x, metric, maximize) tolerance(x, metric, 10, maximize)",
        ),
    }
    check_search("rfSA", "Sonar", {}, overrides=overrides, **FOREST_SA)


def test_gafs_with_a_penalized_fitness_and_roc(check_search):
    def compute_fitness(model, x, y, maximize, p):
        scores = cp.rfGA["fitness_intern"](model)
        return {"D": scores["Accuracy"] - 0.1 * x.shape[1] / p, **scores}

    r_code = """function(object, x, y, maximize, p) {
      scores <- caret:::rfStats(object)
      c(D = scores[["Accuracy"]] - 0.1 * ncol(x) / p, scores)
    }"""
    overrides = {
        "fitness_intern": (compute_fitness, r_code),
        "fitness_extern": (cp.twoClassSummary, "twoClassSummary"),
    }
    control = {
        "metric": {"internal": "D", "external": "ROC"},
        "maximize": {"internal": True, "external": True},
    }
    check_search("rfGA", "Sonar", control, overrides=overrides, **FOREST_GA)


CUSTOM_LM = {
    "fit": (
        lambda x, y, lev, last: cp.lm("y ~ .", x.assign(y=y)),
        "function(x, y, lev, last, ...) lm(y ~ ., cbind(x, y = y))",
    ),
    "pred": (cp.predict, "function(object, x) predict(object, x)"),
    "fitness_intern": (
        lambda model, x, y, maximize, p: cp.postResample(model.predict(x), y),
        "function(object, x, y, maximize, p) postResample(predict(object, x), y)",
    ),
    "fitness_extern": (
        lambda data, lev, model: (data["pred"] - data["obs"]).abs().mean() + data["Size"].max(),
        "function(data, lev, model) mean(abs(data$pred - data$obs)) + max(0, data$Size)",
    ),
}


def test_emulated_safs_with_a_custom_model_and_a_holdout(check_search):
    check_search("rfSA", "mtcars:mpg", {"holdout": 0.3}, overrides=CUSTOM_LM, iters=6, **EMULATED)


@pytest.mark.caret("7.1-0")
def test_gafs_with_a_variable_mutation_rate_and_a_minimized_importance(check_search):
    check_search(
        "rfGA",
        "mtcars:mpg",
        {},
        r_code="dots$pmutation <- function(generation) 1 / generation\n",
        python_dots={"pmutation": lambda generation: 1 / generation},
        **FOREST_GA | WITH_IMPORTANCE,
    )


@pytest.mark.parametrize("name", ["lr", "nlr", "rw", "tour"])
@pytest.mark.parametrize("size", [7, 300])
def test_selection_operator_with_ties_and_a_missing_fitness(name, size, r, assert_matches_r):
    """R samples by another algorithm from 201 individuals."""
    population, fitness = np.arange(size)[:, None], np.r_[np.nan, np.arange(size - 1) % 4 / 7]
    code = f"set.seed(3); caret:::gafs_{name}Selection(population, fitness)$population[, 1]"
    expected = r(code, population=population, fitness=fitness)
    cp.set_seed(3)
    selected = getattr(cp, f"gafs_{name}Selection")(population, fitness)
    assert_matches_r("gafs", "selection", selected["population"][:, 0], expected, 0)
