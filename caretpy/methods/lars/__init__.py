"""Least angle regression, the lasso and the elastic net, as R's lars and elasticnet."""

from caretpy.methods.lars.methods import MODELS

__all__ = ["MODELS"]
