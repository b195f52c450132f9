from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from caretpy import data, emulate, predictors, train
from caretpy.methods.lars.from_r import convert_final_model
from caretpy.parity.bridge import run_r
from tests.support.cases import Case, build_parity_test, load_xy
from tests.support.corrections import NO_RESAMPLING

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

METHODS = ["enet", "ridge", "lasso", "lars"]


def select_wavelengths(frame):
    """Leave more columns than rows."""
    return frame.iloc[:, [*range(0, 400, 6), -1]]


test_train = build_parity_test(
    [
        *(Case("mtcars", method, tuneLength=4) for method in METHODS),
        *(Case("Servo", method, formula=True, control={"search": "random"}) for method in METHODS),
        *(Case("gasoline", method, prepare=select_wavelengths) for method in METHODS),
        Case("mtcars:lar", "lars", type="lar", tuneLength=8, normalize=False),
        Case("mtcars:stepwise", "lars", type="stepwise", tuneLength=8),
        Case("mtcars:origin", "lasso", intercept=False, max_steps=6),
        Case("mtcars:ignored", "enet", normalize=False, emulated=True),
    ]
)

CANDIDATES = {
    "enet": {"fraction": 0.4, "lambda": 0.01},
    "lasso": {"fraction": 0.2},
    "lars": {"fraction": 0.2},
}
TRAIN = 'train(x, y, method, tuneGrid = as.data.frame(grid), trControl = trainControl("none"))'
FINAL_MODEL = f"""
fit <- {TRAIN}
m <- fit$finalModel
list(
  fields = lapply(m[fields], function(value) as.vector(t(value))),
  points = lapply(modes, function(mode) {{
    unname(predict(m, as.matrix(x), s = c(1.5, 3), mode = mode)$fit)
  }}),
  printout = capture.output(m), predictors = predictors(fit)
)
"""


@pytest.mark.parametrize("method", CANDIDATES)
def test_final_model_matches_r(method, r, assert_matches_r):
    (x, y), grid = load_xy("mtcars"), CANDIDATES[method]
    fields = ["df", "Cp", "mu", "meanx", "normx"]
    fields += (
        ["beta", "lambda", "RSS", "R2"]
        if method == "lars"
        else ["beta.pure", "L1norm", "penalty", "sigma2"]
    )
    modes = ["step", "norm", "lambda" if method == "lars" else "penalty"]
    expected = r(FINAL_MODEL, x=x, y=y, method=method, grid=grid, fields=fields, modes=modes)
    fit = train(x, y, method, tuneGrid=grid, trControl=NO_RESAMPLING)
    model = fit.finalModel
    for name in fields:
        actual = getattr(model, name.replace(".", "_").replace("lambda", "lambda_"))
        assert_matches_r(method, name, np.ravel(actual), np.ravel(expected["fields"][name]))
    for mode, predictions in zip(modes, expected["points"], strict=True):
        actual = model.predict(x, s=[1.5, 3], mode=mode).to_numpy()
        assert_matches_r(method, f"predictions by {mode}", actual, predictions)
    assert str(model).split("\n") == list(expected["printout"])
    assert predictors(fit) == list(expected["predictors"])
    assert_allclose(x @ model.coefficients + model.intercept, fit.predict(x))


@pytest.mark.live
@pytest.mark.parametrize("method", CANDIDATES)
def test_imported_model_matches_native_fit(method):
    (x, y), grid = load_xy("mtcars"), CANDIDATES[method]
    saved = run_r(f"{TRAIN}$finalModel", x=x, y=y, method=method, grid=grid)
    fit = train(x, y, method, tuneGrid=grid, trControl=NO_RESAMPLING)
    imported = convert_final_model(saved, fit.data.x.names, {}, None, fit.bestTune)
    assert_allclose(replace(fit, finalModel=imported).predict(x), fit.predict(x))
    assert str(imported) == str(fit.finalModel)
    pd.testing.assert_frame_equal(imported.actions, fit.finalModel.actions)


@pytest.mark.parametrize("method", ["lasso", "lars"])
def test_path_ends_at_least_squares_with_collinear_columns(method):
    x, y = load_xy("mtcars")
    expected = train(x, y, "lm", trControl=NO_RESAMPLING).predict(x)
    x = x.assign(copy=x["wt"], total=x["hp"] + x["disp"])
    fit = train(x, y, method, tuneGrid={"fraction": 1}, trControl=NO_RESAMPLING)
    assert_allclose(fit.predict(x), expected, rtol=1e-9)


def test_singular_path_warns():
    x, y = load_xy("mtcars")
    with pytest.warns(UserWarning, match="collinear columns"):
        train(x.assign(total=x["hp"] + x["disp"]), y, "lasso")


def test_ridge_uses_the_arguments_that_caret_ignores():
    x, y = load_xy("mtcars")
    call = {"tuneGrid": {"lambda": 0.1}, "trControl": NO_RESAMPLING, "intercept": False}
    fit = train(x, y, "ridge", **call)
    assert fit.finalModel.intercept == 0
    assert fit.differences


def test_single_predictor_fails_only_under_emulation():
    x, y = load_xy("mtcars")
    call = {"tuneGrid": {"fraction": 0.5}, "trControl": NO_RESAMPLING}
    slope = train(x[["wt"]], y, "lasso", **call).finalModel.coefficients["wt"]
    assert slope == pytest.approx(np.polyfit(x["wt"], y, 1)[0] / 2)
    with emulate(caret="7.1-0"), pytest.raises(Exception, match="elasticnet fails"):
        train(x[["wt"]], y, "lasso", **call)


def test_invalid_input_is_named():
    x, y = load_xy("mtcars")
    with pytest.raises(Exception, match=r"zero variance.*'constant'"):
        train(x.assign(constant=2020.7), y, "enet")
    with pytest.raises(ValueError, match="`type`"):
        train(x, y, "lars", type="forward.stagewise")
    with pytest.raises(ValueError, match="`s`"):
        train(x, y, "lars").finalModel.predict(x, s=2, mode="fraction")


def test_trace_prints_the_final_path_once(capsys):
    train(*load_xy("mtcars"), "lars", trace=True)
    assert capsys.readouterr().out.count("LARS Step 1 :\t Variable 5 \tadded") == 1


def test_collinear_path_matches_elasticnet_when_it_excludes_the_column(r):
    """In R, the order of the rows alone decides whether the last dummy enters the path."""
    houses = data("Sacramento")
    x = pd.get_dummies(houses[["type", "beds", "baths", "sqft"]], dtype=float)
    norms = r(
        """set.seed(1)
        replicate(20, {
          rows <- sample(length(y))
          tail(elasticnet::enet(as.matrix(x)[rows, ], y[rows], lambda = 0)$L1norm, 1)
        })""",
        x=x,
        y=houses["price"],
    )
    fit = train(x, houses["price"], "lasso", tuneGrid={"fraction": 1}, trControl=NO_RESAMPLING)
    assert max(norms) > 1.01 * min(norms)
    assert_allclose(np.asarray(fit.finalModel.L1norm)[-1], min(norms), rtol=1e-9)
