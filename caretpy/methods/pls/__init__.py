"""Partial least squares and principal component regression, as in R's pls package."""

from caretpy.methods.pls.methods import MODELS

__all__ = ["MODELS"]
