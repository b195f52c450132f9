"""`ranger` called directly, and its bare objects from R."""

import numpy as np
import pytest

from caretpy import data, importance, predict, ranger, runif, set_seed, varImp
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load


def load_air():
    """Return airquality, which has missing values, with a factor."""
    air = data("airquality").rename(columns={"Solar.R": "Solar"})
    return air.assign(Month=air["Month"].astype(str).astype("category"))


@pytest.mark.parametrize(
    ("formula", "arguments", "type"),
    [
        ("Month ~ .", {}, "response"),
        ("Month ~ .", {"probability": True, "seed": 7}, "response"),
        ("Temp ~ .", {"mtry": 3, "respect_unordered_factors": "order"}, "terminalNodes"),
        ("Temp ~ Wind + Day + Month", {"quantreg": True, "min_node_size": 9}, "quantiles"),
        ("Temp ~ Wind + Month", {"splitrule": "extratrees", "seed": 3}, "response"),
    ],
)
def test_ranger_matches_r(formula, arguments, type, r, assert_matches_r, tmp_path):
    air = load_air()
    newdata = air.iloc[::4, ::-1]
    expected = r(
        SERIALIZE_IN_R
        + f"""
        set.seed(5)
        arguments <- c(list({formula}, data, num.trees = 10, importance = "impurity"), arguments)
        model <- do.call(ranger::ranger, arguments)
        model$call <- quote(ranger())
        list(draw = runif(1), bytes = serialize_bytes(model), printout = capture.output(model),
             importance = unname(ranger::importance(model)), seeded = set.seed(6),
             predicted = as.numeric(predict(model, newdata, type = type)$predictions),
             later_draw = runif(1))
        """,
        data=air,
        newdata=newdata,
        type=type,
        arguments={name.replace("_", "."): value for name, value in arguments.items()},
    )
    set_seed(5)
    model = ranger(formula, air, num_trees=10, importance="impurity", **arguments)
    assert_matches_r("ranger", "next draw", runif(1), expected["draw"])
    from_r = read_serialized(expected["bytes"], tmp_path)
    for actual in (model, save_and_load(model, tmp_path), from_r):
        set_seed(6)
        predicted = predict(actual, data=newdata, type=type).predictions
        assert predicted.index.equals(newdata.index)
        if actual.treetype == "Classification":
            predicted = predicted.cat.codes + 1
        assert_matches_r("ranger", "predictions", np.ravel(predicted, "F"), expected["predicted"])
        assert_matches_r("ranger", "draw after predict", runif(1), expected["later_draw"])
        assert_matches_r("ranger", "importance", importance(actual), expected["importance"])
        assert varImp(actual)["Overall"].tolist() == importance(actual).tolist()
        assert str(actual).split("\n")[2:] == list(expected["printout"][5:])


def test_numeric_classes_match_r(r, assert_matches_r):
    cars = data("mtcars")
    expected = r(
        """
        model <- ranger::ranger(data = cars, dependent.variable.name = "am", num.trees = 4,
                                classification = TRUE, seed = 2)
        predict(model, cars, seed = 3)$predictions
        """,
        cars=cars,
    )
    model = ranger(
        data=cars, dependent_variable_name="am", num_trees=4, classification=True, seed=2
    )
    predicted = predict(model, cars, seed=3).predictions.astype(float)
    assert_matches_r("ranger", "numeric classes", predicted, expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda air: ranger("Ozone ~ .", air), "outcome has missing"),
        (lambda air: ranger("Temp ~ .", air, na_action="na.fail"), "have missing values"),
        (lambda air: ranger("Temp ~ .", air, ntree=5), "no argument 'ntree'"),
        (lambda air: ranger("Temp ~ .", air, classification=True), "numeric outcome"),
        (lambda air: ranger("Temp ~ .", air, seed=0), "`seed` must be at least 1"),
    ],
)
def test_invalid_call_names_the_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(load_air())
