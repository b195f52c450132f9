"""`verify` and `to_r` where caretpy's numbers are not those of the installed caret.

These tests hold for caret 7.0-1 and for 7.1-0; select the library with ``R_LIBS``.
"""

import re
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from caretpy import (
    emulate,
    multiClassSummary,
    nestedStudy,
    nestedTrain,
    prSummary,
    to_r,
    train,
    trainControl,
    verify,
)
from caretpy.parity import verification as verification_module
from caretpy.parity.bridge import RError
from caretpy.parity.retraining import CorrectedEmulation, retrain
from caretpy.rcompat.emulation import Emulation
from tests.support.cases import load_xy

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore::UserWarning")]

IRIS, SPECIES = load_xy("iris")
CARS, MPG = load_xy("mtcars")
TEXT_CARS = CARS[["wt"]].assign(engine=CARS["cyl"].map({4: "small", 6: "Mid", 8: "big"}))
VERSIONS = ("7.0-1", "7.1-0")


def train_with_correction(**control):
    """caret couples the probabilities of four classes in the wrong order."""
    x, y = load_xy("Vehicle")
    control = trainControl("cv", 2, classProbs=True, **control)
    return train(x[::4], y[::4], "svmRadial", tuneLength=1, trControl=control, seed=1)


def train_with_pr_summary(function=train, **arguments):
    """caret 7.1-0 changed the area under the precision-recall curve."""
    control = trainControl("cv", 2, classProbs=True, summaryFunction=prSummary)
    x, y = IRIS.iloc[50:, :2], SPECIES[50:]
    return function(x, y, "knn", metric="AUC", trControl=control, seed=1, **arguments)


def train_with_pca_grid():
    """caret 7.1-0 builds a one-parameter default grid from the preprocessed columns."""
    return train(CARS, MPG, "rf", "pca", ntree=9, trControl=trainControl("cv", 2), seed=1)


def remove_emulation(fit):
    """Return `fit` as caretpy 0.1.2 stored it by default."""
    start, end = (replace(stream.copy(), emulation=Emulation()) for stream in (fit.start, fit.end))
    return replace(fit, start=start, end=end)


def is_emulated(verification):
    return any(check.run.startswith("emulated") for check in verification.checks)


def test_a_corrected_fit_passes_and_names_the_correction(r):
    fit = train_with_correction()
    verification = verify(fit)
    assert verification.passed, verification
    assert is_emulated(verification)
    assert verification.differences == fit.differences != []
    assert f"Compared under caret {r.caret_version}." in str(verification)
    assert "tuning table" in verification.notes[0]


@pytest.mark.parametrize("train_fit", [train_with_pr_summary, train_with_pca_grid])
def test_a_default_fit_is_emulated_only_for_the_older_caret(r, train_fit):
    verification = verify(train_fit())
    assert verification.passed, verification
    assert is_emulated(verification) == (r.caret_version == "7.0-1")


@pytest.mark.parametrize("version", [*VERSIONS, "6.0-58"])
def test_a_fit_that_emulates_any_version_passes(r, version):
    with emulate(caret=version):
        fit = train_with_pr_summary()
    verification = verify(fit)
    assert verification.passed, verification
    assert is_emulated(verification) == (version != r.caret_version)


def test_fits_from_before_the_reference_changed_pass():
    with emulate(caret="7.0-1"):
        uncorrected = train_with_pr_summary()
    fit = train_with_correction(summaryFunction=multiClassSummary)
    corrected = retrain(fit, CorrectedEmulation(caret="7.0-1"))
    assert verify(remove_emulation(uncorrected)).passed
    verification = verify(remove_emulation(corrected))
    assert verification.passed, verification
    assert "follows caret 7.0-1" in verification.notes[1]


@pytest.mark.parametrize("train_fit", [train_with_correction, train_with_pr_summary])
def test_a_wrong_stored_score_fails(train_fit):
    fit = train_fit()
    fit.results.loc[0, fit.metric] += 1e-6
    verification = verify(fit)
    assert verification.firstDivergence == "tuning table"
    assert "does not reproduce" in verification.notes[0]


CORRECTED_CALLS = {
    "logical predictor": lambda: {"x": CARS.assign(am=CARS["am"] == 1), "preProcess": "scale"},
    "constant column": lambda: {"x": CARS.assign(one=1.0), "method": "svmRadial"},
    "text column": lambda: {"x": TEXT_CARS, "method": "rf", "ntree": 9},
    "linout": lambda: {"x": CARS[["wt"]], "method": "nnet", "trace": False},
    "pca after imputation": lambda: {
        "x": CARS.assign(wt=CARS["wt"].where(CARS["hp"] > 90)),
        "preProcess": ["medianImpute", "pca"],
    },
    "expoTrans": lambda: {
        "x": CARS[["wt", "hp"]].assign(hp=CARS["hp"].where(CARS["hp"] > 90)),
        "method": "rpart",
        "preProcess": "expoTrans",
    },
    "rpart2": lambda: {
        "x": IRIS.iloc[:, 1:],
        "y": IRIS.iloc[:, 0],
        "method": "rpart2",
        "tuneGrid": {"maxdepth": [1, 2, 3, 4, 8]},
    },
    "bounds": lambda: {"trControl": trainControl("cv", 2, predictionBounds=(18, 22))},
    "indexOut": lambda: {"trControl": trainControl("cv", 2, indexOut=[range(9), range(9, 20)])},
    "repeated rows": lambda: {"subset": [*range(32), *range(9)]},
    "weights column": lambda: {
        "x": "mpg ~ .",
        "y": CARS.join(MPG),
        "method": "lm",
        "weights": "wt",
    },
}


@pytest.mark.parametrize("correction", CORRECTED_CALLS)
def test_each_kind_of_correction_passes(correction):
    arguments = {"x": CARS, "y": MPG, "method": "knn", "trControl": trainControl("cv", 2)}
    fit = train(**arguments | CORRECTED_CALLS[correction](), tuneLength=1, seed=1)
    verification = verify(fit)
    assert verification.passed, verification
    assert verification.differences == fit.differences != []


def test_a_nested_result_with_changed_scores():
    nested = train_with_pr_summary(nestedTrain, outerControl=trainControl("cv", 2))
    assert (verification := verify(nested)).passed, verification
    nested.pooled.iloc[0, 0] += 1e-6
    assert verify(nested).firstDivergence == "outer summaries"


def test_a_study_with_a_corrected_outer_bootstrap():
    x = CARS[["wt", "hp"]].assign(manual=CARS["am"] > 0, gears=CARS["gear"].astype("category"))
    controls = {"outerControl": trainControl("boot", 2), "trControl": trainControl("cv", 2)}
    sets = {"logical": x.drop(columns="gears"), "factor": x.drop(columns="manual")}
    verification = verify(nestedStudy(sets, MPG, ["knn"], seed=1, **controls))
    assert verification.passed, verification


def test_a_nested_forest_with_a_text_column():
    controls = {"outerControl": trainControl("cv", 2), "trControl": trainControl("none")}
    verification = verify(nestedTrain(TEXT_CARS, MPG, "rf", ntree=9, seed=1, **controls))
    assert verification.passed, verification


@pytest.mark.parametrize("by_formula", [False, True])
def test_a_nested_result_whose_subset_repeats_rows(by_formula):
    data_arguments = ("mpg ~ wt + hp", CARS.join(MPG)) if by_formula else (CARS, MPG)
    controls = {"outerControl": trainControl("cv", 2), "trControl": trainControl("cv", 2)}
    rows = [*range(30, 0, -1), 3, 3, 8]
    verification = verify(nestedTrain(*data_arguments, "pls", subset=rows, seed=1, **controls))
    assert verification.passed, verification


def test_call_on_which_caret_fails_raises():
    y = SPECIES[:101].cat.remove_unused_categories()  # one resample lacks the third class
    control = trainControl("cv", index={"Fold1": np.arange(0, 100, 2)})
    fit = train(IRIS[:101], y, "rf", ntree=9, tuneLength=1, trControl=control, seed=1)
    with pytest.raises(RError, match=r"caret fails on this call.*deliberately differs"):
        verify(fit)


@pytest.mark.parametrize(
    ("r_platform", "y", "is_named"),
    [
        ("aarch64-apple-darwin20", MPG, True),
        ("x86_64-pc-linux-gnu", MPG, False),
        ("aarch64-unknown-linux-gnu", MPG > 20, False),
    ],
)
def test_arm_is_named_for_a_regression_forest_that_fails(monkeypatch, r_platform, y, is_named):
    monkeypatch.setattr(
        verification_module, "_collect_versions", lambda fit: {"R platform": r_platform}
    )
    fit = train(CARS, y, "rf", ntree=9, trControl=trainControl("none"), seed=1)
    assert verify(fit).notes == []
    build_request = verification_module.build_train_request
    monkeypatch.setattr(  # so that R grows another forest
        verification_module,
        "build_train_request",
        lambda *arguments: build_request(*arguments) | {"seed": 2},
    )
    verification = verify(fit)
    assert not verification.passed
    assert ("runs on Arm" in str(verification)) == is_named


def train_in_c_locale(class_probs):
    """The labels, and the levels of `group`, sort differently in the C locale and in en_US."""
    labels = SPECIES.astype(str).map({"setosa": "b 1", "versicolor": "C 2", "virginica": "a 3"})
    frame = IRIS.iloc[:, :2].assign(group=["u", "V", "w"] * 50, y=labels)
    with emulate(locale="C"):
        control = trainControl("cv", 3, classProbs=class_probs)
        return train("y ~ .", frame, "knn", trControl=control, seed=1)


@pytest.mark.parametrize("class_probs", [False, True])
def test_the_c_locale_reaches_r_and_is_restored(r, class_probs):
    verification = verify(train_in_c_locale(class_probs))
    assert verification.passed, verification
    assert r('sort(c("b", "C", "a"))').tolist() == ["a", "b", "C"]


def read_expected_results(script, caret_version, fit):
    """Return the tuning table that the header of `script` announces for `caret_version`."""
    section = re.search(rf"# With caret {caret_version}, (.*?)\n(# With|library)", script, re.S)[1]
    if section == "expect the fit's numbers.":
        return fit.results
    header, *rows = (line.split()[1:] for line in section.split("will be:\n")[1].splitlines())
    return pd.DataFrame(rows, columns=header).astype(float)


def test_script_results_match_its_header(r, tmp_path):
    fits = [train_with_correction(), train_with_pr_summary(), train_with_pca_grid()]
    fits.append(train_in_c_locale(class_probs=False))
    paths = [tmp_path / f"{index}.R" for index in range(len(fits))]
    scripts = list(map(to_r, fits, paths, strict=True))
    code = """for (path in commandArgs(TRUE)) {
      source(path); write.csv(fit$results, paste0(path, ".csv"), row.names = FALSE) }"""
    subprocess.run(["Rscript", "-e", code, *paths], capture_output=True, check=True)
    for fit, script, path in zip(fits, scripts, paths, strict=True):
        expected = read_expected_results(script, r.caret_version, fit)
        actual = pd.read_csv(f"{path}.csv")  # the header has seven significant digits
        pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=1e-6)
