from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from caretpy import train, trainControl, twoClassSummary
from caretpy.methods.linear.from_r import convert_final_model
from caretpy.parity.bridge import run_r
from tests.support.cases import Case, build_parity_test, load_cached_data, load_xy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
PROBABILITIES = {"classProbs": True}


def make_column_selector(columns):
    return lambda frame: frame.iloc[:, [*range(columns), -1]]


def select_two_species(frame):
    frame = frame[frame["Species"] != "setosa"]
    return frame.assign(Species=frame["Species"].cat.remove_unused_categories())


def add_aliased_columns(frame):
    return frame.assign(both=frame["wt"] - 2 * frame["hp"], three=3.0).iloc[:, ::-1]


test_train = build_parity_test(
    [
        Case("mtcars", "lm", prepare=add_aliased_columns, control={"method": "boot", "number": 3}),
        Case("Servo", "lm", tuneGrid={"intercept": [True, False]}, weighted=True),
        Case("esoph", "lm", outcome="ncases"),
        Case("mtcars", "glm", weighted=True),
        Case("warpbreaks", "glm", family="poisson"),
        Case("Servo", "glm", family="Gamma", link="log", control={"search": "random"}),
        Case("GermanCredit", "glm", metric="ROC", control=ROC | {"savePredictions": "none"}),
        Case(
            "Sonar", "glm", prepare=make_column_selector(12), weighted=True, control=PROBABILITIES
        ),
        Case("iris", "glm", prepare=select_two_species, control=PROBABILITIES, maxit=6),
    ]
)


@pytest.mark.live
@pytest.mark.parametrize(
    "case",
    [
        Case("Sonar", "glm", metric="ROC", control=ROC),
        Case("BloodBrain", "lm"),
        Case("gasoline", "lm"),
        Case("tecator", "lm", outcome="fat"),
    ],
    ids=lambda case: f"{case.method}-{case.name}",
)
def test_separated_and_nearly_singular_fits_match_r(case, r, record_parity):
    """These fits depend on the rounding of the local BLAS, so they cannot be recorded."""
    case.check(False, r, record_parity)


FINAL_MODEL = """
if (!is.null(dots$link)) dots <- list(family = get(dots$family)(link = dots$link))
fit <- do.call(train, c(list(x, y, method, weights = w, trControl = trainControl("none")), dots))
m <- fit$finalModel
s <- summary(m)
list(
  coefficients = unname(coef(m)), terms = names(coef(m)), table = unname(s$coefficients),
  fields = lapply(m[fields], unname), measures = lapply(s[measures], unname),
  printout = capture.output(m), summary = capture.output(s),
  importance = varImp(fit, scale = FALSE)$importance$Overall, predictors = predictors(fit)
)
"""
FIELDS = {
    "lm": ["residuals", "fitted.values", "rank", "df.residual"],
    "glm": ["residuals", "fitted.values", "weights", "deviance", "null.deviance", "aic", "iter"],
}
MEASURES = {
    "lm": ["sigma", "r.squared", "adj.r.squared", "df"],
    "glm": ["dispersion", "deviance.resid", "df.null", "df"],
}


def build_final_model_cases():
    cars, breaks, sonar = (
        add_aliased_columns(load_cached_data("mtcars")),
        load_xy("warpbreaks"),
        load_xy("Sonar"),
    )
    cars = cars.drop(columns="mpg"), cars["mpg"]
    sonar = sonar[0].iloc[::2, :5], sonar[1].iloc[::2]
    esoph = load_cached_data("esoph")
    esoph = esoph.iloc[:, :3], esoph["ncases"] / (esoph["ncases"] + esoph["ncontrols"])
    no_intercept = {"tuneGrid": pd.DataFrame({"intercept": [False]})}
    return {
        "lm-aliased": ("lm", cars, False, {}),
        "lm-weights": ("lm", esoph, True, {}),
        "lm-origin": ("lm", breaks, False, no_intercept),
        "lm-saturated": ("lm", (cars[0].iloc[:6], cars[1].iloc[:6]), False, {}),
        "glm-gaussian": ("glm", cars, False, {}),
        "glm-logit": ("glm", sonar, True, {}),
        "glm-control": ("glm", sonar, False, {"control": {"epsilon": 1e-3}}),
        "glm-proportions": ("glm", esoph, True, {"family": "quasibinomial"}),
        **{
            f"glm-{link}": ("glm", sonar, False, {"family": "binomial", "link": link})
            for link in ("probit", "cloglog", "cauchit")
        },
        **{
            f"glm-{family}-{link}": ("glm", breaks, weighted, {"family": family, "link": link})
            for family, link, weighted in [
                ("poisson", "log", True),
                ("quasipoisson", "sqrt", False),
                ("Gamma", "inverse", False),
                ("gaussian", "log", False),
            ]
        },
    }


@pytest.mark.parametrize("name", build_final_model_cases())
def test_final_model_matches_r(name, r, assert_matches_r):
    method, (x, y), weighted, dots = build_final_model_cases()[name]
    w = np.arange(len(y)) % 4.0 if weighted else None
    fields, measures = FIELDS[method], MEASURES[method]
    expected = r(
        FINAL_MODEL, x=x, y=y, w=w, method=method, dots=dots, fields=fields, measures=measures
    )
    fit = train(x, y, method, weights=w, trControl=trainControl("none"), **dots)
    model, summary = fit.finalModel, fit.summary()

    def get_fields(result, names):
        return {name: getattr(result, name.replace(".", "_")) for name in names}

    assert list(model.coefficients.index) == list(expected["terms"])
    assert_matches_r(method, "coefficients", model.coefficients, expected["coefficients"])
    assert_matches_r(method, "fields", get_fields(model, fields), expected["fields"])
    assert_matches_r(method, "summary table", summary.coefficients.to_numpy(), expected["table"])
    assert_matches_r(method, "summary", get_fields(summary, measures), expected["measures"])
    assert_matches_r(
        method, "varImp", fit.modelInfo.varImp(model)["Overall"], expected["importance"]
    )
    assert fit.modelInfo.predictors(model) == list(expected["predictors"])
    assert str(model).split("\n") == list(expected["printout"])
    assert str(summary).split("\n") == list(expected["summary"])


@pytest.mark.live
@pytest.mark.parametrize("name", ["lm-aliased", "lm-weights", "lm-origin", "glm-logit"])
def test_imported_model_matches_native_fit(name, assert_matches_r):
    method, (x, y), weighted, dots = build_final_model_cases()[name]
    w = np.arange(len(y)) % 4.0 if weighted else None
    code = (
        'do.call(train, c(list(x, y, method, weights = w, trControl = trainControl("none")), dots))'
    )
    saved = run_r(f"{code}$finalModel", x=x, y=y, w=w, method=method, dots=dots)
    fit = train(x, y, method, weights=w, trControl=trainControl("none"), **dots)
    names, factors, levels = fit.data.x.names, fit.data.x.factors, fit.data.y.levels
    imported = convert_final_model(saved, names, factors, levels, fit.bestTune)
    assert_matches_r(
        method, "saved model", replace(fit, finalModel=imported).predict(x), fit.predict(x)
    )
    assert str(imported) == str(fit.finalModel)
    assert str(imported.summary()) == str(fit.summary())
    with pytest.raises(ValueError, match="coefficients"):
        convert_final_model(saved, (*names, "another"), factors, levels, fit.bestTune)


@pytest.mark.live
@pytest.mark.parametrize("method", ["lm", "glm"])
@pytest.mark.parametrize("noise", [1, 1e-3, 1e-6, 0])
def test_tall_matrix_matches_r_at_any_collinearity(method, noise, r, assert_matches_r):
    """Each `noise` level, from well conditioned to aliased, selects a different solver path."""
    random = np.random.default_rng(1)
    x = random.normal(size=(1500, 28))
    y = x[:, 0] + random.normal(size=len(x))
    x[:, 5] = x[:, 1] - x[:, 2] + noise * x[:, 5]
    y = y if method == "lm" else pd.Categorical(y > 0)
    code = """
    m <- glm(y ~ x, family = if (is.factor(y)) binomial else gaussian)
    list(all = unname(coef(summary(m))), part = glm(y ~ x, m$family, subset = -(1:20))$coefficients)
    """
    expected = r(code, x=x, y=pd.Series(y))
    control = trainControl(
        "cv",
        index={"a": np.arange(20, len(x))},
        savePredictions="final",
        classProbs=method == "glm",
    )
    fit = train(x, y, method, trControl=control)
    link = np.column_stack([np.ones(20), x[:20]]) @ expected["part"].fillna(0).to_numpy()
    held_out = fit.pred["pred"] if method == "lm" else np.log(fit.pred[True] / fit.pred[False])
    assert_matches_r(
        method, "summary table", fit.summary().coefficients.to_numpy(), expected["all"]
    )
    assert_matches_r(method, "held-out predictions", held_out, link)
