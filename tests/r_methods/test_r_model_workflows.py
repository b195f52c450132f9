"""`r_model` in workflows, files and the command, and on unusual input."""

import re
import subprocess
import sys
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import caretpy
from caretpy import load, predictors, r_model, save, to_r, train, trainControl, varImp, verify
from caretpy.cli import main
from caretpy.methods.registry import METHODS, list_caret_methods
from caretpy.parity.bridge import RUnavailableError
from caretpy.tuning.search import TrainingError
from tests.support.cases import load_xy
from tests.support.method_table import build_method_table

live = pytest.mark.live

X, Y = load_xy("iris")
CARS = caretpy.data("mtcars")[["mpg", "wt", "hp", "qsec"]]
CV = trainControl("cv", number=3)
NOISY_RIDGE = """
solve_ridge <- function(x, y, penalty) solve(crossprod(x) + diag(penalty, ncol(x)), crossprod(x, y))
ridge <- list(
  label = "Noisy Ridge", library = NULL, type = "Regression", prob = NULL,
  parameters = data.frame(parameter = "penalty", class = "numeric", label = "Penalty"),
  grid = function(x, y, len = NULL, search = "grid") data.frame(penalty = runif(len)),
  fit = function(x, y, wts, param, lev, last, classProbs, max.rows = Inf, note = NULL, ...) {
    if (!last && nrow(x) > max.rows) stop("too many rows: ", nrow(x))
    if (!is.null(note)) warning(note)
    list(slopes = solve_ridge(as.matrix(x), y + rnorm(length(y)), param$penalty))
  },
  predict = function(modelFit, newdata, submodels = NULL) {
    drop(as.matrix(newdata) %*% modelFit$slopes) + runif(nrow(newdata))
  }
)
ridge$sort <- function(x) x[order(-x$penalty), ]
"""


@pytest.fixture(autouse=True)
def _run_serially():
    with joblib.parallel_config(n_jobs=1):
        yield


@pytest.fixture
def ridge_path(tmp_path):
    (path := tmp_path / "noisy.R").write_text(NOISY_RIDGE)
    return path


def train_on_cars(model, **arguments):
    return train("mpg ~ .", data=CARS, method=model, trControl=CV, seed=1, **arguments)


def run_script(code, directory):
    (path := directory / "script.py").write_text(code)
    command = [sys.executable, path]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout


@live
def test_custom_file_matches_caret_in_verify_and_in_the_exported_script(ridge_path, r):
    fit = train_on_cars(r_model(ridge_path), max_rows=100)
    assert verify(fit).passed
    expected = r("eval(parse(text = script)); fit$results", script=to_r(fit))
    assert_frame_equal(fit.results, expected.reset_index(drop=True), rtol=1e-12)


@live
def test_unguarded_script_gets_the_serial_result_on_worker_processes(ridge_path):
    code = """
import joblib, multiprocessing
from caretpy import data, load, r_model, train, trainControl
cars = data("mtcars")[["mpg", "wt", "hp", "qsec"]]
print(load("fit.zip").predict(cars).tolist())
with joblib.parallel_config(n_jobs=2):
    for _ in range(2):
        control = trainControl("cv", number=3)
        fit = train("mpg ~ .", data=cars, method=r_model("noisy.R"), trControl=control, seed=1)
        print(fit.results.to_numpy().tolist(), {p.pid for p in multiprocessing.active_children()})
"""
    fit = train_on_cars(r_model(ridge_path))
    save(fit, ridge_path.with_name("fit.zip"))
    predictions, first_run, second_run = run_script(code, ridge_path.parent).splitlines()
    assert predictions == str(fit.predict(CARS).tolist())
    assert first_run.startswith(str(fit.results.to_numpy().tolist()) + " {")
    assert first_run == second_run


@live
def test_saved_fit_loads_and_prints_without_r(tmp_path):
    fit = train(X, Y, r_model("ctree"), trControl=CV, tuneLength=1, seed=1)
    save(fit, tmp_path / "fit.zip")
    assert_series_equal(load(tmp_path / "fit.zip").predict(X), fit.predict(X))
    code = """
import sys
sys.modules["rpy2"] = None
from caretpy import load, save
fit = load("fit.zip")
save(fit, "copy.zip")
print(fit, fit.finalModel, sep="\\n")
try:
    fit.predict()
except ImportError as error:
    print(error)
"""
    assert "Conditional inference tree with" in str(fit.finalModel)
    assert run_script(code, tmp_path).startswith(f"{fit}\n{fit.finalModel}\nThis needs R")


@live
def test_serialized_model_is_an_rds_file(tmp_path, r):
    fit = train_on_cars(r_model("lm"))
    (path := tmp_path / "model.rds").write_bytes(fit.finalModel.serialized)
    assert r("coef(readRDS(path))", path=str(path)).index.tolist()[1:] == ["wt", "hp", "qsec"]
    assert "Residual standard error" in str(fit.summary())


@live
def test_r_error_is_the_failure_of_its_resample(ridge_path):
    model, note = r_model(ridge_path), '"); stop("evaluated'
    control = trainControl(index={"Small": np.arange(16), "Large": np.arange(24)})
    with pytest.warns(UserWarning, match="fits failed|R warned") as warnings:
        fit = train("mpg ~ .", data=CARS, method=model, trControl=control, max_rows=20, note=note)
    assert set(fit.failures["Resample"]) == {"Large"}
    assert set(fit.failures["error"]) == {"RError: too many rows: 24"}
    assert f"R warned in noisy: {note}" in [str(warning.message) for warning in warnings]
    with pytest.raises(TrainingError, match=r"Every fit failed.*too many rows"):
        train_on_cars(model, max_rows=1)


@live
@pytest.mark.parametrize("method", ["pam", "rpart"])
def test_unusual_names_and_labels_change_no_number(method):
    names = ['a"); stop("b', "if", 7, "größe"]
    labels = {"setosa": "1 `a`", "versicolor": "2\n", "virginica": "NA"}
    arguments = {"method": r_model(method), "trControl": replace(CV, classProbs=True), "seed": 1}
    x = X.set_axis(names, axis=1)
    actual = train(x, Y.cat.rename_categories(labels), **arguments)
    expected = train(X, Y, **arguments)
    renamed = dict(zip(X, names, strict=True))
    assert_frame_equal(actual.results, expected.results)
    assert_frame_equal(
        actual.predict(x, "prob"), expected.predict(X, "prob").rename(columns=labels)
    )
    assert varImp(actual).importance.to_dict() == (
        varImp(expected).importance.rename(index=renamed, columns=labels).to_dict()
    )
    assert predictors(actual) == [renamed[name] for name in predictors(expected)]


@live
def test_row_that_r_cannot_predict_gets_a_missing_value():
    fit = train(X, Y, r_model("knn"), trControl=CV, tuneLength=1, seed=1)
    newdata = X.head(3).assign(**{X.columns[0]: [5.0, np.nan, 5.0]})
    assert fit.predict(newdata).isna().tolist() == [False, True, False]


@live
def test_workflows_match_the_built_in_method():
    def run_workflows(method):
        call = {"x": CARS.iloc[:, 1:], "y": CARS["mpg"], "trControl": CV, "seed": 1}
        selection = caretpy.rfeControl(caretpy.caretFuncs, method="cv", number=2)
        return [
            caretpy.nestedTrain(method=method, outerControl=CV, **call),
            caretpy.rfe(method=method, sizes=[1, 2], rfeControl=selection, **call),
            caretpy.forwardSelection(method=method, sizes=[1], outerControl=CV, **call),
        ]

    for actual, expected in zip(run_workflows(r_model("lm")), run_workflows("lm"), strict=True):
        assert_frame_equal(actual.results, expected.results, rtol=1e-10)


@live
def test_resamples_pair_with_those_of_a_built_in_method():
    fits = {"R": train_on_cars(r_model("pls")), "Python": train_on_cars("pls")}
    values = caretpy.resamples(fits).values
    np.testing.assert_allclose(values["R~RMSE"], values["Python~RMSE"], rtol=1e-10)


@live
def test_checkpoint_resumes_only_for_the_same_code(ridge_path, tmp_path):
    directory = tmp_path / "checkpoint"
    first, second = (train_on_cars(r_model(ridge_path), checkpoint=directory) for _ in range(2))
    assert_frame_equal(first.results, second.results)
    ridge_path.write_text(NOISY_RIDGE.replace("rnorm", "runif"))
    with pytest.raises(ValueError, match="checkpoint"):
        train_on_cars(r_model(ridge_path), checkpoint=directory)


@live
def test_variant_is_not_saved_or_verified_as_the_original(tmp_path):
    variant = replace(r_model("knn"), grid=lambda *_: [{"k": 2}])
    fit = train_on_cars(variant)
    with pytest.raises(TypeError, match="pickle"):
        save(fit, tmp_path / "fit.zip")
    with pytest.raises(ValueError, match="your own method"):
        verify(fit)


@live
def test_command_runs_an_r_method_beside_a_built_in_one(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    CARS.to_csv("cars.csv", index=False)
    study = (
        "study cars.csv --outcome mpg --methods r:knn knn --grid r:knn:k=3 knn:k=3 --seed 1 "
        "--outer-folds 2 --outer-repeats 1 --inner-folds 2 --save study.zip --report report.html"
    )
    assert main(study.split()) == 0
    scores = load("study.zip").results.set_index("method")["RMSE"]
    assert scores["r:knn"] == pytest.approx(scores["knn"], rel=1e-12)
    assert (
        main(["predict", "study.zip", "cars.csv", "--pair", "cars", "r:knn", "--output", "out.csv"])
        == 0
    )
    assert len(pd.read_csv("out.csv")) == len(CARS)
    assert main(["train", "cars.csv", "--outcome", "mpg", "--method", "cforest"]) == 2
    assert "run caret's own with the method r:cforest." in capsys.readouterr().err


@live
@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        ("1 +", ValueError, "cannot load the model.*unexpected end"),
        ("x <- 1", ValueError, "defines no list"),
        (f"{NOISY_RIDGE}\nother <- ridge", ValueError, "`variable` must be.*'other', 'ridge'"),
        (f"{NOISY_RIDGE}\nridge$grid <- NULL", ValueError, "lacks 'grid'"),
        (
            f"{NOISY_RIDGE}\nridge$library <- c('absentA', 'MASS', 'absentB')",
            RUnavailableError,
            r'install.packages\(c\("absentA", "absentB"\)\)',
        ),
    ],
    ids=["syntax", "none", "several", "incomplete", "packages"],
)
def test_invalid_file_is_rejected(code, error, message, ridge_path):
    ridge_path.write_text(code)
    with pytest.raises(error, match=message):
        r_model(ridge_path)


@live
def test_invalid_arguments_are_rejected_before_fitting():
    model = r_model("knn")
    with pytest.raises(TypeError, match="tunes 'k'"):
        train_on_cars(model, k=3)
    with pytest.raises(TypeError, match="`distance` is a Python function"):
        train_on_cars(model, distance=abs)
    with pytest.raises(ValueError, match="cannot use case `weights`"):
        train_on_cars(model, weights=np.ones(len(CARS)))


def test_unknown_name_is_rejected_with_a_suggestion():
    with pytest.raises(ValueError, match=r"'cforrest'.*'cforest'"):
        r_model("cforrest")


def test_method_that_is_not_built_in_names_r_model():
    with pytest.raises(ValueError, match=r'r_model\("cforest"\)'):
        train(X, Y, "cforest")


def test_method_table_lists_every_caret_method_once():
    rows = re.findall(r"(?m)^\| \[?`(.+?)`\S* \| (built in|through R) \|", build_method_table())
    caret_methods = list_caret_methods()
    assert len(caret_methods) == 239
    assert sorted(rows) == sorted(
        (name, "built in" if name in METHODS else "through R")
        for name in {*caret_methods, *METHODS}
    )


@live
@pytest.mark.parametrize("worker_count", [1, 2])
def test_interrupt_stops_an_endless_fit_and_leaves_r_usable(worker_count, tmp_path):
    endless_fit = """
ridge$fit <- function(..., pid) {
  if (dir.create("started", showWarnings = FALSE)) tools::pskill(pid, tools::SIGINT)
  repeat sqrt(2)
}"""
    (tmp_path / "endless.R").write_text(NOISY_RIDGE + endless_fit)
    code = f"""
import joblib, multiprocessing, os, signal
from caretpy import data, r_model, train
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    with joblib.parallel_config(n_jobs={worker_count}):
        train("mpg ~ wt", data=data("mtcars"), method=r_model("endless.R"), pid=os.getpid())
except KeyboardInterrupt:
    print(r_model("lm").method, multiprocessing.active_children())
"""
    assert run_script(code, tmp_path) == "lm []\n"
