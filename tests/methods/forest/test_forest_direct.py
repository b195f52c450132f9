"""`randomForest` called directly, its package's other functions, and its bare object from R."""

import joblib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from caretpy import (
    data,
    importance,
    partialPlot,
    plot,
    predict,
    randomForest,
    runif,
    set_seed,
    train,
    trainControl,
    tuneRF,
    varImp,
    varImpPlot,
)
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load


def load_cars():
    """Return mtcars with an unordered factor, an ordered one, a logical and a missing value."""
    cars = data("mtcars")[["mpg", "wt", "hp", "cyl", "gear", "am", "carb"]]
    return cars.assign(
        cyl=cars["cyl"].map("c{:.0f}".format).astype("category"),
        gear=cars["gear"].map("g{:.0f}".format).astype(pd.CategoricalDtype(ordered=True)),
        carb=cars["carb"].clip(upper=4).map("k{:.0f}".format).astype("category"),
        am=cars["am"] == 1,
        hp=cars["hp"].mask(np.arange(len(cars)) == 3),
    )


@pytest.mark.parametrize("outcome", ["mpg", "carb"])
@pytest.mark.parametrize("by_formula", [True, False])
def test_forest_matches_r(outcome, by_formula, r, assert_matches_r, tmp_path):
    cars = load_cars() if by_formula else load_cars().dropna().reset_index(drop=True)
    x, newdata = cars.drop(columns=outcome), cars.dropna().iloc[::2, ::-1]
    inputs = f"{outcome} ~ ., cars, na.action = na.omit" if by_formula else f"x, cars${outcome}"
    expected = r(
        SERIALIZE_IN_R
        + f"""
        set.seed(3)
        forest <- randomForest::randomForest({inputs}, ntree = 12, importance = TRUE)
        all <- predict(forest, newdata, predict.all = TRUE, nodes = TRUE)
        partial <- function(name) do.call(randomForest::partialPlot,
                                          list(forest, newdata, name, plot = FALSE))$y
        list(aggregate = unname(all$aggregate), individual = unname(all$individual),
             nodes = unname(attr(all, "nodes")), oob = as.numeric(predict(forest)),
             proximity = unname(predict(forest, newdata, proximity = TRUE)$proximity),
             votes = if (is.factor(forest$y))
               unname(unclass(predict(forest, newdata, "vote", norm.votes = FALSE))),
             importance = randomForest::importance(forest), varImp = varImp(forest, scale = FALSE),
             partial = c(partial("wt"), partial("cyl"), partial("gear")), draw = runif(1),
             printout = capture.output(forest), bytes = serialize_bytes(forest))
        """,
        cars=cars,
        x=x,
        newdata=newdata,
    )
    set_seed(3)
    arguments = (f"{outcome} ~ .", cars) if by_formula else (x, cars[outcome])
    forest = randomForest(*arguments, na_action="omit", ntree=12, importance=True)
    everything = predict(forest, newdata, predict_all=True, nodes=True)
    assert_matches_r("rf", "predictions", everything.aggregate, expected["aggregate"])
    assert (everything.individual.to_numpy() == expected["individual"]).all()
    assert_matches_r(
        "rf", "nodes", everything.aggregate.attrs["nodes"].to_numpy() + 1, expected["nodes"]
    )
    assert_matches_r("rf", "next draw", runif(1), expected["draw"])
    from_r = read_serialized(expected["bytes"], tmp_path)
    for actual in (forest, save_and_load(forest, tmp_path), save_and_load(from_r, tmp_path)):
        proximity = predict(actual, newdata, proximity=True).proximity
        partial = [partialPlot(actual, newdata, v, plot=False)["y"] for v in ("wt", "cyl", "gear")]
        oob = predict(actual) if outcome == "mpg" else predict(actual).cat.codes + 1
        assert oob.index.equals(cars.dropna().index)
        assert_matches_r("rf", "out-of-bag predictions", oob.to_numpy(), expected["oob"])
        assert_matches_r("rf", "proximity", proximity.to_numpy(), expected["proximity"])
        assert_matches_r("rf", "importance", importance(actual), expected["importance"])
        assert_matches_r("rf", "varImp", varImp(actual, scale=False), expected["varImp"])
        assert_matches_r("rf", "partial dependence", np.concatenate(partial), expected["partial"])
        assert str(actual).split("\n")[3:] == list(expected["printout"][3:])
        if outcome == "carb":
            votes = predict(actual, newdata, "vote", norm_votes=False)
            assert_matches_r("rf", "votes", votes.to_numpy(), expected["votes"])


@pytest.mark.parametrize("outcome", ["V1", "Class"])
def test_tuneRF_matches_r(outcome, r, assert_matches_r, capsys):
    sonar = data("Sonar").iloc[::2]
    x, y = sonar.iloc[:, 1:21], sonar[outcome]
    expected = r(
        """
        search <- function(...) randomForest::tuneRF(x, y, ntreeTry = 15, stepFactor = 1.5,
                                                     improve = 0.001, plot = FALSE, ...)
        set.seed(2)
        trace <- capture.output(errors <- search())
        ignored <- capture.output(best <- search(doBest = TRUE, nodesize = 30))
        list(errors = unname(errors), trace = trace, importance = best$importance)
        """,
        x=x,
        y=y,
    )
    settings = {"ntreeTry": 15, "stepFactor": 1.5, "improve": 0.001, "plot": False}
    set_seed(2)
    assert_matches_r("tuneRF", "errors", tuneRF(x, y, **settings).to_numpy(), expected["errors"])
    assert capsys.readouterr().out.splitlines() == list(expected["trace"])
    best = tuneRF(x, y, doBest=True, nodesize=30, **settings)
    assert_matches_r("tuneRF", "best forest", best.importance, expected["importance"])


CUSTOM_FOREST_IN_R = """
custom <- list(type = "Classification", library = "randomForest", loop = NULL)
custom$parameters <- data.frame(parameter = c("mtry", "ntree"), class = rep("numeric", 2),
                                label = c("mtry", "ntree"))
custom$grid <- function(x, y, len = NULL, search = "grid") {}
custom$fit <- function(x, y, wts, param, lev, last, weights, classProbs, ...)
  randomForest::randomForest(x, y, mtry = param$mtry, ntree = param$ntree, ...)
custom$predict <- function(modelFit, newdata, preProc = NULL, submodels = NULL)
  predict(modelFit, newdata)
custom$prob <- function(modelFit, newdata, preProc = NULL, submodels = NULL)
  predict(modelFit, newdata, type = "prob")
custom$sort <- function(x) x[order(x[, 1]), ]
custom$levels <- function(x) x$classes
set.seed(7)
fit <- train(Class ~ ., data = sonar, method = custom, nodesize = 2,
             tuneGrid = expand.grid(.mtry = c(4, 1), .ntree = c(4, 10, 6)),
             trControl = trainControl("repeatedcv", 3, 2, classProbs = TRUE))
list(results = fit$results, best = fit$bestTune, prob = predict(fit, sonar, "prob"),
     draw = runif(1))
"""


def fit_custom_forest(x, y, wts, param, lev, last, weights, classProbs, **dots):
    return randomForest(x, y, mtry=param["mtry"], ntree=param.ntree, **dots)


@pytest.mark.parametrize("worker_count", [1, 3])
def test_custom_model_that_tunes_ntree_matches_r(worker_count, r, assert_matches_r):
    sonar = data("Sonar").iloc[::2, 45:]
    expected = r(CUSTOM_FOREST_IN_R, sonar=sonar)
    custom = {
        "type": "Classification",
        "library": "randomForest",
        "loop": None,
        "parameters": pd.DataFrame({"parameter": ["mtry", "ntree"], "class": "numeric"}),
        "grid": lambda x, y, len=None, search="grid": None,
        "fit": fit_custom_forest,
        "predict": lambda modelFit, newdata, preProc, submodels: predict(modelFit, newdata),
        "prob": lambda model, newdata: predict(model, newdata, type="prob"),
        "sort": lambda x: x.sort_values(x.columns[0], kind="stable"),
        "levels": lambda x: x.classes,
    }
    set_seed(7)
    with joblib.parallel_config(n_jobs=worker_count):
        fit = train(
            "Class ~ .",
            data=sonar,
            method=custom,
            nodesize=2,
            tuneGrid={".mtry": [4, 1], ".ntree": [4, 10, 6]},
            trControl=trainControl("repeatedcv", 3, 2, classProbs=True),
        )
    assert_matches_r(
        "rf", "custom results", fit.results.to_numpy(float), expected["results"].to_numpy(float)
    )
    assert list(fit.bestTune.values()) == expected["best"].iloc[0].tolist()
    assert_matches_r(
        "rf",
        "custom probabilities",
        predict(fit, sonar, "prob").to_numpy(),
        expected["prob"].to_numpy(),
    )
    assert_matches_r("rf", "next draw", runif(1), expected["draw"])
    assert importance(fit.finalModel).shape == (15, 1)


def test_plots_show_the_forest_and_take_labels():
    iris = data("iris")
    fit = train("Species ~ .", data=iris, ntree=9, importance=True, trControl=trainControl("none"))
    forest, labels = fit.finalModel, {"main": "Title", "xlab": "X", "ylab": "Y", "xlim": (0, 5)}
    errors = plot(forest, figure=Figure(), **labels)
    assert errors.data.query("Series == 'OOB'")["Error"].tolist() == forest.err_rate["OOB"].tolist()
    partial = partialPlot(forest, iris, "Petal.Width", "virginica", figure=Figure(), **labels)
    assert partial.data["y"].iloc[-1] > partial.data["y"].iloc[0]
    for ax in (errors.axes[0], partial.axes[0]):
        assert (ax.get_title(), ax.get_xlabel(), ax.get_ylabel(), ax.get_xlim()) == tuple(
            labels.values()
        )
    dots = varImpPlot(forest, n_var=2, figure=Figure(), **labels)
    assert dots.data.equals(importance(forest).iloc[:, -2:])
    assert (dots.get_suptitle(), len(dots.axes[1].get_yticks())) == ("Title", 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda cars: randomForest("mpg ~ .", cars), "missing values"),
        (lambda cars: randomForest("mpg ~ wt * cyl", cars), "takes no interactions"),
        (lambda cars: randomForest("mpg ~ wt", cars, ntrees=5), "no argument 'ntrees'"),
        (lambda cars: randomForest("mpg ~ wt", cars, ytest=cars["mpg"]), "`ytest` needs `xtest`"),
        (lambda cars: randomForest("mpg ~ wt", cars).predict(cars, "prob"), "is a regression"),
        (lambda cars: partialPlot(randomForest("mpg ~ wt", cars), cars, "hp"), "`x_var` must"),
        (lambda cars: plot(randomForest("mpg ~ wt", cars), xlim=3), "`xlim` must be two"),
    ],
)
def test_invalid_call_names_the_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(load_cars())


def test_forest_reads_a_row_and_matches_unnamed_columns_by_position():
    iris = data("iris")
    x = iris.iloc[:, :4]
    by_formula = randomForest("Species ~ .", iris, ntree=3)
    assert predict(by_formula, iris.iloc[0]).tolist() == ["setosa"]
    by_array = randomForest(x.to_numpy(), iris["Species"], ntree=3)
    assert predict(by_array, x, "prob").equals(predict(by_array, x.to_numpy(), "prob"))
