"""Networks with one hidden layer, and multinomial regression, as R's nnet."""

from caretpy.methods.nnet.methods import MODELS

__all__ = ["MODELS"]
