"""Offsets in `lm` and `glm`, and the outcome ``cbind(successes, failures)``."""

import numpy as np
import pytest

from caretpy import data, glm, lm, predict, residuals, rpart, summary, train
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load


def load_cars():
    cars = data("mtcars")[["mpg", "wt", "hp", "carb", "gear", "am", "vs"]]
    return cars.assign(hp=cars["hp"].mask(np.arange(len(cars)) == 3))


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("mpg ~ wt + offset(-hp/30)", None),
        ("carb ~ wt + offset(log(hp))", "poisson"),
        ("carb ~ 0 + wt + offset(log(hp)) + offset(am)", "quasipoisson"),
        ("cbind(carb, 8 - carb) ~ wt + hp", "binomial"),
        ("cbind(am, vs) ~ wt + offset(hp/100)", "binomial"),  # some rows have no trials
    ],
)
def test_model_matches_r(formula, family, r, assert_matches_r, tmp_path):
    cars = load_cars()
    call = f"glm({formula}, {family}, data)" if family else f"lm({formula}, data)"
    expected = r(
        SERIALIZE_IN_R
        + f"""model <- {call}
        text <- capture.output(summary(model))
        list(predicted = unname(predict(model, data, type = "response")),
             residuals = unname(residuals(model)), bytes = serialize_bytes(model),
             text = trimws(text[-seq_len(grep("^Coefficients", text))], "right"))""",
        data=cars,
    )
    direct = glm(formula, family, cars) if family else lm(formula, cars)
    bare = read_serialized(expected["bytes"], tmp_path)
    for model in (direct, save_and_load(direct, tmp_path), bare):
        predicted = predict(model, cars, type="response")
        assert_matches_r("offset", "predictions", predicted.to_numpy(), expected["predicted"])
        assert_matches_r("offset", "residuals", residuals(model).to_numpy(), expected["residuals"])
        lines = str(summary(model)).partition("Coefficients:\n")[2].split("\n")
        assert [line.rstrip() for line in lines] == list(expected["text"])


def test_offset_argument_equals_the_term():
    cars = load_cars()
    expected = glm("carb ~ wt + offset(log(hp))", "poisson", cars)
    by_text = glm("carb ~ wt", "poisson", cars, offset="log(hp)")
    by_vector = glm("carb ~ wt", "poisson", cars, offset=np.log(cars["hp"]))
    assert predict(by_text, cars).equals(predict(expected, cars))
    assert np.allclose(predict(by_vector), predict(expected), rtol=1e-12)
    with pytest.raises(ValueError, match="Put it in the formula"):
        predict(by_vector, cars)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda cars: train("mpg ~ wt + offset(am)", cars, method="lm"), "only the functions lm"),
        (lambda cars: rpart("mpg ~ wt + offset(am)", cars), "only the functions lm"),
        (lambda cars: lm("mpg ~ wt + offset(log(am))", cars), "infinite values"),
        (lambda cars: lm("mpg ~ cbind(wt, am)", cars), "cannot be a predictor"),
        (lambda cars: lm("cbind(mpg, am) ~ wt", cars), "one outcome"),
        (lambda cars: glm("cbind(am, vs) ~ wt", "poisson", cars), '"binomial"'),
        (lambda cars: glm("cbind(am, -vs) ~ wt", "binomial", cars), "non-negative counts"),
        (lambda cars: glm("cbind(am, vs) ~ wt", "binomial", cars, "gear"), "Drop `weights`"),
    ],
)
def test_invalid_call_names_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(load_cars())
