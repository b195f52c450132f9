import json
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from caretpy import (
    data,
    groupKFold,
    nestedStudy,
    nestedTrain,
    runif,
    set_seed,
    to_r,
    train,
    trainControl,
    twoClassSummary,
    verify,
)
from caretpy.parity import bridge
from caretpy.parity.literals import format_literal
from caretpy.parity.suite import list_r_backed_methods, run_standard_checks
from tests.support.cases import load_xy
from tests.support.reference import list_runnable_methods

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore::UserWarning")]

X, Y = load_xy("iris")
CARS, MPG = load_xy("mtcars")
CV = trainControl("cv", number=3, savePredictions=True)
UNSAFE_NAMES = ["a`); stop('ran'); (`", 'b"); stop("ran', "PC(16:0)\n\\é😀", 7]


def train_knn():
    return train(X, Y, "knn", ["center", "scale"], trControl=CV, seed=1)


def train_with_unsafe_names():
    classes = Y.cat.rename_categories(["b\"); stop('ran", 0, "A é"])
    control = trainControl("cv", 3, classProbs=True, savePredictions=True)
    set_seed(4)
    runif(3)
    return train(
        X.set_axis(UNSAFE_NAMES, axis=1),
        classes,
        "lda",
        trControl=control,
        prior=dict(zip(classes.cat.categories, [0.5, 0.2, 0.3], strict=True)),
    )


@pytest.mark.parametrize("method", list_r_backed_methods())
def test_every_r_backed_method_passes(method):
    if method not in list_runnable_methods(bridge.get_caret_version()):
        pytest.skip(f"{method} needs a newer caret, or an R package that is not installed")
    for name, verification in run_standard_checks([method]):
        assert verification.passed, f"{name}\n{verification}"


def test_modified_fold_fails_at_the_resamples():
    fit = train_knn()
    fit.control.index["Fold2"][0] += 1
    assert verify(fit).firstDivergence == "resamples"


def test_modified_seed_fails_at_the_seeds_or_the_resamples():
    fit = train_knn()
    assert verify(replace(fit, start=fit.start.copy_with_seed(2))).firstDivergence == "resamples"
    fit.control.seeds[0][0] += 1
    assert verify(fit).firstDivergence == "seeds"


def test_modified_prediction_and_model_fail_only_their_stages():
    fit = train(CARS, MPG, "pls", trControl=CV, seed=1)
    fit.pred.loc[5, "pred"] *= 1 + 1e-6
    fit.finalModel.Ymeans[0] += 1e-4
    stages = verify(fit).stages
    assert set(stages["stage"][~stages["passed"]]) == {"held-out predictions", "predictions"}


def test_the_report_is_saved(tmp_path):
    verification = verify(train_knn())
    verification.save(tmp_path / "report.json")
    verification.save(tmp_path / "report.md")
    saved = json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))
    assert saved["passed"]
    assert {"R", "caret", "caretpy", "platform"} <= set(saved["versions"])
    assert "| on the same folds | preprocessing | 0 | 1e-08 | pass |" in (
        tmp_path / "report.md"
    ).read_text(encoding="utf-8")


def test_names_and_labels_reach_r_as_data():
    assert verify(train_with_unsafe_names()).passed
    frame = X.set_axis(UNSAFE_NAMES, axis=1).assign(y=Y == "virginica")
    assert verify(train("y ~ .", frame, "rpart", trControl=CV, seed=1)).passed


def test_nested_results_and_studies():
    outer = trainControl("repeatedcv", number=2, repeats=2)
    study = nestedStudy({"cars": CARS}, MPG, ["pls"], outerControl=outer, trControl=CV, seed=1)
    assert verify(study).passed, verify(study)

    sonar, groups = data("Sonar").iloc[::2, 50:], np.arange(104) % 9
    inner = trainControl(
        "cv", index=groupKFold(groups, 4), classProbs=True, summaryFunction=twoClassSummary
    )
    outer = trainControl("cv", index=groupKFold(groups, 3))
    nested = nestedTrain(
        "Class ~ .", sonar, "knn", metric="ROC", outerControl=outer, trControl=inner
    )
    assert verify(nested).passed, verify(nested)
    nested.resample.loc[0, "ROC"] += 0.01
    assert verify(nested).firstDivergence == "outer scores"


@pytest.mark.parametrize(
    ("steps", "options"),
    [
        (None, {"predictionBounds": (0, None)}),
        ("ica", {"preProcOptions": {"n_comp": 2, "alg_typ": "deflation", "k": None}}),
        ({"pca": list(CARS), "spatialSign": ["_PC_"]}, {}),
    ],
)
def test_control_and_preprocessing_options_are_passed_to_r(steps, options):
    control = trainControl("cv", number=3, savePredictions=True, **options)
    assert verify(train(CARS, MPG - 15, "lm", steps, trControl=control, seed=1)).passed


@pytest.mark.parametrize(
    ("method", "dots"),
    [
        ("gbm", {"distribution": {"name": "quantile", "alpha": 0.25}, "verbose": False}),
        ("rpart", {"parms": {"loss": [[0, 1], [5, 0]]}}),
        ("rf", {"cutoff": pd.Series([0.3, 0.7]), "ntree": 9}),
        ("rf", {"strata": pd.Series(["a", "b"] * 50), "sampsize": [9, 9], "ntree": 9}),
        ("rf", {"strata": pd.Series([1, 2] * 50), "sampsize": [9, 9], "ntree": 9}),
        ("glm", {"link": None}),
    ],
)
def test_model_arguments_are_passed_to_r(method, dots):
    x, y = X.iloc[50:, :3], X.iloc[50:, 3] if method == "gbm" else Y.iloc[50:]
    control = trainControl("none") if "strata" in dots else CV
    assert verify(train(x, y, method, trControl=control, tuneLength=1, seed=1, **dots)).passed


def test_fit_without_r_equivalent_raises():
    with pytest.raises(ValueError, match="manhattan has no equivalent"):
        verify(train(X, Y, "knn", distance="manhattan", trControl=CV))
    with pytest.raises(ValueError, match="Python function"):
        to_r(train(X, Y, "knn", trControl=trainControl("cv", sampling=lambda x, y: (x, y))))


def test_a_missing_package_is_named():
    with pytest.raises(ImportError, match=r'install.packages\(c\("absent1", "absent2"\)\)'):
        bridge.require_packages("caret", "absent1", "absent2")


def test_exported_scripts_run_standalone_and_match(tmp_path):
    scat = data("scat")
    sampling = {"name": "down", "first": False}
    control = trainControl("LGOCV", 3, classProbs=True, sampling=sampling, preProcOptions={"k": 3})
    fits = [
        train(
            "Species ~ Site + log(Length) + Mass + d13C",
            scat,
            "rf",
            "knnImpute",
            ntree=9,
            trControl=control,
            seed=2,
        ),
        train(
            "mpg ~ .",
            data("mtcars"),
            "lm",
            weights=np.arange(32) + 1.0,
            subset=range(28),
            trControl=CV,
            seed=2,
        ),
        train_with_unsafe_names(),
    ]
    paths = [tmp_path / f"{i}.R" for i in range(len(fits))]
    for fit, path in zip(fits, paths, strict=True):
        to_r(fit, path)
    command = ["Rscript", "-e", "for (path in commandArgs(TRUE)) source(path)", *paths]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    tables = [str(fit).partition("Resampling:")[2] for fit in fits]
    assert [table in printed for table in tables] == [True] * 3


def test_literals_round_trip_exactly(r):
    numbers = np.concatenate(
        [runif(3000).round(14), runif(500) * 1e-30, [1e300, -0.0, 1e22, np.inf, np.nan]]
    )
    np.testing.assert_array_equal(r(format_literal(numbers)), numbers)
    assert list(r(format_literal(pd.Series(UNSAFE_NAMES[:3])))) == UNSAFE_NAMES[:3]
