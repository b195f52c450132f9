"""`prcomp`, and its bare objects from R."""

import numpy as np
import pytest

from caretpy import data, plot, prcomp, predict, summary
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load


@pytest.mark.parametrize(
    ("row_count", "column_count", "arguments"),
    [
        (208, 12, {}),
        (208, 5, {"center": False, "scale_": True}),
        (20, 14, {"scale_": True, "tol": 0.3}),
        (10, 30, {"center": np.linspace(0, 1, 30), "rank_": 4}),
    ],
)
def test_prcomp_matches_r(row_count, column_count, arguments, r, assert_matches_r, tmp_path):
    sonar = data("Sonar")
    x, newdata = sonar.iloc[:row_count, :column_count], sonar.iloc[-5:, ::-1]
    expected = r(
        SERIALIZE_IN_R
        + """
        model <- do.call(prcomp, c(list(x), arguments))
        list(bytes = serialize_bytes(model), sdev = model$sdev, rotation = unname(model$rotation),
             x = unname(model$x), predicted = unname(predict(model, newdata[-1])),
             printout = capture.output(model), summary = capture.output(summary(model)))
        """,
        x=x,
        newdata=newdata,
        arguments={name.replace("_", "."): value for name, value in arguments.items()},
    )
    model = prcomp(x, **arguments)
    from_r = read_serialized(expected["bytes"], tmp_path)
    for actual in (model, save_and_load(model, tmp_path), from_r):
        assert_matches_r("prcomp", "sdev", actual.sdev, expected["sdev"])
        assert_matches_r("prcomp", "rotation", actual.rotation.to_numpy(), expected["rotation"])
        assert_matches_r("prcomp", "x", actual.x.to_numpy(), expected["x"])
        assert_matches_r(
            "prcomp", "new", predict(actual, newdata).to_numpy(), expected["predicted"]
        )
        assert str(actual).split("\n") == list(expected["printout"])
        assert str(summary(actual)).split("\n") == list(expected["summary"])


def test_formula_omits_incomplete_rows_as_r_does(r, assert_matches_r, tmp_path):
    air = data("airquality")
    expected = r(
        SERIALIZE_IN_R
        + """
        model <- prcomp(~ Ozone + Wind + Temp, air, scale. = TRUE)
        list(x = unname(model$x), bytes = serialize_bytes(model))
        """,
        air=air,
    )
    model = prcomp("~ Ozone + Wind + Temp", air, scale_=True)
    for actual in (model, read_serialized(expected["bytes"], tmp_path)):
        assert_matches_r("prcomp", "x", actual.x.to_numpy(), expected["x"])
        assert np.allclose(predict(actual, air).dropna(), actual.x)
        assert actual.x.index.equals(air["Ozone"].dropna().index)
    assert np.array_equal(plot(model).data["Variances"], model.sdev**2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: prcomp(data("iris")), "needs numeric columns"),
        (lambda: prcomp("~ .", data("iris")), "needs numeric columns"),
        (lambda: prcomp(data("airquality")), "have missing values"),
        (lambda: prcomp(data("mtcars").assign(wt=1), scale_=True), "columns 'wt'"),
        (lambda: prcomp(data("mtcars"), center=[1, 2]), "2 values for 11 columns"),
    ],
)
def test_invalid_call_names_the_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
