"""`caretpy predict` takes every object that can predict."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import caretpy as cp
from tests.support.command import get_error_message
from tests.support.direct import SERIALIZE_IN_R

TABLE = cp.data("iris").iloc[::2].set_axis(["a", "b", "c", "d", "f"], axis=1).reset_index(drop=True)
TABLE["y"] = pd.Categorical(np.where(TABLE["b"] + np.arange(len(TABLE)) % 3 / 2 > 3.5, "hi", "lo"))
TABLE["g"] = pd.cut(TABLE["b"] + np.arange(len(TABLE)) % 5, 3, labels=["p", "q", "r"])
X = TABLE[["a", "b"]]


def read_output(run, line):
    code, out, messages = run(line)
    assert code == 0, messages
    return pd.read_csv(io.StringIO(out))


R_OBJECTS = {
    "lm": ("lm(a ~ log(b) + f, d)", "data.frame(pred = predict(m, d))"),
    "glm": (
        "glm(y ~ a + f, binomial, d)",
        "{p <- predict(m, d, type = 'response'); data.frame(pred = p, `0` = 1 - p, `1` = p)}",
    ),
    "randomForest": (
        "randomForest::randomForest(y ~ a + f, d, ntree = 5)",
        "data.frame(pred = predict(m, d), predict(m, d, type = 'prob'))",
    ),
    "rpart": (
        "rpart::rpart(f ~ a + y, d)",
        "data.frame(pred = predict(m, d, type = 'class'), predict(m, d))",
    ),
    "lda": (
        "MASS::lda(f ~ a + b, d)",
        "with(predict(m, d), data.frame(pred = class, posterior))",
    ),
    "prcomp": ("prcomp(d[1:4])", "data.frame(predict(m, d))"),
    "preProcess": ("preProcess(d, 'pca')", "predict(m, d)"),
    "dummyVars": ("dummyVars(a ~ b + f, d)", "data.frame(predict(m, d))"),
    "rfe": (
        "rfe(d[2:4], d$a, 1:2, rfeControl = rfeControl(lmFuncs, method = 'cv', number = 2))",
        "data.frame(pred = predict(m, d))",
    ),
    "sbf": (
        "sbf(d[2:4], d$a, sbfControl = sbfControl(lmSBF, method = 'cv', number = 2))",
        "data.frame(pred = predict(m, d))",
    ),
    "list": (
        "list(one = lm(a ~ b, d), rows = d, two = lm(a ~ f, d))",
        "data.frame(one.pred = predict(m$one, d), two.pred = predict(m$two, d))",
    ),
}


@pytest.mark.parametrize("name", R_OBJECTS)
def test_object_from_r_predicts_as_in_r(name, run, r):
    fit_code, predict_code = R_OBJECTS[name]
    answer = r(
        f"{SERIALIZE_IN_R}set.seed(1); m <- {fit_code}\n"
        f"list(bytes = serialize_bytes(m), table = {predict_code})",
        d=TABLE,
    )
    Path("model.rds").write_bytes(np.asarray(answer["bytes"]).astype(np.uint8).tobytes())
    TABLE.to_csv("new.csv", index=False)
    option = "--probabilities" * (name in ("glm", "randomForest", "rpart", "lda"))

    actual = read_output(run, f"predict model.rds new.csv {option}")

    expected = pd.read_csv(io.StringIO(answer["table"].to_csv(index=False)))
    expected = expected.rename(columns={"X0": "0", "X1": "1"})
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=1e-8)


def fit_final_model(method, outcome):
    grid = {"method": "logistic"} if method == "polr" else None
    control = cp.trainControl("none", classProbs=outcome != "c")
    return cp.train(X, TABLE[outcome], method, trControl=control, tuneGrid=grid, seed=1)


CLASSIFIERS = [
    *("multinom", "nnet", "avNNet", "pcaNNet", "pls", "glmnet", "svmLinear", "svmLinear2"),
    *("C5.0Tree", "rf", "gbm", "lda", "qda", "treebag", "ranger", "earth"),
]
REGRESSORS = ["lm", "lmStepAIC", "pls", "svmLinear", "svmLinear2", "glmnet", "rpart", "gbm", "knn"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("method", "outcome"),
    [
        *((method, outcome) for method in CLASSIFIERS for outcome in "fy"),
        *((method, "c") for method in REGRESSORS),
        *(("polr", "g"), ("glm", "y"), ("glmStepAIC", "y")),
    ],
)
def test_bare_model_predicts_as_its_fit_does(method, outcome, run):
    fit = fit_final_model(method, outcome)
    cp.save(fit.finalModel, "model.zip")
    X.mask(X.index.to_series() == 1, axis=0).assign(id=X.index).to_csv("new.csv", index=False)

    actual = read_output(run, "predict model.zip new.csv" + " --probabilities" * (outcome != "c"))

    assert len(actual) == len(X)
    actual, rows = actual.drop(1), X.drop(1)
    if outcome == "c":
        np.testing.assert_allclose(actual["pred"], fit.predict(rows), rtol=1e-8)
    else:
        assert actual.columns[0] == "pred"
        assert method in ("glm", "glmStepAIC") or set(actual["pred"]) <= set(fit.levels)
        np.testing.assert_allclose(actual[fit.levels], fit.predict(rows, "prob"), atol=1e-8)


def test_cross_validated_glmnet_predicts_classes_and_probabilities(run):
    cp.set_seed(1)
    cp.save(model := cp.cv_glmnet(X, TABLE["y"], family="binomial", nfolds=3), "model.zip")
    X.to_csv("new.csv", index=False)

    actual = read_output(run, "predict model.zip new.csv --probabilities")

    assert actual["pred"].tolist() == model.predict(X, type="class").tolist()
    np.testing.assert_allclose(actual["lo"], model.predict(X, type="response"))


def test_selection_reads_only_its_variables(run):
    control = cp.rfeControl(cp.ldaFuncs, method="cv", number=2)
    x = TABLE[["d"]].assign(noise=np.sin(np.arange(len(TABLE))))
    cp.save(result := cp.rfe(x, TABLE["f"], [1], rfeControl=control, seed=1), "model.zip")
    x[result.optVariables].to_csv("new.csv", index=False)

    actual = read_output(run, "predict model.zip new.csv --probabilities")

    pd.testing.assert_frame_equal(actual, result.predict(x).astype({"pred": "str"}))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: cp.trainControl(), "holds a TrainControl, which cannot predict"),
        (lambda: cp.preProcess(X), "A PreProcess has no class probabilities"),
        (lambda: cp.lm("a ~ b", X), "This Lm has no classes"),
        (lambda: cp.glm("a ~ b", data=X), "'gaussian' has no class probabilities"),
    ],
)
def test_error_names_the_class(build, message, run):
    cp.save(build(), "model.zip")
    X.to_csv("new.csv", index=False)

    assert message in get_error_message(run("predict model.zip new.csv --probabilities"))


def test_error_names_the_r_class(run, r):
    saved_bytes = r(f"{SERIALIZE_IN_R}serialize_bytes(smooth.spline(1:9, (1:9)^2))")
    Path("model.rds").write_bytes(np.asarray(saved_bytes).astype(np.uint8).tobytes())

    assert "class 'smooth.spline'" in get_error_message(run("predict model.rds t.csv"))
