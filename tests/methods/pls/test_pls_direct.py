"""`plsr` and `plsda` called directly, and their bare objects from R."""

import numpy as np
import pytest

from caretpy import (
    coef,
    data,
    fitted,
    plsda,
    plsr,
    predict,
    residuals,
    runif,
    set_seed,
    summary,
    train,
    trainControl,
    varImp,
)
from tests.support.cases import load_xy
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load

REGRESSION = """
library(pls, warn.conflicts = FALSE)
set.seed(3)
names(arguments) <- sub("_", ".", names(arguments))
model <- do.call("plsr", c(list(as.formula(formula), data = quote(frame)), arguments))
list(after = runif(1), printout = capture.output(model), summary = capture.output(summary(model)),
     bytes = serialize_bytes(model), importance = varImp(model)$Overall,
     coef = unname(drop(coef(model, 2, intercept = TRUE))), RMSEP = unname(RMSEP(model)$val[, 1, ]),
     parts = unname(drop(coef(model, comps = 2:3))), predicted = unname(drop(predict(model, new))),
     selected = unname(drop(predict(model, new, comps = c(1, 3)))),
     fitted = unname(drop(fitted(model))), residuals = unname(drop(residuals(model))))
"""


@pytest.mark.parametrize(
    ("name", "formula", "arguments"),
    [
        ("mtcars", "mpg ~ .", {}),
        ("mtcars", "log(mpg) ~ .", {"ncomp": 4, "scale": True, "validation": "LOO"}),
        ("airquality", "Ozone ~ .", {"validation": "CV", "method": "simpls"}),
        ("Servo", "Class ~ .", {"ncomp": 9, "validation": "CV", "length_seg": 30}),
        ("iris", "Sepal.Length ~ .", {"validation": "CV", "segments": 4, "segment_type": "cons"}),
    ],
    ids=["plain", "LOO", "missing", "factors", "consecutive"],
)
def test_plsr_matches_r(name, formula, arguments, r, assert_matches_r, tmp_path):
    frame = data(name)
    new = frame.dropna().iloc[::9]
    variables = {"frame": frame, "new": new, "formula": formula, "arguments": arguments}
    expected = r(SERIALIZE_IN_R + REGRESSION, **variables)
    set_seed(3)
    model = plsr(formula, frame, **arguments)
    assert runif(1) == expected["after"]
    assert str(summary(model)).split("\n") == list(expected["summary"])
    printout = "\n".join(expected["printout"])
    for actual in (
        model,
        save_and_load(model, tmp_path),
        read_serialized(expected["bytes"], tmp_path),
    ):
        assert str(actual).partition("Call:")[:2] == printout.partition("Call:")[:2]
        assert summary(actual).explained.round(8).equals(summary(model).explained.round(8))
        results = {
            "importance": varImp(actual),
            "coef": coef(actual, 2, intercept=True),
            "RMSEP": actual.RMSEP(),
            "parts": coef(actual, comps=[2, 3]),
            "predicted": predict(actual, new),
            "selected": predict(actual, new, comps=[1, 3]),
            "fitted": fitted(actual),
            "residuals": residuals(actual),
        }
        for stage, values in results.items():
            assert_matches_r("plsr", stage, values.to_numpy().squeeze(), expected[stage])


CLASSIFICATION = """
set.seed(3)
model <- plsda(x, y, ncomp = 4, validation = validation)
library(pls, warn.conflicts = FALSE)
plain <- structure(model, class = "mvr")  # R's summary fails on a plsda
list(printout = capture.output(model), summary = capture.output(summary(plain)),
     bytes = serialize_bytes(model), classes = predict(model, x), several = predict(model, x, 2:3),
     prob = unname(predict(model, x, type = "prob")[, , 1]), importance = varImp(model),
     raw = unname(predict(model, x, 2, "raw")[, , 1]), coef = unname(coef(model)[, , 1]))
"""


@pytest.mark.parametrize(("name", "validation"), [("Sonar", "none"), ("oil", "CV")])
def test_plsda_matches_r(name, validation, r, assert_matches_r, tmp_path):
    x, y = load_xy(name)
    x, y = x.iloc[::2, :12], y[::2]
    expected = r(SERIALIZE_IN_R + CLASSIFICATION, x=x, y=y, validation=validation)
    set_seed(3)
    model = plsda(x, y, 4, validation=validation)
    for actual in (
        model,
        save_and_load(model, tmp_path),
        read_serialized(expected["bytes"], tmp_path),
    ):
        assert str(actual).split("\n") == list(expected["printout"])
        assert str(summary(actual)).split("\n") == list(expected["summary"])
        results = {
            "classes": predict(actual, x),
            "several": predict(actual, x, [2, 3]),
            "prob": predict(actual, x, type="prob").to_numpy(),
            "raw": predict(actual, x, 2, type="raw").to_numpy(),
            "coef": coef(actual).to_numpy(),
            "importance": varImp(actual),
        }
        for stage, values in results.items():
            assert_matches_r("plsda", stage, values, expected[stage])


def test_matrix_term_from_r_predicts_from_its_columns(r, assert_matches_r, tmp_path):
    x, y = load_xy("mtcars")
    expected = r(
        SERIALIZE_IN_R
        + """model <- pls::plsr(y ~ spectra, 2, data = data.frame(y, spectra = I(as.matrix(x))))
        list(bytes = serialize_bytes(model),
             scores = unname(predict(model, as.matrix(x), type = "scores")))""",
        x=x,
        y=y,
    )
    for model in (read_serialized(expected["bytes"], tmp_path), plsr(x, y, 2)):
        assert_matches_r(
            "plsr", "scores", predict(model, x, type="scores").to_numpy(), expected["scores"]
        )


def test_final_model_works_as_a_direct_call_does():
    x, y = load_xy("mtcars")
    fit = train(x, y, "kernelpls", tuneGrid={"ncomp": 3}, trControl=trainControl("none"))
    direct = plsr(x, y, 3)
    np.testing.assert_allclose(predict(fit.finalModel, x, 3), fit.predict(x))
    np.testing.assert_allclose(residuals(fit.finalModel), residuals(direct))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ncomp": 11}, "`ncomp`"),
        ({"center": False}, "center=False"),
        ({"validation": "CV", "segments": [[0, 1], [2]]}, "each row index from 0 to 31"),
        ({"jackknife": True}, "jackknife"),
    ],
)
def test_invalid_argument_is_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        plsr("mpg ~ .", data("mtcars"), **arguments)
