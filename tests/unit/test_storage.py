import io
import json
import pickle
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.linear_model import Ridge

from caretpy import data, getModelInfo, load, nestedStudy, save, to_r, train, trainControl
from tests.support.cases import load_xy

CARS, MPG = load_xy("mtcars")
CV = trainControl("cv", number=3)


@pytest.fixture
def saved_path(tmp_path):
    save(train(CARS, MPG, "knn", trControl=CV), tmp_path / "fit.caretpy")
    return tmp_path / "fit.caretpy"


def rewrite_manifest(path, transform):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, transform(content.decode()) if name.endswith("json") else content)
    return path


def test_only_arrays_that_shrink_are_compressed(tmp_path):
    noise, sizes = np.random.default_rng(0).normal(size=(500, 40)), []
    for x in (noise, (noise > 2) * 1.0):
        save(train(x, noise[:, 0], "knn", trControl=trainControl("none")), tmp_path / "fit")
        entries = zipfile.ZipFile(io.BytesIO((tmp_path / "fit").read_bytes())).infolist()
        sizes.append(max(entries, key=lambda entry: entry.file_size).compress_size)
    assert sizes[0] > noise.nbytes > 10 * sizes[1]


def test_formula_fit_with_preprocessing_round_trips(tmp_path):
    scat = data("scat").assign(
        size=lambda f: pd.cut(f["Length"], 3), Number=lambda f: f["Number"].astype("Int64")
    )
    scat.index = pd.MultiIndex.from_arrays(
        [pd.date_range("2020", periods=110, tz="UTC"), list("ab") * 55]
    )
    control = trainControl("cv", 3, classProbs=True, savePredictions=True, sampling="up")
    steps = ["nzv", "YeoJohnson", "knnImpute", "pca"]
    fit = train(
        "Species ~ . + poly(Diameter, 2)",
        scat.fillna({"Diameter": 9}),
        "pls",
        steps,
        trControl=control,
        seed=1,
    )
    save(fit, tmp_path / "fit")
    loaded = load(tmp_path / "fit")
    for table in ("results", "resample", "resampledCM", "pred", "trainingData"):
        assert_frame_equal(getattr(loaded, table), getattr(fit, table), check_exact=True)
    assert_frame_equal(loaded.predict(scat, "prob"), fit.predict(scat, "prob"), check_exact=True)
    assert repr(loaded.control) == repr(fit.control)
    assert loaded.control.seeds == fit.control.seeds


def test_nested_study_round_trips(tmp_path):
    study = nestedStudy(
        CARS, MPG, ["knn", "pls"], outerControl=CV, trControl=CV, scrambles=1, seed=1
    )
    save(study, tmp_path / "study")
    loaded = load(tmp_path / "study")
    assert str(loaded) == str(study)
    assert str(loaded["all", "pls"]) == str(study["all", "pls"])
    assert_series_equal(loaded["all", "pls"].predict(CARS), study["all", "pls"].predict(CARS))


def test_user_function_is_omitted_with_a_warning(tmp_path):
    def mean_error(rows, lev, model):
        return {"MAE": (rows["obs"] - rows["pred"]).abs().mean()}

    fit = train(
        CARS, MPG, "knn", metric="MAE", trControl=trainControl("cv", 3, summaryFunction=mean_error)
    )
    with pytest.warns(UserWarning, match="mean_error.*summaryFunction"):
        save(fit, tmp_path / "fit")
    assert_series_equal(load(tmp_path / "fit").predict(CARS), fit.predict(CARS))


def test_sklearn_model_raises_and_preserves_the_existing_file(saved_path):
    before = saved_path.read_bytes()
    with pytest.raises(TypeError, match=r"fit\.modelInfo.*Ridge.*pickle"):
        save(train(CARS, MPG, Ridge(), trControl=CV), saved_path)
    assert saved_path.read_bytes() == before
    assert list(saved_path.parent.iterdir()) == [saved_path]


def test_modified_built_in_model_raises_on_save_and_export(tmp_path):
    variant = replace(getModelInfo("knn")["knn"], predict=lambda _, x, *__: np.zeros(len(x)))
    fit = train("mpg ~ .", data=data("mtcars"), method=variant, seed=1)
    with pytest.raises(TypeError, match="cannot be saved without pickle"):
        save(fit, tmp_path / "fit")
    with pytest.raises(ValueError, match="your own method knn"):
        to_r(fit)


def test_corrupt_file_raises_or_loads_unchanged(saved_path):
    content, expected = saved_path.read_bytes(), str(load(saved_path))
    outcomes = set()
    for position in range(0, len(content), 61):
        for damaged in (
            content[:position],
            content[:position] + bytes([content[position] ^ 0x55]) + content[position + 1 :],
        ):
            saved_path.write_bytes(damaged)
            try:
                outcomes.add(str(load(saved_path)))
            except ValueError as error:
                outcomes.add(str(error).partition(",")[0])
    assert outcomes <= {expected, f"{saved_path} is damaged"}


def test_a_fit_can_be_saved_after_pickling(tmp_path):
    fit = train("Species ~ .", data=data("iris"), method="pls", seed=1)
    save(pickle.loads(pickle.dumps(fit)), tmp_path / "fit.caretpy")
    assert load(tmp_path / "fit.caretpy").predict().equals(fit.predict())


def test_newer_format_version_raises(saved_path):
    with pytest.raises(ValueError, match=r"fit\.caretpy has format version 3"):
        load(
            rewrite_manifest(saved_path, lambda text: json.dumps(json.loads(text) | {"version": 3}))
        )


@pytest.mark.parametrize("tag", ["subprocess:Popen", "best"])
def test_a_file_cannot_name_code_to_run(saved_path, tag):
    with pytest.raises(ValueError, match="unknown class"):
        load(rewrite_manifest(saved_path, lambda text: text.replace("train.fit", tag)))


def test_files_of_format_version_1_still_open():
    """Never write this fixture again: a change of format needs a migration and a new one."""
    fixture_directory = Path(__file__).parent / "fixtures"
    expected = json.loads((fixture_directory / "format-1.json").read_text(encoding="utf-8"))
    bundle = load(fixture_directory / "format-1.caretpy")
    assert list(bundle) == list(expected)
    for name, fit in bundle.items():
        predicted = fit.predict(data("iris").iloc[::10])
        if predicted.dtype == float:
            np.testing.assert_allclose(predicted, expected[name], rtol=1e-12)
        else:
            assert predicted.tolist() == expected[name]
        assert str(fit)
        assert str(getattr(fit, "finalModel", fit))


@pytest.mark.skipif(sys.platform == "win32", reason="needs file modes and links")
def test_overwriting_preserves_file_mode_and_symlink(saved_path):
    link = saved_path.with_name("latest")
    link.symlink_to(saved_path)
    saved_path.chmod(0o600)
    save(train("mpg ~ wt", data=data("mtcars"), method="lm"), link)
    assert (link.is_symlink(), saved_path.stat().st_mode & 0o777) == (True, 0o600)
    assert load(saved_path).method == "lm"
