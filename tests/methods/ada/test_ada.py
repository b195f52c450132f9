from contextlib import nullcontext

import pytest

from caretpy import emulate, getModelInfo, set_seed, train, trainControl
from caretpy.rcompat.session import get_current_stream
from tests.methods.rpart.test_rpart import PROBS, add_rare_missing_values
from tests.support.cases import Case, build_parity_test, load_xy

TWO_FOLDS = {"number": 2}


def binarize_species(frame):
    return frame.assign(Species=(frame["Species"] == "bobcat").map({True: "cat", False: "dog"}))


def reverse_levels(frame):
    return frame.assign(Class=frame["Class"].cat.reorder_categories(["R", "M"])).iloc[:, -9:]


def build_grid(sizes, depths, nu=0.1):
    return {"iter": sizes, "maxdepth": depths, "nu": nu}


test_train = build_parity_test(
    [
        Case(
            "scat",
            "ada",
            prepare=binarize_species,
            tuneGrid=build_grid([3, 8], 2),
            control=TWO_FOLDS | PROBS,
        ),
        Case(
            "HouseVotes84",
            "ada",
            tuneGrid=build_grid([2, 4], [3, 1]),
            control=TWO_FOLDS,
            loss="logistic",
        ),
        Case(
            "Sonar",
            "ada",
            tuneGrid=build_grid(4, 2),
            control=TWO_FOLDS,
            prepare=add_rare_missing_values,
            type="real",
        ),
        Case(
            "Sonar:reversed",
            "ada",
            tuneGrid=build_grid(4, 1),
            prepare=reverse_levels,
            emulated=True,
        ),
    ]
)


@pytest.mark.parametrize("search", ["grid", "random"])
def test_grid_matches_r(search, r, assert_matches_r):
    expected = r(
        'set.seed(2); getModelInfo("ada")$ada$grid(len = 4, search = search)', search=search
    )
    set_seed(2)
    actual = getModelInfo("ada")["ada"].grid(None, None, 4, search, get_current_stream())
    assert_matches_r(
        "ada", "grid", {name: [row[name] for row in actual] for name in actual[0]}, expected
    )


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Sonar", {}),
        ("Sonar", {"type": "gentle"}),
        ("HouseVotes84", {"type": "gentle", "loss": "logistic", "bag_frac": 0.3}),
        ("HouseVotes84", {"type": "real", "bag_shift": True, "parms": {"split": "information"}}),
        ("GermanCredit", {"bag_frac": 1, "control": {"minsplit": 30}}),
        ("GermanCredit", {"type": "real", "model_coef": False}),
    ],
)
def test_trees_match_r(name, arguments, r, assert_matches_r):
    x, y = (part.iloc[::2] for part in load_xy(name, complete=False))
    expected = r(
        """set.seed(4)
        model <- do.call(train, c(list(x, y, "ada", trControl = trainControl("none"),
          tuneGrid = data.frame(iter = 20, maxdepth = 3, nu = 0.3)), arguments))$finalModel
        model$call <- NULL
        with(model$model, list(unlist(lapply(trees, function(tree) tree$frame$var)), alpha, F[[1]],
                               lw, capture.output(print(model))))""",
        x=x,
        y=y,
        arguments={name.replace("_", "."): value for name, value in arguments.items()},
    )
    set_seed(4)
    # Gentle boosting defaults to a `minbucket` of 0, which triggers a bug in rpart.
    with emulate(caret="7.0-1") if arguments.get("type") == "gentle" else nullcontext():
        fit = train(
            x,
            y,
            "ada",
            tuneGrid=build_grid(20, 3, 0.3),
            trControl=trainControl("none"),
            **arguments,
        )
    model = fit.finalModel
    assert_matches_r(
        "ada", "splits", [v for tree in model.trees for v in tree.frame["var"]], expected[0]
    )
    assert_matches_r("ada", "coefficients", model.alpha, expected[1])
    assert_matches_r("ada", "margins", model.F, expected[2])
    assert_matches_r("ada", "weights", model.lw, expected[3])
    assert_matches_r("ada", "printout", str(model).split("\n"), expected[4])
