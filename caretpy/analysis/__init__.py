"""Analysis of fits: resample comparisons, variable importance, curves and prediction tables."""

from caretpy.analysis.comparing import compare_models, modelCor, resamples
from caretpy.analysis.curves import prCurve, rocCurve
from caretpy.analysis.extraction import extractPrediction, extractProb, getTrainPerf
from caretpy.analysis.filters import filterVarImp
from caretpy.analysis.gains import lift
from caretpy.analysis.importance import predictors, varImp
from caretpy.analysis.reliability import calibration
from caretpy.analysis.thresholds import thresholder

__all__ = [
    "calibration",
    "compare_models",
    "extractPrediction",
    "extractProb",
    "filterVarImp",
    "getTrainPerf",
    "lift",
    "modelCor",
    "prCurve",
    "predictors",
    "resamples",
    "rocCurve",
    "thresholder",
    "varImp",
]
