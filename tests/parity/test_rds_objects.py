"""caret's objects other than a fit, saved by R: transforms and feature selections."""

import numpy as np
import pytest

from caretpy import data, predict, predictors, varImp
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load


def load_table():
    """Return 50 rows of iris, with a factor, an ordered factor, a text column and two classes."""
    table = data("iris").iloc[::3].reset_index(drop=True).set_axis([*"abcd", "multi"], axis=1)
    index = np.arange(len(table))
    table = table.assign(
        f=np.array([*"pqr"])[index * 7 // 5 % 3],
        grade=np.array([*"xyz"])[index // 2 % 3],
        text=np.array(["u", "v"])[index % 2],
        binary=np.where((table["b"] > 3) ^ (index % 5 == 0), "yes", "no"),
    ).astype(dict.fromkeys(["f", "grade", "binary"], "category"))
    return table.assign(grade=table["grade"].cat.as_ordered())


def read_object_and_prediction(code, r, directory):
    expected = r(
        SERIALIZE_IN_R
        + f"""
        set.seed(1)
        object <- {code}
        set.seed(2)
        list(bytes = serialize_bytes(object), printout = capture.output(object),
             predicted = data.frame(predict(object, d), check.names = FALSE))
        """,
        d=load_table(),
    )
    return read_serialized(expected["bytes"], directory), expected


@pytest.mark.parametrize(
    "code",
    [
        "preProcess(d)",
        'preProcess(d, c("YeoJohnson", "corr", "range"))',
        'preProcess(d, list(BoxCox = "a", pca = c("b", "c", "d")))',
        'preProcess(d[1:4], c("knnImpute", "pca", "spatialSign"))',
        "dummyVars(a ~ ., d)",
        "dummyVars(~ log(b) + f * c + text + multi, d, fullRank = TRUE, sep = '_')",
        "dummyVars(~ f + multi + text, d, levelsOnly = TRUE)",
    ],
)
def test_transform_predicts_as_in_r(code, r, assert_matches_r, tmp_path):
    transform, expected = read_object_and_prediction(code, r, tmp_path)
    for actual in (transform, save_and_load(transform, tmp_path)):
        predicted = predict(actual, load_table())
        assert predicted.columns.tolist() == expected["predicted"].columns.tolist()
        assert_matches_r("readRDS", "transform", predicted, expected["predicted"])


RFE = "rfeControl = rfeControl({}, method = 'cv', number = 2)"
SBF = "sbfControl = sbfControl({}, method = 'cv', number = 2)"
INNER = "method = 'glm', trControl = trainControl('none', classProbs = TRUE)"


@pytest.mark.parametrize(
    "code",
    [
        f"rfe(d[c(1:4, 6)], d$binary, 2:3, {RFE.format('rfFuncs')}, ntree = 11)",
        f"rfe(a ~ b + c + d + f, d, sizes = 2:3, {RFE.format('lmFuncs')})",
        f"rfe(d[1:4], d$binary, 2, {RFE.format('lrFuncs')})",
        f"rfe(d[1:4], d$binary, 2, {RFE.format('caretFuncs')}, {INNER})",
        f"sbf(d[2:4], d$a, {SBF.format('rfSBF')}, ntree = 11)",
        f"sbf(d[c(2, 3, 5)], d$a, {SBF.format('lmSBF')})",
        f"sbf(binary ~ a + b + f, d, {SBF.format('caretSBF')}, {INNER})",
        f"rfe(d[1:4], d$binary, 2, {RFE.format('ldaFuncs')})",
        f"rfe(d[c(1:4, 6)], d$binary, 2, {RFE.format('treebagFuncs')}, nbagg = 5)",
        f"sbf(d[1:4], d$binary, {SBF.format('ldaSBF')})",
        f"sbf(d[2:4], d$a, {SBF.format('treebagSBF')}, nbagg = 5)",
    ],
    ids=[
        "rf",
        "lm",
        "glm",
        "train",
        "filter-rf",
        "filter-lm",
        "filter-train",
        "lda",
        "treebag",
        "filter-lda",
        "filter-treebag",
    ],
)
def test_selection_predicts_and_prints_as_in_r(code, r, assert_matches_r, tmp_path):
    selection, expected = read_object_and_prediction(code, r, tmp_path)
    for actual in (selection, save_and_load(selection, tmp_path)):
        predicted = predict(actual, load_table())
        for name, r_column in expected["predicted"].items():
            column = predicted if predicted.ndim == 1 else predicted[name]
            assert_matches_r("readRDS", "selection", column, r_column)
        assert str(actual).split("\n") == list(expected["printout"])
        assert set(predictors(actual)) <= set(actual.data.x.names)
        assert len(varImp(actual))
    with pytest.raises(ValueError, match="has no training rows"):
        predict(selection)


def test_selection_with_a_custom_prediction_is_refused_by_name(r, tmp_path):
    saved_bytes = r(
        SERIALIZE_IN_R
        + f"""
        functions <- modifyList(lmFuncs, list(pred = function(object, x) predict(object, x) + 1))
        serialize_bytes(rfe(mtcars[2:4], mtcars$mpg, 2, {RFE.format("functions")}))
        """
    )
    selection = read_serialized(saved_bytes, tmp_path)
    assert len(selection["results"]) == 2
    with pytest.raises(TypeError, match=r"class 'rfe'\. It predicts with a function of the user"):
        predict(selection, data("mtcars"))
