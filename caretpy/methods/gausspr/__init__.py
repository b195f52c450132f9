"""Gaussian processes, as kernlab's ``gausspr``."""

from caretpy.methods.gausspr.methods import MODELS

__all__ = ["MODELS"]
