"""k-nearest neighbours, as caret's ``knn3`` and ``knnreg``. One search serves every k."""

from caretpy.methods.knn.methods import MODELS

__all__ = ["MODELS"]
