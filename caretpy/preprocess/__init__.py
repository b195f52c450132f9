"""Transforms that are estimated on training rows and applied to any rows, and column filters."""

from caretpy.preprocess.boxcox import BoxCoxTrans
from caretpy.preprocess.correlation import findCorrelation
from caretpy.preprocess.filters import nearZeroVar
from caretpy.preprocess.fitted import PreProcess
from caretpy.preprocess.fitting import fit_preprocessing, preProcess
from caretpy.preprocess.linear_combinations import findLinearCombos
from caretpy.preprocess.plan import (
    adjust_plan_for_formula,
    has_imputer,
    select_unimputed,
    validate_steps,
)
from caretpy.preprocess.scaling import spatialSign

__all__ = [
    "BoxCoxTrans",
    "PreProcess",
    "adjust_plan_for_formula",
    "findCorrelation",
    "findLinearCombos",
    "fit_preprocessing",
    "has_imputer",
    "nearZeroVar",
    "preProcess",
    "select_unimputed",
    "spatialSign",
    "validate_steps",
]
