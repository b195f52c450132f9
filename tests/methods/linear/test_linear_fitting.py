"""Argument validation, warnings and deviations from R in lm and glm."""

import numpy as np
import pytest

from caretpy import train, trainControl
from tests.support.cases import load_xy

NO_RESAMPLING = trainControl("none")


@pytest.mark.parametrize(
    ("data", "method", "arguments", "message"),
    [
        ("Sonar", "glm", {"family": "poisson"}, "`family` must be one of 'binomial'"),
        ("Sonar", "glm", {"family": "binomial(link='probit')"}, 'link="probit"'),
        ("Sonar", "glm", {"link": "probit"}, "needs its `family`"),
        ("Sonar", "glm", {"family": "binomial", "link": "sqrt"}, "`link` must be one of"),
        ("Sonar", "glm", {"control": {"maxiter": 5}}, "Did you mean 'maxit'"),
        ("Sonar", "glm", {"control": {}, "maxit": 5}, "inside it"),
        ("Sonar", "glm", {"epsilon": 0}, "above 0"),
        ("mtcars", "glm", {"family": "binomial"}, "from 0 to 1"),
        ("iris", "glm", {}, "at most 2 classes"),
    ],
)
def test_invalid_argument_raises(data, method, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train(*load_xy(data), method, trControl=NO_RESAMPLING, **arguments)


def test_separation_warns():
    x, y = load_xy("iris")
    with pytest.warns(UserWarning, match="glm.fit") as caught:
        fit = train(x, y == "setosa", "glm", trControl=NO_RESAMPLING)
    assert [str(warning.message) for warning in caught] == [
        "glm.fit: algorithm did not converge",
        "glm.fit: fitted probabilities numerically 0 or 1 occurred",
    ]
    assert not fit.finalModel.converged


def test_level_absent_from_resample_is_predicted_and_recorded():
    x, y = load_xy("warpbreaks")
    control = trainControl("cv", index={"a": np.flatnonzero(x["tension"] != "H")})
    with pytest.warns(UserWarning, match="aliased"):
        fit = train(x, y, "lm", trControl=control)
    assert np.isfinite(fit.results["RMSE"]).all()
    assert "absent" in fit.differences[0]
