"""Boosted logistic regression on decision stumps, as in R's caTools."""

from caretpy.methods.logitboost.methods import MODELS

__all__ = ["MODELS"]
