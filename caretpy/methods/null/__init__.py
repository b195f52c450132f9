"""caret's ``nullModel``: predicts the most frequent class or the mean, ignoring the predictors."""

from caretpy.methods.null.methods import MODELS

__all__ = ["MODELS"]
