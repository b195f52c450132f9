"""Parity of cubist with caret and R's Cubist."""

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from caretpy import (
    cubistControl,
    emulate,
    load,
    predictors,
    readRDS,
    save,
    summary,
    to_r,
    train,
    trainControl,
    varImp,
    verify,
)
from caretpy.methods.cubist.methods import CASE_WEIGHTS, CONSTANT_COLUMN, LAST_USAGE
from caretpy.methods.cubist.to_r import R_CALL
from tests.support.cases import Case, build_parity_test, load_xy

GRID = {"committees": [1, 3], "neighbors": [0, 1, 7]}
CANDIDATE = {"committees": 3, "neighbors": 5}


def build_case(name, **arguments):
    """`emulated`, because the correction of `varImp` adds a note to every printout."""
    return Case(name, "cubist", emulated=True, **{"tuneGrid": GRID, **arguments})


def convert_to_text(frame):
    frame = frame.astype({"Motor": object, "Screw": object})
    return frame.assign(Screw=frame["Screw"].mask(np.arange(len(frame)) % 13 == 0))


test_train_matches_caret = build_parity_test(
    [
        build_case("mtcars", tuneGrid=None),
        build_case("mtcars:random", tuneGrid=None, tuneLength=3, control={"search": "random"}),
        build_case("mtcars:weights", weighted=True, control={"method": "boot"}),
        build_case("airquality", control={"savePredictions": "all"}),
        build_case("airquality:scaled", preProcess=["center", "scale"]),
        build_case("Servo"),
        build_case("Servo:formula", formula=True),
        build_case("Servo:text", prepare=convert_to_text),
        build_case("esoph", control={"selectionFunction": "oneSE"}),
        build_case("warpbreaks"),
        build_case("Sacramento", prepare=lambda frame: frame.iloc[::3]),
        build_case("gasoline", prepare=lambda frame: frame.iloc[:, -101:]),
    ]
)


def fit_candidate(x, y, candidate=CANDIDATE, **arguments):
    return train(x, y, "cubist", tuneGrid=candidate, trControl=trainControl("none"), **arguments)


FINAL_MODEL_CODE = R_CALL.wrap_code("""
fit <- train(x, y, "cubist", tuneGrid = grid, trControl = trainControl("none"),
             control = do.call(Cubist::cubistControl, options))
model <- fit$finalModel
list(
  printout = capture.output(print(model)), summary = capture.output(print(summary(model))),
  usage = model$usage, coefficients = unname(data.matrix(model$coefficients[0:ncol(x) + 1])),
  splits = model$splits, maxd = model$maxd, predictors = predictors(fit),
  importance = varImp(fit, weights = c(1, 3))$importance, predictions = predict(fit, x)
)""")


@pytest.mark.parametrize(
    ("name", "committees", "options"),
    [
        ("Sacramento", 3, {}),
        ("airquality", 22, {"unbiased": True, "extrapolation": 12.5, "label": "ozone"}),
        ("esoph", 2, {"rules": 3}),
        ("Servo", 4, {}),
        ("tecator", 1, {}),
    ],
)
def test_final_model_matches_r(name, committees, options, r):
    x, y = load_xy(name, complete=False)
    x, y = x[y.notna()].iloc[:400, :20], y.dropna().iloc[:400]
    candidate = {"committees": committees, "neighbors": 4}
    expected = r(
        FINAL_MODEL_CODE,
        x=x,
        y=y.to_numpy(float),
        grid=pd.DataFrame([candidate]),
        options={"rules": 100} | options,
    )
    with emulate(caret=r.caret_version):
        fit = fit_candidate(x, y, candidate, control=cubistControl(**options))
    model = fit.finalModel
    assert str(model) == "\n".join(expected["printout"])
    assert str(summary(fit)) == "\n".join(expected["summary"])
    assert model.maxd == expected["maxd"][0]
    assert_array_equal(fit.predict(x), expected["predictions"])
    assert model.usage.to_numpy().tolist() == expected["usage"].to_numpy().tolist()
    assert_allclose(model.coefficients.iloc[:, :-2], expected["coefficients"], rtol=1e-14)
    assert predictors(fit) == list(expected["predictors"])
    importance = varImp(fit, weights=(1, 3)).importance
    assert_allclose(importance.loc[expected["importance"].index], expected["importance"])
    splits = expected["splits"]
    splits["variable"] = splits["variable"].str.strip('"')  # R leaves a factor's name quoted
    for column in ("committee", "rule", "value", "percentile"):
        assert_allclose(model.splits[column], splits[column].astype(float), rtol=1e-14)
    for column in ("variable", "dir", "category", "type"):
        assert model.splits[column].tolist() == splits[column].tolist()


def test_worker_processes_are_used_only_for_large_data(monkeypatch):
    requests = []

    def record_request(function, task, jobs, *_):
        requests.append(task.needs_processes)
        return (function(task, job) for job in jobs)

    monkeypatch.setattr("caretpy.engine.loop.run_jobs", record_request)
    x, y = load_xy("BloodBrain")
    arguments = {"tuneGrid": {"committees": 1, "neighbors": 0}, "trControl": trainControl("cv", 4)}
    with joblib.parallel_config(n_jobs=2):
        train(x.iloc[:, :5], y, "cubist", seed=1, **arguments)
        train(x, y, "cubist", seed=1, **arguments)
    assert requests == [False, True]


def test_default_usage_includes_the_last_predictor(r):
    x, y = load_xy("mtcars")
    code = """Cubist::cubist(x, y, 3, Cubist::cubistControl(strip_time_stamps = FALSE))$usage"""
    expected = r(code, x=x, y=y.to_numpy())
    fit = fit_candidate(x, y)
    assert fit.finalModel.usage.to_numpy().tolist() == expected.to_numpy().tolist()
    assert not fit.differences  # `train` itself gives R's numbers
    assert str(varImp(fit)).endswith(f"Note: {LAST_USAGE}")
    with emulate(caret="7.1-0"):
        emulated = fit_candidate(x, y)
    assert not varImp(emulated).differences
    assert predictors(emulated) == predictors(fit)[:-1]
    assert_array_equal(emulated.predict(x), fit.predict(x))


def test_weights_match_a_direct_call_of_cubist(r):
    x, y = load_xy("airquality")
    weights = np.arange(len(y)) % 5.0
    code = R_CALL.wrap_code("""
      used <- weights > 0
      model <- Cubist::cubist(x[used, ], y[used], 3, weights = weights[used])
      predict(model, x, neighbors = 5)""")
    expected = r(code, x=x, y=y.to_numpy(float), weights=weights)
    fit = fit_candidate(x, y, weights=weights)
    assert_array_equal(fit.predict(x), expected)
    assert CASE_WEIGHTS in fit.differences


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_constant_column_disables_neighbors_only_under_emulation(r):
    x, y = load_xy("mtcars")
    padded = x.assign(constant=2020.7)
    code = R_CALL.wrap_code("predict(Cubist::cubist(x, y, 3), x, neighbors = 5)")
    with emulate(caret="7.1-0"):
        assert_array_equal(fit_candidate(padded, y).predict(padded), r(code, x=padded, y=y.values))
    fit = fit_candidate(padded, y)
    assert_array_equal(fit.predict(padded), r(code, x=x, y=y.values))
    assert CONSTANT_COLUMN in fit.differences


@pytest.mark.live
@pytest.mark.parametrize("data_arguments", ["x, y", "y ~ ., cbind(x, y), na.action = na.pass"])
def test_fit_from_r_predicts_as_in_r(data_arguments, r, tmp_path):
    x, y = load_xy("Sacramento")
    x, y = x.iloc[::4].drop(columns="zip").rename(columns={"sqft": "area_ft.2"}), y.iloc[::4]
    x = x.assign(
        beds=x["beds"].mask(np.arange(len(x)) % 9 == 0),
        baths=pd.cut(x["baths"], [0, 1, 2, 9], labels=["just one", "1.5-2", "3+"]),
    )
    code = f"""
      fit <- train({data_arguments}, method = "cubist", trControl = trainControl("none"),
                   tuneGrid = data.frame(committees = 3, neighbors = 5))
      saveRDS(fit, path)
      list(predictions = unname(predict(fit, x, na.action = na.pass)),
           importance = varImp(fit)$importance, printout = capture.output(fit$finalModel))"""
    expected = r(code, x=x, y=y.to_numpy(float), path=str(tmp_path / "fit.rds"))
    fit = readRDS(tmp_path / "fit.rds")
    assert fit.unusable is None
    save(fit, tmp_path / "fit.caretpy")
    for fit_copy in (fit, load(tmp_path / "fit.caretpy")):
        assert_array_equal(fit_copy.predict(x), expected["predictions"])
        assert str(fit_copy.finalModel) == "\n".join(expected["printout"])
        importance = varImp(fit_copy).importance
        assert_allclose(importance.loc[expected["importance"].index], expected["importance"])


@pytest.mark.live
def test_verify_and_to_r_repeat_a_fit(r):
    x, y = load_xy("mtcars")
    arguments = {"tuneGrid": GRID, "trControl": trainControl("cv", number=3), "seed": 1}
    fit = train(x, y, "cubist", control=cubistControl(rules=2, extrapolation=5), **arguments)
    assert verify(fit).passed
    errors = r(f"capture.output({{\n{to_r(fit)}\n}})\nfit$results$RMSE")
    assert_allclose(errors, fit.results["RMSE"], rtol=1e-12)
    assert not r('is(Cubist::cubist, "traceable")')[0]
