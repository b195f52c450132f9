import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import caretpy
from caretpy import createTimeSlices, downSample, expand_grid, groupKFold, runif, set_seed, upSample
from tests.support.cases import load_xy

OUTCOMES = {
    "two classes": lambda: load_xy("Sonar")[1],
    "rare classes": lambda: load_xy("oil")[1],
    "levels out of text order": lambda: load_xy("Vowel")[1].iloc[:200],
    "an unused level": lambda: load_xy("Glass")[1].iloc[80:].cat.reorder_categories(list("765321")),
    "text": lambda: pd.Series(["Yes", "no", "_maybe", "No", "é", "10 a", "9 a"] * 5),
    "numbers of both signs": lambda: load_xy("BloodBrain")[1],
    "tied numbers": lambda: load_xy("Servo")[1] // 20,
    "large close numbers": lambda: 1e6 + load_xy("mtcars")[1],
}

SPLITS = """
if (is.character(y)) y <- factor(y)
set.seed(seed, sample.kind = kind)
list(createFolds(y, k), createFolds(y, k, returnTrain = TRUE), createFolds(y, k, list = FALSE),
     createMultiFolds(y, k, 2), createDataPartition(y, 2, p),
     createDataPartition(y, p = p, list = FALSE)[, 1], createResample(y, 2), runif(1))
"""


def check_splits(y, k, p, seed, kind, r, assert_matches_r):
    *expected, next_draw = r(SPLITS, y=y.reset_index(drop=True), k=k, p=p, seed=seed, kind=kind)
    calls = [
        ("createFolds", {"k": k}),
        ("createFolds", {"k": k, "returnTrain": True}),
        ("createFolds", {"k": k, "list": False}),
        ("createMultiFolds", {"k": k, "times": 2}),
        ("createDataPartition", {"times": 2, "p": p}),
        ("createDataPartition", {"p": p, "list": False}),
        ("createResample", {"times": 2}),
    ]
    set_seed(seed, sample_kind=kind)
    for (name, arguments), expected_splits in zip(calls, expected, strict=True):
        with warnings.catch_warnings(action="ignore"):
            actual = getattr(caretpy, name)(y, **arguments)
        actual = (
            {key: rows + 1 for key, rows in actual.items()}
            if isinstance(actual, dict)
            else actual + 1
        )
        assert_matches_r("splitting", name, actual, expected_splits, 0)
    assert_matches_r("splitting", "generator afterwards", runif(1), next_draw, 0)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_splits(outcome, r, assert_matches_r):
    check_splits(OUTCOMES[outcome](), 10, 0.55, 1, "Rejection", r, assert_matches_r)


@pytest.mark.live
def test_random_splits(r, assert_matches_r):
    numbers = st.lists(st.floats(-1e4, 1e4).map(lambda v: round(v, 2)), min_size=3, max_size=60)
    labels = st.lists(st.text("aAbB_. -1", max_size=2).map("x{}".format), min_size=3, max_size=60)

    @settings(max_examples=60)
    @given(
        st.one_of(numbers, labels).filter(lambda values: len(set(values)) > 1),
        st.integers(2, 12),
        st.floats(0.05, 0.95),
        st.integers(0, 10**6),
        st.sampled_from(["Rejection", "Rounding"]),
    )
    def check(values, k, p, seed, kind):
        check_splits(pd.Series(values), k, p, seed, kind, r, assert_matches_r)

    check()


@pytest.mark.parametrize("fixed", [True, False])
def test_time_slices(fixed, r, assert_matches_r):
    expected = r("createTimeSlices(1:17, 7, 3, fixed, skip = 1)", fixed=fixed)
    for part, splits in createTimeSlices(range(17), 7, 3, fixed, skip=1).items():
        actual = {name: rows + 1 for name, rows in splits.items()}
        assert_matches_r("splitting", "createTimeSlices", actual, expected[part], 0)


def test_group_folds(r, assert_matches_r):
    groups = load_xy("Vowel")[0]["V1"].iloc[::-7]
    expected = r("set.seed(2); groupKFold(groups, 5)", groups=groups)
    set_seed(2)
    actual = {name: rows + 1 for name, rows in groupKFold(groups, 5).items()}
    assert_matches_r("splitting", "groupKFold", actual, expected, 0)


def test_down_and_up_sampling(r, assert_matches_r):
    x, y = load_xy("oil")
    expected = r("set.seed(5); list(downSample(x, y), upSample(x, y, yname = 'oil'))", x=x, y=y)
    set_seed(5)
    assert_matches_r("splitting", "downSample", downSample(x, y), expected[0], 0)
    assert_matches_r("splitting", "upSample", upSample(x, y, yname="oil"), expected[1], 0)


def test_expand_grid(r, assert_matches_r):
    expected = r("expand.grid(a = 1:3, b = c('x', 'y'), c = 0.5)")
    assert_matches_r(
        "splitting", "expand_grid", expand_grid(a=np.arange(1, 4), b=["x", "y"], c=0.5), expected, 0
    )
