"""Discrete, real and gentle AdaBoost, as the ada package."""

from caretpy.methods.ada.methods import MODELS

__all__ = ["MODELS"]
