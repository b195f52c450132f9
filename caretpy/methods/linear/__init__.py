"""Linear and generalised linear models, as R's ``lm`` and ``glm``."""

from caretpy.methods.linear.methods import MODELS

__all__ = ["MODELS"]
