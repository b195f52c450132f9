"""Default grids after preprocessing, and a model's `defaults`, which caret 7.1-0 changed."""

from contextlib import nullcontext

import pytest
from numpy.testing import assert_allclose

from caretpy import data, emulate, runif, set_seed, train, trainControl, update

GRID_CALL = """
    set.seed(1)
    control <- caret::trainControl("cv", 3, search = search, preProcOptions = options)
    fit <- caret::train(mpg ~ ., mtcars, method = method, preProcess = steps, trControl = control)
    list(grid = fit$results[[1]], RMSE = fit$results$RMSE, after = runif(1))"""


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "version", [pytest.param(v, marks=pytest.mark.caret(v)) for v in ("7.0-1", "7.1-0")]
)
@pytest.mark.parametrize(
    ("method", "steps", "search", "options"),
    [
        ("rf", "pca", "grid", {"pcaComp": 2}),
        ("rf", "corr", "random", {"thresh": 0.9}),
        ("rpart", "pca", "grid", {"thresh": 0.9}),
        ("knn", "ica", "random", {"ICAcomp": 3}),
        ("svmRadial", "pca", "grid", {"pcaComp": 3}),
    ],
    ids=["rf-pca", "rf-corr", "rpart-pca", "knn-ica", "svm-pca"],
)
def test_default_grid_after_preprocessing(method, steps, search, options, version, r):
    expected = r(GRID_CALL, method=method, steps=steps, search=search, options=options)
    control = trainControl("cv", number=3, search=search, preProcOptions=options)
    with emulate(caret=version) if version == "7.0-1" else nullcontext():
        set_seed(1)
        fit = train(
            "mpg ~ .", data=data("mtcars"), method=method, preProcess=steps, trControl=control
        )
    assert_allclose(fit.results.iloc[:, 0], expected["grid"], rtol=1e-8)
    assert_allclose(fit.results["RMSE"], expected["RMSE"], rtol=1e-8)
    assert runif(1) == expected["after"]


@pytest.mark.caret("7.1-0")
def test_defaults_fill_the_parameters_that_a_grid_omits(r):
    expected = r("""
        model <- list(
          library = NULL, type = "Regression", prob = NULL, defaults = list(shift = 2),
          parameters = data.frame(parameter = c("shift", "slope"), class = "numeric", label = ""),
          grid = function(...) NULL,
          fit = function(x, y, wts, param, ...)
            list(level = mean(y) + param$shift, slope = param$slope),
          predict = function(modelFit, newdata, ...) modelFit$level + modelFit$slope * newdata$wt)
        set.seed(1)
        caret::train(mtcars["wt"], mtcars$mpg, model, tuneGrid = data.frame(slope = c(-1, 1)),
                     trControl = caret::trainControl("cv", 3))$results""")
    model = {
        "parameters": ["shift", "slope"],
        "defaults": {"shift": 2},
        "fit": lambda x, y, wts, param, *_: (y.mean() + param["shift"], param["slope"]),
        "predict": lambda fitted, x: fitted[0] + fitted[1] * x["wt"],
    }
    cars, control = data("mtcars"), trainControl("cv", number=3)
    fit = train(
        cars[["wt"]], cars["mpg"], model, tuneGrid={"slope": [-1, 1]}, trControl=control, seed=1
    )
    assert list(fit.results) == list(expected)
    assert_allclose(fit.results.to_numpy(float), expected.to_numpy(float), rtol=1e-12)
    assert update(fit, {"slope": 3}).bestTune == {"shift": 2, "slope": 3}
