import numpy as np
import pandas as pd
import pytest

from caretpy import runif, set_seed, train, trainControl, twoClassSummary
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.ties import find_max_columns
from tests.support.cases import Case, build_parity_test, load_xy

ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
PROBS = {"classProbs": True}


def add_collinear_column(frame):
    return frame.assign(total=frame.iloc[:, 0] + frame.iloc[:, 1])


test_train = build_parity_test(
    [
        Case("Sonar", "lda", metric="ROC", control=ROC),
        Case("Vowel", "lda", formula=True),
        Case(
            "iris:collinear",
            "lda",
            prepare=add_collinear_column,
            prior=[0.2, 0.3, 0.5],
            control=PROBS,
        ),
        Case("oil:absent", "lda", control={"method": "boot", "number": 8}),
        Case("Glass", "lda", tol=5e-4),
        Case("iris", "qda", prior=[0.1, 0.1, 0.8], control=PROBS | {"method": "boot"}),
        Case("Vehicle", "qda"),
        Case("Sonar", "qda", formula="Class ~ V1 + log1p(V11) * V36", metric="ROC", control=ROC),
    ]
)


def train_once(x, y, method, **arguments):
    return train(x, y, method, trControl=trainControl("none"), **arguments)


@pytest.mark.filterwarnings("ignore:The predictors are collinear")
@pytest.mark.parametrize(
    ("method", "name", "rows"),
    [
        ("lda", "iris", slice(None)),
        ("lda", "Sonar", slice(None, None, 5)),  # fewer rows than columns
        ("lda", "Vehicle", slice(None)),
        ("qda", "iris", slice(None)),
    ],
    ids=["lda-iris", "lda-wide", "lda-Vehicle", "qda-iris"],
)
def test_final_model_matches_r(method, name, rows, r, assert_matches_r):
    x, y = (part[rows] for part in load_xy(name))
    expected = r(
        """fit <- train(as.matrix(x), y, method, trControl = trainControl("none"))$finalModel
        list(fields = lapply(fit[c("prior", "counts", "means", "scaling")], as.vector),
             spread = c(fit$svd, fit$ldet), text = capture.output(print(fit)))""",
        x=x,
        y=y,
        method=method,
    )
    model = train_once(x, y, method).finalModel
    for field, value in expected["fields"].items():
        assert_matches_r(method, field, np.ravel(np.asarray(getattr(model, field)), "F"), value)
    spread = model.svd if method == "lda" else model.ldet
    assert_matches_r(method, "svd or ldet", spread, np.ravel(expected["spread"]))
    assert str(model).split("\n") == list(expected["text"])


def test_max_col_draws_match_r(r, assert_matches_r):
    scores = (np.floor(runif(400, -1, 2)) + np.floor(runif(400, 0, 4)) * 6e-6).reshape(-1, 4)
    scores[0, 1], scores[1, 2] = np.nan, -np.inf
    expected = r("set.seed(3); c(max.col(scores)[-1] - 1, runif(1))", scores=scores)
    set_seed(3)
    chosen = find_max_columns(scores, get_current_stream().state)
    assert chosen[0] == -1
    assert_matches_r("lda", "max.col", np.append(chosen[1:], runif(1)), expected, 0)


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("lda", {"prior": [0.5, 0.5]}, "a number for each of the classes"),
        ("qda", {"prior": [0.5, 0.5, 0.5]}, "add up to 1"),
        ("qda", {"prior": {"setosa": 1}}, "a number for each of the classes"),
        ("lda", {"prior": [-1, 1, 1]}, "at least 0"),
        ("lda", {"tol": -1}, "`tol`"),
    ],
)
def test_invalid_argument_raises(method, arguments, message):
    with pytest.raises(ValueError, match=message):
        train_once(*load_xy("iris"), method, **arguments)


def test_errors_name_column_or_class():
    x, y = load_xy("iris")
    by_class = x.assign(code=0.1 * (y.cat.codes + 1))
    with pytest.raises(ValueError, match="'code' appear to be constant"):
        train_once(by_class, y, "lda")
    with pytest.raises(ValueError, match="class 'setosa', the column 'code'"):
        train_once(by_class, y, "qda")
    with pytest.raises(ValueError, match="'virginica' is too small"):
        train_once(x[:104], y[:104], "qda")


def test_labelled_prior_is_matched_by_label():
    prior = {"virginica": 0.7, "setosa": 0.1, "versicolor": 0.2}
    for labelled_prior in (prior, pd.Series(prior)):
        fit = train_once(*load_xy("iris"), "lda", prior=labelled_prior)
        assert fit.finalModel.prior.to_dict() == prior
        assert "by name" in fit.differences[0]
