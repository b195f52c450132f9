import numpy as np
import pandas as pd
import pytest

from caretpy import train, trainControl, twoClassSummary
from caretpy.methods.glmnet.from_r import convert_final_model
from caretpy.parity.bridge import run_r
from caretpy.rcompat.objects import to_python
from tests.support.cases import Case, build_parity_test, load_xy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
PROBABILITIES = {"classProbs": True}
RANDOM = {"search": "random"}
RIDGE_AND_LASSO = {"alpha": [1, 0], "lambda_": [0.02, 0.3, 0.1]}

test_train = build_parity_test(
    [
        Case("mtcars", "glmnet", tuneLength=4, weighted=True),
        Case("gasoline", "glmnet", control=RANDOM),
        Case("Servo", "glmnet", formula=True, tuneGrid=RIDGE_AND_LASSO),
        Case("Sonar", "glmnet", tuneLength=2, metric="ROC", control=ROC, nlambda=20),
        Case("GermanCredit", "glmnet", tuneLength=2, control={"savePredictions": "none"}),
        Case("HouseVotes84", "glmnet", formula=True, na_action="omit", weighted=True,
             prepare=lambda frame: frame.dropna(), tuneGrid=RIDGE_AND_LASSO, emulated=True),
        Case("iris", "glmnet", control=PROBABILITIES, tuneLength=2, lambda_min_ratio=0.01),
        Case("Vehicle", "glmnet", tuneGrid=RIDGE_AND_LASSO, lambda_min_ratio=0.02, nlambda=15,
             control={"savePredictions": "none"}),
        Case("Glass", "glmnet", control=RANDOM, tuneLength=2, lambda_min_ratio=0.05, nlambda=15),
        # The classes are balanced and no column enters, so rounding alone picks the class.
        Case("Sonar:tied", "glmnet", tuneGrid={"alpha": 1, "lambda": [0.1, 5]}, nlambda=5,
             control={"sampling": "down", "savePredictions": "all"}),
    ]
)  # fmt: skip

PATH_SCRIPT = """
arguments <- c(list(x = x, y = y, trControl = trainControl("none")), arguments)
fit <- do.call(train, arguments)
m <- fit$finalModel
dense <- function(b) if (is.list(b)) sapply(b, as.matrix) else as.vector(as.matrix(b))
list(
  path = list(lambda = m$lambda, dev.ratio = m$dev.ratio, df = unname(m$df), a0 = unname(m$a0),
              nulldev = m$nulldev, npasses = m$npasses),
  coef = unname(dense(coef(m, s = 0.07))),
  importance = unname(as.matrix(fit$modelInfo$varImp(m))), predictors = predictors(fit),
  printout = tail(capture.output(m), length(m$lambda) + 1)
)
"""
PATHS = {
    "gaussian": ("mtcars", 0.5, {}),
    "ridge": ("mtcars", 0, {"standardize": False, "control": {"thresh": 1e-10}}),
    "origin": ("mtcars", 1, {"intercept": False, "penalty_factor": [0, np.inf, *range(1, 9)]}),
    "limits": ("mtcars", 1, {"lower_limits": -1, "upper_limits": 0, "nlambda": 30}),
    "screened": ("gasoline", 0.8, {"type_gaussian": "naive", "dfmax": 20}),
    "binomial": ("Sonar", 1, {"nlambda": 30, "lambda_min_ratio": 0.002}),
    "given": ("Sonar", 0.3, {"lambda_": [0.01, 0.2, 0.05], "intercept": False}),
    "unconverged": ("Sonar", 0.3, {"maxit": 200}),
    "two-classes": ("Sonar", 0.5, {"family": "multinomial", "dfmax": 15}),
    "multinomial": ("Glass", 0.4, {"nlambda": 20, "lambda_min_ratio": 0.02}),
    "median": ("Vehicle", 1, {"nlambda": 10, "lambda_min_ratio": 0.05}),
}


def fit_path(name):
    data, alpha, arguments = PATHS[name]
    x, y = load_xy(data)
    grid = {"alpha": alpha, "lambda": 0.05}
    return x, y, train(x, y, "glmnet", tuneGrid=grid, trControl=trainControl("none"), **arguments)


def build_r_arguments(name):
    _, alpha, arguments = PATHS[name]
    grid = pd.DataFrame({"alpha": [float(alpha)], "lambda": [0.05]})
    r_arguments = {key.rstrip("_").replace("_", "."): value for key, value in arguments.items()}
    return {"method": "glmnet", "tuneGrid": grid, **r_arguments}


@pytest.mark.parametrize("name", PATHS)
def test_path_matches_r(name, r, assert_matches_r):
    x, y, fit = fit_path(name)
    expected = r(PATH_SCRIPT, x=x, y=y, arguments=build_r_arguments(name))
    model = fit.finalModel
    path = {
        "lambda": model.lambda_,
        "dev.ratio": model.dev_ratio,
        "df": model.df,
        "a0": model.a0.to_numpy(),
        "nulldev": model.nulldev,
        "npasses": model.npasses,
    }
    assert_matches_r("glmnet", "path", path, expected["path"])
    assert_matches_r("glmnet", "coefficients", model.coef(s=0.07).to_numpy(), expected["coef"])
    assert_matches_r(
        "glmnet", "varImp", fit.modelInfo.varImp(model).to_numpy(), expected["importance"]
    )
    assert fit.modelInfo.predictors(model) == list(expected["predictors"])
    assert str(model).split("\n")[3:] == list(expected["printout"])


@pytest.mark.live
@pytest.mark.parametrize("name", ["gaussian", "given", "multinomial"])
def test_imported_model_equals_fitted_model(name, assert_matches_r):
    x, y, fit = fit_path(name)
    code = """
    m <- do.call(train, c(list(x = x, y = y, trControl = trainControl("none")), arguments))
    m$finalModel$call <- NULL
    m$finalModel
    """
    saved = run_r(code, x=x, y=y, arguments=build_r_arguments(name))
    fitted = fit.finalModel
    imported = convert_final_model(saved, fitted.xNames, {}, fitted.levels, fit.bestTune)
    assert_matches_r("glmnet", "saved model", imported.coef().to_numpy(), fitted.coef().to_numpy())
    assert_matches_r("glmnet", "saved path", imported.df, to_python(saved)["df"])
    assert str(imported) == str(fitted)
    with pytest.raises(ValueError, match="saved"):
        convert_final_model(saved, fitted.xNames[1:], {}, fitted.levels, fit.bestTune)


@pytest.mark.live
def test_length_of_path_stalled_by_a_limit_matches_r():
    length = """length(suppressWarnings(
        glmnet::glmnet(as.matrix(x), factor(y), "binomial", lower.limits = 0))$lambda)"""
    settings = {"tuneGrid": {"alpha": 1, "lambda": 0.01}, "trControl": trainControl("none")}
    for seed in range(20):
        random = np.random.default_rng(seed)
        x = pd.DataFrame(random.normal(size=(200, 5))).add_prefix("x")
        y = pd.Series(np.where(x @ [-2, 1, 0.5, 0, 0] + random.normal(size=200) > 0, "b", "a"))
        path = train(x, y, "glmnet", lower_limits=0, **settings).finalModel
        assert len(path.slopes) == np.ravel(to_python(run_r(length, x=x, y=y)))[0]
