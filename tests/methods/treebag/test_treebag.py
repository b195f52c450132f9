from contextlib import nullcontext

import numpy as np
import pytest

from caretpy import emulate, preProcess, runif, set_seed, train, trainControl
from tests.methods.rpart.test_rpart import PROBS, add_rare_missing_values
from tests.support.cases import Case, build_parity_test, load_cached_data, load_xy

OOB = {"method": "oob", "savePredictions": "none"}

test_train = build_parity_test(
    [
        Case(
            "Glass", "treebag", nbagg=6, prepare=add_rare_missing_values, control={"method": "boot"}
        ),
        Case("scat", "treebag", nbagg=8, control=PROBS),
        Case("HouseVotes84", "treebag", nbagg=4, emulated=True),
        Case("iris", "treebag", keepX=True, control=OOB, emulated=True),
        Case("airquality", "treebag", nbagg=5),
        Case("Servo", "treebag", nbagg=5, ns=80),
        Case("esoph", "treebag", nbagg=1),
        Case("mtcars", "treebag", keepX=True, control=OOB, emulated=True),
        Case("airquality:imputed", "knn", preProcess=["scale", "bagImpute"], tuneLength=2),
    ]
)


@pytest.mark.parametrize(
    ("name", "control"),
    [("Soybean", None), ("Sacramento", {"minsplit": 8, "cp": 0.004}), ("oil", {"maxdepth": 3})],
)
def test_trees_match_r(name, control, r, assert_matches_r):
    x, y = (part.iloc[::3] for part in load_xy(name, complete=False))
    y = y.cat.remove_unused_categories() if y.dtype == "category" else y
    expected = r(
        """set.seed(3)
        fit <- do.call(train, c(list(x, y, "treebag", nbagg = 10, coob = TRUE, keepX = TRUE,
          trControl = trainControl("none")), Filter(length, list(control = control))))
        model <- fit$finalModel
        list(runif(1), capture.output(print(model)), model$mtrees[[10]]$bindx - 1,
             capture.output(print(model$mtrees[[10]]$btree)), varImp(model), predictors(fit))""",
        x=x,
        y=y,
        control=control,
    )
    set_seed(3)
    fit = train(
        x, y, "treebag", nbagg=10, coob=True, control=control, trControl=trainControl("none")
    )
    model, importance = fit.finalModel, fit.modelInfo.varImp(fit.finalModel)
    assert_matches_r("treebag", "generator", runif(1), expected[0], 0)
    assert_matches_r("treebag", "printout", str(model).split("\n"), expected[1])
    assert_matches_r("treebag", "last sample", model.mtrees[-1].bindx, expected[2], 0)
    assert_matches_r("treebag", "last tree", str(model.mtrees[-1].btree).split("\n"), expected[3])
    assert_matches_r("treebag", "varImp order", importance.index, expected[4].index)
    assert_matches_r("treebag", "varImp", importance, expected[4])
    assert_matches_r("treebag", "predictors", fit.modelInfo.predictors(model), expected[5])


@pytest.mark.parametrize(
    ("name", "steps"),
    [("airquality", ["bagImpute"]), ("scat", ["bagImpute"]), ("iris", ["bagImpute", "pca"])],
)
def test_bagImpute_matches_r(name, steps, r, assert_matches_r):
    x = load_cached_data(name)
    x = add_rare_missing_values(x) if name == "iris" else x
    newdata = x.head(30).mask(np.eye(30, x.shape[1], dtype=bool) & (x.dtypes == "float").to_numpy())
    expected = r(
        "set.seed(5); fitted <- preProcess(x, steps); list(runif(1), predict(fitted, newdata))",
        x=x,
        steps=steps,
        newdata=newdata,
    )
    set_seed(5)
    # R fits the components on the complete rows only.
    with emulate(caret="7.0-1") if "pca" in steps else nullcontext():
        fitted = preProcess(x, steps)
    assert_matches_r("preProcess", "bagImpute: generator", runif(1), expected[0], 0)
    assert_matches_r("preProcess", "bagImpute", fitted.predict(newdata), expected[1])
