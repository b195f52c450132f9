"""Calls of the svm family that caretpy corrects or rejects, where R would be wrong."""

import numpy as np
import pytest

from caretpy import emulate, runif, set_seed, sigest, train, trainControl
from caretpy.methods.svm.calibration import CROSS_ERROR
from caretpy.methods.svm.scaling import KSVM_SCALING
from tests.support.cases import load_sonar_task, load_xy
from tests.support.corrections import NO_RESAMPLING, THREE_FOLDS, TRAIN, assert_matches_call


@pytest.mark.parametrize(
    ("name", "method", "constant"),
    [
        ("iris", "svmRadial", 0.1),
        ("mtcars", "svmRadialSigma", 1e9),
        ("mtcars", "svmRadialCost", 0.0),
        ("mtcars", "svmPoly", 7.0),
        ("iris", "svmLinear", 2020.0),
    ],
)
def test_svm_with_constant_column_matches_svm_without_it(
    name, method, constant, r, assert_matches_r
):
    x, y = load_xy(name)
    expected = r(TRAIN, x=x, y=y, method=method, grid=None, arguments={})
    x = x.assign(constant=constant)
    fit = train(x, y, method, tuneLength=2, trControl=THREE_FOLDS, seed=1)
    assert_matches_call(fit, x, expected, assert_matches_r, "constant column")
    assert fit.differences == [KSVM_SCALING.difference]


@pytest.mark.parametrize("name", ["iris", "mtcars"])
def test_svm_scales_other_columns_if_one_is_constant_in_a_resample(name, r, assert_matches_r):
    x, y = load_xy(name)
    x = x.assign(rare=1.0 * (np.arange(len(x)) == 0))
    rows = np.flatnonzero(np.arange(len(x)) % 3)
    expected = r(
        """fit <- kernlab::ksvm(as.matrix(x[rows, ]), y[rows], kpar = list(sigma = 0.1), C = 2,
                                scaled = names(x) != "rare")
        drop(kernlab::predict(fit, as.matrix(x[-rows, ])))""",
        x=x,
        y=y,
        rows=rows + 1,
    )
    control = trainControl("cv", index=[rows], savePredictions="final")
    fit = train(x, y, "svmRadial", tuneGrid={"sigma": 0.1, "C": 2}, trControl=control)
    assert_matches_r(
        "svmRadial", "constant column: held-out predictions", fit.pred["pred"], expected
    )
    assert fit.differences == [KSVM_SCALING.difference]


def test_unscaled_svm_with_constant_column_matches_caret(r, assert_matches_r):
    x, y = load_xy("mtcars")
    x = x.assign(constant=1.0)
    expected = r(TRAIN, x=x, y=y, method="svmRadial", grid=None, arguments={"scaled": False})
    fit = train(x, y, "svmRadial", tuneLength=2, trControl=THREE_FOLDS, scaled=False, seed=1)
    assert_matches_call(fit, x, expected, assert_matches_r, "unscaled")
    assert fit.differences == []


@pytest.mark.parametrize(
    "arguments",
    [{}, {"frac": 1}, {"scaled": False}, {"scaled": [True, False, True, False, True]}],
    ids=["default", "frac", "unscaled", "partly scaled"],
)
def test_sigest_omits_incomplete_rows(arguments, r, assert_matches_r):
    x = load_xy("airquality", complete=False)[0]
    code = "set.seed(5); list(do.call(kernlab::sigest, c(list(as.matrix(x)), arguments)), runif(1))"
    expected, next_draw = r(code, x=x, arguments=arguments)
    set_seed(5)
    actual = sigest(x, **arguments)
    assert_matches_r("svmRadial", "sigest", actual, expected, 0)
    assert_matches_r("svmRadial", "sigest: generator", runif(1), next_draw, 0)
    assert list(actual.index) == list(expected.index)


def test_sigest_with_constant_column(r, assert_matches_r):
    x = load_xy("iris")[0].assign(constant=3.0)
    without_column, with_column = r(
        """lapply(list(x[1:4], x), function(x) { set.seed(5); kernlab::sigest(as.matrix(x)) })""",
        x=x,
    )
    set_seed(5)
    assert_matches_r("svmRadial", "sigest", sigest(x), without_column, 0)
    set_seed(5)
    with emulate(caret="7.1-0"), pytest.warns(UserWarning, match="constant"):
        assert_matches_r("svmRadial", "sigest", sigest(x), with_column, 0)


def test_svm_declares_cross_error_only_where_kernlab_miscounts():
    x, y = load_sonar_task("classification")
    call = {"trControl": NO_RESAMPLING, "cross": 3, "class_weights": {"R": 2, "M": 1}}
    assert train(x, y, "svmLinear", **call).differences == []
    reordered = y.cat.reorder_categories(["R", "M"])
    assert train(x, reordered, "svmLinear", **call).differences == [CROSS_ERROR]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("iris", {"frac": 0.001}, "`frac`=0.001"),
        ("iris", {"scaled": [True]}, "`scaled` has 1 flags"),
        ("airquality", {"na_action": "fail"}, "missing values"),
        ("Servo", {}, "must be numeric"),
    ],
)
def test_sigest_rejects_bad_input(name, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sigest(load_xy(name, complete=False)[0], **arguments)
