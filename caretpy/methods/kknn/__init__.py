"""Weighted nearest neighbours, as kknn's ``train.kknn``."""

from caretpy.methods.kknn.methods import MODELS

__all__ = ["MODELS"]
