"""Feature selection, repeated inside every resample to avoid selection bias."""

from caretpy.selection.annealing import safs
from caretpy.selection.annealing_operators import safs_initial, safs_perturb, safs_prob
from caretpy.selection.control import rfeControl, sbfControl
from caretpy.selection.elimination import rfe
from caretpy.selection.filtering import sbf
from caretpy.selection.function_sets import (
    caretFuncs,
    caretGA,
    caretSA,
    caretSBF,
    ldaFuncs,
    ldaSBF,
    lmFuncs,
    lmSBF,
    lrFuncs,
    nbFuncs,
    nbSBF,
    rfFuncs,
    rfGA,
    rfSA,
    rfSBF,
    treebagFuncs,
    treebagGA,
    treebagSA,
    treebagSBF,
)
from caretpy.selection.genetic import gafs
from caretpy.selection.genetic_operators import (
    gafs_initial,
    gafs_lrSelection,
    gafs_nlrSelection,
    gafs_raMutation,
    gafs_rwSelection,
    gafs_spCrossover,
    gafs_tourSelection,
    gafs_uCrossover,
)
from caretpy.selection.iterative_control import gafsControl, safsControl
from caretpy.selection.scores import anovaScores
from caretpy.selection.size_rules import pickSizeBest, pickSizeTolerance, pickVars
from caretpy.selection.subset_api import (
    backwardSelection,
    exhaustiveSelection,
    forwardSelection,
    importanceSelection,
    varianceSelection,
)

__all__ = [
    "anovaScores",
    "backwardSelection",
    "caretFuncs",
    "caretGA",
    "caretSA",
    "caretSBF",
    "exhaustiveSelection",
    "forwardSelection",
    "gafs",
    "gafsControl",
    "gafs_initial",
    "gafs_lrSelection",
    "gafs_nlrSelection",
    "gafs_raMutation",
    "gafs_rwSelection",
    "gafs_spCrossover",
    "gafs_tourSelection",
    "gafs_uCrossover",
    "importanceSelection",
    "ldaFuncs",
    "ldaSBF",
    "lmFuncs",
    "lmSBF",
    "lrFuncs",
    "nbFuncs",
    "nbSBF",
    "pickSizeBest",
    "pickSizeTolerance",
    "pickVars",
    "rfFuncs",
    "rfGA",
    "rfSA",
    "rfSBF",
    "rfe",
    "rfeControl",
    "safs",
    "safsControl",
    "safs_initial",
    "safs_perturb",
    "safs_prob",
    "sbf",
    "sbfControl",
    "treebagFuncs",
    "treebagGA",
    "treebagSA",
    "treebagSBF",
    "varianceSelection",
]
