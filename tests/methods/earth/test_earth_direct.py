"""`earth` called directly, and its bare objects from R."""

import numpy as np
import pytest

from caretpy import coef, data, earth, fitted, predict, residuals, summary, varImp
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load


@pytest.mark.parametrize(
    ("formula", "arguments"),
    [
        ("log(Temp) ~ Wind + Ozone + Month", {"degree": 2}),
        ("Late ~ Wind + Temp + Ozone", {"glm": {"family": "binomial"}, "nprune": 4}),
        ("Late ~ Wind + Temp + Ozone", {"penalty": 0}),
        ("Month ~ Wind + Temp", {"nk": 7}),
    ],
)
def test_earth_matches_r(formula, arguments, r, assert_matches_r, tmp_path):
    air = data("airquality").dropna().reset_index(drop=True)
    air = air.assign(Month=air["Month"].astype(str).astype("category"), Late=(air["Month"] > 7) * 1)
    newdata, types = air.iloc[::6], ["link", "response", "earth"]
    expected = r(
        SERIALIZE_IN_R
        + f"""
        library(earth)
        model <- do.call(earth, c(list({formula}, data = data), arguments))
        model$call <- quote(earth())
        list(bytes = serialize_bytes(model), coef = coef(model), importance = varImp(model),
             predicted = unname(sapply(types, function(type) predict(model, newdata, type))),
             classes = if (length(model$levels)) as.character(predict(model, newdata, "class")),
             fitted = as.vector(fitted(model)), residuals = as.vector(residuals(model)),
             summary = capture.output(summary(model)))
        """,
        data=air,
        newdata=newdata,
        types=types,
        arguments=arguments,
    )
    model = earth(formula, air, **arguments)
    assert_matches_r("earth", "fitted", np.ravel(fitted(model), "F"), expected["fitted"])
    from_r = read_serialized(expected["bytes"], tmp_path)
    for actual in (model, save_and_load(model, tmp_path), from_r):
        predicted = np.column_stack([np.ravel(predict(actual, newdata, t), "F") for t in types])
        first = coef(actual) if coef(actual).ndim == 1 else coef(actual).iloc[:, 0]
        assert first.index.tolist() == expected["coef"].index.tolist()
        assert_matches_r("earth", "coef", first, expected["coef"])
        assert_matches_r("earth", "predictions", predicted, expected["predicted"])
        assert_matches_r(
            "earth", "residuals", np.ravel(residuals(actual), "F"), expected["residuals"]
        )
        assert_matches_r("earth", "importance", varImp(actual), expected["importance"])
        assert str(summary(actual)).split("\n") == list(expected["summary"][2:])
        if expected["classes"] is not None:
            classes = [str(label).removesuffix(".0") for label in predict(actual, newdata, "class")]
            assert classes == list(expected["classes"])


def test_options_that_need_classes_are_rejected():
    cars = data("mtcars")
    with pytest.raises(ValueError, match="`glm` is supported only for classification"):
        earth("mpg ~ wt", cars, glm={"family": "binomial"})
    with pytest.raises(ValueError, match="needs an outcome with classes"):
        predict(earth("mpg ~ wt", cars), cars, "class")
