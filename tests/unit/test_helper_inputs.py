"""Reuse, saving, corrections and bad input of `scale` and caret's small helpers."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

import caretpy
from caretpy import classDist, data, emulate, expoTrans, load, predict, save, scale, train
from caretpy.rcompat.normal import _compute_quantile
from caretpy.rcompat.x87 import compute_residual_moments

IRIS = data("iris")
X, Y = IRIS.iloc[:, :4], IRIS["Species"]


def test_stored_values_scale_a_test_set_by_column_name():
    training = scale(X)
    center, sd = training.attrs["scaled:center"], training.attrs["scaled:scale"]
    test = scale(X.iloc[:5, ::-1], center, pd.Series(sd))
    pd.testing.assert_frame_equal(test, training.iloc[:5, ::-1], check_exact=True)
    assert len(pd.concat([training, test])) == 155


def test_scale_keeps_a_series_and_leaves_its_input_unchanged():
    column = pd.Series([1.0, 2.0, 3.0], list("abc"), name="dose")
    pd.testing.assert_series_equal(scale(column), pd.Series([-1.0, 0, 1], list("abc"), name="dose"))
    assert column.tolist() == [1, 2, 3]


def test_fit_on_scaled_data_can_be_saved(tmp_path):
    x = scale(X)
    fit = train(x.iloc[:, 1:], x.iloc[:, 0], "lm", seed=1)
    save(fit, tmp_path / "fit")
    assert predict(load(tmp_path / "fit"), x).equals(predict(fit, x))


@pytest.mark.parametrize(
    ("build", "newdata"),
    [
        (lambda: classDist(X, Y), X),
        (lambda: classDist(X, X.iloc[:, 0], pca=True, keep=2), X),
        (lambda: expoTrans(X.iloc[:, 0]), X.iloc[:, 1]),
    ],
)
def test_saved_transform_prints_and_predicts_alike(build, newdata, tmp_path):
    save(fit := build(), tmp_path / "fit")
    loaded = load(tmp_path / "fit")
    assert str(loaded) == str(fit)
    assert predict(loaded, newdata).equals(predict(fit, newdata))


def test_tied_quantiles_are_labelled_by_their_percentile():
    y = np.maximum(np.arange(150.0), 70)
    assert classDist(X, y).classes == ["60", "80", "100"]


def test_missing_value_is_no_second_value_unless_emulating():
    x, y = {"a": [1, np.nan, 3, 4]}, list("uuvv")
    assert caretpy.checkConditionalX(x, y).tolist() == [0]
    with emulate(caret="7.1-0"):
        assert caretpy.checkConditionalX(x, y).tolist() == []


def test_expo_trans_corrects_an_overflowing_estimate():
    fit = expoTrans(3 * data("mtcars")["disp"] - 900)
    assert np.isfinite(fit.est).all()
    assert fit.differences[0] in str(fit)


@pytest.mark.parametrize("offset", [0, 1e9, -1e-9])
def test_moments_of_one_column_equal_those_of_several(offset):
    values = np.random.default_rng(0).lognormal(size=(500, 2)) + offset
    values[::7] = np.nan
    expected = np.array(compute_residual_moments(values))[:, 0]
    assert np.array_equal(np.ravel(compute_residual_moments(values[:, :1].copy())), expected)


@pytest.mark.parametrize("probability", [1e-15, 0.01, 0.3, 0.99])
def test_normal_quantile_equals_the_standard_library_in_each_region(probability):
    assert _compute_quantile(probability) == NormalDist().inv_cdf(probability)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("scale", (IRIS,), "'Species' hold labels"),
        ("scale", (X, [1, 2]), "`center` must be True, False or a number for each of the 4"),
        ("scale", (X, True, {"Sepal.Length": 1}), "`scale` lacks the columns"),
        ("sample_split", (IRIS,), "`Y` must be the outcome"),
        ("sample_split", (Y, 150), "`SplitRatio` must be below the 150 rows"),
        ("sample_split", (Y, 0.5, [1, 2]), "`group` has 2"),
        ("kfold", (3, 5), "`k` must be at most the 3 rows"),
        ("kfold", (3, 2, ["a", None, "a"]), "`by` is missing at rows 1"),
        ("maxDissim", (X.iloc[0], X), r"\.iloc\[\[i\]\]"),
        ("maxDissim", (X[:2], X, 151), "`n` must be at most 150"),
        ("classDist", (X.assign(zero=0), Y), "'setosa' is singular"),
        ("classDist", (X[:53], Y[:53]), "'versicolor' has 3 rows"),
        ("classDist", (X.mask(X > 7), Y), "'Sepal.Length' have missing values"),
        ("expoTrans", ([1, 2, None], False), "`na_rm=True`"),
        ("checkResamples", ([[1, 150]], X, Y), "row indices from 0 to 149"),
        ("twoClassSim", (10, 0, 1, 0, 5, "exch", -0.5), "`corrValue` must be at least -0.25"),
    ],
)
def test_bad_input_names_the_cause(name, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        getattr(caretpy, name)(*arguments)
