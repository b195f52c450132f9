"""The statistics that plots draw, read back from the figure."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import caretpy as cp
from caretpy import featurePlot, rnorm, set_seed
from tests.support.plotted import IRIS, build_cv_control, fit_cars, fit_sonar


def draw_feature_panel(values, kind):
    """Return the panel of a feature whose first class has `values`."""
    x = pd.DataFrame({"x": np.append(values, [0, 1])})
    return featurePlot(x, ["a"] * len(values) + ["b"] * 2, kind, figure=Figure()).axes[0]


@pytest.mark.parametrize("n", [1, 2, 5, 6, 7, 8, 10, 25])
def test_box_matches_r_boxplot_stats(r, assert_matches_r, n):
    set_seed(n)
    values = rnorm(n) ** 3
    expected = r("s <- boxplot.stats(x); list(stats = s$stats, out = length(s$out))", x=values)
    ax = draw_feature_panel(values, "box")
    whiskers, median, outliers = (line.get_xdata() for line in ax.lines[:3])
    hinges = ax.patches[0].get_xy()[:2, 0]
    statistics = np.array([whiskers[0], hinges[0], median[0], hinges[1], whiskers[1]])
    assert_matches_r("plots", "box", statistics, expected["stats"])
    assert len(outliers) == expected["out"]


@pytest.mark.parametrize("values", [np.full(50, 0.1), np.sqrt(np.arange(20))], ids=["flat", "wide"])
def test_density_matches_r(r, assert_matches_r, values):
    expected = r("d <- density(x); cbind(d$x, d$y)", x=values)
    assert_matches_r(
        "plots",
        "density",
        np.column_stack(draw_feature_panel(values, "density").lines[0].get_data()),
        expected,
    )


def test_plots_of_resamples_match_caret(r, assert_matches_r):
    scores = cp.resamples({"pls": fit_cars(), "knn": fit_cars("knn")})
    expected = r(
        """
        set.seed(1)
        seed <- .Random.seed
        fits <- lapply(c(pls = "pls", knn = "knn"), function(method) {
          assign(".Random.seed", seed, globalenv())
          train(mpg ~ ., mtcars, method = method, trControl = trainControl("cv", 3))
        })
        scores <- resamples(fits)
        get_points <- function(what) with(xyplot(scores, what = what)$panel.args[[1]], cbind(x, y))
        times <- xyplot(scores, what = "tTime")
        curves <- densityplot(scores, models = "knn", metric = "RMSE")
        list(scatter = get_points("scatter"), BlandAltman = get_points("BlandAltman"),
             intervals = with(c(times$panel.args.common, times$panel.args[[1]]),
                              cbind(x, lx, ux)[2:1, ]),
             density = with(density(curves$panel.args[[1]]$x), cbind(x, y)))
        """
    )
    actual = {
        what: np.column_stack(cp.xyplot(scores, what, figure=Figure()).axes[0].lines[0].get_data())
        for what in ("scatter", "BlandAltman")
    }
    actual["intervals"] = cp.xyplot(scores, "tTime", figure=Figure()).data.iloc[:, 1:4]
    actual["density"] = cp.densityplot(scores, "knn", "RMSE", figure=Figure()).data.iloc[:, 2:]
    for name, points in actual.items():
        assert_matches_r("plots", name, np.asarray(points), expected[name])


@pytest.mark.parametrize("class_count", [2, 3])
def test_histograms_of_class_probabilities_match_caret(class_count, r, assert_matches_r):
    fit = fit_sonar()
    if class_count == 3:
        fit = cp.train("Species ~ Sepal.Width", IRIS, "lda", trControl=build_cv_control(), seed=1)
    table = cp.extractProb([fit])
    expected = r(
        """
        picture <- plotClassProbs(table)
        breaks <- picture$panel.args.common$breaks
        panels <- t(matrix(picture$panel.args, ncol = nlevels(table$obs)))
        percents <- lapply(panels, function(panel) {
          100 * hist(panel$x, breaks, plot = FALSE)$counts / length(panel$x)
        })
        cbind(head(breaks, -1), breaks[-1], unlist(percents))
        """,
        table=table,
    )
    actual = cp.plotClassProbs(table, figure=Figure()).data[["lower", "upper", "Percent"]]
    assert_matches_r("plots", "histogram", actual.to_numpy(), expected)
