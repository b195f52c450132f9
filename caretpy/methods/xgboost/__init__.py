"""Extreme gradient boosting through the xgboost library, which is imported only to fit."""

from caretpy.methods.xgboost.methods import MODELS

__all__ = ["MODELS"]
