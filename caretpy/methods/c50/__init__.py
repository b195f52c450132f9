"""C5.0's trees and rule sets, with boosting and winnowing, as R's C50 fits them."""

from caretpy.methods.c50.methods import MODELS

__all__ = ["MODELS"]
