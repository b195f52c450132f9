"""`lm` and `glm` called directly, and their bare objects from R."""

import numpy as np
import pytest

from caretpy import (
    coef,
    data,
    emulate,
    fitted,
    glm,
    lm,
    predict,
    residuals,
    summary,
    train,
    trainControl,
    varImp,
)
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load


def load_air():
    """Return airquality, which has missing values, with a factor and a text column."""
    air = data("airquality").rename(columns={"Solar.R": "Solar"})
    return air.assign(
        Month=air["Month"].astype(str).astype("category"),
        Week=np.where(air["Day"] > 15, "late", "early"),
    )


@pytest.mark.parametrize(
    ("formula", "na_action"),
    [
        ("Ozone ~ .", "omit"),
        ("log(Ozone) ~ Month * Wind + poly(Temp, 2) + I(Day > 9)", "exclude"),
        ("Ozone ~ 0 + Week + Solar + I(2 * Solar)", "omit"),
        ("Ozone ~ 1", "omit"),
    ],
)
@pytest.mark.filterwarnings("ignore:Some columns are aliased")
def test_lm_matches_r(formula, na_action, r, assert_matches_r, tmp_path):
    air = load_air()
    subset, weights = air["Month"] != "6", 1.0 + np.arange(len(air)) % 3
    newdata = air[subset].iloc[::9, ::-1]
    expected = r(
        SERIALIZE_IN_R
        + f"""
        model <- lm({formula}, data = data, subset = subset, weights = weights,
                    na.action = na.{na_action})
        bounds <- predict(model, newdata, se.fit = TRUE, interval = "prediction", level = 0.9)
        list(coef = coef(model), fitted = unname(fitted(model)), bytes = serialize_bytes(model),
             residuals = unname(residuals(model, "pearson")), bounds = unname(bounds$fit),
             errors = unname(bounds$se.fit), printout = capture.output(summary(model)))
        """,
        data=air,
        subset=subset.to_numpy(),
        weights=weights,
        newdata=newdata,
    )
    model = lm(formula, air, subset, weights, na_action)
    from_r = read_serialized(expected["bytes"], tmp_path)
    for actual in (model, save_and_load(model, tmp_path), from_r):
        bounds = predict(actual, newdata, se_fit=True, interval="pred", level=0.9)
        assert coef(actual).index.tolist() == expected["coef"].index.tolist()
        assert bounds.fit.index.equals(newdata.index)
        assert_matches_r("lm", "coef", coef(actual), expected["coef"])
        assert_matches_r("lm", "fitted", fitted(actual), expected["fitted"])
        assert_matches_r("lm", "residuals", residuals(actual, "pearson"), expected["residuals"])
        assert_matches_r("lm", "intervals", bounds.fit.to_numpy(), expected["bounds"])
        assert_matches_r("lm", "standard errors", bounds.se_fit, expected["errors"])
        assert drop_call(str(summary(actual))) == drop_call("\n".join(expected["printout"]))


def drop_call(printout):
    return printout.partition("\n\n")[2]


def test_final_model_works_as_a_direct_call_does(tmp_path):
    cars = data("mtcars").astype({"cyl": "category"})
    fit = train(cars[["wt", "cyl"]], cars["mpg"], "lm", trControl=trainControl("none"))
    direct = lm("mpg ~ wt + cyl", cars)
    for model in (fit.finalModel, save_and_load(fit, tmp_path).finalModel):
        assert predict(model, cars).equals(predict(direct, cars))
        assert predict(model, interval="conf").equals(predict(direct, interval="conf"))
        assert varImp(model).equals(varImp(direct))
    assert residuals(fit).equals(residuals(direct))
    assert fitted(fit).index.equals(cars.index)
    with pytest.raises(TypeError, match="Pass its `finalModel`"):
        coef(fit)


def test_other_r_class_is_named_by_predict(r, tmp_path):
    saved = r(SERIALIZE_IN_R + "serialize_bytes(loess(mpg ~ wt, mtcars))")
    model = read_serialized(saved, tmp_path)
    assert model["n"] == 32
    with pytest.raises(TypeError, match=r"class 'loess'\. readRDS converts the classes .*lm"):
        predict(model, data("mtcars"))


@pytest.mark.parametrize(
    ("formula", "family", "link"),
    [
        ("Week ~ Ozone + Month", "binomial", "logit"),
        ("Month ~ Temp + Wind", "binomial", "cloglog"),
        ("I(Ozone > 40) ~ 0 + Wind + scale(Temp)", "quasibinomial", "probit"),
        ("Ozone ~ Month + log(Wind)", "poisson", "log"),
        ("Ozone ~ Solar + Temp", "Gamma", "log"),
        ("Temp ~ Wind + Week", "inverse.gaussian", "1/mu^2"),
        ("Ozone ~ .", "gaussian", "identity"),
    ],
)
@pytest.mark.filterwarnings("ignore:glm.fit")
def test_glm_matches_r(formula, family, link, r, assert_matches_r, tmp_path):
    air = load_air().astype({"Week": "category"})
    newdata = air.iloc[::9]
    expected = r(
        SERIALIZE_IN_R
        + f"""
        model <- glm({formula}, {family}("{link}"), data)
        response <- predict(model, newdata, "response", se.fit = TRUE)
        types <- c("deviance", "pearson", "working", "response")
        list(bytes = serialize_bytes(model), link = unname(predict(model, newdata)),
             response = unname(cbind(response$fit, response$se.fit)),
             residuals = unname(sapply(types, residuals, object = model)),
             importance = varImp(model), printout = capture.output(model),
             summary = capture.output(summary(model)))
        """,
        data=air,
        newdata=newdata,
    )
    model = glm(formula, family, air, link=link)
    from_r = read_serialized(expected["bytes"], tmp_path)
    for actual in (model, save_and_load(model, tmp_path), from_r):
        response = predict(actual, newdata, "response", se_fit=True)
        types = ("deviance", "pearson", "working", "response")
        all_residuals = np.column_stack([residuals(actual, type) for type in types])
        with_errors = np.column_stack([response.fit, response["se_fit"]])
        assert_matches_r("glm", "link", predict(actual, newdata), expected["link"])
        assert_matches_r("glm", "response", with_errors, expected["response"])
        assert_matches_r("glm", "residuals", all_residuals, expected["residuals"])
        with emulate(caret="7.0-1"):
            assert_matches_r("glm", "importance", varImp(actual), expected["importance"])
        assert len(varImp(actual)) == actual.rank - actual.intercept
        assert drop_call(str(actual)) == drop_call("\n".join(expected["printout"]))
        assert drop_call(str(summary(actual))) == drop_call("\n".join(expected["summary"]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda air: glm("Week ~ Wind", air), "`family` must be a name"),
        (lambda air: glm("Week ~ Wind", data=air), 'must be "binomial"'),
        (lambda air: glm("Temp ~ Wind", data=air, maxitt=5), "glm has no argument 'maxitt'"),
        (lambda air: lm("Week ~ Wind", air), "does not support classification"),
        (lambda air: lm("Ozone ~ Wind", air, na_action="fail"), "The rows 4, 9, .* missing"),
        (lambda air: lm("Ozone ~ Wind", air, na_action="pass"), "outcome has missing"),
        (lambda air: lm("Temp ~ Wind", air, subset=air["Day"] > 40), "No row is left"),
        (lambda air: lm("Temp ~ Wind"), "needs `data`"),
        (lambda air: lm("Temp ~ Wind", air).predict(air[["Day"]]), "lacks the columns 'Wind'"),
    ],
)
def test_invalid_call_names_the_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(load_air())


def test_binomial_counts_from_r_predict(r, assert_matches_r, tmp_path):
    expected = r(
        SERIALIZE_IN_R
        + """
        model <- glm(cbind(carb, gear) ~ wt, binomial, mtcars)
        list(bytes = serialize_bytes(model), response = unname(predict(model, mtcars, "response")))
        """
    )
    predicted = predict(read_serialized(expected["bytes"], tmp_path), data("mtcars"), "response")
    assert_matches_r("glm", "response", predicted, expected["response"])
