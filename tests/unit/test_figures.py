"""Figure layout with many labels, independence from pyplot's state, and input validation."""

import gc
import inspect
import pickle
import subprocess
import sys
import weakref

import matplotlib
import matplotlib.pyplot as plt
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

import caretpy as cp
from caretpy import data, plot, plots, train
from caretpy.plots.canvas import LABEL_ARGUMENTS
from tests.support.plotted import (
    CARS,
    IRIS,
    MARKUP_NAMES,
    VOWEL,
    fit_cars,
    fit_tree,
    fit_vowel,
    fit_with_markup_names,
)

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("closed_figures")]


def get_special_name_data():
    rows = fit_with_markup_names("lda").trainingData
    return rows[MARKUP_NAMES], rows[".outcome"]


def get_special_name_resamples():
    return cp.resamples(dict.fromkeys(MARKUP_NAMES, fit_with_markup_names("lda")))


LAYOUT_CASES = {
    "11 classes, confusion": lambda: plot(cp.confusionMatrix(fit_vowel())),
    "11 classes, ROC": lambda: cp.plotROC(fit_vowel()),
    "11 classes, tree": lambda: plot(fit_tree(VOWEL, "Class", 0.015)),
    "tree on small axes": lambda: plot(fit_tree(IRIS, "Species", 0), ax=Figure((3, 2)).subplots()),
    "200 predictors": lambda: plot(cp.filterVarImp(*load_gasoline())),
    "odd confusion": lambda: plot(cp.confusionMatrix(fit_with_markup_names("lda"))),
    "odd importances": lambda: plot(cp.varImp(fit_with_markup_names("lda"))),
    "odd precision": lambda: cp.plotPR(fit_with_markup_names("lda")),
    "odd regions": lambda: cp.plotDecisionRegions(
        fit_with_markup_names("lda"), MARKUP_NAMES[1:], 10
    ),
    "odd tree": lambda: plot(fit_with_markup_names("rpart").finalModel),
    "odd histograms": lambda: cp.plotClassProbs(fit_with_markup_names("lda")),
    "odd densities": lambda: cp.plotClassProbs(fit_with_markup_names("lda"), "densityplot"),
    "odd score densities": lambda: cp.densityplot(get_special_name_resamples()),
    "odd score pair": lambda: cp.xyplot(get_special_name_resamples()),
    "odd times": lambda: cp.xyplot(get_special_name_resamples(), "tTime"),
    "odd pairs": lambda: cp.featurePlot(*get_special_name_data(), "pairs"),
    "odd lift": lambda: plot(cp.lift(get_special_name_data()[1], get_special_name_data()[0] / 10)),
    "odd resamples": lambda: plot(get_special_name_resamples()),
}


def load_gasoline():
    table = data("gasoline")
    return table.drop(columns="octane").iloc[:, :200], table["octane"]


@pytest.mark.parametrize("case", LAYOUT_CASES)
def test_nothing_is_clipped_or_overlaps_or_is_read_as_markup(case):
    figure = LAYOUT_CASES[case]()
    FigureCanvasAgg(figure).draw()
    used, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
    assert page.contains(*used.min)
    assert page.contains(*used.max)
    ax = figure.axes[0]
    for texts in (ax.get_yticklabels() * ax.axison, [*ax.texts] * ("tree" in case)):
        boxes = [text.get_window_extent() for text in texts]
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    shown = " ".join(text.get_text() for text in figure.findobj(Text))
    assert "odd" not in case or ("_first" in shown and r"\$\nonsense\$" in shown)


@pytest.mark.parametrize("name", plots.__all__)
def test_every_plot_takes_labels_and_limits(name):
    assert set(LABEL_ARGUMENTS) <= inspect.signature(getattr(cp, name)).parameters.keys()


@pytest.mark.parametrize(
    "draw",
    [
        lambda **labels: cp.bwplot(get_special_name_resamples(), **labels),
        lambda **labels: cp.featurePlot(*get_special_name_data(), "pairs", **labels),
        lambda **labels: cp.plotClassProbs(fit_with_markup_names("lda"), **labels),
    ],
    ids=["bwplot", "featurePlot", "plotClassProbs"],
)
def test_panels_share_labels_and_limits(draw):
    figure = draw(main="Title", xlab="X", ylab="Y", xlim=(0, 2), ylim=(-1, 3))
    labels = figure.get_suptitle(), figure.get_supxlabel(), figure.get_supylabel()
    assert labels == ("Title", "X", "Y")
    assert {(*ax.get_xlim(), *ax.get_ylim()) for ax in figure.axes} == {(0, 2, -1, 3)}


def test_user_axes_and_figures_create_no_pyplot_figure():
    figure = Figure(figsize=(9, 3))
    left, right = figure.subplots(1, 2)
    assert plot(fit_cars(), ax=left) is cp.plotResiduals(fit_cars(), ax=right) is figure
    assert (figure.get_size_inches().tolist(), len(left.lines)) == ([9, 3], 2)
    collected = cp.resamples([fit_cars(), fit_cars("knn")])
    assert len(cp.bwplot(collected, figure=Figure().subfigures(2)[0]).axes) == 3
    reference = weakref.ref(plot(collected, figure=Figure()))
    gc.collect()
    assert (reference(), plt.get_fignums()) == (None, [])


def test_new_figure_is_closed_after_inline_display(monkeypatch):
    figure = plot(fit_cars())
    figure._repr_mimebundle_()
    assert plt.get_fignums() == [figure.number]
    monkeypatch.setattr(matplotlib, "get_backend", lambda: "inline")
    figure._repr_mimebundle_()
    assert plt.get_fignums() == []
    assert pickle.loads(pickle.dumps(figure)).data.equals(figure.data)


def test_matplotlib_is_imported_only_to_plot():
    code = (
        "import sys, caretpy as cp; cp.train, cp.lift; assert 'matplotlib' not in sys.modules;"
        "from matplotlib.figure import Figure; cp.plotResiduals([1], [2], figure=Figure());"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


PAIR = ["a", "b"], [0.7, 0.2]
INVALID_CALLS = {
    "does not apply to a list": lambda: plot([1]),
    "Did you mean 'metric'": lambda: plot(fit_cars(), metrics="MAE"),
    "`metric` must be one of": lambda: plot(fit_cars(), metric="ROC"),
    "no profile to plot": lambda: plot(fit_vowel()),
    "give `figure`, not `ax`": lambda: plot(cp.resamples([fit_cars()] * 2), ax=Figure().subplots()),
    "`ax` must be one": lambda: plot(fit_cars(), ax=Figure().subplots(2)),
    "savePredictions": lambda: cp.plotROC(train("Species ~ .", data=IRIS, method="lda")),
    "for classes": lambda: cp.plotROC(fit_cars()),
    "which of 0, 1 is the event": lambda: cp.plotROC([0.1, 0.9], [0, 1]),
    "name the event": lambda: cp.plotROC(fit_vowel(), by="resample"),
    "same length": lambda: cp.plotROC([0.1, 0.9, 0.3], ["a", "b"]),
    "different orders": lambda: cp.plotResiduals(CARS["wt"], CARS["mpg"][::-1]),
    "numeric outcome": lambda: cp.plotResiduals(fit_vowel()),
    "Name two `predictors`": lambda: cp.plotDecisionRegions(fit_cars()),
    "hold labels": lambda: cp.featurePlot(IRIS, IRIS["Species"]),
    'no "pca"': lambda: plot(cp.preProcess(IRIS)),
    "outside 0 to 1": lambda: cp.calibration(["a", "b"], [70, 20]),
    "`class_` must be one of": lambda: cp.lift(*PAIR, class_="c"),
    "`labels` must be a dict": lambda: cp.lift(*PAIR, labels=["x"]),
    "not a column": lambda: cp.lift("Species ~ petal", IRIS),
    "two or more classes": lambda: cp.calibration("mpg ~ am", CARS),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_invalid_input_raises_before_a_figure_is_created(message):
    with pytest.raises((TypeError, ValueError), match=message):
        INVALID_CALLS[message]()
    assert plt.get_fignums() == []
