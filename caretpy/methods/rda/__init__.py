"""Regularized discriminant analysis, as klaR's ``rda``."""

from caretpy.methods.rda.methods import MODELS

__all__ = ["MODELS"]
