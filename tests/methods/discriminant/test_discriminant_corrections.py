"""Calls of the discriminant family that caretpy corrects or rejects, where R would be wrong."""

import numpy as np

from caretpy import train, trainControl
from caretpy.methods.discriminant import methods
from tests.support.cases import load_xy


def test_lda_declares_probabilities_of_an_absent_class():
    control = trainControl("cv", index=[np.arange(100)], classProbs=True)
    assert train(*load_xy("iris"), "lda", trControl=control).differences == [methods.ABSENT_CLASS]
