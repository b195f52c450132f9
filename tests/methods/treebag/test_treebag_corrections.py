"""Calls of the treebag family that caretpy corrects or rejects, where R would be wrong."""

import pytest

from caretpy import train, trainControl
from caretpy.methods.treebag import methods
from caretpy.tuning.search import TrainingError
from tests.support.cases import load_xy


@pytest.mark.parametrize("name", ["Sonar", "mtcars"])
def test_treebag_scores_the_ensemble_out_of_bag(name, r, assert_matches_r):
    x, y = load_xy(name)
    expected = r(
        """set.seed(7)
        model <- ipred::ipredbagg(y, x, coob = FALSE, keepX = TRUE)
        postResample(predict(model), y)[1:2]""",
        x=x,
        y=y,
    )
    fit = train(x, y, "treebag", trControl=trainControl("oob", seeds=[[7], [7]]))
    assert_matches_r(
        "treebag", "out-of-bag scores", fit.results.loc[0, expected.index].astype(float), expected
    )
    assert fit.differences == [methods.ENSEMBLE_OUT_OF_BAG]


def test_treebag_without_out_of_bag_rows_is_an_error():
    with pytest.raises(TrainingError, match="`nbagg`=1"):
        train(*load_xy("iris"), "treebag", nbagg=1, trControl=trainControl("oob"))
