"""Resampling schemes. Each returns arrays of 0-based row indices."""

from caretpy.resampling.balance import downSample, upSample
from caretpy.resampling.splits import (
    createDataPartition,
    createFolds,
    createMultiFolds,
    createResample,
    createTimeSlices,
    groupKFold,
)
from caretpy.resampling.synthetic_tables import ROSE, SMOTE

__all__ = [
    "ROSE",
    "SMOTE",
    "createDataPartition",
    "createFolds",
    "createMultiFolds",
    "createResample",
    "createTimeSlices",
    "downSample",
    "groupKFold",
    "upSample",
]
