"""Adaptive resampling: its arguments, its tables and its use by other functions."""

from dataclasses import replace

import joblib
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import caretpy as cp
from caretpy.runtime import memory
from caretpy.tuning.search import ONE_SE_COUNT, TrainingError
from tests.support.cases import load_xy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X, Y = load_xy("Sonar")
CARS, MPG = load_xy("mtcars")
KNN = cp.getModelInfo("knn")["knn"]
RACE = cp.trainControl("adaptive_cv", 4, 3, adaptive={"min": 3}, returnResamp="all")


def run_race(method="knn", control=RACE, **arguments):
    return cp.train(
        CARS, MPG, method, trControl=control, **{"tuneLength": 6, "seed": 1} | arguments
    )


@pytest.mark.parametrize(
    ("adaptive", "message"),
    [
        ({"min": 1}, "at least 2"),
        ({"min": 10}, "less than the number of resamples, 10"),
        ({"alpha": 0}, "alpha"),
        ({"method": "bt"}, "'gls', 'BT'"),
        ({"complete": "yes"}, "complete"),
        ({"minimum": 3}, "minimum"),
        (5, "must be a dict"),
    ],
)
def test_invalid_settings_raise(adaptive, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cp.trainControl("adaptive_cv", adaptive=adaptive)


def test_one_candidate_and_an_outer_race_raise():
    with pytest.raises(ValueError, match="only one"):
        run_race("lm")
    with pytest.raises(ValueError, match="not `outerControl`"):
        cp.nestedTrain(CARS, MPG, "knn", outerControl=RACE)


def test_scores_are_those_of_the_full_search_until_elimination():
    race, full = run_race(), run_race(control=replace(RACE, method="repeatedcv"))
    assert len(race.resample) == race.results[".B"].sum() < len(full.resample)
    assert_frame_equal(
        race.resample, race.resample[["k", "Resample"]].merge(full.resample), check_like=True
    )
    np.testing.assert_allclose(race.results["RMSE"], race.resample.groupby("k")["RMSE"].mean())


@pytest.mark.parametrize("worker_count", [1, 3])
def test_failed_candidates_are_eliminated(worker_count):
    def fit_unless_k_is_5(training, candidate, stream):
        if candidate["k"] == 5:
            raise ValueError("no fit")
        return KNN.fit(training, candidate, stream)

    with joblib.parallel_config(n_jobs=worker_count):
        fit = run_race(replace(KNN, fit=fit_unless_k_is_5))
    assert fit.results[".B"][0] == len(fit.failures) == 3
    assert fit.bestTune != {"k": 5}


def test_race_stops_if_every_fit_fails():
    with pytest.raises(TrainingError, match="Every fit failed"):
        run_race(replace(KNN, fit=lambda *_: 1 / 0))


def test_one_se_counts_the_resamples_that_were_scored():
    adaptive = {"min": 3, "alpha": 0.4, "complete": False}
    control = cp.trainControl("adaptive_boot", 200, adaptive=adaptive, selectionFunction="oneSE")
    fit = run_race(control=control)
    with cp.emulate(caret="7.1-0"):
        assert run_race(control=control).bestTune != fit.bestTune
    finalists = fit.results[fit.results[".B"] == fit.results[".B"].max()].iloc[::-1]
    index = cp.oneSE(finalists, "RMSE", finalists[".B"].max(), maximize=False)
    assert fit.bestTune == {"k": finalists["k"].iloc[index]}
    assert fit.differences == [ONE_SE_COUNT]


@pytest.mark.parametrize(("test_name", "message"), [("gls", "predictions"), ("BT", "comparisons")])
def test_race_too_large_for_memory_raises_before_fitting(test_name, message, monkeypatch):
    monkeypatch.setattr(memory, "get_usable_memory", lambda: 100_000)
    model = replace(KNN, fit=lambda *_: pytest.fail("A candidate was fitted."))
    control = replace(RACE, adaptive={"method": test_name})
    with pytest.raises(MemoryError, match=f"{message} of 1,000 candidates.* would take about"):
        run_race(model, control, tuneGrid={"k": range(1, 1001)})


def test_verbose_race_reports_eliminations(capsys):
    fit = run_race(control=replace(RACE, verboseIter=True))
    lines = capsys.readouterr().out.splitlines()
    assert sum(line.startswith("+") for line in lines) == fit.results[".B"].sum()
    assert any("eliminated;" in line for line in lines)


def test_race_is_saved_and_analysed(tmp_path):
    control = replace(RACE, classProbs=True, savePredictions="all", returnResamp="final")
    fit = cp.train(X, Y, "pls", trControl=control, tuneLength=6, seed=1)
    cp.save(fit, tmp_path / "race.zip")
    loaded = cp.load(tmp_path / "race.zip")
    assert (str(loaded), loaded.control.adaptive) == (str(fit), RACE.adaptive)
    assert_frame_equal(loaded.resampledCM, fit.resampledCM)
    assert len(fit.resampledCM) == fit.results[".B"].sum() < 6 * 12
    assert len(cp.resamples({"a": fit, "b": loaded}).values) == 12
    assert "Adaptively" in str(cp.confusionMatrix(fit))
    assert cp.getTrainPerf(fit)["TrainAccuracy"][0] == pytest.approx(
        fit.resample["Accuracy"].mean()
    )
    assert len(cp.thresholder(fit, [0.5], final=False)) == 6


def test_race_is_the_inner_step_of_nested_train():
    outer = cp.trainControl("cv", 3)
    nested = cp.nestedTrain(CARS, MPG, "pls", outerControl=outer, trControl=RACE, seed=1)
    assert ".B" in nested.finalModel.results
    assert "Adaptively" in str(nested)
