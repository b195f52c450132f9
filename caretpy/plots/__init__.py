"""Matplotlib figures. Each function returns its figure, whose ``data`` holds the plotted numbers.

Given ``ax=`` or ``figure=``, they draw there and never import pyplot.
"""

from caretpy.plots.class_probabilities import plotClassProbs
from caretpy.plots.comparisons import bwplot, dotplot
from caretpy.plots.components import plotPCA, plotScree
from caretpy.plots.curves import plotPR, plotROC
from caretpy.plots.dispatch import plot
from caretpy.plots.features import featurePlot
from caretpy.plots.learning import plotComplexity, plotLearningCurve
from caretpy.plots.predictions import plotObsVsPred, plotResiduals
from caretpy.plots.regions import plotDecisionRegions
from caretpy.plots.resampled_scores import densityplot, xyplot

__all__ = [
    "bwplot",
    "densityplot",
    "dotplot",
    "featurePlot",
    "plot",
    "plotClassProbs",
    "plotComplexity",
    "plotDecisionRegions",
    "plotLearningCurve",
    "plotObsVsPred",
    "plotPCA",
    "plotPR",
    "plotROC",
    "plotResiduals",
    "plotScree",
    "xyplot",
]
