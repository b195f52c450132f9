"""Variable importance, and the predictors that a fit uses."""

from collections.abc import Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from caretpy.analysis.arguments import validate_fit
from caretpy.analysis.filter_inputs import select_filter_inputs
from caretpy.analysis.filters import filterVarImp
from caretpy.inputs.tables import Predictors
from caretpy.methods.fitted_model import FittedModel
from caretpy.methods.registry import find_model
from caretpy.methods.spec import Model
from caretpy.metrics.result_interface import ResampledResult
from caretpy.metrics.versions import use_recorded_emulation
from caretpy.rcompat.printing import RPrintMixin, format_frame, format_html_report
from caretpy.rcompat.session import activate_stream, get_current_stream
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.validation import validate_bool, validate_integer
from caretpy.tuning.pipeline import Pipeline
from caretpy.tuning.result import Train

_PRINTED_ROW_COUNT = 20


@dataclass(frozen=True, eq=False, repr=False)
class VarImp(RPrintMixin):
    """`importance` has a row for each predictor, and a column "Overall" or one for each class.

    `model` names the measure. `stream` is the private generator of a fit made with ``seed=``.
    `differences` says where the scores deliberately differ from caret's. If `is_signed`, scores
    are ranked by their magnitude.
    """

    importance: pd.DataFrame
    model: str
    calledFrom: str = "varImp"
    stream: Stream | None = None
    differences: tuple[str, ...] = ()
    is_signed: bool = False

    def ranked(self, top: int | None = None) -> pd.DataFrame:
        """Return the `top` rows of `importance`, by their largest value, as R's printout has them.

        R shuffles ties with random draws. The same draws are read here from a copy of the
        generator, so that the shared stream does not advance.
        """
        return self._rank_rows(top, (self.stream or get_current_stream()).copy())

    def _rank_rows(self, top: int | None, stream: Stream) -> pd.DataFrame:
        row_count = None if top is None else validate_integer(top, "top", low=1)
        scores = self.importance.abs() if self.is_signed else self.importance
        return self.importance.iloc[_argsort_random_ties(scores, stream)[:row_count]]

    def to_text(self, top: int = _PRINTED_ROW_COUNT, digits: int = 4) -> str:
        """Return the printout, with the options of R's ``print``."""
        return self._format_rows(self.ranked(top), validate_integer(digits, "digits", 1, 15))

    def _format_rows(self, rows: pd.DataFrame, digits: int = 4) -> str:
        if rows.shape[1] == 2:
            rows = rows.iloc[:, :1].set_axis(["Importance"], axis=1)
        return self._format_heading(len(rows)) + format_frame(rows, digits) + self._format_notes()

    def _format_notes(self) -> str:
        return "".join(f"\nNote: {sentence}" for sentence in self.differences)

    def _format_heading(self, row_count: int) -> str:
        size, columns = self.importance.shape
        heading = f"{self.model} variable importance\n\n"
        if columns > 2:
            heading += "  variables are sorted by maximum importance across the classes\n"
        if row_count < size:
            heading += f"  only {row_count} most important variables shown (out of {size})\n\n"
        return heading

    def __str__(self) -> str:
        stream = get_current_stream()
        # R's print advances the shared stream.
        if self.stream is None and stream.emulation.reproduces_caret_bugs:
            return self._format_rows(self._rank_rows(_PRINTED_ROW_COUNT, stream))
        return self.to_text()

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        rows = self.ranked(_PRINTED_ROW_COUNT)
        return format_html_report(self._format_heading(len(rows)) + self._format_notes(), rows)


def _argsort_random_ties(importance: pd.DataFrame, stream: Stream) -> IntArray:
    largest = importance.max(axis=1).fillna(-np.inf).to_numpy(float)
    order = np.argsort(-largest, kind="stable")
    tied = pd.Series(largest[order]).duplicated(keep=False).to_numpy()
    jitter = np.zeros(len(order))
    jitter[order[tied]] = stream.runif(int(tied.sum()))
    return np.lexsort((jitter, -largest))


@runtime_checkable
class ImportanceProvider(Protocol):
    """A result that computes its own importances."""

    def varImp(self, *arguments: Any, **options: Any) -> Any: ...


def varImp(
    object: Any,
    *arguments: Any,
    useModel: bool = True,
    nonpara: bool = True,
    scale: bool = True,
    **options: Any,
) -> Any:
    """Rank a fit's predictors by its model's own measure, or else by `filterVarImp`.

    The filter scores the columns that the model uses against the outcome that it predicts.

    Args:
        object: A fit, or any result with a ``varImp`` method, such as that of `rfe`. For a
            `finalModel` or the result of a direct call, the scores are an unscaled frame.
        *arguments: Those of the result's own method, such as a stack's `newdata`. Otherwise,
            `useModel`, `nonpara` and `scale`, in that order.
        useModel: Whether to use the model's measure, if it has one.
        nonpara: Whether the filter for a numeric outcome fits a loess curve rather than a line.
        scale: Whether to rescale the scores to the range 0 to 100.
        **options: For the model's measure, or for `filterVarImp`.

    >>> from caretpy import data, train
    >>> fit = train("mpg ~ wt + hp + qsec", data=data("mtcars"), method="knn", seed=1)
    >>> varImp(fit).importance["Overall"].idxmax()
    'wt'
    """
    if isinstance(object, ImportanceProvider):
        return object.varImp(*arguments, **options)
    flags = (useModel, nonpara, scale)
    if len(arguments) > len(flags):
        raise TypeError("Pass the arguments of varImp after `scale` by name.")
    useModel, nonpara, scale = arguments + flags[len(arguments) :]
    if isinstance(object, FittedModel) or _find_train_model(object):
        return _compute_model_importance(object, validate_bool(scale, "scale"), options)
    fit = validate_fit(object, "object")
    nonpara, scale = validate_bool(nonpara, "nonpara"), validate_bool(scale, "scale")
    differences: tuple[str, ...] = ()
    is_signed = False
    if validate_bool(useModel, "useModel") and fit.modelInfo.varImp is not None:
        with activate_stream(fit.select_stream()):  # a measure may draw
            scores = fit.modelInfo.varImp(fit.require_final_model("varImp"), **options)
        measure = fit.method
        is_signed = fit.modelInfo.has_signed_importance
        differences = scores.attrs.pop("differences", ())
    else:
        with use_recorded_emulation(fit):
            x, y, differences = select_filter_inputs(fit, nonpara)
            scores = filterVarImp(x, y, nonpara, **options)
        is_numeric = scores.shape[1] == 1
        measure = (
            "ROC curve" if not is_numeric else "loess r-squared" if nonpara else "Linear model"
        )
    scores = scores.astype(float)
    if scale:
        scores = scores.abs() if is_signed else scores
        scores = scores - scores.min().min()
        scores = scores / scores.max().max() * 100
    stream = None if fit.call.seed is None else fit.end
    return VarImp(scores, measure, stream=stream, differences=differences, is_signed=is_signed)


def _find_train_model(fitted: Any) -> Model | None:
    """Return the record whose functions apply to the result of a direct call."""
    method = getattr(fitted, "train_method", None)
    return None if method is None else find_model(method)


def _compute_model_importance(fitted: Any, scale: bool, options: dict[str, Any]) -> pd.DataFrame:
    """As in caret, the scores are not rescaled, and `scale` is an argument of the measure."""
    model = _find_train_model(fitted)
    if model is None or model.varImp is None:
        raise TypeError(
            f"A {type(fitted).__name__} has no measure of importance. Use filterVarImp(x, y)."
        )
    if "scale" in signature(model.varImp).parameters:
        options = options | {"scale": scale}
    return model.varImp(fitted, **options)


def predictors(x: Any) -> Any:
    """Name the columns that a fit's final model uses, after formula and preprocessing.

    For a dict or list of fits, return each one's columns; for a feature selection, `optVariables`.

    >>> from caretpy import data, train
    >>> predictors(train("mpg ~ wt + hp", data=data("mtcars"), method="knn", seed=1))
    ['wt', 'hp']
    """
    if isinstance(x, Mapping):
        return {name: predictors(fit) for name, fit in x.items()}
    if isinstance(x, list | tuple):
        return [predictors(fit) for fit in x]
    if isinstance(x, ResampledResult) and x.selected_predictors is not None:
        return x.selected_predictors
    if (model := _find_train_model(x)) and model.predictors:
        return list(model.predictors(x))
    if isinstance(x, FittedModel):
        return list(x.require_inputs().columns.names)
    fit = validate_fit(x, "x")
    if fit.modelInfo.predictors is not None:
        return list(fit.modelInfo.predictors(fit.require_final_model("predictors")))
    return _get_model_columns(fit)


def _get_model_columns(fit: Train) -> list[Any]:
    fit.require_final_model("predictors")
    schema = fit.schema
    no_rows = Predictors(np.empty((0, len(schema.names))), schema.names, schema.factors)
    return list(Pipeline(fit.modelInfo).prepare_new_data(no_rows, fit.preProcess).x.names)
