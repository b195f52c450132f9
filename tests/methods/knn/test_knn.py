import numpy as np
import pytest

from caretpy import runif, set_seed, train, trainControl, twoClassSummary
from tests.support.cases import Case, build_parity_test, load_xy

ROC = {"classProbs": True, "summaryFunction": twoClassSummary}

test_train = build_parity_test(
    [
        Case("Sonar", "knn", tuneLength=6, metric="ROC", control=ROC),
        Case("iris:bootstrap", "knn", tuneGrid={"k": [4, 1, 2, 10]}, control={"method": "boot"}),
        Case("GermanCredit", "knn", tuneGrid={"k": [2, 6]}, control={"savePredictions": "all"}),
        Case("Glass", "knn", tuneLength=5, control={"classProbs": False, "search": "random"}),
        Case("Vehicle", "knn", control={"classProbs": True}),
        Case("oil", "knn", tuneGrid={"k": [1, 2, 3]}, emulated=True),
        Case("BloodBrain", "knn", tuneLength=4),
        Case("gasoline", "knn", tuneLength=8, control={"search": "random"}),
    ]
)


def train_knn(x, y, k):
    return train(x, y, "knn", tuneGrid={"k": k}, trControl=trainControl("none"))


@pytest.mark.parametrize("k", [1, 2, 4, 9])
def test_knn3_tie_breaking_matches_r(k, r, assert_matches_r):
    x, y = load_xy("iris")
    x = x.round()
    expected = r(
        """fit <- knn3(as.matrix(x), y, k = k)
        set.seed(7)
        list(predict(fit, x, type = "class"), predict(fit, x), runif(1))""",
        x=x,
        y=y,
        k=k,
    )
    fit = train_knn(x, y, k)
    set_seed(7)
    assert_matches_r("knn", "knn3: classes", fit.predict(x), expected[0], 0)
    assert_matches_r("knn", "knn3: vote fractions", fit.predict(x, type="prob"), expected[1], 0)
    assert_matches_r("knn", "knn3: generator", runif(1), expected[2], 0)


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_knnreg_near_tie_handling_matches_r(k, r, assert_matches_r):
    set_seed(k)
    x = (np.floor(runif(300, 0, 3)) + np.floor(runif(300, 0, 3)) * 2e-5).reshape(-1, 2)
    y, queries = runif(150), np.floor(runif(200, -4, 8)).reshape(-1, 2)
    expected = r("predict(knnreg(x, y, k = k), queries)", x=x, y=y, k=k, queries=queries)
    assert_matches_r("knn", "knnreg: near ties", train_knn(x, y, k).predict(queries), expected, 0)
