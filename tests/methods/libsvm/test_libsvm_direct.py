"""`svm` called directly, and its bare objects from R."""

import numpy as np
import pandas as pd
import pytest

from caretpy import (
    coef,
    data,
    emulate,
    fitted,
    predict,
    residuals,
    runif,
    set_seed,
    summary,
    svm,
    train,
    trainControl,
)
from tests.support.cases import load_xy
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load

SCRIPT = (
    SERIALIZE_IN_R
    + """
svm <- e1071::svm
if (is.list(arguments$class.weights)) arguments$class.weights <- unlist(arguments$class.weights)
inputs <- if (is.null(form)) list(quote(x), quote(y)) else list(as.formula(form, baseenv()), x)
set.seed(4)
model <- do.call("svm", c(inputs, arguments))
after <- runif(1)
new <- predict(model, newdata, decision.values = TRUE, probability = model$compprob)
list(after = after, bytes = serialize_bytes(model), index = model$index - 1, rho = model$rho,
     coefs = head(model$coefs, 40), fitted = unname(fitted(model)), predicted = unname(new[TRUE]),
     residuals = unname(residuals(model)), decisions = unname(attr(new, "decision.values")),
     probabilities = unname(attr(new, "probabilities")), printout = capture.output(summary(model)),
     coef = if (model$kernel == 0 && model$nclasses == 2) unname(coef(model)))
"""
)
NU_ROUNDING = "scikit-learn sums nu over the rows, where e1071 multiplies; the solver stops at 1e-3"
CALIBRATED = {"probability": True, "cross": 3}
CASES = {
    "defaults": ("iris", None, {}),
    "probabilities": ("Glass", None, {"cost": 4, **CALIBRATED}),
    "linear": ("Sonar", None, {"kernel": "lin", "class_weights": {"R": 2.5}, **CALIBRATED}),
    "polynomial": (
        "Sonar",
        None,
        {"kernel": "polynomial", "degree": 5, "coef0": 0.5, "scale": False},
    ),
    "sigmoid": ("iris", None, {"kernel": "sigmoid", "gamma": 0.1, "coef0": -0.5, **CALIBRATED}),
    "rows beyond the cache": ("Glass", None, {"cachesize": 0.1, "shrinking": False}),
    "nu-classification": ("iris", None, {"type": "nu-class", "nu": 0.25, **CALIBRATED}),
    "inexact nu": ("iris", None, {"type": "nu-class", "nu": 0.3, "probability": True}),
    "regression": ("mtcars", None, {"epsilon": 0.2, "tolerance": 0.01, **CALIBRATED}),
    "nu-regression": ("mtcars", None, {"type": "nu-regression", "kernel": "linear"}),
    "only factors": ("Servo", "Class ~ .", {"cross": 4}),
    "factors": ("mtcars", "mpg ~ wt * factor(cyl) + I(hp > 100)", {"kernel": "linear"}),
    "numeric classes": ("mtcars", "am ~ wt + hp", {"type": "C-classification"}),
    "missing values": ("airquality", "Ozone ~ Wind + Temp + Solar.R", {}),
}


def drop_call(printout):
    return printout[printout.index("Parameters:") :]


@pytest.mark.parametrize("case", CASES)
def test_svm_matches_r(case, r, assert_matches_r, tmp_path):
    name, formula, arguments = CASES[case]
    x, y = (data(name), None) if formula else load_xy(name)
    newdata = x.dropna().iloc[::7]
    r_arguments = {key.replace("_", "."): value for key, value in arguments.items()}
    expected = r(SCRIPT, x=x, y=y, form=formula, newdata=newdata, arguments=r_arguments)
    set_seed(4)
    model = svm(formula, x, **arguments) if formula else svm(x, y, **arguments)
    assert runif(1) == expected["after"]
    tolerance = (1e-3, NU_ROUNDING) if case == "inexact nu" else ()
    from_r = read_serialized(expected["bytes"], tmp_path)
    for actual in (model, save_and_load(model, tmp_path), from_r):
        new = predict(actual, newdata, decision_values=True, probability=actual.probability)
        stages = {
            "index": actual.index,
            "coefs": actual.coefs[:40],
            "rho": actual.rho,
            "fitted": fitted(actual),
            "decisions": new.decision_values.to_numpy(),
            "predicted": new.fit,
        }
        if expected["probabilities"] is not None:
            stages["probabilities"] = new.probabilities.to_numpy()
        if expected["residuals"] is not None:
            stages["residuals"] = residuals(actual)
        if expected["coef"] is not None:
            stages["coef"] = coef(actual)
        for stage, value in stages.items():
            assert_matches_r("svmLinear2", f"svm: {stage}", value, expected[stage], *tolerance)
        assert drop_call(str(summary(actual))) == drop_call("\n".join(expected["printout"]))


def test_printout_shows_the_call():
    model = svm("Species ~ .", data=data("iris"), kernel="linear", cost=10, scale=False)
    call = 'svm(formula = Species ~ ., data = data, kernel = "linear", cost = 10, scale = FALSE)'
    assert str(model).startswith(f"\nCall:\n{call}\n\n\nParameters:")


def test_final_model_equals_the_direct_call():
    x, y = load_xy("Sonar")
    fit = train(x, y, "svmLinear2", tuneGrid={"cost": 2}, trControl=trainControl("none"))
    model = svm(x, y, kernel="linear", cost=2)
    pd.testing.assert_series_equal(coef(fit.finalModel), coef(model))
    pd.testing.assert_series_equal(predict(fit.finalModel, x), predict(model, x))


def test_incomplete_rows_are_omitted_or_padded():
    air = data("airquality").head(8)
    model = svm("Temp ~ Ozone + Wind", data=data("airquality"))
    assert predict(model, air).index.equals(air.dropna(subset="Ozone").index)
    assert predict(model, air, na_action="exclude").isna().tolist() == air["Ozone"].isna().tolist()


def test_constant_column_does_not_prevent_scaling():
    x, y = load_xy("mtcars")
    model = svm(x.assign(constant=1.0), y, gamma=0.1)
    np.testing.assert_allclose(fitted(model), fitted(svm(x, y, gamma=0.1)))
    assert "e1071 then scales nothing" in str(model)
    with emulate(caret="7.0-1"), pytest.warns(UserWarning, match="As in e1071"):
        assert svm(x.assign(constant=1.0), y).x_scale is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kernel": "rbf"}, "`kernel`"),
        ({"type": "one-classification"}, "`type`"),
        ({"type": "eps-regression"}, "`type`"),
        ({"cost": 0}, "`cost` must be above 0"),
        ({"gamma": -1}, "`gamma`"),
        ({"scale": [True]}, "`scale` has 1 flags"),
        ({"class_weights": {"rose": 2}}, "'rose'"),
        ({"cross": 151}, "`cross`"),
        ({"gama": 1}, "gamma"),
    ],
)
def test_bad_argument_raises(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        svm("Species ~ .", data=data("iris"), **arguments)
