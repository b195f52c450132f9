"""Random forests, as in R's randomForest: the same seed gives the same trees."""

from caretpy.methods.forest.methods import MODELS

__all__ = ["MODELS"]
