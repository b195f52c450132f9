"""The lasso, ridge regression and the elastic net, as R's glmnet."""

from caretpy.methods.glmnet.methods import MODELS

__all__ = ["MODELS"]
