"""Argument validation, edge cases and coefficient labels of glmnet."""

import numpy as np
import pandas as pd
import pytest

from caretpy import train, trainControl
from tests.support.cases import load_xy

NO_RESAMPLING = trainControl("none")
GRID = {"alpha": 1, "lambda": 0.1}


@pytest.mark.parametrize(
    ("data", "method", "arguments", "message"),
    [
        ("iris", "glmnet", {"family": "binomial"}, "'multinomial'"),
        ("mtcars", "glmnet", {"penalty_factor": [1, 2]}, "2 values, but glmnet is given 10"),
        ("mtcars", "glmnet", {"penalty_factor": 0}, "at least one column"),
        ("mtcars", "glmnet", {"lower_limits": 1}, "not be positive"),
        ("mtcars", "glmnet", {"lambda_": "small"}, "must be a number"),
        ("mtcars", "glmnet", {"lambda_min_ratio": 1}, "below 1"),
        ("mtcars", "glmnet", {"control": {"thresh": 1}, "thresh": 1}, "Remove one"),
    ],
)
def test_invalid_argument_raises(data, method, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train(*load_xy(data), method, tuneGrid=GRID, trControl=NO_RESAMPLING, **arguments)


def test_glmnet_on_one_column_is_a_soft_threshold():
    x, y = load_xy("mtcars")
    fit = train(x[["wt"]], y, "glmnet", tuneGrid=GRID, trControl=NO_RESAMPLING)
    slope = np.polyfit(x["wt"], y, 1)[0] + GRID["lambda"] / x["wt"].std(ddof=0)
    assert fit.finalModel.coef()["wt"] == pytest.approx(slope)
    assert "single column" in fit.differences[0]


def test_glmnet_error_names_rare_class():
    x, y = load_xy("iris")
    with pytest.raises(ValueError, match="'virginica' has fewer"):
        train(x[:101], y[:101], "glmnet")


def test_glmnet_labels_its_path():
    x, y = load_xy("iris")
    model = train(x, y, "glmnet", tuneGrid=GRID, trControl=NO_RESAMPLING, nlambda=5).finalModel
    at_third = model.coef(s=model.lambda_[2])["setosa"]
    expected = pd.concat(
        [pd.Series({"(Intercept)": model.a0["s2"]["setosa"]}), model.beta["setosa"]["s2"]]
    )
    pd.testing.assert_series_equal(at_third, expected, check_names=False)
