"""Stepwise selection by AIC for linear and generalised linear models, as MASS's ``stepAIC``."""

from caretpy.methods.stepwise.methods import MODELS

__all__ = ["MODELS"]
