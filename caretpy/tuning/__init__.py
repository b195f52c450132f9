"""`train`, `trainControl` and the fitted `Train` object."""

from caretpy.tuning.control import trainControl
from caretpy.tuning.result import Train
from caretpy.tuning.selection_rules import best, oneSE, tolerance
from caretpy.tuning.training import train

__all__ = ["Train", "best", "oneSE", "tolerance", "train", "trainControl"]
