"""randomForest's `xtest`, `ytest` and ``na.roughfix``."""

import pytest

from caretpy import data, randomForest, runif, set_seed
from tests.support.direct import save_and_load


@pytest.mark.parametrize("outcome", ["Species", "Sepal.Width"])
def test_holdout_results_match_r(outcome, r, assert_matches_r, tmp_path):
    """An even number of trees leaves tied votes, whose draws precede the out-of-bag ones."""
    iris = data("iris").drop(columns=["Petal.Length", "Petal.Width"])
    x, y = iris.drop(columns=outcome), iris[outcome]
    xtrain, ytrain = x.iloc[::3], y.iloc[::3]
    expected = r(
        """set.seed(3)
        rows <- seq(1, nrow(x), 3)
        forest <- randomForest::randomForest(x[rows, ], y[rows], xtest = x, ytest = y, ntree = 12,
                                             importance = TRUE)
        text <- capture.output(forest)
        list(predicted = unname(forest$test$predicted), importance = unname(forest$importance),
             errors = unname(if (is.factor(y)) forest$test$err.rate else forest$test$rsq),
             text = text[-seq_len(grep("No. of variables", text))], draw = runif(1))""",
        x=x,
        y=y,
    )
    set_seed(3)
    forest = randomForest(xtrain, ytrain, xtest=x, ytest=y, ntree=12, importance=True)
    assert_matches_r("xtest", "stream", runif(1), expected["draw"])
    forest = save_and_load(forest, tmp_path)
    errors = forest.test.err_rate.to_numpy() if forest.classes else forest.test.rsq
    assert_matches_r("xtest", "predictions", forest.test.predicted, expected["predicted"])
    assert_matches_r("xtest", "errors", errors, expected["errors"])
    assert_matches_r("xtest", "importance", forest.importance.to_numpy(), expected["importance"])
    assert str(forest).endswith("\n".join(expected["text"]))


@pytest.mark.parametrize("outcome", ["Ozone", "Month"])
def test_roughfix_matches_r(outcome, r, assert_matches_r):
    air = data("airquality")
    air["Month"] = air["Month"].map("m{}".format).astype("category").mask(air["Day"] == 2)
    expected = r(
        f"""set.seed(3)
        as.numeric(randomForest::randomForest({outcome} ~ ., air, ntree = 30,
                                              na.action = randomForest::na.roughfix)$importance)""",
        air=air,
    )
    set_seed(3)
    forest = randomForest(f"{outcome} ~ .", air, ntree=30, na_action="roughfix")
    assert_matches_r("roughfix", "importance", forest.importance.to_numpy()[:, 0], expected)
