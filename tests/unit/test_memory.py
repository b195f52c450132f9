"""Jobs that exceed the memory limit, here 1 MB, raise an error with an estimate."""

import pickle

import numpy as np
import pandas as pd
import pytest

import caretpy
from caretpy import data, preProcess, train, trainControl
from caretpy.runtime import memory

ROW_COUNT = 1000
NUMBERS = pd.DataFrame(
    np.random.default_rng(1).normal(size=(ROW_COUNT, 3)), columns=["a", "b", "c"]
)
CLASSES = pd.Series(np.arange(ROW_COUNT) % 20).astype("category")
WITH_IDS = NUMBERS.assign(id=pd.Categorical(range(ROW_COUNT)))
WIDE = pd.DataFrame(NUMBERS.to_numpy().T)
NO_RESAMPLING = trainControl("none")


@pytest.fixture
def low_memory_limit(monkeypatch):
    monkeypatch.setattr(memory, "get_usable_memory", lambda: 10**6)


def train_classifier(method="knn", x=NUMBERS, **arguments):
    return train(x, CLASSES, method, seed=1, **arguments)


def train_with_resampling(method, **settings):
    return train_classifier(trControl=trainControl(method, **settings))


TOO_LARGE = {
    "1,000 resamples of 999 rows would take about 8.0 MB": lambda: train_with_resampling("LOOCV"),
    "500 resamples of 1,000 rows would take about 4.0 MB": lambda: train_with_resampling(
        "boot", number=500
    ),
    "500 resamples of 750 rows": lambda: train_with_resampling("LGOCV", number=500),
    "500 resamples of 900 rows": lambda: train_with_resampling("repeatedcv", number=10, repeats=50),
    "500 resamples of 501 rows": lambda: train_with_resampling("timeslice", initialWindow=500),
    "200 resamples of 1,000 rows": lambda: train_with_resampling(
        "cv", indexOut=[[i] for i in range(200)]
    ),
    "300 resamples of 1,000 rows": lambda: caretpy.createResample(CLASSES, times=300),
    "200 candidates for 1,000 held-out rows would take about 1.6 MB": lambda: train_classifier(
        trControl=trainControl("cv"), tuneLength=200
    ),
    "10 candidates for 1,000 held-out rows .* no `classProbs`": lambda: train_classifier(
        trControl=trainControl("cv", classProbs=True), tuneLength=10
    ),
    r"formula's 1,001 columns .* largest factors \('id'\)": lambda: train(
        "a ~ .", data=WITH_IDS, method="knn"
    ),
    r"1,002 columns of 1,000 rows .* largest factor \('id'\)": lambda: train(
        WITH_IDS, NUMBERS["a"], "lm", trControl=NO_RESAMPLING
    ),
    "`proximity` for 1,000 rows": lambda: train_classifier("rf", proximity=True),
    "`keep_inbag` for 1,000 rows": lambda: train_classifier("rf", keep_inbag=True),
    "1,000,000,000 trees of about .* TB": lambda: train_classifier(
        "rf", ntree=10**9, trControl=NO_RESAMPLING
    ),
    "correlations of 1,000 columns would take about 10.0 MB": lambda: preProcess(WIDE, "corr"),
    '"ica" on 1,000 columns': lambda: preProcess(WIDE, "ica", n_comp=2),
    '"kpca" on 1,000 rows': lambda: preProcess(NUMBERS, "kpca"),
    '"kpca" on 9.. rows': lambda: train_classifier(
        preProcess="kpca", tuneGrid={"k": 5}, trControl=trainControl("cv")
    ),
}


@pytest.mark.parametrize("message", TOO_LARGE)
@pytest.mark.usefixtures("low_memory_limit")
def test_job_above_the_memory_limit_raises(message):
    with pytest.raises(MemoryError, match=message) as error:
        TOO_LARGE[message]()
    assert isinstance(error.value, ValueError)
    assert "but this machine has 1.0 MB" in str(error.value)


@pytest.mark.usefixtures("low_memory_limit")
def test_job_within_the_memory_limit_runs():
    assert len(train_with_resampling("cv").results) == 3


def test_petabyte_job_raises_a_picklable_error():
    with pytest.raises(MemoryError, match=r"8,000\.0 PB") as error:
        caretpy.createResample(range(10**12), times=10**6)
    assert str(pickle.loads(pickle.dumps(error.value))) == str(error.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tuneLength": 10**6}, "too large"),
        ({"tuneLength": 300}, "270,000 rows"),
        ({"trControl": {"number": 10**9}}, "`number`"),
    ],
)
def test_excessive_counts_raise_regardless_of_memory(arguments, message):
    settings = {**arguments, "trControl": trainControl(**arguments.get("trControl", {}))}
    with pytest.raises(ValueError, match=message):
        train("Species ~ .", data=data("iris"), method="svmPoly", **settings)


@pytest.mark.parametrize(
    ("membership", "files", "limits"),
    [
        ("0::/job/step", {"job/memory.max": "4096", "job/step/memory.max": "max"}, [4096]),
        ("2:cpu:/a\n1:memory:/docker/a", {"memory/memory.limit_in_bytes": "8192"}, [8192]),
        ("0::/", {}, []),
    ],
)
def test_cgroup_limits_are_read(membership, files, limits, tmp_path):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert memory.read_cgroup_limits(tmp_path) == limits
