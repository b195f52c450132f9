"""`rpart` called directly, with its cross-validation and printouts, and its bare object from R."""

import re

import numpy as np
import pandas as pd
import pytest

from caretpy import (
    data,
    emulate,
    fitted,
    predict,
    printcp,
    prune,
    residuals,
    rpart,
    rpart_control,
    runif,
    set_seed,
    summary,
    train,
    trainControl,
    varImp,
)
from caretpy.methods.rpart.cross_validation import STOPPED_ROWS, TRANSPOSED_LOSS
from tests.support.cases import load_xy
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load

LOSS = np.array([[0.0, 3.0], [1.0, 0.0]])
SCRIPT = """
set.seed(3)
model <- do.call(rpart::rpart, c(list(y ~ ., data = quote(frame)), arguments))
model$call <- quote(rpart())
after <- runif(1)
pruned <- rpart::prune(model, model$cptable[min(3, nrow(model$cptable)), "CP"])
describe <- function(tree) list(
  cptable = unname(tree$cptable), printout = capture.output(tree), where = unname(tree$where),
  printcp = capture.output(rpart::printcp(tree)), summary = capture.output(summary(tree)),
  training = unname(predict(tree)), matrix = unname(predict(tree, newdata, "matrix")),
  residuals = unname(residuals(tree)), deviance = unname(residuals(tree, "deviance")))
list(after = after, full = describe(model), pruned = describe(pruned), varImp = varImp(model),
     bytes = serialize_bytes(model))
"""


def load_frame(name):
    x, y = load_xy(name, complete=False)
    return x.assign(y=y)


def drop_call(lines):
    return [line for line in lines if not re.match(r"rpart\(|Note: ", line)]


def assert_tree_matches_r(tree, newdata, expected, assert_matches_r, capsys):
    assert_matches_r("rpart", "cp table", printcp(tree).to_numpy(), expected["cptable"])
    assert drop_call(capsys.readouterr().out.splitlines()) == drop_call(expected["printcp"])
    assert str(tree).split("\n") == list(expected["printout"])
    assert drop_call(str(summary(tree)).split("\n")) == drop_call(expected["summary"])
    assert np.array_equal(tree.where + 1, expected["where"])
    results = {
        "training": predict(tree),
        "matrix": predict(tree, newdata, "matrix"),
        "residuals": residuals(tree),
        "deviance": residuals(tree, "deviance"),
    }
    for stage, actual in results.items():
        assert_matches_r("rpart", stage, actual.to_numpy(), expected[stage])


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("iris", {}),
        ("airquality", {"cp": 0.001, "minsplit": 8}),
        ("scat", {"weights": 0.5 + np.arange(110) % 4, "parms": {"split": "information"}}),
        ("HouseVotes84", {"cp": 0.0, "parms": {"prior": [0.3, 0.7], "loss": LOSS}}),
        ("Soybean", {"control": {"xval": 4, "maxsurrogate": 0}}),
        ("esoph", {"xval": 1 + np.arange(88) % 3, "minbucket": 3}),
        ("mtcars", {"method": "class", "xval": 0, "minsplit": 6}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_rpart_matches_r(name, arguments, r, assert_matches_r, capsys, tmp_path):
    frame = load_frame(name).reset_index(drop=True)
    frame["y"] = frame["y"] // 8 if name == "mtcars" else frame["y"]
    newdata = frame.iloc[::7, :-1]
    expected = r(SERIALIZE_IN_R + SCRIPT, frame=frame, newdata=newdata, arguments=arguments)
    with emulate(caret="7.0-1"):
        set_seed(3)
        model = rpart("y ~ .", frame, **arguments)
        assert runif(1) == expected["after"]
    from_r = read_serialized(expected["bytes"], tmp_path)
    for tree in (model, save_and_load(model, tmp_path), from_r):
        pruned = prune(tree, tree.cptable["CP"].iloc[:3].iloc[-1])
        assert_tree_matches_r(tree, newdata, expected["full"], assert_matches_r, capsys)
        assert_tree_matches_r(pruned, newdata, expected["pruned"], assert_matches_r, capsys)
        assert_matches_r("rpart", "varImp", varImp(tree), expected["varImp"])
        assert fitted(tree).index.equals(
            frame.index[frame["y"].notna() & frame.iloc[:, :-1].notna().any(axis=1)]
        )


def test_xerror_uses_the_loss_as_given():
    x, y = load_xy("Sonar")
    model = rpart(x, y, parms={"loss": LOSS})
    assert model.cptable["xerror"][0] == pytest.approx(1)  # every fold's root predicts one class
    assert model.differences == [TRANSPOSED_LOSS]


def test_xerror_scores_rows_that_stop_at_a_split():
    x = pd.DataFrame({"a": [*range(40), np.nan], "b": 0.0})
    y = np.array([0.0] * 20 + [2.0] * 20 + [5.0])
    model = rpart(x, y, usesurrogate=0, xval=np.arange(41), maxdepth=1)
    # The last row is scored at the root. Rows 19 and 20 are next to the threshold.
    errors = model.cptable["xerror"].iloc[-1] * model.frame["dev"].iloc[0]
    assert errors == pytest.approx((5 - 1) ** 2 + 2**2)
    assert model.differences == [STOPPED_ROWS]


def test_final_model_works_as_a_direct_call_does():
    x, y = load_xy("scat", complete=False)
    control = rpart_control(minsplit=10, cp=0.02)
    final = train(
        x, y, "rpart1SE", control=control, trControl=trainControl("none", seeds=[[5]])
    ).finalModel
    set_seed(5)
    direct = rpart(x, y, control=control)
    assert final.cptable.equals(direct.cptable)
    assert predict(final, x, "class").equals(predict(direct, x, "class"))
    assert residuals(final).equals(residuals(direct))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "poisson"}, "`method`"),
        ({"method": "anova"}, "needs a numeric outcome"),
        ({"xval": [1, 2]}, "2 fold labels for 150 rows"),
        ({"minspilt": 3}, "minspilt"),
        ({"maxdepth": 31}, "`maxdepth`"),
    ],
)
def test_invalid_argument_is_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rpart("Species ~ .", data("iris"), **arguments)
