"""Rule-based regression, as R's Cubist, through the C core of the optional ``cubist`` package."""

from caretpy.methods.cubist.methods import MODELS

__all__ = ["MODELS"]
