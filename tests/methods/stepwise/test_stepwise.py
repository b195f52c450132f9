import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from caretpy import coef, predict, predictors, residuals, train
from caretpy.methods.stepwise import methods
from caretpy.methods.stepwise.scorers import IrlsScorer
from tests.support.cases import Case, build_parity_test, load_xy
from tests.support.corrections import NO_RESAMPLING
from tests.support.direct import SERIALIZE_IN_R, read_serialized

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PROBABILITIES = {"classProbs": True}


def make_column_selector(columns):
    return lambda frame: frame[[*frame.columns[:-1][columns], frame.columns[-1]]]


def add_aliased_columns(frame):
    return frame.assign(both=frame["wt"] - 2 * frame["hp"], three=3.0).iloc[:, ::-1]


test_train = build_parity_test(
    [
        Case("mtcars", "lmStepAIC", prepare=add_aliased_columns, trace=0),
        Case("Servo", "lmStepAIC", weighted=True, direction="both", k=8, trace=0),
        Case("BloodBrain", "lmStepAIC", prepare=make_column_selector(slice(4, 14)), trace=0),
        Case("mtcars", "glmStepAIC", direction="forward", weighted=True, trace=0),
        Case("warpbreaks", "glmStepAIC", family="poisson", k=20, trace=0),
        Case("Servo", "glmStepAIC", family="Gamma", link="log", k=9, steps=1, trace=0),
        Case(
            "Sonar", "glmStepAIC", prepare=make_column_selector(slice(8, 16)), direction="both",
            control=PROBABILITIES, trace=0,
        ),
        Case(
            "GermanCredit", "glmStepAIC", prepare=make_column_selector(slice(6, 13)),
            control=PROBABILITIES, trace=0,
        ),
    ]
)  # fmt: skip

TRAIN = """do.call(train, c(
  list(x, y, method, weights = w, trace = 0, trControl = trainControl("none")), dots
))"""
FINAL_MODEL = f"""
m <- {TRAIN}$finalModel
list(
  coefficients = unname(coef(m)), terms = names(coef(m)), steps = as.character(m$anova$Step),
  anova = unname(as.matrix(m$anova[-1])), printout = capture.output(m),
  summary = capture.output(summary(m))
)
"""
CALLS = {
    "lm-long-formula": ("lmStepAIC", "BloodBrain", slice(4, 24), False, {"direction": "both"}),
    "lm-zero-weights": ("lmStepAIC", "mtcars", slice(None), True, {"k": 3}),
    "lm-empty": ("lmStepAIC", "mtcars", slice(None), False, {"k": 100}),
    "glm-gaussian": ("glmStepAIC", "Servo", slice(None), False, {"direction": "forward"}),
    "glm-binomial": ("glmStepAIC", "Sonar", slice(0, 12), True, {"direction": "both"}),
}


def prepare_call(name):
    method, dataset, columns, is_weighted, dots = CALLS[name]
    x, y = load_xy(dataset)
    x, weights = x.iloc[:, columns], np.arange(len(y)) % 4.0 if is_weighted else None
    fit = train(x, y, method, weights=weights, trControl=NO_RESAMPLING, **dots)
    return fit, {"x": x, "y": y, "w": weights, "method": method, "dots": dots}


@pytest.mark.parametrize("name", CALLS)
def test_final_model_matches_r(name, r, assert_matches_r):
    fit, variables = prepare_call(name)
    expected, model = r(FINAL_MODEL, **variables), fit.finalModel
    assert list(model.anova["Step"]) == list(expected["steps"])
    assert list(model.coefficients.index) == list(expected["terms"])
    assert_matches_r(fit.method, "coefficients", model.coefficients, expected["coefficients"])
    assert_matches_r(fit.method, "anova", model.anova.iloc[:, 1:].to_numpy(), expected["anova"])
    assert str(model).split("\n") == list(expected["printout"])
    assert str(fit.summary()).split("\n") == list(expected["summary"])


@pytest.mark.live
@pytest.mark.parametrize("name", ["lm-long-formula", "lm-empty", "glm-gaussian", "glm-binomial"])
def test_imported_fit_matches_native_fit(name, r, tmp_path):
    fit, variables = prepare_call(name)
    saved_bytes = r(f"{SERIALIZE_IN_R}serialize_bytes({TRAIN})", **variables)
    imported, x = read_serialized(saved_bytes, tmp_path), variables["x"]
    pd.testing.assert_series_equal(imported.predict(x), fit.predict(x))
    pd.testing.assert_frame_equal(imported.finalModel.anova, fit.finalModel.anova)
    assert str(imported.finalModel) == str(fit.finalModel)


def test_final_model_works_with_the_generics():
    x, y = load_xy("Servo")
    fit = train(x, y, "lmStepAIC", k=20, trControl=NO_RESAMPLING)
    model = fit.finalModel
    assert_allclose(predict(model, x), fit.predict(x))
    assert_allclose(predict(model, interval="confidence")["fit"], y - residuals(model))
    pd.testing.assert_series_equal(coef(model), model.model.coefficients)


@pytest.mark.parametrize("direction", ["both", "forward"])
@pytest.mark.parametrize(
    ("dataset", "family"),
    [("Sonar", "binomial"), ("GermanCredit", "binomial"), ("Servo", "poisson")],
)
def test_bounds_skip_fits_without_changing_the_path(dataset, family, direction, monkeypatch):
    x, y = load_xy(dataset)
    x, fitted_terms, fit_terms = x.iloc[:, :24:2], [], IrlsScorer._fit_terms

    def record_terms(scorer, terms):
        fitted_terms.append(terms)
        return fit_terms(scorer, terms)

    monkeypatch.setattr(IrlsScorer, "_fit_terms", record_terms)
    call = {"family": family, "direction": direction, "trControl": NO_RESAMPLING}
    actual = train(x, y, "glmStepAIC", **call).finalModel.anova
    bounded_count = len(fitted_terms)
    monkeypatch.setattr(methods, "ENTROPIES", {})
    pd.testing.assert_frame_equal(actual, train(x, y, "glmStepAIC", **call).finalModel.anova)
    assert bounded_count < len(fitted_terms) - bounded_count


def test_trace_prints_only_the_final_search(capsys):
    fit = train(*load_xy("mtcars"), "lmStepAIC", trace=True)
    output = capsys.readouterr().out
    assert output.count("Start:  AIC=70.90") == 1
    assert "Step:  AIC=61.31\n.outcome ~ wt + qsec + am\n" in output
    assert predictors(fit) == ["wt", "qsec", "am"]


def test_forward_lm_keeps_every_predictor_with_a_warning():
    x, y = load_xy("mtcars")
    with pytest.warns(UserWarning, match="glmStepAIC"):
        fit = train(x, y, "lmStepAIC", direction="forward")
    assert_allclose(fit.predict(x), train(x, y, "lm").predict(x))


@pytest.mark.parametrize(
    "arguments", [{"direction": "up"}, {"k": -1}, {"steps": 1.5}, {"family": "quasipoisson"}]
)
def test_invalid_argument_is_named(arguments):
    with pytest.raises((TypeError, ValueError), match=f"`{next(iter(arguments))}`"):
        train(*load_xy("mtcars"), "glmStepAIC", **arguments)


def test_saturated_model_raises():
    with pytest.raises(Exception, match="AIC is -inf"):
        train(*load_xy("gasoline"), "lmStepAIC", trControl=NO_RESAMPLING)


def test_final_glm_predicts_from_all_columns():
    x, y = load_xy("Sonar")
    fit = train(x.iloc[:, :8], y, "glmStepAIC", trControl=NO_RESAMPLING)
    assert_allclose(predict(fit.finalModel, x, type="response"), fit.predict(x, "prob")["R"])
