"""Random forests and extremely randomized trees, as R's ranger."""

from caretpy.methods.ranger.methods import MODELS

__all__ = ["MODELS"]
