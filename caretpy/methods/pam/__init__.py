"""Nearest shrunken centroids, as the pamr package. One fit serves every threshold."""

from caretpy.methods.pam.methods import MODELS

__all__ = ["MODELS"]
