"""The perceptron and multinomial naive Bayes, fitted by scikit-learn. caret has neither."""

from caretpy.methods.elementary.methods import MODELS

__all__ = ["MODELS"]
