"""`reseed=False` against the loop that papers write: one seed, then each outer fold in turn."""

import threading
from dataclasses import replace

import joblib
import pytest

import caretpy
from caretpy import getModelInfo, nestedStudy, nestedTrain, runif, set_seed, trainControl
from tests.support.cases import load_xy
from tests.support.nested import assert_same_nested_result

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
R_LOOP = """
set.seed(7)
index <- createMultiFolds(y, 3, 2)
tune <- function(method, rows) {
  do.call(train, c(list(x[rows, ], y[rows], method = method, trControl = trainControl("cv", 3)),
                   methods[[method]]))
}
pred <- lapply(methods, function(method) NULL)
for (rows in index) for (method in names(methods)) {
  fit <- tune(method, rows)
  pred[[method]] <- c(pred[[method]], as.numeric(predict(fit, x[-rows, ])))
}
state <- .Random.seed
next_draw <- runif(1)
assign(".Random.seed", state, envir = globalenv())
final <- sapply(names(methods), function(m) tune(m, seq_along(y))$results, simplify = FALSE)
list(pred = pred, next_draw = next_draw, final = final)
"""
CONTROLS = {
    "outerControl": trainControl("repeatedcv", number=3, repeats=2),
    "trControl": trainControl("cv", 3),
    "reseed": False,
}
METHODS = {"svmRadial": {"tuneLength": 2}, "rf": {"ntree": 20}, "knn": {"tuneLength": 2}}


def assert_matches_loop(fits, expected, assert_matches_r):
    assert_matches_r("nestedTrain", "one stream: next draw", runif(1), expected["next_draw"])
    for method, nested in fits.items():
        pred = nested.pred["pred"]
        actual = pred.cat.codes + 1.0 if nested.levels else pred
        stage = f"one stream with {method}"
        assert_matches_r("nestedTrain", stage, actual.to_numpy(), expected["pred"][method])
        final = nested.finalModel.results
        assert_matches_r("nestedTrain", f"{stage}: final", final, expected["final"][method])


@pytest.mark.parametrize(("method", "name"), [("knn", "Glass"), ("rf", "mtcars")])
def test_nested_train_matches_the_r_loop(method, name, r, assert_matches_r):
    x, y = load_xy(name)
    expected = r(R_LOOP, x=x, y=y, methods={method: METHODS[method]})
    set_seed(7)
    nested = nestedTrain(x, y, method, **CONTROLS, **METHODS[method])
    assert_matches_loop({method: nested}, expected, assert_matches_r)


def test_study_matches_the_r_loop_despite_its_baselines(r, assert_matches_r):
    x, y = load_xy("iris")
    expected = r(R_LOOP, x=x, y=y, methods=METHODS)
    set_seed(7)
    study = nestedStudy(x, y, METHODS, scrambles=1, **CONTROLS)
    assert_matches_loop({m: study["all", m] for m in METHODS}, expected, assert_matches_r)


@pytest.mark.live
def test_verify_passes_for_a_study():
    x, y = load_xy("mtcars")
    study = nestedStudy(x, y, {"knn": {}, "rf": {"ntree": 10}}, seed=2, **CONTROLS)
    assert caretpy.verify(study).passed


def test_study_resumes_saves_and_reports(tmp_path):
    x, y = load_xy("mtcars")

    def run_study():
        set_seed(3)
        methods = {"knn": {}, "rf": {"ntree": 10}}
        return nestedStudy(x, y, methods, checkpoint=tmp_path / "jobs", **CONTROLS), runif(1)

    expected, expected_draw = run_study()
    jobs = sorted((tmp_path / "jobs").glob("job-*"))
    modified_at = jobs[0].stat().st_mtime_ns
    for path in jobs[3:6]:
        path.unlink()
    actual, actual_draw = run_study()
    assert (actual_draw, jobs[0].stat().st_mtime_ns) == (expected_draw, modified_at)
    caretpy.save(actual, tmp_path / "study.caretpy")
    for key, nested in caretpy.load(tmp_path / "study.caretpy").fits.items():
        assert_same_nested_result(nested, expected[key])
    caretpy.report(actual["all", "rf"], tmp_path / "page.html")
    assert "in order on that one stream" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_inner_resamples_run_on_the_workers():
    knn, threads = getModelInfo("knn", regex=False)["knn"], set()

    def fit_and_record_thread(training, candidate, stream):
        threads.add(threading.current_thread())
        return knn.fit(training, candidate, stream)

    with joblib.parallel_config("threading", n_jobs=2):
        nestedTrain(*load_xy("iris"), replace(knn, fit=fit_and_record_thread), **CONTROLS)
    assert threads - {threading.current_thread()}


def test_outer_seeds_raise():
    outer = trainControl("cv", 2, seeds=[[1], [2], [3]])
    with pytest.raises(ValueError, match="`seeds` in `outerControl` would reseed"):
        nestedTrain(*load_xy("iris"), "knn", outerControl=outer, reseed=False)
