"""Shared work, corrections, argument validation and the optional library."""

import subprocess
import sys

import numpy as np
import pytest
import xgboost
from numpy.testing import assert_array_equal

from caretpy import emulate, to_r, train, trainControl, varImp, verify
from caretpy.methods.xgboost.to_r import R_CALL
from caretpy.parity import verification
from caretpy.parity.bridge import RUnavailableError
from caretpy.parity.suite import list_r_backed_methods
from caretpy.runtime.backend import get_worker_count
from caretpy.tuning.search import TrainingError
from tests.methods.xgboost.settings import DART, LINEAR, TREE
from tests.support.cases import load_sonar_task, load_xy
from tests.support.corrections import NO_RESAMPLING

CARS, MPG = load_xy("mtcars")
CANDIDATES = {"xgbTree": TREE, "xgbDART": DART, "xgbLinear": LINEAR}


def train_candidate(method="xgbTree", x=CARS, y=MPG, tuned=None, **arguments):
    arguments = {"trControl": NO_RESAMPLING, "seed": 1} | arguments
    return train(x, y, method, tuneGrid=CANDIDATES[method] | (tuned or {}), **arguments)


def count_calls(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)

    def record_call(*arguments, **keywords):
        calls.append(None)
        return original(*arguments, **keywords)

    monkeypatch.setattr(owner, name, record_call)
    return calls


@pytest.mark.parametrize("method", CANDIDATES)
def test_grid_shares_matrices_and_rounds(method, monkeypatch):
    matrices = count_calls(monkeypatch, xgboost.DMatrix, "__init__")
    updates = count_calls(monkeypatch, xgboost.Booster, "update")
    control = trainControl("cv", 3, allowParallel=False)
    fit = train_candidate(method, tuned={"nrounds": [2, 4, 6], "alpha": [0, 1]}, trControl=control)
    assert len(matrices) == 3 * 2 + 1
    assert len(updates) == 3 * 2 * 6 + fit.bestTune["nrounds"]


@pytest.mark.parametrize("method", CANDIDATES)
@pytest.mark.parametrize("name", ["iris", "Sonar", "mtcars"])
def test_final_model_predicts_as_the_library(method, name):
    x, y = load_xy(name)
    x = x.mask(np.random.default_rng(1).random(x.shape) < 0.1)
    rows, has_classes = np.arange(len(y)), name != "mtcars"
    control = trainControl(
        "cv", index=[rows[::2]], indexFinal=rows[::2], seeds=[[3], [3]],
        savePredictions="all", classProbs=has_classes,
    )  # fmt: skip
    fit = train_candidate(method, x, y, trControl=control)
    if has_classes:
        assert_array_equal(fit.predict(x[1::2], "prob"), fit.pred[fit.levels])
    else:
        assert_array_equal(fit.predict(x[1::2]), fit.pred["pred"])


def test_dart_scores_each_round_with_its_own_weights():
    arguments = {"tuned": {"nrounds": [3, 9]}, "trControl": trainControl("cv", 2)}
    fit = train_candidate("xgbDART", **arguments)
    with emulate(caret="7.1-0"):
        emulated = train_candidate("xgbDART", **arguments)
    alone = train_candidate("xgbDART", **arguments | {"tuned": {"nrounds": 3}})
    assert "tree weights" in fit.differences[0]
    assert not emulated.differences
    assert fit.results["RMSE"].tolist() == [alone.results["RMSE"][0], emulated.results["RMSE"][1]]
    assert emulated.results["RMSE"][0] > fit.results["RMSE"][0]


def test_xgblinear_applies_eta_unless_emulating():
    default, slow = (train_candidate("xgbLinear", tuned={"eta": eta}) for eta in (0.3, 0.01))
    with emulate(caret="7.1-0"):
        emulated = train_candidate("xgbLinear", tuned={"eta": 0.01})
    assert not default.differences
    assert "`eta`" in slow.differences[0]
    assert slow.predict(CARS).std() < default.predict(CARS).std() / 5
    assert_array_equal(emulated.predict(CARS), default.predict(CARS))


def test_logitraw_classes_agree_with_their_probabilities():
    x, y = load_sonar_task("classification")
    fit = train_candidate(x=x, y=y, objective="binary:logitraw")
    assert "logitraw" in fit.differences[0]
    assert list(fit.predict(x)) == list(fit.predict(x, "prob").idxmax(axis=1))


def test_linear_importance_is_the_coefficient_magnitude():
    fit = train_candidate("xgbLinear", (CARS - CARS.mean()) / CARS.std(), booster="gblinear")
    weights = fit.finalModel.importance()["Weight"]
    assert weights.min() < 0
    assert_array_equal(varImp(fit, scale=False).importance["Overall"], weights.abs())
    assert "magnitudes" in varImp(fit).differences[0]


def test_redundant_arguments_of_r_scripts_are_accepted(recwarn):
    x, y = load_xy("iris")
    expected = train_candidate(x=x, y=y)
    actual = train_candidate(
        x=x, y=y, booster="gbtree", num_class=3, verbose=False, verbosity=0, nthread=64
    )
    assert actual.predict(x, "prob").equals(expected.predict(x, "prob"))
    assert actual.finalModel.params["nthread"] == min(64, get_worker_count(True))
    assert not recwarn.list


def test_model_without_splits_has_zero_importance():
    fit = train_candidate(tuned={"gamma": 1e9})
    assert (varImp(fit, scale=False).importance["Overall"] == 0).all()


@pytest.mark.parametrize(
    "arguments",
    [
        {"objective": "binary:logistic"},
        {"objective": "reg:logistic"},
        {"objective": "reg:quantileerror"},
        {"base_score": -1, "objective": "count:poisson"},
        {"tree_method": "gpu_hist"},
        {"tree_method": "exact", "grow_policy": "lossguide"},
        {"max_bin": 1},
        {"nthread": "all"},
        {"monotone_constraints": [2] * 10},
        {"monotone_constraints": [1]},
        {"interaction_constraints": [0, 1]},
        {"interaction_constraints": [[0, 10]]},
        {"eta": 0.1},
        {"booster": "gblinear"},
        {"num_class": 3},
        {"early_stopping_rounds": 3},
    ],
    ids=str,
)
def test_invalid_argument_raises_before_fitting(arguments, monkeypatch):
    monkeypatch.delattr(xgboost.Booster, "update")
    with pytest.raises((TrainingError, TypeError, ValueError), match=next(iter(arguments))):
        train_candidate(trControl=trainControl("cv", 2), **arguments)


def test_values_beyond_single_precision_raise():
    with pytest.raises(ValueError, match=r"single precision.*'wt'"):
        train_candidate(x=CARS.assign(wt=CARS["wt"] * 1e40))
    with pytest.raises(ValueError, match=r"single precision.*outcome"):
        train_candidate(y=MPG * 1e40)


def test_missing_library_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(ImportError, match="pip install --upgrade xgboost"):
        train_candidate(trControl=trainControl("cv", 2))


def test_model_info_does_not_import_the_library():
    code = "import sys, caretpy; caretpy.getModelInfo('xgb'); assert 'xgboost' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_version_mismatch_is_named_as_the_cause():
    versions = R_CALL.get_fit_versions(train_candidate().finalModel)
    assert list(versions.values()) == [xgboost.__version__]
    same, other = ({"xgboost": f"{v}.1", **versions} for v in (xgboost.__version__, "3.0.5"))
    assert R_CALL.explain_mismatch("regression", same) is None
    cause = R_CALL.explain_mismatch("regression", other)
    assert f"xgboost {xgboost.__version__}, but R has 3.0.5" in cause


def test_old_caret_is_skipped_or_reported(monkeypatch):
    assert "xgbTree" in list_r_backed_methods("7.1-0")
    assert "xgbTree" not in list_r_backed_methods("7.0-1")
    monkeypatch.setattr(verification, "get_caret_version", lambda: "7.0-1")
    with pytest.raises(RUnavailableError, match=r"needs caret 7\.1-0 or later, but R has 7\.0-1"):
        verify(train_candidate())


def test_r_script_keeps_underscores():
    assert "max_bin = 16" in to_r(train_candidate(max_bin=16))
