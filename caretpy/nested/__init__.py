"""Nested cross-validation: the engine's resampling loop, in which each fit is a `train` call."""

from caretpy.nested.nested_study import nestedStudy
from caretpy.nested.nested_train import nestedTrain
from caretpy.nested.result import NestedTrain
from caretpy.nested.study_result import NestedStudy

__all__ = ["NestedStudy", "NestedTrain", "nestedStudy", "nestedTrain"]
