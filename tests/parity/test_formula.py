from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caretpy import class2ind, dummyVars, emulate, rnorm, runif, set_seed, train, trainControl
from caretpy.inputs.contrasts import build_contrast_matrix
from caretpy.inputs.formula import LOGICAL, Design, Polynomials, Scaling, fit_design
from caretpy.rcompat.factors import Levels
from tests.support.cases import Case, build_parity_test, load_cached_data

test_train = build_parity_test(
    [
        Case("mtcars", "knn", formula="log(mpg) ~ poly(wt, 2) * factor(am) + scale(hp)"),
        Case("mtcars:classes", "knn", formula="factor(am) ~ wt + qsec + hp"),
        Case("esoph", "pls", formula="ncases ~ agegp * tobgp + alcgp"),
    ]
)

MODEL_MATRIX = """
    frame <- model.frame(as.formula(formula), data)
    terms <- terms(frame)
    new <- model.frame(terms, data[1:6, ], xlev = .getXlevels(terms, frame))
    x <- model.matrix(terms, frame)
    kept <- colnames(x) != "(Intercept)"
    list(names = paste(colnames(x)[kept], collapse = "|"), training = c(0, x[, kept]),
         new = c(0, model.matrix(terms, new)[, kept]))"""


def build_mixed_frame(n=16):
    set_seed(5)
    rows = np.arange(n)
    return pd.DataFrame(
        {
            "a": rnorm(n),
            "f": pd.Categorical.from_codes(rows % 3, ["w", "u", "v"]),
            "y": runif(n, 1, 3),
            "o": pd.Categorical.from_codes(rows // 2 % 5, list("lmhxz"), ordered=True),
            "b.2": runif(n, 1, 9),
            "text": np.where(rows % 5 < 2, "Yes", "no"),
            "flag": rows % 7 < 3,
            "größe": rows % 4 + 1,
        }
    )


def check_model_matrix(formula, r, assert_matches_r):
    frame = build_mixed_frame()
    expected = r(MODEL_MATRIX, formula=formula, data=frame)
    design = fit_design(formula, frame, drop_unused=False)
    training = design.build_training_predictors(frame, np.arange(len(frame)))
    assert ["|".join(training.names)] == list(np.ravel(expected["names"]))
    for stage, x in {"training": training, "new": design.build_predictors(frame[:6])}.items():
        actual = np.append(0, x.values.ravel("F"))
        assert_matches_r("formula", f"model matrix: {stage}", actual, np.ravel(expected[stage]))


FORMULAS = {
    "dot": "y ~ .",
    "dot-less": "log(y) ~ . - f - a + I(a^2)",
    "dot-squared": "y ~ (. - o)^2",
    "order-of-variables": "y ~ größe:a + . + f:a",
    "cube": "y ~ (a + f + text + flag)**3 - a:f",
    "no-margins": "y ~ f:text + a:o + flag:größe",
    "nested": "y ~ f/(a + text) + o %in% flag",
    "no-intercept": "y ~ a + o * f - 1",
    "zero": "~ 0 + a:flag + flag:a:f",
    "intercept-back": "y ~ -1 + f + 1",
    "response-on-right": "y ~ y + a",
    "arithmetic": "y ~ I(-a^2+b.2^3/2-(a*1e5)) + I(größe%%2) + I(größe%/%2L) + I(2^-a)",
    "comparisons": "y ~ I(a>0) * I(f=='u') + I(!flag&a<.50|b.2>=5) + I(flag*a) + I(text!=\"no\")",
    "logarithms": "y ~ log(b.2) + log2(b.2) + log10(b.2) + log1p(b.2) + log(b.2,base=3)",
    "others": "y ~ exp(a) + sqrt(abs(a)) + as.numeric(o) + as.numeric(flag)",
    "poly": "y ~ poly(a,3):f + poly(b.2,degree=2,raw=T) + poly(log(b.2),1)",
    "scale": "y ~ scale(a) + scale(b.2,FALSE) + scale(größe,center=-2,scale=FALSE)",
    "factor": "y ~ factor(größe) * as.factor(flag) + factor(o) + factor(a > 0)",
}


@pytest.mark.parametrize("name", FORMULAS)
def test_model_matrix(name, r, assert_matches_r):
    check_model_matrix(FORMULAS[name], r, assert_matches_r)


def combine_terms(parts):
    operators = st.sampled_from(["+", "+", "*", ":", "/", "%in%"])
    return st.builds("({} {} {})".format, parts, operators, parts) | parts.map("({})^2".format)


VARIABLES = st.sampled_from(["a", "f", "o", "text", "flag", "poly(b.2, 2)", "factor(größe)"])
TERMS = st.recursive(VARIABLES, combine_terms, max_leaves=6)


@pytest.mark.live
@settings(max_examples=30)
@given(kept=TERMS, dropped=TERMS, intercept=st.sampled_from(["", "- 1"]))
def test_random_formulas(kept, dropped, intercept, r, assert_matches_r):
    check_model_matrix(f"y ~ {kept} - {dropped} {intercept}", r, assert_matches_r)


@pytest.mark.live  # the last bits depend on the processor, in R too
def test_polynomials_have_the_same_last_bits(r, assert_matches_r):
    for n in (*range(2, 13), 24, 31, 40):
        actual = build_contrast_matrix(
            np.arange(n, dtype=float), Levels(tuple(range(n)), ordered=True)
        )
        assert_matches_r(
            "formula", "contr.poly", actual.ravel("F"), np.ravel(r("c(contr.poly(n))", n=n)), 0
        )
    cars = load_cached_data("mtcars")
    design = fit_design("mpg ~ poly(hp, 4) + log(wt)", cars, drop_unused=False)
    actual = design.build_training_predictors(cars, np.arange(len(cars))).values.ravel("F")
    assert_matches_r(
        "formula", "poly", actual, r("c(poly(cars$hp, 4), log(cars$wt))", cars=cars), 0
    )


def test_design_from_saved_r_terms_matches_r(r, assert_matches_r):
    frame, formula = build_mixed_frame(), "y ~ poly(a, 2) + scale(b.2) + factor(größe) + o + flag"
    saved = r(
        """frame <- model.frame(as.formula(formula), data)
        predvars <- attr(terms(frame), "predvars")
        list(coefs = predvars[[3]]$coefs, scaling = unlist(as.list(predvars[[4]])[3:4]),
             xlevels = .getXlevels(terms(frame), frame),
             x = unname(model.matrix(terms(frame), frame)[, -1]))""",
        formula=formula,
        data=frame,
    )
    fitted_terms = {
        text: Levels(tuple(labels), text == "o") for text, labels in saved["xlevels"].items()
    }
    fitted_terms["poly(a, 2)"] = Polynomials(*map(tuple, saved["coefs"].values()))
    fitted_terms["scale(b.2)"] = Scaling(*saved["scaling"])
    design = Design.from_fitted_terms(formula, fitted_terms | {"flag": LOGICAL})
    assert_matches_r("formula", "saved terms", design.build_predictors(frame).values, saved["x"])


def load_airquality_with_labels():
    air = load_cached_data("airquality")
    return air.assign(month=air["Month"].map("m{}".format), half=pd.Categorical(air["Day"] > 15))


@pytest.mark.parametrize(
    ("formula", "r_subset", "subset"),
    [
        ("Ozone ~ . - Solar.R - Month", "TRUE", None),
        ("log(Ozone) ~ poly(Wind, 2) + month + half", "Month > 5", lambda air: air["Month"] > 5),
        ("Temp ~ log(Day - 3) + scale(Wind)", "Day != 3", lambda air: air["Day"] != 3),
        ("Temp ~ Wind + Solar.R", "c(90:1, 5:9)", lambda air: np.r_[89:-1:-1, 4:9]),
    ],
    ids=["subtracted", "lost-level", "infinite-left-out", "row-numbers"],
)
def test_na_action_subset_and_weights(formula, r_subset, subset, r, assert_matches_r):
    air = load_airquality_with_labels()
    weights = np.where(np.arange(len(air)) == 40, np.nan, 1 + np.arange(len(air)) % 3)
    expected = r(
        f"""set.seed(2)
        fit <- train({formula}, air, method = "lm", weights = weights, subset = {r_subset},
                     na.action = na.omit, trControl = trainControl("cv", 3))
        list(names = fit$coefnames, scores = fit$results[-1], coef = unname(coef(fit$finalModel)))
        """,
        air=air,
        weights=weights,
    )
    rows = subset and subset(air)
    # By default, the copies of a repeated row share a fold.
    with emulate(caret="7.0-1") if isinstance(rows, np.ndarray) else nullcontext():
        fit = train(
            formula, air, "lm", weights=weights, subset=rows, na_action="omit",
            trControl=trainControl("cv", 3), seed=2,
        )  # fmt: skip
    assert fit.coefnames == list(expected["names"])
    assert_matches_r("formula", "rows: scores", fit.results.iloc[:, 1:], expected["scores"])
    assert_matches_r(
        "formula", "rows: coefficients", fit.finalModel.coefficients.array, expected["coef"]
    )


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ .", {}),
        ("~ . - a", {"fullRank": True, "sep": "_"}),
        ("f ~ a + text + code", {"sep": None}),
        ("~ f * text + a:code + factor(größe)", {}),
        ("~ f + text + o - 1", {"levelsOnly": True, "fullRank": True}),
    ],
    ids=["default", "full-rank", "no-sep", "interactions", "levels-only"],
)
def test_dummy_vars(formula, options, r, assert_matches_r):
    frame = build_mixed_frame().assign(code=pd.Categorical([0, 1] * 8, [0, 1, 7]))
    frame.loc[2, "f"] = frame.loc[3, "a"] = np.nan
    expected = r(
        """data$text <- factor(data$text)
        form <- as.formula(formula, globalenv())
        encoder <- do.call(dummyVars, c(list(form, data), options))
        list(x = as.data.frame(predict(encoder, data)), text = capture.output(print(encoder)))""",
        formula=formula,
        data=frame,
        options=options,
    )
    encoder = dummyVars(formula, frame, **options)
    encoded = encoder.predict(frame)
    assert list(encoded) == list(expected["x"])
    assert_matches_r("dummyVars", "matrix", encoded.to_numpy(), expected["x"].to_numpy())
    assert str(encoder).split("\n") == list(expected["text"])


def test_class2ind(r, assert_matches_r):
    frame = build_mixed_frame()
    expected = r(
        "list(unname(class2ind(data$o)), unname(class2ind(factor(data$text), drop2nd = TRUE)))",
        data=frame,
    )
    assert list(class2ind(frame["o"])) == list("lmhxz")
    assert_matches_r("class2ind", "matrix", class2ind(frame["o"]).to_numpy(), expected[0], 0)
    assert_matches_r("class2ind", "drop2nd", class2ind(frame["text"], drop2nd=True), expected[1], 0)
