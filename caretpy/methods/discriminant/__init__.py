"""Linear and quadratic discriminant analysis, as MASS's ``lda`` and ``qda``."""

from caretpy.methods.discriminant.methods import MODELS

__all__ = ["MODELS"]
