"""`knn3` and `knnreg` called directly, and their bare objects from R."""

import pytest

from caretpy import data, knn3, knnreg, predict, runif, set_seed
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load


def test_knn3_matches_r(r, assert_matches_r, tmp_path):
    iris = data("iris")
    x, y = iris.iloc[:, :2], iris["Species"]
    expected = r(
        SERIALIZE_IN_R
        + """
        model <- knn3(x, y, k = 4)
        set.seed(1)
        list(prob = as.data.frame(predict(model, x)), classes = predict(model, x, "class"),
             draw = runif(1), bytes = serialize_bytes(model), printout = capture.output(model))
        """,
        x=x,
        y=y,
    )
    model = knn3(x, y, k=4)
    from_r = read_serialized(expected["bytes"], tmp_path)
    for actual in (model, save_and_load(model, tmp_path), from_r):
        set_seed(1)
        assert_matches_r("knn", "probabilities", predict(actual, x), expected["prob"])
        assert_matches_r("knn", "classes", predict(actual, x, "class"), expected["classes"])
        assert_matches_r("knn", "next draw", runif(1), expected["draw"])
        assert str(actual).split("\n") == list(expected["printout"])


def test_knnreg_matches_r(r, assert_matches_r, tmp_path):
    cars = data("mtcars").astype({"cyl": "category"})
    expected = r(
        SERIALIZE_IN_R
        + """
        model <- knnreg(mpg ~ cyl + log(wt), data, k = 3)
        list(predicted = predict(model, data), bytes = serialize_bytes(model))
        """,
        data=cars,
    )
    model = knnreg("mpg ~ cyl + log(wt)", cars, k=3)
    from_r = read_serialized(expected["bytes"], tmp_path)
    for actual in (model, save_and_load(model, tmp_path), from_r):
        assert_matches_r("knn", "predictions", predict(actual, cars), expected["predicted"])
        assert_matches_r("knn", "training rows", predict(actual), expected["predicted"])


def test_bare_knnreg_of_a_data_frame_predicts(r, assert_matches_r, tmp_path):
    cars = data("mtcars")
    expected = r(
        SERIALIZE_IN_R
        + """
        model <- knnreg(data[c("wt", "hp")], data$mpg, k = 3)
        list(predicted = predict(model, data[c("wt", "hp")]), bytes = serialize_bytes(model))
        """,
        data=cars,
    )
    model = read_serialized(expected["bytes"], tmp_path)
    assert_matches_r("knn", "predictions", predict(model, cars), expected["predicted"])


def test_outcome_must_suit_the_function():
    with pytest.raises(TypeError, match="knn3 needs classes"):
        knn3("mpg ~ wt", data("mtcars"))
    with pytest.raises(TypeError, match="knnreg needs a numeric"):
        knnreg("Species ~ .", data("iris"))
