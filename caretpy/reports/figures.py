"""Plots as images inside the page."""

import re
import warnings
from base64 import b64encode
from collections.abc import Callable
from io import StringIO
from types import SimpleNamespace
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

from caretpy.nested import NestedTrain
from caretpy.plots import plotObsVsPred
from caretpy.plots.canvas import Canvas
from caretpy.plots.confusion import draw_confusion_matrix
from caretpy.reports.markup import Html, render_tag

_STYLE = {
    "svg.fonttype": "none",  # the browser sets the text, in any script
    "svg.hashsalt": "caretpy",  # the same result gives the same bytes
    "font.size": 11,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_PIXELS_PER_INCH = 80


def render_image(draw: Callable[..., Any], subject: Any, description: str) -> Html:
    """Return ``draw(subject)`` as a vector image, whatever Matplotlib's settings are."""
    text = StringIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure()
        draw(subject, figure=figure)
        figure.savefig(text, format="svg", dpi=200, metadata=_NO_METADATA)
    svg = _NOT_IN_XML.sub(" ", text.getvalue())
    source = "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
    width = round(figure.get_figwidth() * _PIXELS_PER_INCH)
    return render_tag("img", src=source, alt=description, width=str(width))


def draw_held_out_predictions(fit: NestedTrain, figure: Figure) -> None:
    """Draw observed against predicted values, or the confusion matrix of all repeats together."""
    if fit.confusion is None:
        plotObsVsPred(fit, figure=figure)
    else:
        draw_confusion_matrix(
            Canvas(figure=figure), SimpleNamespace(table=sum(fit.confusion.values()))
        )
