"""Fits that R saved with xgboost 1.7.6 and 3.2.0. See ``fixtures/write_fixtures.R``."""

import struct
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal

from caretpy import emulate, load, readRDS, save, train, trainControl, varImp
from caretpy.inputs.tables import Predictors
from caretpy.methods.xgboost.conversion import read_booster
from caretpy.methods.xgboost.from_r import convert_final_model
from caretpy.rcompat.objects import RObject
from caretpy.serialization.validation import validate_recursively
from tests.methods.xgboost.settings import TREE

OUTCOMES = ("numeric", "binary", "multiclass")
CASES = [f"{booster}_{outcome}" for booster in ("tree", "dart") for outcome in OUTCOMES]
CASES += ["linear_numeric", "gblinear_multiclass", "poisson_numeric"]


@cache
def read_fixture(major_version):
    return readRDS(Path(__file__).parent / "fixtures" / f"xgboost_{major_version}.rds")


def get_raw_model(name, format_name):
    return np.asarray(read_fixture(1)[name]["formats"][format_name], np.uint8).tobytes()


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("major_version", [1, 3])
def test_saved_fit_matches_r_without_the_library(major_version, name, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    case, x = read_fixture(major_version)[name], read_fixture(major_version)["x"]
    assert case["fit"].unusable is None
    assert case["fit"].finalModel.version == {1: "1.7.6", 3: "3.2.0"}[major_version]
    save(case["fit"], tmp_path / "fit")
    for fit in (case["fit"], load(tmp_path / "fit")):
        assert str(fit) == "\n".join(case["printout"])
        if fit.levels:
            assert list(fit.predict(x)) == list(case["predictions"])
            assert_allclose(fit.predict(x, "prob"), case["probabilities"], rtol=0, atol=1e-8)
        else:
            assert_allclose(fit.predict(x), case["predictions"], rtol=1e-8)
        if "importance" in case:
            importance = varImp(fit, scale=False).importance
            assert list(importance.index) == list(case["importance"].index)
            # xgboost 1.x parses the gains from text, and sums them in double precision.
            assert_allclose(importance, case["importance"], atol=1e-6 if major_version == 1 else 0)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("format_name", ["binary", "json", "binary snapshot"])
def test_earlier_format_gives_the_same_model(name, format_name):
    expected = read_fixture(1)[name]["fit"].finalModel
    raw = get_raw_model(name, format_name.split()[0])
    if format_name == "binary snapshot":
        raw = b"CONFIG-offset:" + struct.pack("<q", len(raw)) + raw + b"{}"
    actual = read_booster(raw, expected.feature_names, expected.class_count, expected.niter, {})
    validate_recursively(actual)
    x = Predictors(read_fixture(1)["x"].to_numpy(), expected.feature_names)
    assert_array_equal(*(model.predict_response(x, model.niter) for model in (actual, expected)))


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("major_version", [1, 3])
def test_exported_booster_predicts_the_same(major_version, name):
    model, x = read_fixture(major_version)[name]["fit"].finalModel, read_fixture(1)["x"].to_numpy()
    booster, matrix = model.to_booster(), xgboost.DMatrix(x)
    expected = model.predict_response(Predictors(x, model.feature_names), model.niter)
    assert_array_equal(booster.predict(matrix, strict_shape=True), expected)
    assert np.isfinite(booster.predict(matrix, pred_contribs=True)).all()


def test_early_stopping_limits_the_trees():
    model = read_fixture(1)["tree_multiclass"]["fit"].finalModel
    raw = get_raw_model("tree_multiclass", "json")
    raw = raw.replace(b'"attributes":{', b'"attributes":{"best_iteration":"1",')
    stopped = read_booster(raw, model.feature_names, 3, model.niter, {})
    assert (stopped.niter, len(stopped.tree_outputs)) == (2, 6)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_emulated_old_caret_reproduces_xgboost_1_without_sampling(outcome):
    case, x = read_fixture(1)[f"tree_{outcome}"], read_fixture(1)["x"]
    expected = case["fit"]
    control = trainControl("cv", 2, classProbs=outcome != "numeric")
    grid = TREE | {"nrounds": [3, 6], "max_depth": 3, "gamma": 0.1}
    y = expected.trainingData[".outcome"]
    with emulate(caret="6.0-94"), pytest.warns(UserWarning, match="xgboost 1.x, which sampled"):
        fit = train(x, y, "xgbTree", tuneGrid=grid, trControl=control, seed=1)
    assert_allclose(fit.results[fit.perfNames], expected.results[fit.perfNames], rtol=1e-8)
    output_type = "prob" if fit.levels else "raw"
    assert_allclose(fit.predict(x, output_type), expected.predict(x, output_type), rtol=1e-8)


@pytest.mark.parametrize("format_name", ["binary", "json"])
@pytest.mark.parametrize("length", [0, 1, 150, 700])
def test_truncated_model_raises(format_name, length):
    raw = RObject("raw", np.frombuffer(get_raw_model("tree_numeric", format_name)[:length], "u1"))
    saved = RObject("list", [raw], {"names": RObject("character", ["raw"])})
    with pytest.raises(ValueError, match="xgboost model cannot be read"):
        convert_final_model(saved, ("a", "b", "c"), {}, None, {"nrounds": 6})


@pytest.mark.parametrize(
    ("field", "value"), [("left_child", 0), ("left_child", 2), ("right_child", 99), ("column", 3)]
)
def test_invalid_node_raises(field, value):
    model = read_fixture(3)["tree_numeric"]["fit"].finalModel
    nodes = model.nodes.copy()
    nodes[field][0] = value
    with pytest.raises(ValueError, match=r"node|column"):
        validate_recursively(replace(model, nodes=nodes))
