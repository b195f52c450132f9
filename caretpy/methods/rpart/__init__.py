"""Classification and regression trees, as rpart. treebag and ada reuse this package."""

from caretpy.methods.rpart.methods import MODELS

__all__ = ["MODELS"]
