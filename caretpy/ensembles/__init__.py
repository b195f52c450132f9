"""Stacking, as in caretEnsemble: several `train` results, and a model of their predictions."""

from caretpy.ensembles.model_list import CaretList
from caretpy.ensembles.stack import CaretStack
from caretpy.ensembles.stacking import caretEnsemble, caretStack
from caretpy.ensembles.training import caretList, caretModelSpec

__all__ = ["CaretList", "CaretStack", "caretEnsemble", "caretList", "caretModelSpec", "caretStack"]
