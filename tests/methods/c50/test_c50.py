import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from caretpy import (
    C5_0,
    C5_0Control,
    C5imp,
    emulate,
    runif,
    set_seed,
    train,
    trainControl,
    twoClassSummary,
)
from caretpy.methods.c50.fitting import SINGLE_LEVEL, ZERO_WEIGHTS
from caretpy.serialization.validation import validate_recursively
from tests.support.cases import Case, build_parity_test, load_xy
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load

ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
PROBS = {"classProbs": True}


def build_grid(trials, model=("tree", "rules"), winnow=False):
    return {"trials": trials, "model": list(model), "winnow": winnow}


def classify_octane(frame):
    """Keep 100 wavelengths, which is still more columns than rows."""
    classes = pd.qcut(frame.iloc[:, -1], 3, labels=["low", "medium", "high"]).cat.as_unordered()
    return frame.iloc[:, :400:4].assign(**{frame.columns[-1]: classes})


class ControlCase(Case):
    """A case that also passes C5.0's own `control` to `train`."""

    def __init__(self, name, method, c50_control, **arguments):
        super().__init__(name, method, **arguments)
        self.arguments["control"] = c50_control


test_train = build_parity_test(
    [
        Case("Sonar", "C5.0", tuneLength=2, metric="ROC", control=ROC),
        Case("HouseVotes84", "C5.0", tuneGrid=build_grid([1, 6]), weighted=True, control=PROBS),
        Case("Soybean", "C5.0", tuneGrid=build_grid([2, 4])),
        Case("iris", "C5.0", tuneLength=3, control={"search": "random", "savePredictions": "all"}),
        Case("gasoline", "C5.0", prepare=classify_octane, tuneGrid=build_grid(3, winnow=True)),
        Case("GermanCredit", "C5.0Tree", costs=[[0, 1], [4, 0]]),
        Case("Glass", "C5.0", tuneLength=1, control={"sampling": "up"}),
        Case(
            "iris:sampled",
            "C5.0",
            tuneLength=3,
            control={"search": "random", "sampling": "down"},
            seed=7,
        ),
        Case("scat", "C5.0Rules", control={"method": "boot", **PROBS}),
        Case("Vowel", "C5.0Rules", formula=True),
        ControlCase("Glass", "C5.0Tree", C5_0Control(CF=0.1, minCases=5), trials=4),
    ]
)

FIT_SCRIPT = """
set.seed(1)
fit <- suppressWarnings(C50::C5.0(x, y, trials, rules, weights, control, costs))
list(
  text = paste0(fit$tree, fit$rules), output = fit$output, printout = capture.output(print(fit)),
  classes = as.character(predict(fit, newdata)), usage = C50::C5imp(fit),
  splits = C50::C5imp(fit, "splits"), saved = serialize_bytes(fit),
  probabilities = if (is.null(costs)) predict(fit, newdata, type = "prob")
)
"""


def build_costs(class_count):
    indices = np.arange(class_count)
    return (1 + (indices[:, None] + 2 * indices) % 4 / 2) * (1 - np.eye(class_count))


def load_classes(name):
    if name.startswith("Sacramento"):  # factors with many levels
        x, price = load_xy("Sacramento")
        if name.endswith(":cities"):
            return x[["city", "zip", "beds"]], pd.qcut(price, 2, ["low", "high"])
        return x.drop(columns="type"), x["type"]
    x, y = load_xy(name.partition(":")[0], complete=False)
    if name.endswith(":missing"):
        x = x.mask(np.random.default_rng(1).random(x.shape) < 0.2)
    if name.endswith(":reserved"):
        labels = ["N/A", "a", "?", "b", "c", "d"]
        x = x.assign(
            RI=pd.qcut(x["RI"], 6, labels).cat.as_unordered(), Al=pd.qcut(x["Al"], 6, labels)
        )
    return x, y.astype("category")


@pytest.mark.parametrize(
    ("name", "arguments", "control"),
    [
        ("iris", {"trials": 2}, {}),
        ("Sonar", {"trials": 5, "rules": True}, {"winnow": True, "noGlobalPruning": True}),
        ("Soybean", {"trials": 3}, {"subset": False}),
        ("Soybean", {"rules": True}, {"bands": 4, "sample": 0.7, "seed": 9}),
        ("Sacramento", {"trials": 3}, {"minCases": 1, "CF": 0.6}),
        ("Sacramento:cities", {"rules": True, "weights": True}, {}),
        ("Glass:reserved", {"trials": 6, "costs": True}, {"earlyStopping": False}),
        ("Glass:missing", {"trials": 4, "rules": True, "costs": True}, {"fuzzyThreshold": True}),
        ("Sonar:missing", {"trials": 4, "costs": True, "weights": True}, {"winnow": True}),
        ("Vehicle:missing", {"trials": 3}, {"fuzzyThreshold": True, "sample": 0.4, "seed": 2}),
    ],
)
def test_model_matches_c50(name, arguments, control, r, tmp_path):
    x, y = load_classes(name)
    newdata, is_training = x.iloc[::9], np.arange(len(x)) % 9 > 0
    x, y = x[is_training], y[is_training]
    arguments = {"trials": 1, "rules": False} | arguments | {
        "weights": 0.5 + np.arange(len(x)) % 4 if "weights" in arguments else None,
        "costs": build_costs(len(y.cat.categories)) if "costs" in arguments else None,
        "control": C5_0Control(**control),
    }  # fmt: skip
    expected = r(SERIALIZE_IN_R + FIT_SCRIPT, x=x, y=y, newdata=newdata, **arguments)
    set_seed(1)
    model = C5_0(x, y, **arguments)

    # R's texts also have the date and the elapsed time.
    assert (model.tree + model.rules).splitlines()[1:] == expected["text"][0].splitlines()[1:]
    assert model.output.splitlines()[2:] == expected["output"][0].splitlines()[2:-3]
    imported = read_serialized(expected["saved"], tmp_path)
    for each in (model, save_and_load(model, tmp_path), imported):
        printout = "\n".join(expected["printout"])
        assert str(each).partition("Number of")[2] == printout.partition("Number of")[2]
        assert each.predict(newdata).astype(str).tolist() == list(expected["classes"])
        for metric in ("usage", "splits"):
            assert_frame_equal(C5imp(each, metric), expected[metric], rtol=1e-14)
        if arguments["costs"] is None:
            probabilities = each.predict(newdata, type="prob")
            np.testing.assert_allclose(probabilities, expected["probabilities"], rtol=1e-14)


def test_large_boosted_model_matches_c50(r):
    """From 4,002 rows, growing omits light rows. Uniform draws often round from halfway."""
    set_seed(4)
    x = pd.DataFrame(runif(4500 * 3).reshape(-1, 3), columns=["a", "b", "c"])
    y = pd.Series(pd.Categorical(np.where(x.sum(axis=1) + runif(4500) / 4 > 1.6, "high", "low")))
    expected = r(
        "set.seed(4); x <- matrix(runif(13500), ncol = 3, byrow = TRUE)\n"
        "y <- factor(ifelse(rowSums(x) + runif(4500) / 4 > 1.6, 'high', 'low'))\n"
        "colnames(x) <- letters[1:3]; C50::C5.0(x, y, trials = 12)$tree"
    )
    assert C5_0(x, y, trials=12).tree.splitlines()[1:] == expected[0].splitlines()[1:]


def test_imported_train_predicts_as_r(r, tmp_path):
    x, y = load_classes("scat")
    x = x.assign(Month=x["Month"].astype(object))
    expected = r(
        SERIALIZE_IN_R + "set.seed(1); fit <- train(x, y, 'C5.0', trControl = trainControl('none'),"
        "  tuneGrid = data.frame(trials = 4, model = 'rules', winnow = FALSE))\n"
        "list(saved = serialize_bytes(fit), prob = predict(fit$finalModel, x, type = 'prob'))",
        x=x,
        y=y,
    )
    fitted = train(x, y, "C5.0", trControl=trainControl("none"), tuneGrid=build_grid(4, ["rules"]))
    for fit in (read_serialized(expected["saved"], tmp_path), fitted):
        np.testing.assert_allclose(fit.predict(x, type="prob"), expected["prob"], rtol=1e-14)


def test_rows_of_weight_zero_are_left_out():
    x, y = load_classes("Glass")
    weights = (np.arange(len(x)) % 3 > 0).astype(float)
    model = C5_0(x, y, weights=weights)
    assert model.tree == C5_0(x[weights > 0], y[weights > 0]).tree
    assert model.differences == [ZERO_WEIGHTS]
    with emulate(caret="7.0-1"):
        assert C5_0(x, y, weights=weights).tree == C5_0(x, y).tree


def test_factor_with_one_level_is_ignored():
    x, y = load_classes("iris")
    model = C5_0(x.assign(constant=pd.Categorical(["a"] * len(x))), y)
    assert model.tree == C5_0(x, y).tree
    assert model.differences == [SINGLE_LEVEL]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"trials": 101}, "`trials` must be at most 100"),
        ({"control": {"CF": 0.1}}, "must be a result of `C5_0Control`"),
        ({"control": C5_0Control() | {"bands": 1}}, "`bands` must be 0, or from 2"),
        ({"costs": [[0, 1], [2, 0]]}, "must be a 3 by 3 matrix"),
        ({"costs": pd.DataFrame(build_costs(3), columns=list("abc"))}, "must both be the classes"),
        ({"costs": -build_costs(3)}, "must hold numbers from 0"),
        ({"costs": build_costs(3), "trControl": trainControl(**PROBS)}, "no class probabilities"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train(*load_classes("iris"), "C5.0Tree", **arguments)


def test_tree_with_a_feature_out_of_range_is_rejected():
    model = C5_0(*load_classes("iris"))
    model.members[0].nodes["feature"][0] = 4
    with pytest.raises(ValueError, match="`feature` must be integers from 0 to 3"):
        validate_recursively(model)
