import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caretpy import emulate, train, trainControl, twoClassSummary
from caretpy.inputs.frames import read_outcome, read_predictors
from caretpy.methods.rpart.from_r import convert_final_model
from caretpy.parity.bridge import run_r
from caretpy.parity.comparison import compute_max_difference
from caretpy.rcompat.objects import to_python
from tests.support.cases import Case, build_parity_test, load_xy

PROBS = {"classProbs": True}
ROC = PROBS | {"summaryFunction": twoClassSummary}
RANDOM = {"search": "random"}
COSTS = {"prior": [0.25, 0.75], "loss": np.array([[0.0, 3.0], [1.0, 0.0]])}


def add_rare_missing_values(frame):
    """Mask one value per predictor, so that some resamples have it only in held-out rows."""
    return frame.mask(np.eye(*frame.shape, dtype=bool) & (frame.columns != frame.columns[-1]))


test_train = build_parity_test(
    [
        Case(
            "Sonar",
            "rpart",
            tuneLength=5,
            metric="ROC",
            control=ROC,
            prepare=add_rare_missing_values,
        ),
        Case("scat", "rpart", tuneLength=8, weighted=True, parms={"split": "information"}),
        Case("Soybean", "rpart", tuneLength=8, control=RANDOM),
        Case("HouseVotes84", "rpart", parms=COSTS, control={"method": "boot"}),
        Case("airquality", "rpart", tuneLength=6, weighted=True),
        Case(
            "Sacramento", "rpart", tuneLength=12, emulated=True, control={"savePredictions": "none"}
        ),
        Case("Servo", "rpart", formula=True, tuneLength=4, control=RANDOM),
        Case("Sonar", "rpart1SE", metric="ROC", control=ROC, prepare=add_rare_missing_values),
        Case("Soybean", "rpart1SE", minsplit=5, cp=0.002),
        Case("airquality", "rpart1SE", weighted=True, emulated=True),
        Case("Servo", "rpart1SE", formula=True, xval=0),
        Case("Glass", "rpart2", tuneLength=5, emulated=True),
        Case("scat", "rpart2", control=PROBS),
        Case("HouseVotes84", "rpart2", tuneGrid={"maxdepth": [1, 2, 9]}),
        Case("airquality", "rpart2", tuneLength=4, control=RANDOM, emulated=True),
        Case("esoph", "rpart2", weighted=True),
        Case("BloodBrain", "rpart2", tuneLength=6, emulated=True),
    ]
)

TREE_SCRIPT = """
extras <- Filter(length, list(control = control, parms = parms, weights = weights))
fit <- do.call(train, c(list(x, y, "rpart", tuneGrid = data.frame(cp = cp),
                             trControl = trainControl("none")), extras))
tree <- fit$finalModel
list(text = capture.output(print(tree)), frame = tree$frame[-c(1, 5, 9)],
     yval2 = unname(tree$frame$yval2[, -1]), cptable = unname(tree$cptable),
     columns = rownames(tree$splits), splits = unname(tree$splits[, c(1, 3, 5)]),
     importance = tree$variable.importance, predicted = unname(predict(fit, newdata)),
     varImp = if (length(tree$splits)) varImp(tree, surrogates = TRUE))
"""


def iterate_tree_stages(evaluate_r, x, y, cp=0.0, control=None, parms=None, weights=None):
    """Yield (stage, actual, expected) for each part of a tree. A fifth of `newdata` is missing."""
    newdata = x.mask(np.arange(x.size).reshape(x.shape) % 5 == 0).head(60)
    arguments = {"control": control, "parms": parms, "weights": weights}
    expected = evaluate_r(TREE_SCRIPT, x=x, y=y, cp=cp, newdata=newdata, **arguments)
    fit = train(x, y, "rpart", tuneGrid={"cp": cp}, trControl=trainControl("none"), **arguments)
    tree = fit.finalModel
    yield "printout", str(tree).split("\n"), expected["text"]
    yield "frame", tree.frame[list(expected["frame"])], expected["frame"]
    yield "cp table", tree.cptable.to_numpy(), expected["cptable"]
    yield "predictions", fit.predict(newdata), expected["predicted"]
    if len(tree.frame) == 1:
        return
    if tree.ylevels:
        yield "class probabilities", tree.frame.iloc[:, 8:].to_numpy(), expected["yval2"]
    yield "split columns", tree.splits.index, expected["columns"]
    yield "splits", tree.splits[["count", "improve", "adj"]].to_numpy(), expected["splits"]
    yield (
        "importance",
        tree.variable_importance[expected["importance"].index],
        expected["importance"],
    )
    importance = fit.modelInfo.varImp(tree, surrogates=True)
    yield "varImp order", importance.index, expected["varImp"].index
    yield "varImp", importance, expected["varImp"]


@pytest.mark.parametrize(
    ("name", "cp", "control"),
    [
        ("Soybean", 0.01, {"minsplit": 10}),
        ("scat", 0.0, {"minbucket": 2, "surrogatestyle": 1}),
        ("HouseVotes84", 0.0, {"minsplit": 4, "usesurrogate": 1, "maxcompete": 1}),
        ("airquality", 0.005, {"minsplit": 6, "maxsurrogate": 0}),
        ("esoph", 0.0, {"minsplit": 5, "maxdepth": 4, "usesurrogate": 0}),
        ("iris", 0.6, None),
    ],
)
def test_tree_matches_r(name, cp, control, r, assert_matches_r):
    x, y = load_xy(name, complete=False)
    for stage, actual, expected in iterate_tree_stages(r, x[y.notna()], y.dropna(), cp, control):
        assert_matches_r("rpart", f"tree: {stage}", actual, expected)


def test_emulated_minbucket_zero_bug_matches_r(r, assert_matches_r):
    with emulate(caret="7.0-1"):
        for stage, actual, expected in iterate_tree_stages(
            r, *load_xy("mtcars"), control={"minsplit": 1}
        ):
            assert_matches_r("rpart", f"tree: {stage}", actual, expected)


def generate_irregular_table(rng, n_classes):
    """Return predictors with ties, missing values and factors, and a dependent outcome."""
    n, columns = int(rng.integers(30, 200)), {}
    signal = rng.normal(size=n)
    for j in range(rng.integers(2, 8)):
        values = pd.Series(signal * rng.random() + rng.normal(size=n))
        column_type, levels = rng.integers(5), rng.integers(2, 7)
        if column_type < 2:
            values = pd.qcut(values, levels, list(rng.permutation(list("abcdef"))[:levels]))
            values = values if column_type else values.cat.as_unordered()
        else:
            values = values.round([0, 1, 6][column_type - 2])
        columns[f"v{j}"] = values.mask(rng.random(n) < rng.choice([0, 0, 0.2]))
    y = pd.Series(signal.round(rng.integers(1, 4)))
    if n_classes:
        y = pd.qcut(pd.Series(signal), n_classes, list("ABCDEF")[:n_classes]).cat.as_unordered()
    return pd.DataFrame(columns), y


@pytest.mark.live
@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([0, 2, 3, 6]))
def test_irregular_tables_match_r(seed, n_classes):
    rng = np.random.default_rng(seed)
    x, y = generate_irregular_table(rng, n_classes)
    control = {"minsplit": int(rng.integers(2, 15)), "surrogatestyle": int(rng.integers(2))}
    parms = {"split": str(rng.choice(["gini", "information"]))} if n_classes else None
    weights = [None, rng.random(len(y)), rng.integers(0, 4, len(y))][rng.integers(3)]

    def evaluate_r(code, **variables):
        return to_python(run_r(code, **variables))

    for stage, actual, expected in iterate_tree_stages(
        evaluate_r, x, y, rng.choice([0, 0.01]), control, parms, weights
    ):
        assert compute_max_difference(actual, expected) <= 1e-8, stage


def train_in_r(name, method="rpart", length=6):
    """Return R's final model, R's outputs, the predictors, and the converter's other arguments."""
    x, y = load_xy(name, complete=False)
    x, y = x[y.notna()].add_prefix("a b "), y.dropna()
    saved, r_outputs = run_r(
        """fit <- train(x, y, method, tuneLength = length, trControl = trainControl("cv", 2))
        tree <- fit$finalModel
        list(tree[c("frame", "method", "parms", "control", "cptable", "ordered", intersect(
               names(tree), c("splits", "csplit", "na.action")))],
             list(capture.output(print(tree)), unname(predict(tree, x)), unname(tree$cptable),
                  tree$variable.importance))""",
        x=x,
        y=y,
        method=method,
        length=length,
    ).values
    table = read_predictors(x)
    return (
        saved,
        to_python(r_outputs),
        table,
        (table.names, table.factors, read_outcome(y).levels, {}),
    )


@pytest.mark.live
@pytest.mark.parametrize(
    ("name", "method"), [("Soybean", "rpart"), ("HouseVotes84", "rpart2"), ("airquality", "rpart")]
)
def test_imported_tree_matches_r(name, method, assert_matches_r):
    saved, (text, predicted, cptable, importance), x, columns = train_in_r(name, method)
    model = convert_final_model(saved, *columns)
    by_node = model.tree.probabilities if model.ylevels else model.tree.nodes["value"]
    assert_matches_r(
        method, "saved: predictions", by_node[model.tree.find_terminal_nodes(x.values)], predicted
    )
    assert_matches_r(method, "saved: printout", str(model).split("\n"), text)
    assert_matches_r(method, "saved: cp table", model.cptable.to_numpy(), cptable)
    assert_matches_r(
        method, "saved: importance", model.variable_importance[importance.index], importance
    )


@pytest.mark.live
@pytest.mark.parametrize(
    ("column", "value"), [("var", "<leaf>"), ("ncompete", -1), ("nsurrogate", 99), ("yval", 7.0)]
)
def test_importing_invalid_tree_raises(column, value):
    saved, _, _, columns = train_in_r("iris", length=3)
    frame = saved.values[0]
    frame.values[frame.get_attribute("names").index(column)].values[0] = value
    with pytest.raises(ValueError, match="damaged"):
        convert_final_model(saved, *columns)
