"""Calls of the ada family that caretpy corrects or rejects, where R would be wrong."""

from caretpy import train
from caretpy.methods.rpart.options import EMPTY_BUCKETS
from tests.support.cases import load_xy
from tests.support.corrections import THREE_FOLDS, TRAIN, assert_matches_call


def test_gentle_ada_grows_complete_trees(r, assert_matches_r):
    x, y = (part.iloc[::2] for part in load_xy("Sonar"))
    grid = {"iter": [4, 8], "maxdepth": 3, "nu": 0.1}
    control = {"cp": -1, "minsplit": 0, "minbucket": 1, "xval": 0}
    arguments = {"type": "gentle", "control": control}
    expected = r(TRAIN, x=x, y=y, method="ada", grid=grid, arguments=arguments)
    fit = train(x, y, "ada", tuneGrid=grid, trControl=THREE_FOLDS, type="gentle", seed=1)
    assert_matches_call(fit, x, expected, assert_matches_r, "gentle")
    assert fit.differences == [EMPTY_BUCKETS]
