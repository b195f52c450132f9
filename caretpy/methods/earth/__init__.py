"""Multivariate adaptive regression splines (MARS), as in R's earth package."""

from caretpy.methods.earth.methods import MODELS

__all__ = ["MODELS"]
