"""Corrections that several families share. A family's own are in its directory.

Each correction is compared with an explicit R call, and its emulation with the same call in R.
"""

import numpy as np
import pandas as pd
import pytest

from caretpy import emulate, train
from caretpy.methods import by_class
from caretpy.tuning.search import TrainingError
from tests.support.cases import Case, check_fit, load_xy
from tests.support.corrections import THREE_FOLDS, TRAIN, assert_matches_call


@pytest.mark.parametrize("method", ["lda", "naive_bayes", "rpart"])
def test_prior_is_matched_by_name_unless_emulating(method, r, assert_matches_r):
    x, y = load_xy("iris")
    prior = pd.Series({"virginica": 0.9, "setosa": 0.09, "versicolor": 0.01})
    grid = {
        "lda": {"parameter": "none"},
        "naive_bayes": {"laplace": 0, "usekernel": False, "adjust": 1},
        "rpart": {"cp": 0.01},
    }[method]

    def build_arguments(prior):
        return {"parms": {"prior": prior}} if method == "rpart" else {"prior": prior}

    by_name, by_position = (
        r(TRAIN, x=x, y=y, method=method, grid=grid, arguments=build_arguments(given))
        for given in (prior.sort_index(), prior)
    )
    call = {"tuneGrid": grid, "trControl": THREE_FOLDS, "seed": 1, **build_arguments(prior)}
    fit = train(x, y, method, **call)
    assert_matches_call(fit, x, by_name, assert_matches_r, "prior")
    assert fit.differences == [by_class.PRIOR_MATCHED_BY_NAME]
    with emulate(caret="7.0-1"):
        assert_matches_call(train(x, y, method, **call), x, by_position, assert_matches_r, "prior")


def add_constant_column(frame):
    return frame.assign(constant=2.0)


def add_rare_level(frame):
    labels = np.where(np.arange(len(frame)) == 0, "c", np.resize(["a", "b"], len(frame)))
    return frame.assign(group=pd.Categorical(labels))


def add_almost_empty_column(frame):
    return frame.assign(sparse=np.where(np.arange(len(frame)) == 0, 1.0, np.nan))


GBM_GRID = {"n.trees": 10, "interaction.depth": 2, "shrinkage": 0.1, "n.minobsinnode": 5}
UNSAVED = {"savePredictions": "none"}
EMULATED = {
    "svm constant column": Case(
        "mtcars", "svmRadial", prepare=add_constant_column, tuneLength=2, emulated=True
    ),
    "nnet logistic output": Case(
        "mtcars", "nnet", tuneGrid={"size": 1, "decay": 0.1}, emulated=True
    ),
    "gbm reversed monotone": Case(
        "Sonar", "gbm", tuneGrid=GBM_GRID, distribution="adaboost", var_monotone=[1] * 60,
        emulated=True,
    ),
    "gbm empty column": Case(
        "Sonar", "gbm", tuneGrid=GBM_GRID, prepare=add_almost_empty_column, control=UNSAVED,
        emulated=True,
    ),
    "lm absent level": Case("mtcars", "lm", prepare=add_rare_level, control=UNSAVED, emulated=True),
    "rf strata": Case(
        "iris", "rf", tuneGrid={"mtry": 2}, ntree=10, sampsize=[10, 50], emulated=True,
        strata=pd.Categorical(np.resize(["a", "b", "b", "a", "b"], 132)),
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", EMULATED)
def test_emulation_matches_caret(case, r, record_parity):
    fit, newdata = EMULATED[case].fit(given_folds=False)
    assert fit.differences == []
    check_fit(fit, newdata, r, record_parity)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("method", "column_count", "grid"),
    [
        ("pls", 3, {"ncomp": [2, 6]}),
        ("pls", 3, {"ncomp": [2, 5, 6]}),
        ("knn", 3, {"k": 499}),
        ("knn", 3, {"k": 500}),
        ("glmnet", 1, {"alpha": 1, "lambda": 0.1}),
        ("gbm", 1, GBM_GRID),
    ],
    ids=["pls-one", "pls-two", "knn-499", "knn-500", "glmnet", "gbm"],
)
def test_failure_of_caret_is_declared_and_emulated(method, column_count, grid, r):
    x, y = load_xy("Vehicle")
    x = x.iloc[:, :column_count]
    fails = r(
        f'inherits(try({{{TRAIN}}}, silent = TRUE), "try-error")',
        x=x, y=y, method=method, grid=grid, arguments={},
    )  # fmt: skip
    call = {"tuneGrid": grid, "trControl": THREE_FOLDS, "seed": 1}
    assert len(train(x, y, method, **call).differences) == int(np.all(fails))
    with emulate(caret="7.0-1"):
        if np.all(fails):
            with pytest.raises(TrainingError, match="caret fails here"):
                train(x, y, method, **call)
        else:
            assert train(x, y, method, **call).failures is None
