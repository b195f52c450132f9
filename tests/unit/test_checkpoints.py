"""Checkpoints of nested runs: resuming, rejecting other runs, and opening older formats."""

import json
import shutil
import subprocess
import sys
import threading
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from caretpy import data, emulate, getModelInfo, nestedTrain, prSummary, trainControl
from caretpy.engine.checkpoint import Checkpoint
from caretpy.nested.checkpoint_keys import NestedRun
from caretpy.serialization.archive import write_archive
from caretpy.serialization.codec import Encoder
from caretpy.serialization.legacy_fingerprints import compute_legacy_fingerprint
from caretpy.sklearn import TrainClassifier
from tests.support.cases import load_xy
from tests.support.nested import assert_same_nested_result
from tests.support.saved import FIXTURES, read_expected, run_checkpoint_case

X, Y = load_xy("iris")
CARS, MPG = load_xy("mtcars")
KNN = getModelInfo("knn")["knn"]
CV = trainControl("cv", 2)
CONTROLS = {"outerControl": CV, "trControl": trainControl("cv", 3), "seed": 1}
OFFSET = 0.0


def read_files(directory, pattern="*"):
    """Return each file's inode and content. The inode detects a rewrite with equal content."""
    return {path.name: (path.stat().st_ino, path.read_bytes()) for path in directory.glob(pattern)}


def copy_fixture(name, tmp_path):
    return shutil.copytree(FIXTURES / name, tmp_path / "checkpoint")


KILLED_RUN = """
import os, sys
from caretpy import data, nestedTrain, trainControl
from caretpy.engine.checkpoint import Checkpoint
write = Checkpoint.write
Checkpoint.write = lambda self, job, result: write(self, job, result) if job < 4 else os._exit(9)
iris = data("iris")
inner = trainControl("cv", 3, sampling=lambda x, y: (x[1:], y[1:]))
nestedTrain(iris.iloc[:, :4], iris["Species"], "knn", outerControl=trainControl("cv", 5),
            trControl=inner, seed=1, checkpoint=sys.argv[1])
"""


def test_killed_run_resumes_to_the_identical_result(tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED_RUN, tmp_path], check=False).returncode == 9
    first, second, third = sorted(tmp_path.glob("job-*"))
    before = read_files(tmp_path)[first.name]
    third.write_bytes(first.read_bytes())
    second.write_bytes(second.read_bytes()[:100])
    inner = trainControl("cv", 3, sampling=lambda x, y: (x[1:], y[1:]))
    call = {"outerControl": trainControl("cv", 5), "trControl": inner, "seed": 1}
    assert_same_nested_result(
        nestedTrain(X, Y, "knn", checkpoint=tmp_path, **call), nestedTrain(X, Y, "knn", **call)
    )
    assert read_files(tmp_path)[first.name] == before
    assert len(list(tmp_path.glob("job-*"))) == 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": X.assign(**{"Sepal.Width": np.nextafter(X["Sepal.Width"], 9)})}, "other data"),
        ({"tuneLength": 4}, "other settings"),
        (
            {"trControl": trainControl("cv", 3, sampling=lambda x, y: (x[2:], y[2:]))},
            "other settings",
        ),
        ({"method": replace(KNN, predict=lambda _, x, *__: np.zeros(len(x)))}, "other settings"),
        ({"seed": 2}, "other resamples or seeds"),
    ],
)
def test_checkpoint_of_different_run_raises(change, message, tmp_path):
    inner = trainControl("cv", 3, sampling=lambda x, y: (x[1:], y[1:]))
    call = {"x": X, "y": Y, "method": "knn", "checkpoint": tmp_path, **CONTROLS, "trControl": inner}
    nestedTrain(**call)
    with pytest.raises(ValueError, match=message):
        nestedTrain(**call | change)


def run_with_summary(summary, directory):
    inner = trainControl("cv", 3, summaryFunction=summary)
    return nestedTrain(CARS, MPG, "lm", checkpoint=directory, **CONTROLS | {"trControl": inner})


class ErrorQuantile:
    def __init__(self, probability):
        self.probability, self.reference_cycle = probability, self

    def __call__(self, data, lev=None, model=None):
        return {"RMSE": np.quantile(abs(data["obs"] - data["pred"]), self.probability) + OFFSET}


@pytest.mark.parametrize("summary", [ErrorQuantile, lambda p: ErrorQuantile(p).__call__])
def test_key_covers_attributes_and_globals(summary, tmp_path, monkeypatch):
    assert_same_nested_result(
        run_with_summary(summary(0.5), tmp_path), run_with_summary(summary(0.5), tmp_path)
    )
    with pytest.raises(ValueError, match="other settings"):
        run_with_summary(summary(0.95), tmp_path)
    monkeypatch.setitem(globals(), "OFFSET", 1.0)
    with pytest.raises(ValueError, match="other settings"):
        run_with_summary(summary(0.5), tmp_path)


def test_unhashable_value_raises_before_any_file_is_written(tmp_path):
    lock = threading.Lock()

    def summarize(data, lev=None, model=None):
        with lock:
            return {"RMSE": 1.0}

    with pytest.raises(TypeError, match=r"`lock in .*summarize`.*run without `checkpoint`"):
        run_with_summary(summarize, tmp_path / "checkpoint")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("path", ["", True, __file__], ids=["empty", "boolean", "file"])
def test_checkpoint_that_is_not_a_directory_raises(path):
    with pytest.raises(ValueError, match="`checkpoint` must be a directory"):
        nestedTrain(X, Y, "knn", **CONTROLS, checkpoint=path)


def test_damaged_jobs_are_recomputed(tmp_path):
    expected = nestedTrain(X, Y, "knn", checkpoint=tmp_path, **CONTROLS)
    generator = np.random.default_rng(0)
    for _ in range(15):
        for path in tmp_path.glob("job-*"):
            content = bytearray(path.read_bytes())
            content[generator.integers(len(content))] ^= 1 << generator.integers(8)
            path.write_bytes(content)
        assert_same_nested_result(
            nestedTrain(X, Y, "knn", checkpoint=tmp_path, **CONTROLS), expected
        )


@pytest.mark.parametrize(
    ("header", "message"),
    [
        (b'{"version": 4}', "format version 4"),
        *((text, "damaged") for text in (b"", b"\xff", b"[]", b'{"version": "2"}')),
        (b'{"version": 3, "previous": 1}', "damaged"),
    ],
)
def test_newer_or_damaged_header_raises(header, message, tmp_path):
    (tmp_path / "checkpoint.json").write_bytes(header)
    with pytest.raises(ValueError, match=message):
        nestedTrain(X, Y, "knn", checkpoint=tmp_path)


def test_data_checksum_depends_only_on_the_data():
    """Never change the expected value: reports of the same data must stay comparable."""
    expected = "56c6d628771baaa5591d206aa3890a4bddf6c761baba98afa543318823c46f8b"
    by_columns = nestedTrain(CARS, MPG, "knn", **CONTROLS)
    by_formula = nestedTrain("mpg ~ .", data("mtcars"), "lm", **CONTROLS)
    assert by_columns.checksum == by_formula.checksum
    assert by_columns.checksum == expected
    assert nestedTrain(CARS, MPG + 1, "knn", **CONTROLS).checksum != by_columns.checksum


@pytest.mark.parametrize(
    ("fixtures", "name"),
    [
        *(("checkpoints-1", name) for name in ("knn", "formula", "roc", "study")),
        *(("checkpoints-2", n) for n in ("knn", "formula", "roc", "study", "variant", "emulated")),
        *(("checkpoints-3", n) for n in ("formula", "roc", "variant", "selector", "own-function")),
    ],
)
def test_released_checkpoint_is_reused(fixtures, name, tmp_path):
    """Never rewrite these fixtures: a change of the key needs a new format version."""
    directory = copy_fixture(f"{fixtures}/{name}", tmp_path)
    before = read_files(directory)
    resumed = run_checkpoint_case(name, directory)
    assert read_files(directory) == before
    assert str(resumed) == str(run_checkpoint_case(name))
    expected = pd.DataFrame(read_expected(fixtures)[name]).drop(
        columns="pVersusBest", errors="ignore"
    )
    table = resumed.results if name == "study" else resumed.resample
    pd.testing.assert_frame_equal(
        table[expected.columns].reset_index(drop=True), expected, rtol=1e-12
    )


def test_checkpoint_from_0_1_0_is_reused(tmp_path):
    directory = copy_fixture("checkpoint-1", tmp_path)
    before = read_files(directory)
    resumed = nestedTrain(X, Y, "knn", checkpoint=directory, **CONTROLS)
    assert_same_nested_result(resumed, nestedTrain(X, Y, "knn", **CONTROLS))
    assert read_files(directory) == before


def test_legacy_key_of_renamed_built_in_model_is_unchanged():
    expected = json.loads((FIXTURES / "borrowed-2.json").read_bytes())
    variants = {name: replace(getModelInfo()[name], method="mine") for name in expected}
    assert {name: compute_legacy_fingerprint(v, 2) for name, v in variants.items()} == expected


def test_partial_legacy_checkpoint_is_completed_and_migrated(tmp_path):
    directory = copy_fixture("checkpoints-2/knn", tmp_path)
    (directory / "job-000002.zip").unlink()
    for _ in range(2):
        assert_same_nested_result(run_checkpoint_case("knn", directory), run_checkpoint_case("knn"))
        assert sorted(read_files(directory, "job-*")) == ["job-000001.zip", "job-v3-000002.zip"]
    assert json.loads((directory / "checkpoint.json").read_bytes())["version"] == 3


def test_legacy_checkpoint_of_different_run_raises(tmp_path):
    directory = copy_fixture("checkpoints-2/knn", tmp_path)
    before = read_files(directory)
    with pytest.raises(ValueError, match="other data and other settings"):
        run_checkpoint_case("roc", directory)
    assert read_files(directory) == before


@pytest.mark.parametrize(
    ("fixture", "cause"),
    [
        ("checkpoints-1/bootstrap", "copies of a row"),
        ("checkpoints-2/bootstrap", "copies of a row"),
        ("checkpoints-2/selector", "feature selection"),
    ],
)
def test_corrected_folds_are_recomputed_once_and_old_files_are_kept(fixture, cause, tmp_path):
    directory, name = copy_fixture(fixture, tmp_path), fixture.partition("/")[2]
    old_jobs = read_files(directory, "job-*")
    with pytest.warns(UserWarning, match=f"2 of 2 folds .* recomputed.*{cause}"):
        resumed = run_checkpoint_case(name, directory)
    assert_same_nested_result(resumed, run_checkpoint_case(name))
    migrated = read_files(directory)
    assert old_jobs.items() < migrated.items()
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert_same_nested_result(run_checkpoint_case(name, directory), resumed)
    assert not [warning for warning in caught if "recomputed" in str(warning.message)]
    assert read_files(directory) == migrated


@pytest.mark.filterwarnings("ignore:.*recomputed")
@pytest.mark.parametrize("written_count", [0, 1])
def test_interrupted_migration_does_not_mix_folds(written_count, tmp_path, monkeypatch):
    directory = copy_fixture("checkpoints-2/bootstrap", tmp_path)
    before, write = read_files(directory), Checkpoint.write

    def write_until_disk_is_full(self, job, evaluation):
        if job > written_count:
            raise OSError("disk full")
        write(self, job, evaluation)

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "write", write_until_disk_is_full)
        with pytest.raises(OSError, match="disk full"):
            run_checkpoint_case("bootstrap", directory)
    assert (read_files(directory) == before) == (written_count == 0)
    with pytest.warns(UserWarning, match=f"{2 - written_count} of"):
        resumed = run_checkpoint_case("bootstrap", directory)
    assert_same_nested_result(resumed, run_checkpoint_case("bootstrap"))
    old_scores = read_expected("checkpoints-2")["bootstrap"]["Accuracy"]
    assert resumed.resample["Accuracy"].tolist() != old_scores


def write_as_format_2(call, directory, monkeypatch):
    """Run `call`, and store its folds in format 2. Only their structure has to match 0.1.2's."""

    def write(self, job, evaluation):
        write_archive(evaluation, directory / f"job-{job:06}.zip", Encoder())

    with monkeypatch.context() as patch:
        patch.setattr(NestedRun, "compute_key", lambda run: run.compute_legacy_key(2))
        patch.setattr("caretpy.engine.checkpoint.FORMAT_VERSION", 2)
        patch.setattr(Checkpoint, "write", write)
        nestedTrain(**call, checkpoint=directory)


def summarize_with_caretpy(data, lev=None, model=None):
    return prSummary(data, lev)


BINARY = {"x": X[50:], "y": Y[50:].astype(str), "method": "lda", "metric": "AUC"}
INCOMPLETE = X.mask(np.arange(600).reshape(150, 4) % 17 == 0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("change", "caret", "cause"),
    [
        ({"method": "svmLinear"}, None, None),
        ({"method": "svmLinear", "x": X.assign(constant=1.0)}, None, "SVM"),
        ({"method": "svmLinear", "x": X.assign(constant=1.0)}, "7.0-1", None),
        ({"method": "svmLinear", "x": X.assign(constant=1.0), "preProcess": "zv"}, None, None),
        ({"method": "pls", "preProcess": ["center", "scale"]}, None, None),
        ({"method": "pls", "preProcess": "pca"}, None, "default grid"),
        ({"x": INCOMPLETE, "preProcess": "medianImpute"}, None, None),
        ({"x": INCOMPLETE, "preProcess": ["medianImpute", "pca"]}, None, "missing values"),
        ({"preProcess": "expoTrans"}, None, "expoTrans"),
        ({"preProcess": "corr"}, "7.0-1", "emulate"),
        ({"method": "rpart2"}, None, "rpart2"),
        ({"method": "nnet", "x": CARS, "y": MPG, "maxit": 2, "trace": False}, None, "nnet"),
        (
            {"x": CARS, "y": MPG, "trControl": trainControl("cv", 2, predictionBounds=(15, 25))},
            None,
            "predictionBounds",
        ),
        ({"metric": "Kappa", "tuneGrid": {"k": [1, 2]}, "x": X[:100], "y": Y[:100]}, None, "tie"),
        ({"y": Y.astype(str).replace("setosa", "sétosa")}, None, "ASCII"),
        (
            BINARY | {"trControl": replace(CV, classProbs=True, summaryFunction=prSummary)},
            None,
            "prSummary",
        ),
        (
            BINARY
            | {"trControl": replace(CV, classProbs=True, summaryFunction=summarize_with_caretpy)},
            None,
            "uses caretpy",
        ),
        ({"method": TrainClassifier("knn", trControl=CV)}, None, "uses caretpy"),
    ],
)
def test_legacy_folds_are_recomputed_only_if_affected(change, caret, cause, tmp_path, monkeypatch):
    call = {"x": X, "y": Y, "method": "knn", **CONTROLS} | change
    with emulate(r="4.5.3", caret=caret):
        write_as_format_2(call, tmp_path, monkeypatch)
        with warnings.catch_warnings(record=True, action="always") as caught:
            nestedTrain(**call, checkpoint=tmp_path)
    messages = [str(warning.message) for warning in caught if "recomputed" in str(warning.message)]
    assert [cause in message for message in messages] == ([True] if cause else [])
    assert len(list(tmp_path.glob("job-v3-*"))) == (2 if cause else 0)


@pytest.mark.parametrize("has_user_function", [True, False])
def test_reused_legacy_folds_warn_of_unchecked_globals(has_user_function, tmp_path, monkeypatch):
    inner = replace(CV, summaryFunction=ErrorQuantile(0.5)) if has_user_function else CV
    call = {"x": CARS, "y": MPG, "method": "knn", **CONTROLS, "trControl": inner}
    write_as_format_2(call, tmp_path, monkeypatch)
    with warnings.catch_warnings(record=True, action="always") as caught:
        nestedTrain(**call, checkpoint=tmp_path)
    assert sum("globals" in str(warning.message) for warning in caught) == has_user_function
    assert not list(tmp_path.glob("job-v3-*"))


def test_legacy_bytecode_from_another_python_is_recomputed(tmp_path, monkeypatch):
    inner = trainControl("cv", 3, summaryFunction=ErrorQuantile(0.5))
    call = {"x": CARS, "y": MPG, "method": "lm", **CONTROLS, "trControl": inner}
    write_as_format_2(call, tmp_path, monkeypatch)
    header = tmp_path / "checkpoint.json"
    header.write_text(json.dumps(json.loads(header.read_bytes()) | {"settings": "0" * 64}))
    with pytest.warns(UserWarning, match="2 of 2 folds.*bytecode"):
        resumed = nestedTrain(**call, checkpoint=tmp_path)
    assert_same_nested_result(resumed, nestedTrain(**call))
