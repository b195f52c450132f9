"""`emulate` against old versions' recorded output for r_reference/old_versions/analysis.R."""

from pathlib import Path

import numpy as np
import pytest

from caretpy import (
    createDataPartition,
    createFolds,
    data,
    emulate,
    findCorrelation,
    groupKFold,
    runif,
    set_seed,
    train,
    trainControl,
)
from tests.support.cases import load_xy

REFERENCE_DIRECTORY = Path(__file__).parents[2] / "r_reference" / "old_versions"
IRIS, SPECIES = load_xy("iris")
CARS, MPG = load_xy("mtcars")
CV = trainControl("cv", number=5)


def concatenate_rows(splits):
    return np.concatenate(list(splits.values())) + 1


def compute_scores(*arguments, **options):
    fit = train(*arguments, **options)
    return fit.results[fit.metric]


def train_knn(control, **options):
    return train(IRIS.round(), SPECIES, "knn", trControl=control, **options)


ANALYSIS = {
    "partition": lambda: concatenate_rows(createDataPartition(MPG, p=0.9)),
    "folds": lambda: concatenate_rows(createFolds(["a"] * 12 + ["b"] * 3 + ["c"], k=5)),
    "groups": lambda: concatenate_rows(groupKFold(list("gfedcba") * 2, 3)),
    "knn": lambda: train_knn(CV, tuneGrid={"k": [4, 2, 4]}).results["Accuracy"],
    "boot632": lambda: train_knn(trainControl("boot632", number=4)).results["Accuracy"],
    "none": lambda: (
        train_knn(trainControl("none"), tuneGrid={"k": 4}).predict(IRIS.round()).cat.codes + 1
    ),
    "svmRadial": lambda: compute_scores(CARS, MPG, "svmRadial", trControl=CV),
    "rf": lambda: compute_scores(IRIS, SPECIES, "rf", ntree=20, trControl=CV),
    "oob": lambda: compute_scores(CARS, MPG, "rf", ntree=20, trControl=trainControl("oob")),
    "findCorrelation": lambda: (
        np.sort(findCorrelation(data("mtcars")[["mpg", *CARS]].corr(), 0.7)) + 1
    ),
}
RECORDED_CASES = [
    pytest.param(
        *path.stem.split("_")[1::2],
        path.stem.endswith("Rounding"),
        line,
        id=f"{path.stem}-{line.split(',')[0]}",
    )
    for path in sorted(REFERENCE_DIRECTORY.glob("*.csv"))
    for line in path.read_text(encoding="utf-8").splitlines()
]


@pytest.mark.parametrize(("caret", "r_version", "rounding", "line"), RECORDED_CASES)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_emulation_matches_old_version(caret, r_version, rounding, line, assert_matches_r):
    name, *numbers = line.split(",")
    with emulate(r=r_version, caret=caret):
        set_seed(1, sample_kind="Rounding" if rounding and r_version >= "3.6" else None)
        actual = np.append(ANALYSIS[name](), runif(1))
    assert_matches_r("emulate", f"caret {caret}", actual, np.array(numbers, float))


def test_a_fit_records_what_it_emulated():
    with emulate(r="3.2.5", caret="6.0-70"):
        fit = train_knn(CV, seed=1)
    assert (fit.start.emulation.r, fit.start.emulation.caret) == ("3.2.5", "6.0-70")
    assert fit.start.sample_kind == "Rounding"
    assert "MAE" not in fit.results
    assert train_knn(CV, seed=1).start.sample_kind == "Rejection"
