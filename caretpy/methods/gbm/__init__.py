"""Stochastic gradient boosting, as R's gbm."""

from caretpy.methods.gbm.methods import MODELS

__all__ = ["MODELS"]
