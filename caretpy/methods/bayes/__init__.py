"""Naive Bayes, as the naivebayes package."""

from caretpy.methods.bayes.methods import MODELS

__all__ = ["MODELS"]
