"""Cumulative link models for ordered classes, as MASS's ``polr``."""

from caretpy.methods.polr.methods import MODELS

__all__ = ["MODELS"]
