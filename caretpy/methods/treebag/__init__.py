"""Bagged trees, as ipred's ``ipredbagg``."""

from caretpy.methods.treebag.methods import MODELS

__all__ = ["MODELS"]
