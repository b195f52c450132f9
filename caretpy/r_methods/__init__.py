"""caret's own model definitions, run in the user's R."""

from caretpy.r_methods.model import r_model

__all__ = ["r_model"]
