import numpy as np
import pandas as pd
import pytest

from caretpy import runif, train, trainControl, twoClassSummary, varImp
from tests.support.cases import Case, build_parity_test, load_xy

ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
PROBS = {"classProbs": True}
SCALED = {"preProcess": ["center", "scale"], "trace": False}
SMALL = {"size": [1, 3], "decay": [0.1, 0]}
RANDOM = {"tuneLength": 2, "control": {"search": "random"}}


def drop_incomplete_rows(frame):
    return frame.dropna()


test_train = build_parity_test(
    [
        Case("Sonar", "nnet", tuneLength=2, metric="ROC", control=ROC, **SCALED),
        Case("HouseVotes84", "nnet", tuneGrid=SMALL, prepare=drop_incomplete_rows, weighted=True),
        Case("iris", "nnet", control={"method": "boot", **PROBS}),
        Case("Vehicle", "nnet", tuneGrid=SMALL, maxit=30, rang=0.1, skip=True),
        Case("Glass", "nnet", tuneGrid=SMALL, **SCALED),
        Case("oil", "nnet", tuneGrid=SMALL, control={"method": "boot"}, emulated=True),
        Case("mtcars", "nnet", linout=True, maxit=300, **RANDOM, **SCALED),
        Case("Servo", "nnet", tuneGrid=SMALL, linout=True, reltol=1e-4),
        Case("tecator", "nnet", tuneGrid=SMALL, linout=True, weighted=True, maxit=40, **SCALED),
        Case("Sonar", "multinom", metric="ROC", control=ROC, **SCALED),
        Case("iris", "multinom", tuneLength=5, weighted=True, control=PROBS),
        Case("scat", "multinom", prepare=drop_incomplete_rows, abstol=0.5, **RANDOM),
        Case("Glass", "multinom", tuneLength=2, maxit=200),
        Case("oil", "multinom", tuneLength=2),
    ]
)

FIT_SCRIPT = """
set.seed(5)
trace <- capture.output(fit <- do.call(train, c(
  list(x, y, method, weights = weights, tuneGrid = as.data.frame(grid),
       trControl = trainControl("none", seeds = list(5))), arguments)))
net <- fit$finalModel
net$call <- NULL
list(
  generator = runif(1), trace = trace, coef = coef(net), value = net$value,
  convergence = net$convergence, fitted = unname(net$fitted.values),
  residuals = unname(net$residuals), printout = capture.output(print(net)),
  importance = tryCatch(varImp(fit, scale = FALSE)$importance, error = function(e) NULL),
  summary = capture.output(print(summary(net, Wald.ratios = TRUE))),
  errors = summary(net)$standard.errors, AIC = net$AIC
)
"""


def assert_final_model_matches_r(
    x, y, method, grid, r, assert_matches_r, capsys, weights=None, **arguments
):
    weights = None if weights is None else np.resize(weights, len(y))
    expected = r(
        FIT_SCRIPT, x=x, y=y, method=method, weights=weights, grid=grid, arguments=arguments
    )
    control = trainControl("none", seeds=[[5]])
    fit = train(
        x, y, method, tuneGrid=grid, trControl=control, weights=weights, trace=True, **arguments
    )
    net = fit.finalModel
    assert_matches_r(method, "generator", runif(1), expected["generator"], 0)
    assert capsys.readouterr().out.splitlines() == list(expected["trace"])
    assert_matches_r(method, "weights", net.coef(), expected["coef"], 0)
    assert list(net.coef().index) == list(expected["coef"].index)
    assert_matches_r(method, "criterion", net.value, expected["value"], 0)
    assert_matches_r(method, "convergence", net.convergence, expected["convergence"], 0)
    assert_matches_r(method, "fitted values", net.fitted_values, expected["fitted"], 0)
    assert_matches_r(method, "residuals", net.residuals, expected["residuals"], 0)
    assert str(net) == "\n".join(expected["printout"]).lstrip()
    if expected["importance"] is not None:  # caret has none for factors, or for size 0
        assert_matches_r(
            method, "importance", varImp(fit, scale=False).importance, expected["importance"]
        )
    return fit, expected


@pytest.mark.parametrize(
    ("name", "size", "arguments"),
    [
        ("Sonar", 4, {"weights": [1, 0, 2.5]}),
        ("iris", 3, {"maxit": 1000, "skip": True}),
        ("iris", 0, {"skip": True, "rang": 0}),
        ("iris", 2, {"maxit": 0}),
        ("esoph", 17, {"linout": True}),
        ("mtcars", 1, {"Wts": np.linspace(-0.01, 0.01, 13), "mask": np.arange(13) % 4 > 0}),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else None,
)
def test_network_and_trace_match_r(name, size, arguments, r, assert_matches_r, capsys):
    x, y = load_xy(name)
    y = y / y.max() if name == "mtcars" else y  # for a logistic output
    grid = {"size": size, "decay": 0.01}
    fit, expected = assert_final_model_matches_r(
        x, y, "nnet", grid, r, assert_matches_r, capsys, **arguments
    )
    assert str(fit.summary()) == "\n".join(expected["summary"])


@pytest.mark.parametrize(
    ("name", "columns"),
    [("Sonar", ["V1", "V11", "V36"]), ("scat", ["Site", "Number", "Mass"]), ("iris", None)],
    ids=["Sonar", "scat", "aliased"],
)
def test_coefficients_and_standard_errors_match_r(name, columns, r, assert_matches_r, capsys):
    x, y = load_xy(name)
    x = x[columns] if columns else pd.DataFrame({"a": x.iloc[:, 1], "b": 2 * x.iloc[:, 1]})
    grid = {"decay": 0.001}
    fit, expected = assert_final_model_matches_r(
        x, y, "multinom", grid, r, assert_matches_r, capsys, [1, 2, 0.5], Hess=True
    )
    summary = fit.summary(Wald_ratios=True)
    assert_matches_r("multinom", "standard errors", summary.standard_errors, expected["errors"])
    assert_matches_r("multinom", "AIC", summary.AIC, expected["AIC"])
    assert str(summary) == "\n".join(expected["summary"]).lstrip()


@pytest.mark.parametrize("name", ["Sonar", "iris"])
def test_hessian_matches_r(name, r, assert_matches_r):
    x, y = load_xy(name)
    x, weights = x.iloc[:, :2], np.resize([1, 2, 0.5], len(y))
    expected = r(
        """fit <- train(x, y, "multinom", weights = weights, tuneGrid = data.frame(decay = 0.1),
                        trControl = trainControl("none"), Hess = TRUE, trace = FALSE)
        unname(fit$finalModel$Hessian)""",
        x=x,
        y=y,
        weights=weights,
    )
    settings = {"tuneGrid": {"decay": 0.1}, "trControl": trainControl("none"), "weights": weights}
    with_hessian = train(x, y, "multinom", Hess=True, **settings).finalModel
    assert_matches_r("multinom", "Hessian", with_hessian.Hessian, expected)
    without_hessian = train(x, y, "multinom", Hess=False, **settings).finalModel
    assert without_hessian.Hessian is None
    with pytest.raises(ValueError, match="without Hess=False"):
        without_hessian.summary()
