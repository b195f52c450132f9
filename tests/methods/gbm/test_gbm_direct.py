"""`gbm` called directly, `gbm_perf`, and their bare objects from R."""

import numpy as np
import pytest
from matplotlib import pyplot

from caretpy import data, emulate, gbm, gbm_perf, predict, runif, set_seed, summary
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load

WEIGHTS = 1.0 + np.arange(153) % 4


def load_air():
    """Return airquality, which has missing values, with a factor and a 0/1 column."""
    air = data("airquality").rename(columns={"Solar.R": "Solar"})
    return air.assign(Month=air["Month"].astype(str).astype("category"), Hot=(air["Temp"] > 79) * 1)


@pytest.mark.parametrize(
    ("formula", "arguments"),
    [
        ("Temp ~ Ozone + log(Wind) + Month", {}),
        ("Temp ~ Ozone + Solar + Month", {"cv_folds": 3, "train_fraction": 0.9, "n_cores": 1}),
        ("Temp ~ Ozone + Wind", {"cv_folds": 3, "weights": WEIGHTS, "n_cores": 1}),
        ("Hot ~ Ozone + Wind + Month", {"cv_folds": 4, "class_stratify_cv": True, "n_cores": 2}),
        ("Hot ~ Ozone + Wind", {"distribution": "adaboost", "interaction_depth": 3}),
        ("Month ~ Temp + Ozone + Wind", {"cv_folds": 3, "n_cores": 1}),
    ],
)
def test_gbm_matches_r(formula, arguments, r, assert_matches_r, tmp_path):
    air = load_air()
    newdata = air.iloc[::8]
    expected = r(
        SERIALIZE_IN_R
        + f"""
        library(gbm)
        set.seed(4)
        arguments <- c(list({formula}, data = data, n.trees = 60), arguments)
        capture.output(model <- do.call(gbm, arguments))
        model$call <- quote(gbm())
        list(draw = runif(1), bytes = serialize_bytes(model), cv_error = model$cv.error,
             cv_fitted = as.vector(model$cv.fitted), printout = capture.output(model),
             best = as.vector(gbm.perf(model, FALSE)), link = as.vector(predict(model, newdata)),
             oob = as.vector(gbm.perf(model, FALSE, method = "OOB")),
             response = as.vector(predict(model, newdata, c(30, 5), "response")),
             influence = summary(model, plotit = FALSE)$rel.inf)
        """,
        data=air,
        newdata=newdata,
        arguments={name.replace("_", "."): value for name, value in arguments.items()},
    )
    with emulate(caret="7.0-1"):
        set_seed(4)
        model = gbm(formula, air, n_trees=60, **arguments)
        assert_matches_r("gbm", "next draw", runif(1), expected["draw"])
    assert predict(model).equals(predict(model, air))
    from_r = read_serialized(expected["bytes"], tmp_path)
    for actual in (model, save_and_load(model, tmp_path), from_r):
        response = predict(actual, newdata, [30, 5], "response")
        assert_matches_r("gbm", "link", np.ravel(predict(actual, newdata), "F"), expected["link"])
        assert_matches_r("gbm", "response", np.ravel(response, "F"), expected["response"])
        assert_matches_r("gbm", "influence", summary(actual)["rel.inf"], expected["influence"])
        assert gbm_perf(actual, False) == expected["best"]
        assert gbm_perf(actual, False, method="OOB") == expected["oob"]
        assert str(actual).split("\n")[1:] == list(expected["printout"][1:])
        if "cv_folds" in arguments:
            assert_matches_r("gbm", "cv_error", actual.cv_error, expected["cv_error"])
            assert_matches_r("gbm", "cv_fitted", actual.cv_fitted.ravel("F"), expected["cv_fitted"])


def test_rows_of_zero_weight_do_not_affect_cross_validation():
    air, is_used = load_air(), WEIGHTS > 1
    errors = []
    for table in (air, air.assign(Temp=air["Temp"].where(is_used, 1000))):
        set_seed(1)
        model = gbm("Temp ~ Wind", table, weights=is_used * 1.0, n_trees=5, cv_folds=3)
        errors.append(model.cv_error)
    assert np.allclose(*errors)
    assert "R gives the weights to other rows" in str(model)


def test_gbm_perf_plots_each_deviance():
    gbm_perf(gbm("Temp ~ Wind", load_air(), n_trees=5, cv_folds=2))
    assert pyplot.gcf().data["rows"].tolist() == ["train"] * 5 + ["cv"] * 5
    pyplot.close()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda air: gbm("Temp ~ Wind", air, distribution="bernoulli"), "outcome of 0 and 1"),
        (lambda air: gbm("Ozone ~ Wind", air), "outcome has missing"),
        (lambda air: gbm("Temp ~ Wind", air, ntrees=5), "no argument 'ntrees'"),
        (lambda air: gbm("Month ~ Wind", air, cv_folds=31), "a class has only 30 rows"),
        (lambda air: gbm_perf(gbm("Temp ~ Wind", air), method="cv"), "`cv_folds` above 1"),
    ],
)
def test_invalid_call_names_the_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(load_air())
