"""A single forest equals ranger's, node for node, with its out-of-bag results and printout."""

import warnings

import numpy as np
import pytest

from caretpy import emulate, train, trainControl
from tests.support.cases import load_xy

TREE_COUNT = 6
R_CODE = """
set.seed(3)
if (text) x[] <- lapply(x, function(column) if (is.factor(column)) as.character(column) else column)
fit <- do.call(ranger::ranger, c(list(x = x, y = y, num.threads = 1), arguments))
forest <- fit$forest
is_split <- unlist(lapply(forest$child.nodeIDs, `[[`, 1)) > 0
list(
  left = unlist(lapply(forest$child.nodeIDs, `[[`, 1)),
  features = unlist(forest$split.varIDs)[is_split],
  thresholds = unlist(forest$split.values)[is_split],
  oob = as.numeric(fit$predictions),
  importance = unname(fit$variable.importance),
  printout = grep("^[A-Z].*:  ", capture.output(print(fit)), value = TRUE)
)
"""


def build_case(name, splitrule, mtry, node_size=1, **arguments):
    label = "-".join([name, splitrule, *arguments])
    return pytest.param(name, splitrule, mtry, node_size, arguments, id=label)


def load_data(name):
    """Subsample a data set, except two whose nodes must exceed the sorting networks' size."""
    x, y = load_xy(name, complete=name not in ("airquality", "HouseVotes84"))
    x, y = x[y.notna()], y[y.notna()]
    step = 1 if name in ("Vehicle", "Sacramento") else len(y) // 250 + 1
    return x.iloc[::step], y.iloc[::step]


CASES = [
    build_case("Sonar", "gini", 3, importance="permutation"),
    build_case("Sonar", "extratrees", 19, 8, num_random_splits=3),
    build_case("Sonar", "gini", 3, always_split_variables=["V40", "V2"], max_depth=3),
    build_case("Sonar", "gini", 9, 10, probability=True, importance="permutation", replace=False),
    build_case("Glass", "gini", 4, 6, class_weights=[1, 0.3, 2.1, 0.7, 3, 1.1]),
    build_case("Glass", "extratrees", 9, 5, class_weights=[1, 0.3, 2.1, 0.7, 3, 1.1], min_bucket=2),
    build_case("Vehicle", "gini", 11),
    build_case("Vowel", "gini", 5, 3),
    build_case("Sacramento", "variance", 6),
    build_case("iris", "gini", 2, sample_fraction=[0.1, 0.25, 0.2]),
    build_case("iris", "gini", 2, sample_fraction=[0.1, 0.25, 0.2], replace=False),
    build_case("Soybean", "gini", 2, 4),
    build_case("Soybean", "extratrees", 12, probability=True),
    build_case("Soybean", "gini", 6, respect_unordered_factors="partition"),
    build_case("Soybean", "gini", 6, respect_unordered_factors="order", min_bucket=2),
    build_case("HouseVotes84", "gini", 4, importance="permutation"),
    build_case("Sacramento", "variance", 5, 5, weighted=True),
    build_case("Sacramento", "variance", 8, weighted=True, replace=False),
    build_case(
        "Sacramento",
        "extratrees",
        5,
        5,
        respect_unordered_factors=False,
        always_split_variables=["sqft"],
    ),
    build_case("Sacramento", "maxstat", 6, 5, alpha=0.3),
    build_case(
        "Sacramento", "variance", 4, importance="permutation", scale_permutation_importance=True
    ),
    build_case("Servo", "variance", 2, respect_unordered_factors="partition"),
    build_case("Sacramento", "variance", 4, respect_unordered_factors=True, text=True),
    build_case("Servo", "extratrees", 3, num_random_splits=2),
    build_case("airquality", "variance", 3, 2),
    build_case("Sonar", "hellinger", 7, 4),
    build_case("Sonar", "hellinger", 9, probability=True, min_bucket=3, class_weights=[1, 2]),
    build_case("Sonar", "gini", 11, importance="impurity_corrected", verbose=False),
    build_case("Servo", "extratrees", 3, importance="impurity_corrected"),
    build_case("airquality", "variance", 3, importance="impurity_unbiased"),
    build_case(
        "Sacramento", "maxstat", 4, importance="impurity_corrected", always_split_variables=["sqft"]
    ),
    build_case("BloodBrain", "variance", 100),  # most candidates are screened out
]


@pytest.mark.parametrize(("name", "splitrule", "mtry", "node_size", "arguments"), CASES)
def test_forest_matches_ranger(name, splitrule, mtry, node_size, arguments, r):
    x, y = load_data(name)
    arguments = {"num_trees": TREE_COUNT, "importance": "impurity"} | arguments
    probability, text = arguments.pop("probability", False), arguments.pop("text", False)
    weights = 0.5 + np.arange(len(y)) % 4 if arguments.pop("weighted", False) else None
    y = y.cat.remove_unused_categories() if y.dtype == "category" else y
    candidate = {"mtry": mtry, "splitrule": splitrule, "min.node.size": node_size}
    r_arguments = {key.replace("_", "."): value for key, value in arguments.items()} | candidate
    r_arguments = {k: np.array(v) if isinstance(v, list) else v for k, v in r_arguments.items()}
    r_arguments |= {"probability": probability} | (
        {} if weights is None else {"case.weights": weights}
    )
    expected = r(R_CODE, x=x, y=y.array, arguments=r_arguments, text=text)
    if text:
        x = x.astype(dict.fromkeys(x.select_dtypes("category"), str))
    control = trainControl("none", classProbs=probability, seeds=[[3]])
    with emulate(caret="7.1-0"), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        model = train(
            x, y, "ranger", weights=weights, trControl=control,
            tuneGrid=[candidate], **arguments,
        ).finalModel  # fmt: skip

    trees = [model.treeInfo(tree) for tree in range(TREE_COUNT)]
    left, features, thresholds = (
        np.concatenate([tree[column] for tree in trees])
        for column in ("leftChild", "splitvarID", "splitval")
    )
    np.testing.assert_array_equal(left.clip(0), expected["left"])
    np.testing.assert_array_equal(features[left > 0], expected["features"])
    np.testing.assert_array_equal(thresholds[left > 0], expected["thresholds"])
    oob = model.oob_predictions.ravel("F")
    if model.treetype == "Classification":
        oob = np.where(oob < 0, np.nan, oob + 1)
    np.testing.assert_array_equal(oob, np.array(expected["oob"], float))
    np.testing.assert_allclose(model.variable_importance, expected["importance"], 1e-10, 1e-13)
    assert str(model).splitlines()[2:] == list(expected["printout"])
