from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from caretpy import load, runif, save, set_seed, train, trainControl, twoClassSummary, varImp
from caretpy.methods.gbm.from_r import convert_final_model
from caretpy.parity.bridge import run_r
from caretpy.rcompat.objects import to_python
from tests.support.cases import Case, build_parity_test, load_xy

ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
PROBS = {"classProbs": True}


def build_grid(trees, depth=3, shrinkage=0.1, min_leaf_size=5):
    return {
        "n.trees": trees,
        "interaction.depth": depth,
        "shrinkage": shrinkage,
        "n.minobsinnode": min_leaf_size,
    }


test_train = build_parity_test(
    [
        Case("Sonar", "gbm", tuneLength=2, metric="ROC", control=ROC, verbose=False),
        Case("HouseVotes84", "gbm", tuneGrid=build_grid([10, 30]), weighted=True),
        Case("GermanCredit", "gbm", tuneGrid=build_grid(15, [4, 1], [0.3, 0.1]), bag_fraction=0.8),
        Case("iris", "gbm", tuneLength=2, control={"method": "boot", **PROBS}),
        Case("scat", "gbm", tuneGrid=build_grid([20, 5]), weighted=True, control=PROBS),
        Case("Vehicle", "gbm", tuneGrid=build_grid([5, 15], min_leaf_size=[20, 3])),
        Case("BloodBrain", "gbm", tuneGrid=build_grid([10, 40], [1, 5])),
        Case("airquality", "gbm", tuneLength=2, control={"search": "random"}, bag_fraction=0.9),
        Case("Servo", "gbm", tuneLength=2, formula=True, distribution="laplace"),
    ]
)

# Call caret's fit function, and return every observable part of the result.
FIT_SCRIPT = """
model <- getModelInfo("gbm", regex = FALSE)[[1]]
set.seed(5)
trace <- capture.output(fit <- do.call(model$fit, c(
  list(x, y, weights, as.data.frame(grid), levels(y), TRUE, FALSE), arguments)))
list(
  generator = runif(1), trace = trace, printout = capture.output(print(fit)),
  trees = do.call(rbind, lapply(fit$trees, function(tree) do.call(cbind, tree))),
  c_splits = unlist(lapply(fit$c.splits, function(way) c(which(way < 0), 0))),
  errors = cbind(fit$train.error, fit$valid.error, fit$oobag.improve),
  predicted = drop(predict(fit, newdata, fit$n.trees, type = "response")),
  influence = summary(fit, plotit = FALSE)
)
"""


def assert_final_model_matches_r(
    x, y, candidate, r, assert_matches_r, capsys, weights=None, **arguments
):
    newdata, rows = x.iloc[::5], np.flatnonzero(np.arange(len(x)) % 5)
    weights = None if weights is None else np.resize(weights, len(y))
    r_arguments = {name.replace("_", "."): value for name, value in arguments.items()}
    expected = r(
        FIT_SCRIPT,
        x=x.iloc[rows],
        y=y.iloc[rows],
        weights=None if weights is None else weights[rows],
        grid=candidate,
        arguments=r_arguments,
        newdata=newdata,
    )
    control = trainControl("none", seeds=[[5]], indexFinal=rows)
    fit = train(
        x, y, "gbm", tuneGrid=candidate, trControl=control, weights=weights, verbose=True,
        **arguments,
    )  # fmt: skip
    model = fit.finalModel
    assert_matches_r("gbm", "generator", runif(1), expected["generator"], 0)

    nodes = pd.concat(map(model.pretty_tree, range(len(model.trees))))
    on_factor = nodes["SplitCodePred"].isna().to_numpy()
    nodes.loc[on_factor, "SplitCodePred"] = range(on_factor.sum())
    assert_matches_r(
        "gbm", "trees", nodes.drop(columns="LeftLevels").to_numpy(), expected["trees"], 0
    )
    left = [
        level_number
        for column, levels in nodes.loc[on_factor, ["SplitVar", "LeftLevels"]].to_numpy()
        for level_number in [*1 + np.searchsorted(model.var_levels[column], levels), 0]
    ]
    assert_matches_r("gbm", "factor splits", left or None, expected["c_splits"], 0)

    errors = np.column_stack([model.train_error, model.valid_error, model.oobag_improve])
    assert_matches_r("gbm", "deviances", errors, expected["errors"])
    response = model.predict_response(fit.schema.read(newdata)[0], model.n_trees)
    assert_matches_r("gbm", "predictions", response.T.squeeze(), np.asarray(expected["predicted"]))
    assert_matches_r("gbm", "relative influence", fit.summary(), expected["influence"])
    assert str(model).split("\n") == list(expected["printout"])
    return capsys.readouterr().out.splitlines(), list(expected["trace"])


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Sonar", {}),
        ("Sonar", {"distribution": "adaboost", "weights": [1, 2.5, 0]}),
        ("HouseVotes84", {"train_fraction": 0.7}),
        ("scat", {"weights": [1, 3, 0.2], "bag_fraction": 1}),
        ("oil", {"nTrain": 70}),
        ("airquality", {"var_monotone": [1, 1, -1, 0, 0]}),
        ("airquality", {"distribution": "laplace", "weights": [1, 2, 0, 1]}),
        ("Servo", {"distribution": {"name": "quantile", "alpha": 0.8}}),
        ("esoph", {"distribution": "poisson"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "-".join(value) or "plain",
)
def test_trees_and_trace_match_r(name, arguments, r, assert_matches_r, capsys):
    x, y = load_xy(name, complete=False)
    x, y = x[y.notna()], y.dropna()
    candidate = build_grid(4 if name == "oil" else 12, depth=4, min_leaf_size=3)
    actual_trace, expected_trace = assert_final_model_matches_r(
        x, y, candidate, r, assert_matches_r, capsys, **arguments
    )
    assert actual_trace == [line.replace("-nan", " nan") for line in expected_trace]


def test_factor_with_tied_and_unseen_levels_matches_r(r, assert_matches_r, capsys):
    x, price = load_xy("Sacramento")
    y = (price > price.median()).astype("category")
    assert_final_model_matches_r(
        x[["city", "zip", "beds"]], y, build_grid(6), r, assert_matches_r, capsys
    )


def test_threshold_between_adjacent_doubles_matches_r(r, assert_matches_r, capsys):
    """The midpoint rounds to the lower value, whose rows are counted left but routed right."""
    set_seed(2)
    x = pd.DataFrame(1 + np.floor(runif(600, 0, 6)).reshape(-1, 3) * 2.0**-52).add_prefix("x")
    y = pd.Series(runif(200) + (x["x0"] > 1 + 2.0**-51))
    assert_final_model_matches_r(x, y, build_grid(10, depth=5), r, assert_matches_r, capsys)


def test_gains_at_rounding_error_match_r(r, assert_matches_r, capsys):
    """With pure nodes, zero weights and negated columns, rounding errors select the splits."""
    x, y = load_xy("iris")
    x, y = x.join((-3 * x).add_suffix(".mirrored")), (y == "setosa").astype("category")
    candidate = build_grid(20, shrinkage=0.6, min_leaf_size=1)
    assert_final_model_matches_r(
        x, y, candidate, r, assert_matches_r, capsys, [1, 7, 0.3, 0, 0.3, 0, 1], bag_fraction=1
    )


@pytest.mark.parametrize("name", ["scat", "Servo", "HouseVotes84"])
def test_keep_data_matches_r(name, r, assert_matches_r, tmp_path):
    x, y = load_xy(name, complete=False)
    x, y, weights = x.iloc[:90, :4], y[:90], np.resize([1, 2, 0.5], 90)
    expected = r(
        """grid <- data.frame(n.trees = 2, interaction.depth = 1, shrinkage = 1, n.minobsinnode = 5)
        fit <- train(x, y, "gbm", weights = weights, tuneGrid = grid, verbose = FALSE,
                     trControl = trainControl("none"), keep.data = TRUE)
        fit$finalModel$data[c("x", "y", "w")]""",
        x=x,
        y=y,
        weights=weights,
    )
    settings = {"tuneGrid": build_grid(2, 1), "trControl": trainControl("none"), "weights": weights}
    save(train(x, y, "gbm", keep_data=True, **settings), tmp_path / "fit.caretpy")
    stored_data = load(tmp_path / "fit.caretpy").finalModel.data
    assert_matches_r(
        "gbm", "kept data", {part: stored_data[part].ravel("F") for part in stored_data}, expected
    )
    assert train(x, y, "gbm", **settings).finalModel.data is None


def train_in_r(name, **arguments):
    """Return R's final model, R's outputs, a native fit that supplies the schema, and `x`."""
    x, y = load_xy(name, complete=False)
    x, y = x[y.notna()], y.dropna()
    saved, *r_outputs = run_r(
        """library(gbm)
        fit <- do.call(train, c(list(x, y, "gbm", tuneGrid = as.data.frame(grid),
          trControl = trainControl("none")), arguments))
        list(fit$finalModel, predict(fit, x), varImp(fit)$importance,
             capture.output(print(fit$finalModel)))""",
        x=x, y=y, grid=build_grid(8), arguments=arguments,
    ).values  # fmt: skip
    native_fit = train(x, y, "gbm", tuneGrid=build_grid(8), trControl=trainControl("none"))
    return saved, [to_python(output) for output in r_outputs], native_fit, x


def import_model(saved, native_fit):
    x, y = native_fit.data.x, native_fit.data.y
    return convert_final_model(saved, x.names, x.factors, y.levels, native_fit.bestTune)


@pytest.mark.live
@pytest.mark.parametrize(
    ("name", "arguments"),
    [("HouseVotes84", {"nTrain": 300}), ("scat", {}), ("esoph", {"distribution": "poisson"})],
)
def test_imported_model_matches_r(name, arguments, assert_matches_r):
    saved, (predicted, importance, printout), native_fit, x = train_in_r(name, **arguments)
    fit = replace(native_fit, finalModel=import_model(saved, native_fit))
    assert_matches_r("gbm", "saved in R: predictions", fit.predict(x), predicted)
    assert_matches_r("gbm", "saved in R: importance", varImp(fit).importance, importance)
    assert str(fit.finalModel).split("\n") == list(printout)


@pytest.mark.live
@pytest.mark.parametrize(("part", "value"), [(0, 99), (0, -2), (1, 1e6), (2, 0), (3, -1), (4, 50)])
def test_importing_invalid_tree_raises(part, value):
    saved, _, native_fit, _ = train_in_r("Servo")
    trees = saved.values[saved.get_attribute("names").index("trees")]
    trees.values[0].values[part].values[0] = value
    with pytest.raises(ValueError, match="saved gbm model cannot be read"):
        import_model(saved, native_fit)
