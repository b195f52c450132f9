"""The final models of the earth family: terms, printouts, importance, and models saved by R."""

import numpy as np
import pandas as pd
import pytest

from caretpy import (
    emulate,
    load,
    predictors,
    readRDS,
    save,
    to_r,
    train,
    trainControl,
    varImp,
    verify,
)
from caretpy.methods.earth import forward, search
from caretpy.methods.earth.fda import DENSITY_UNDERFLOW
from caretpy.methods.linear.kernels import logistic
from tests.support.cases import load_xy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DESCRIBE_MODEL = """
suppressMessages(library(earth))
if (is.factor(y)) arguments$glm <- list(family = binomial, maxit = 100)
model <- suppressWarnings(do.call(earth, c(list(x = as.matrix(x), y = y), arguments)))
model$call <- quote(earth())
list(
  terms = rownames(model$dirs), rss = model$rss.per.subset,
  summary = capture.output(summary(model))[-(1:2)]
)
"""
TRAIN_AND_SAVE = """
suppressMessages(library(plyr))
set.seed(1)
fit <- suppressWarnings(do.call(train, c(arguments, list(
  x = x, y = y, tuneGrid = data.frame(nprune = 7, degree = 2),
  trControl = trainControl("none", classProbs = is.factor(y))
))))
saveRDS(fit, path)
importance <- varImp(fit, scale = FALSE)$importance
list(
  predicted = if (is.factor(y)) predict(fit, x, type = "prob") else c(predict(fit, x)),
  names = rownames(importance), importance = importance$Overall, predictors = predictors(fit),
  printout = if (fit$method != "bagEarth") capture.output(print(fit$finalModel))
)
"""


def fit_once(x, y, method="earth", degree=1, nprune=50, **arguments):
    control = trainControl("none", classProbs=isinstance(y.dtype, pd.CategoricalDtype))
    grid = {"degree": degree, "nprune": nprune}
    return train(x, y, method, tuneGrid=grid, trControl=control, seed=1, **arguments)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Servo", {"degree": 3}),  # complementary dummies tie
        ("Servo", {"degree": 2, "weighted": True, "nk": 11}),
        ("BloodBrain", {"degree": 2, "penalty": 4, "fast_k": 5, "fast_beta": 0, "nk": 31}),
        ("mtcars", {"pmethod": "none", "nprune": 3, "minspan": 1, "endspan": 2}),
        ("mtcars", {"nk": 1}),
        ("airquality", {"minspan": -3, "thresh": 0, "penalty": -1}),
        ("Sonar", {"nk": 11, "weighted": True, "minspan": 40}),
        ("Vehicle", {"nprune": 6, "thresh": 0.01}),
        ("BloodBrain", {"pmethod": "forward", "degree": 2, "nk": 31}),
        ("Servo", {"pmethod": "forward", "weighted": True, "nk": 11}),
        ("BloodBrain", {"pmethod": "exhaustive", "nk": 25}),
        ("Sonar", {"pmethod": "exhaustive", "nprune": 5, "nk": 31}),
        ("mtcars", {"pmethod": "exhaustive", "nk": 1}),
    ],
)
def test_terms_and_summary_match_earth(name, arguments, r):
    x, y = load_xy(name)
    x, arguments = pd.get_dummies(x).astype(float), {"nprune": 50, **arguments}
    if arguments.pop("weighted", False):
        arguments["weights"] = 1.0 + np.arange(len(x)) % 4
    with emulate(caret=r.caret_version):
        model = fit_once(x, y, **arguments).finalModel
    r_arguments = {key.replace("_", "."): value for key, value in arguments.items()}
    expected = r(DESCRIBE_MODEL, x=x, y=y, arguments=r_arguments)
    assert list(model.term_names) == list(expected["terms"])
    np.testing.assert_allclose(model.rss_per_subset, expected["rss"], rtol=1e-9)
    assert str(model.summary()).split("\n") == list(expected["summary"])


@pytest.mark.live
@pytest.mark.parametrize(
    ("method", "name"),
    [("earth", "mtcars"), ("earth", "iris"), ("fda", "Glass"), ("bagEarth", "iris")],
)
def test_own_and_loaded_models_match_r(method, name, r, tmp_path):
    x, y = load_xy(name)
    if name != "mtcars":
        y = y.cat.rename_categories(lambda label: f"class{label}")
    arguments, path = {"B": 3} if method == "bagEarth" else {}, tmp_path / "fit.rds"
    expected = r(
        TRAIN_AND_SAVE, x=x, y=y, arguments={"method": method, **arguments}, path=str(path)
    )
    save(readRDS(path), tmp_path / "fit.caretpy")
    for fit in (fit_once(x, y, method, 2, 7, **arguments), load(tmp_path / "fit.caretpy")):
        predicted = fit.predict(x, type="prob" if fit.levels else "raw")
        np.testing.assert_allclose(predicted, expected["predicted"], rtol=0, atol=1e-8)
        importance = varImp(fit, scale=False).importance["Overall"]
        assert list(importance.index) == list(expected["names"])
        np.testing.assert_allclose(importance, expected["importance"], rtol=1e-8)
        assert predictors(fit) == list(expected["predictors"])
        if method != "bagEarth":  # R also prints the call
            lines = str(fit.finalModel).split("\n")
            assert lines == list(expected["printout"])[-len(lines) :]


@pytest.mark.live
def test_verify_repeats_the_default_grid_of_three_classes():
    fit = train(*load_xy("iris"), "fda", trControl=trainControl("cv", 2), tuneLength=2, seed=1)
    assert verify(fit).passed
    assert "library(earth)" in to_r(fit)


@pytest.mark.live
def test_loaded_bag_with_custom_summary_is_unusable(r, tmp_path):
    x, y = load_xy("mtcars")
    code = f"arguments$summary <- median\n{TRAIN_AND_SAVE}"
    r(code, x=x, y=y, arguments={"method": "bagEarth", "B": 1}, path=str(tmp_path / "fit.rds"))
    assert "`summary`" in readRDS(tmp_path / "fit.rds").unusable


@pytest.mark.parametrize(("name", "value"), [("_MAX_BASIS_OFFSET", -1), ("_MAX_CACHE_BYTES", -1)])
def test_rescoring_and_caching_do_not_change_terms(name, value, monkeypatch):
    x, y = load_xy("Vehicle")
    expected = fit_once(x, y, "fda", degree=2).finalModel.fit.term_names
    monkeypatch.setattr(search, name, value)
    assert fit_once(x, y, "fda", degree=2).finalModel.fit.term_names == expected


@pytest.mark.parametrize("method", ["earth", "fda"])
def test_one_forward_pass_serves_every_nprune(method, monkeypatch):
    degrees = []

    def record_pass(term_search):
        degrees.append(term_search.settings.degree)
        return forward.run_forward_pass(term_search)

    monkeypatch.setattr("caretpy.methods.earth.path.run_forward_pass", record_pass)
    grid, control = {"nprune": [2, 3, 4, 5], "degree": 1}, trainControl("cv", number=3)
    train(*load_xy("iris"), method, tuneGrid=grid, trControl=control, seed=1)
    assert degrees == [1] * 4  # three folds and the final model


def test_bag_predicts_the_more_probable_of_two_classes():
    x, y = load_xy("Sonar")
    fit = fit_once(x, y, "bagEarth", nprune=5, B=3)
    assert (np.asarray(fit.predict(x)) == y).mean() > 0.75
    assert any("swaps" in difference for difference in fit.differences)


def test_unpruned_model_reports_its_own_rss():
    fit = fit_once(*load_xy("airquality"), nprune=3, pmethod="none")
    assert fit.finalModel.rss == pytest.approx((fit.finalModel.residuals**2).sum())
    assert any("pmethod" in difference for difference in fit.differences)


def test_trace_prints_only_the_final_model(capsys):
    control = trainControl("cv", number=2)
    fit = train(*load_xy("mtcars"), "earth", trControl=control, seed=1, trace=1, keepxy=True)
    output = capsys.readouterr().out
    assert output.count("Forward pass") == 1
    assert all(name in output for name in fit.finalModel.term_names)
    fit_once(*load_xy("mtcars"), trace=False)
    assert not capsys.readouterr().out


@pytest.mark.parametrize("name", ["iris", "Sonar"])
def test_logistic_kernel_equals_the_general_solver(name, monkeypatch):
    x, y = load_xy(name)
    actual = fit_once(x, y, nprune=9).finalModel
    monkeypatch.setattr(logistic, "_MAX_WORK", 0)
    expected = fit_once(x, y, nprune=9).finalModel
    np.testing.assert_array_equal(actual.glm_estimates, expected.glm_estimates)
    np.testing.assert_array_equal(actual.glm_statistics, expected.glm_statistics)


def test_fda_records_an_underflow_of_held_out_probabilities():
    x, y = load_xy("iris")
    rows = np.arange(1, len(x))
    control = trainControl("cv", index=[rows], classProbs=True, savePredictions="all")
    arguments = {"tuneGrid": {"degree": 1, "nprune": 9}, "trControl": control, "seed": 1}
    assert not train(x, y, "fda", **arguments).differences
    x.iloc[0] = 1000
    fit = train(x, y, "fda", **arguments)
    assert fit.differences == [DENSITY_UNDERFLOW]
    assert fit.pred[list(y.cat.categories)].sum(axis=1).tolist() == pytest.approx([1])
    with emulate(caret="7.1-0"):
        emulated = train(x, y, "fda", **arguments)
    assert not emulated.differences
    assert emulated.pred["setosa"].isna().all()


@pytest.mark.live
def test_exhaustive_model_of_r_loads_and_predicts(r, tmp_path):
    x, y = load_xy("mtcars")
    arguments, path = {"method": "earth", "pmethod": "exhaustive"}, tmp_path / "fit.rds"
    expected = r(TRAIN_AND_SAVE, x=x, y=y, arguments=arguments, path=str(path))
    save(readRDS(path), tmp_path / "fit.caretpy")
    fit = load(tmp_path / "fit.caretpy")
    assert len(fit.finalModel.subsets) < len(fit.finalModel.term_names)
    np.testing.assert_allclose(fit.predict(x), expected["predicted"], rtol=0, atol=1e-8)
    assert predictors(fit) == list(expected["predictors"])


def test_intercept_only_fda_predicts_the_priors():
    x, y = load_xy("iris")
    fit = fit_once(x, y, "fda", nprune=1)
    np.testing.assert_allclose(fit.predict(x, type="prob"), 1 / 3)
    assert "Dimension: 0" in str(fit.finalModel)


@pytest.mark.parametrize(
    "arguments",
    [
        {"pmethod": "seqrep"},
        {"pmethod": "exhaustive"},  # with three classes
        {"trace": "yes"},
        {"keepxy": "yes"},
        {"penalty": -0.5},
        {"nk": 0},
        {"thresh": 1},
        {"minspan": 151},
        {"endspan": -1},
        {"fast_k": 1.5},
        {"fast_beta": -1},
        {"glm": "binomial"},
        {"glm": {"family": "poisson"}},
        {"linpreds": True},
        {"B": 0},
    ],
)
def test_invalid_argument_is_rejected(arguments):
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(arguments))}|family"):
        fit_once(*load_xy("iris"), "bagEarth", **arguments)
