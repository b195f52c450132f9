"""`avNNet` called directly, and the bare network objects from R."""

import numpy as np
import pytest

from caretpy import (
    avNNet,
    coef,
    data,
    emulate,
    fitted,
    predict,
    residuals,
    runif,
    set_seed,
    summary,
    varImp,
)
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load

AVERAGED = """
set.seed(3)
trace <- capture.output(model <- avNNet(as.formula(formula), frame, size = 2, decay = 0.1,
  repeats = 2, maxit = 20, bag = bag, linout = types[1] == tail(types, 1), trace = TRUE))
predictions <- function(...) lapply(setNames(types, types),
                                    function(type) unname(predict(model, ..., type = type)))
list(after = runif(1), trace = trace, printout = capture.output(model),
     bytes = serialize_bytes(model),
     new = predictions(frame), training = predictions(), coef = unname(sapply(model$model, coef)),
     importance = rowMeans(sapply(model$model, function(net) varImp(net)[, 1])))
"""


@pytest.mark.parametrize(
    ("formula", "types", "bag"),
    [("Species ~ .", ["raw", "class", "prob"], False), ("Sepal.Length ~ .", ["raw"], True)],
    ids=["classes", "bagged"],
)
def test_avnnet_matches_r(formula, types, bag, r, assert_matches_r, capsys, tmp_path):
    frame = data("iris").iloc[::2]
    expected = r(
        SERIALIZE_IN_R + AVERAGED, frame=frame, formula=formula, types=np.array(types), bag=bag
    )
    with emulate(caret="7.0-1"):
        set_seed(3)
        model = avNNet(
            formula, frame, size=2, decay=0.1, repeats=2, maxit=20, bag=bag, linout=len(types) == 1
        )
        assert runif(1) == expected["after"]
    assert capsys.readouterr().out.splitlines() == list(expected["trace"])
    for type in types:
        assert_matches_r(
            "avNNet",
            type,
            predict(model, type=type).to_numpy(),
            np.asarray(expected["training"][type]),
        )
    for actual in (
        model,
        save_and_load(model, tmp_path),
        read_serialized(expected["bytes"], tmp_path),
    ):
        assert str(actual).split("\n") == list(expected["printout"])
        assert len(summary(actual)) == 2
        assert_matches_r("avNNet", "weights", coef(actual).to_numpy(), expected["coef"], 0)
        assert_matches_r("avNNet", "varImp", varImp(actual)["Overall"], expected["importance"])
        for type in types:
            predicted = predict(actual, frame, type).to_numpy()
            assert_matches_r("avNNet", type, predicted, np.asarray(expected["new"][type]))


def test_bagged_fitted_values_belong_to_their_rows():
    iris = data("iris")
    model = avNNet("Sepal.Length ~ .", iris, size=1, bag=True, linout=True, trace=False)
    assert predict(model).equals(predict(model, iris))
    np.testing.assert_allclose(fitted(model) + residuals(model), iris["Sepal.Length"])


@pytest.mark.parametrize(
    ("call", "type"),
    [
        ("nnet(Species ~ ., iris, size = 2, skip = TRUE, trace = FALSE)", "raw"),
        ("multinom(Species ~ log(Sepal.Length), iris, trace = FALSE)", "probs"),
        ("multinom(Species ~ ., iris[1:100, ], decay = 1, trace = FALSE)", "probs"),
    ],
    ids=["nnet", "multinom", "absent-class"],
)
def test_bare_object_predicts_as_in_r(call, type, r, assert_matches_r, tmp_path):
    expected = r(
        SERIALIZE_IN_R
        + f"""set.seed(1)
        model <- suppressWarnings(nnet::{call})
        list(bytes = serialize_bytes(model), outputs = unname(predict(model, iris, "{type}")),
             classes = as.character(predict(model, iris, "class")), coef = unname(coef(model)))"""
    )
    model, iris = read_serialized(expected["bytes"], tmp_path), data("iris")
    assert_matches_r("nnet", "outputs", predict(model, iris, type).to_numpy(), expected["outputs"])
    assert_matches_r("nnet", "coef", coef(model).to_numpy(), expected["coef"])
    assert predict(model, iris, "class").tolist() == list(expected["classes"])
