"""`ksvm` and `sigest` called directly, and bare ``ksvm`` objects from R."""

import numpy as np
import pytest

from caretpy import coef, data, fitted, ksvm, predict, residuals, runif, set_seed, sigest, summary
from tests.support.cases import load_xy
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load

SCRIPT = (
    SERIALIZE_IN_R
    + """
inputs <- if (is.null(form)) list(as.matrix(x), y) else list(as.formula(form, baseenv()), x)
ksvm <- kernlab::ksvm
set.seed(4)
capture.output(model <- do.call("ksvm", c(inputs, arguments)))
after <- runif(1)
types <- c("response", if (model@type == "C-svc") c("decision", "votes"),
           if (isTRUE(arguments$prob.model)) "probabilities")
list(after = after, bytes = serialize_bytes(model), coef = head(unlist(model@coef), 40),
     fitted = drop(unname(model@fitted)), printout = capture.output(model),
     new = Map(function(type) unname(kernlab::predict(model, newdata, type)), types))
"""
)
CASES = {
    "automatic sigma": ("iris", "Species ~ .", {"C": 5, "prob_model": True, "cross": 3}),
    "given sigma": ("Sonar", None, {"kpar": {"sigma": 0.02}, "prob_model": True}),
    "polynomial": ("Sonar", None, {"kernel": "poly", "kpar": {"degree": 2, "offset": 3}}),
    "default polynomial": ("mtcars", None, {"kernel": "polydot"}),
    "linear": ("iris", None, {"kernel": "vanilladot", "scaled": False}),
    "regression": ("mtcars", "mpg ~ log(hp) + wt", {"epsilon": 0.2, "cross": 4}),
    "numeric classes": ("mtcars", "am ~ wt + hp", {"type": "C-svc"}),
    "factors": ("mtcars", "mpg ~ wt + factor(cyl) + factor(am)", {}),
}


@pytest.mark.parametrize("case", CASES)
def test_direct_ksvm_matches_r(case, r, assert_matches_r, tmp_path):
    name, formula, arguments = CASES[case]
    x, y = (data(name), None) if formula else load_xy(name)
    newdata = x.iloc[::3]
    r_arguments = {key.replace("_", "."): value for key, value in arguments.items()}
    expected = r(SCRIPT, x=x, y=y, form=formula, newdata=newdata, arguments=r_arguments)
    set_seed(4)
    model = ksvm(formula, x, **arguments) if formula else ksvm(x, y, **arguments)
    assert runif(1) == expected["after"]
    models = [model, save_and_load(model, tmp_path), read_serialized(expected["bytes"], tmp_path)]
    if case == "factors":
        with pytest.raises((TypeError, ValueError), match="does not save their levels"):
            predict(models.pop(), newdata)
    for actual in models:
        assert_matches_r(
            "svmRadial", "ksvm: coefficients", np.hstack(coef(actual))[:40], expected["coef"]
        )
        assert_matches_r(
            "svmRadial", "ksvm: fitted", np.asarray(fitted(actual)), expected["fitted"]
        )
        for kind, values in expected["new"].items():
            predicted = np.ravel(predict(actual, newdata, kind))
            assert_matches_r("svmRadial", f"ksvm: {kind}", predicted, np.ravel(values))
        assert str(summary(actual)).split("\n") == list(expected["printout"])
        if actual.type == "eps-svr":
            assert (residuals(actual) ** 2).mean() == pytest.approx(actual.error)


@pytest.mark.parametrize("formula", ["mpg ~ .", "~ wt + factor(cyl) + factor(am):hp"])
def test_sigest_by_formula_matches_r(formula, r, assert_matches_r):
    cars = data("mtcars")
    expected = r(f"set.seed(5); unname(kernlab::sigest({formula}, data = cars))", cars=cars)
    set_seed(5)
    assert_matches_r("svmRadial", "sigest", sigest(formula, data=cars).to_numpy(), expected, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kernel": "tanhdot"}, "`kernel`"),
        ({"kpar": {"degree": 2}}, "`kpar` of rbfdot"),
        ({"kpar": 0.5}, "`kpar`"),
        ({"kernel": "polydot", "kpar": {"degree": 1.5}}, "`degree`"),
        ({"type": "nu-svc"}, "`type`"),
        ({"type": "C-svc"}, "needs classes or integers"),
        ({"cost": 1}, "cost"),
    ],
)
def test_bad_ksvm_argument_raises(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ksvm("mpg ~ .", data=data("mtcars"), **arguments)
