from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from caretpy import emulate, train, varImp
from caretpy.methods.polr.from_r import convert_final_model
from caretpy.methods.polr.kernels.likelihood import METHODS
from caretpy.parity.bridge import run_r
from tests.support.cases import Case, build_parity_test, load_xy
from tests.support.corrections import NO_RESAMPLING

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PROBABILITIES = {"classProbs": True}
GRADES = ["low", "medium", "high", "top"]


def make_grader(*columns):
    """Return a `Case.prepare` that keeps `columns`, and cuts the outcome at its quartiles."""
    return lambda frame: frame[list(columns)].join(pd.qcut(frame.iloc[:, -1], 4, GRADES))


def load_graded_data():
    x, y = load_xy("BloodBrain")
    x = x[["tpsa", "clogp", "mw", "nbasic"]]
    return (x - x.mean()) / x.std(), pd.qcut(y, 4, GRADES)


test_train = build_parity_test(
    [
        Case("BloodBrain", "polr", prepare=make_grader("tpsa", "clogp"), control=PROBABILITIES),
        Case("Servo", "polr", prepare=make_grader("Motor", "Screw"), weighted=True),
        Case(
            "Sacramento", "polr", prepare=make_grader("beds", "baths", "sqft"), formula=True,
            preProcess=["center", "scale"], control=PROBABILITIES | {"search": "random"},
        ),
    ]
)  # fmt: skip

TRAIN = """train(
  x, y, "polr", weights = w, tuneGrid = data.frame(method = link), trControl = trainControl("none"),
  control = list(maxit = maxit)
)"""
FINAL_MODEL = f"""
fit <- {TRAIN}
m <- fit$finalModel
list(
  fields = lapply(m[fields], unname), table = unname(coef(summary(m))), iterations = m$niter[[2]],
  printout = capture.output(m), summary = capture.output(summary(m)),
  importance = varImp(fit, scale = FALSE)$importance$Overall
)
"""
FIELDS = ["coefficients", "zeta", "deviance", "fitted.values", "lp", "Hessian"]
FIELDS += ["edf", "df.residual", "convergence"]


def prepare_call(link, maxit=100):
    x, y = load_graded_data()
    weights = np.arange(len(y)) % 3.0
    fit = train(
        x, y, "polr", weights=weights, tuneGrid={"method": link}, trControl=NO_RESAMPLING,
        control={"maxit": maxit},
    )  # fmt: skip
    return fit, {"x": x, "y": y, "w": weights, "link": link, "maxit": maxit}


@pytest.mark.parametrize(("link", "maxit"), [*((link, 100) for link in METHODS), ("probit", 4)])
def test_final_model_matches_r(link, maxit, r, assert_matches_r):
    fit, variables = prepare_call(link, maxit)
    expected, model = r(FINAL_MODEL, fields=FIELDS, **variables), fit.finalModel
    for name in FIELDS:
        actual = np.ravel(getattr(model, name.replace(".", "_")))
        assert_matches_r("polr", name, actual, np.ravel(expected["fields"][name]))
    assert model.niter[1] == expected["iterations"]  # rounding decides the last objective calls
    assert_matches_r("polr", "summary", fit.summary().coefficients.to_numpy(), expected["table"])
    importance = varImp(fit, scale=False).importance["Overall"]
    assert_matches_r("polr", "varImp", importance, expected["importance"])
    assert_allclose(model.predict(variables["x"], "probs"), model.fitted_values)
    assert model.predict().tolist() == fit.predict(variables["x"]).tolist()
    assert str(model).split("\n") == list(expected["printout"])
    assert str(fit.summary()).split("\n") == list(expected["summary"])


@pytest.mark.live
def test_imported_model_matches_native_fit():
    fit, variables = prepare_call("cloglog")
    saved, x = run_r(f"{TRAIN}$finalModel", **variables), variables["x"]
    imported = convert_final_model(saved, fit.data.x.names, {}, fit.data.y.levels, fit.bestTune)
    assert_allclose(replace(fit, finalModel=imported).predict(x, "prob"), fit.predict(x, "prob"))
    assert str(imported.summary()) == str(fit.summary())


@pytest.mark.parametrize("link", ["logistic", "probit", "loglog", "cloglog"])
def test_inference_matches_statsmodels(link):
    """Both differentiate numerically, and R's step of 1e-3 limits the agreement."""
    from scipy import stats
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    x, y = load_graded_data()
    distribution = {
        "logistic": stats.logistic,
        "probit": stats.norm,
        "loglog": stats.gumbel_r,
        "cloglog": stats.gumbel_l,
    }[link]
    call = {"tuneGrid": {"method": link}, "trControl": NO_RESAMPLING, "control": {"reltol": 1e-15}}
    model = train(x, y, "polr", **call).finalModel
    reference = OrderedModel(y, x, distr=distribution)
    with np.errstate(all="ignore"):
        expected = reference.fit(method="bfgs", gtol=1e-7, disp=False)
    table = model.summary().coefficients.iloc[: x.shape[1] + 1]
    assert_allclose(table["Value"], expected.params[: len(table)], atol=1e-5)
    assert_allclose(table["Std. Error"], expected.bse[: len(table)], rtol=1e-4)
    assert_allclose(model.zeta, reference.transform_threshold_params(expected.params)[1:-1], 1e-4)
    assert model.aic == pytest.approx(expected.aic)


def test_aliased_column_fails_only_under_emulation():
    x, y = load_graded_data()
    call = {"tuneGrid": {"method": "logistic"}, "trControl": NO_RESAMPLING}
    aliased = x.assign(total=x["mw"] + x["tpsa"])
    fit = train(aliased, y, "polr", **call)
    assert_allclose(fit.predict(aliased, "prob"), train(x, y, "polr", **call).predict(x, "prob"))
    assert fit.differences
    with emulate(caret="7.1-0"), pytest.raises(Exception, match="MASS fails"):
        train(aliased, y, "polr", **call)


def test_separated_classes_need_starting_values():
    x, y = load_xy("iris")
    call = {"tuneGrid": {"method": "logistic"}, "trControl": NO_RESAMPLING}
    with pytest.raises(Exception, match="Give `start`"):
        train(x, y, "polr", **call)
    fit = train(x, y, "polr", start=[0, 0, 0, 0, -1, 1], **call)
    assert (fit.predict(x) == y).mean() > 0.95


def test_invalid_input_is_named():
    with pytest.raises(ValueError, match="3 or more classes"):
        train(*load_xy("Sonar"), "polr")
    with pytest.raises(ValueError, match="increasing thresholds"):
        train(*load_graded_data(), "polr", start=[0] * 7)
    with pytest.raises(TypeError, match="`control`"):
        train(*load_graded_data(), "polr", control=500)
