"""Naive Bayes, as klaR's ``NaiveBayes``."""

from caretpy.methods.nb.methods import MODELS

__all__ = ["MODELS"]
