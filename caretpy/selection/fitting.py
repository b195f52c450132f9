"""The ``fit`` and ``pred`` entries of a function set.

A custom function receives data frames, as in caret. A built-in one accepts them too, but a
selection passes it arrays. Each is a dataclass of plain values, so that it can be saved.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.frames import (
    as_frame,
    as_series,
    encode_known_levels,
    read_complete_outcome,
    read_predictors,
)
from caretpy.inputs.schema import Schema
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.arguments import drop_unused_arguments, resolve_options
from caretpy.methods.enclosing import enclose_calls, report_differences, trace_source_rows
from caretpy.methods.fitted_model import FittedModel, ModelInputs
from caretpy.methods.registry import find_model
from caretpy.methods.spec import Candidate, FitContext, FitDiagnostics, Model
from caretpy.rcompat.factors import MISSING, Levels
from caretpy.rcompat.printing import RPrintMixin
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import format_quoted_list, validate_argument_names, validate_choice
from caretpy.tuning.copies import validate_inner_call
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.pipeline import Pipeline
from caretpy.tuning.result import Train
from caretpy.tuning.row_subsetting import refers_to_rows, subset_call_rows
from caretpy.tuning.training import train_on_dataset
from caretpy.tuning.validation import TrainArguments, parse_train_arguments, validate_arguments

INNER_ROWS_REMAPPED = (
    "The inner `index` or `strata` was remapped to each resample; caret applies it to other rows."
)


@dataclass(frozen=True, eq=False)
class Prediction:
    """Predicted class codes or numeric values, and any class probabilities."""

    pred: NDArray[Any]
    prob: FloatArray | None = None

    def to_pandas(self, levels: Levels | None, index: pd.Index, type: str | None) -> Any:
        """Return the "raw" predictions, the class probabilities ("prob"), or by default both."""
        pred = Outcome(self.pred, levels).to_series(index)
        if validate_choice(type, "type", (None, "raw", "prob")) == "raw":
            return pred
        if self.prob is None or levels is None:
            if type == "prob":
                raise ValueError("`type` is 'prob', but this model has no class probabilities.")
            return pred
        prob = pd.DataFrame(self.prob, index, list(levels.labels))
        if type is None:
            prob.insert(0, "pred", pred.array, allow_duplicates=True)
        return prob

    @staticmethod
    def from_output(output: Any, levels: Levels | None, row_count: int) -> Prediction:
        """Read a vector of predictions, or a frame with ``pred`` and a column for each class."""
        prob = None
        if isinstance(output, pd.DataFrame) and output.shape[1] > 1:
            if "pred" not in output:
                raise ValueError(
                    "`pred` must return a frame with a column 'pred', but its columns are "
                    f"{format_quoted_list(output.columns)}."
                )
            if levels and any(label in output for label in levels.labels):
                prob = output.reindex(columns=list(levels.labels), fill_value=0).to_numpy(float)
            output = output["pred"]
        column = as_series(output, "pred").rename("pred")
        if len(column) != row_count:
            raise ValueError(f"`pred` returned {len(column)} predictions for {row_count} rows.")
        return Prediction(
            encode_known_levels(column, levels) if levels else column.to_numpy(float), prob
        )


@dataclass(frozen=True, eq=False, repr=False)
class UntunedModel(RPrintMixin):
    """A model fitted without tuning. Other attributes and printing delegate to `finalModel`."""

    modelInfo: Model
    finalModel: Any
    bestTune: Candidate
    schema: Schema

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.finalModel, name)

    def __str__(self) -> str:
        return str(self.finalModel)

    def predict_arrays(self, x: Predictors) -> Prediction:
        model, levels, stream = self.modelInfo, self.schema.levels, get_current_stream()
        queries = Pipeline(model).prepare_new_data(x, None)
        pred = queries.predict(self.finalModel, self.bestTune, levels, stream)
        if levels is None:
            return Prediction(pred)
        # MASS returns classes and probabilities in one call, so it breaks ties only once.
        stream = stream.copy() if model.method == "lda" else stream
        prob = queries.predict_probabilities(self.finalModel, self.bestTune, levels, stream)
        # Unlike `train`, lrFuncs assigns probability 0.5 to the first class.
        if model.method == "glm":
            pred = np.where(pred == MISSING, MISSING, prob[:, 1] > 0.5)
        return Prediction(pred, prob)

    def predict(self, newdata: Any, type: str = "raw") -> pd.Series | pd.DataFrame:
        """Predict classes or values, or with ``type="prob"`` class probabilities."""
        x, index = self.schema.read(newdata)
        return self.predict_arrays(x).to_pandas(self.schema.levels, index, type)

    def varImp(self, **options: Any) -> pd.DataFrame:
        """Return the model's own importances, unscaled."""
        if self.modelInfo.varImp is None:
            raise ValueError(f"{self.modelInfo.method} has no importances. Use filterVarImp.")
        return self.modelInfo.varImp(self.finalModel, **options)


class BuiltInFit:
    """Base class of the built-in ``fit`` functions. With no columns, it fits a null model."""

    def validate(self, data: Dataset, dots: Mapping[str, Any], log: FitDiagnostics) -> None:
        """Raise an error if every fit would fail on `data` or `dots`."""
        raise NotImplementedError

    def fit_nonempty(self, training: FitContext) -> Any:
        raise NotImplementedError

    def fit_arrays(self, training: FitContext) -> Any:
        """Fit to `training`, whose `options` are the user's unmodified `dots`."""
        if training.x.names:
            return self.fit_nonempty(training)
        return UntunedFit("null").fit_nonempty(replace(training, options={}))

    def __call__(
        self, x: Any, y: Any, first: Any = True, last: bool = True, lev: Any = None, **dots: Any
    ) -> Any:
        """Fit frames. A search passes `lev` where `rfe` passes `first`; both are unused."""
        predictors, outcome, log = read_predictors(x), read_complete_outcome(y), FitDiagnostics()
        if predictors.names:
            self.validate(_build_dataset(predictors, outcome), dots, log)
        rows = np.arange(len(outcome))
        source_rows = trace_source_rows(predictors, outcome, as_frame(x).index)
        training = FitContext(
            predictors, outcome, None, rows, dots, log=log, source_rows=source_rows
        )
        fitted = self.fit_arrays(training)
        report_differences(log.differences)
        log.emit_warnings()
        return fitted


def _build_dataset(x: Predictors, y: Outcome, source_rows: IntArray | None = None) -> Dataset:
    return Dataset(x, y, None, pd.RangeIndex(len(y)), source_rows=source_rows)


@dataclass(frozen=True)
class UntunedFit(BuiltInFit):
    """Fits `method` once, with its R package's defaults, except for `parameters`.

    `parameters` are tuning values or arguments. `importance` is for random forests.
    """

    method: str
    importance: bool = False
    parameters: tuple[tuple[str, Any], ...] = ()

    def validate(self, data: Dataset, dots: Mapping[str, Any], log: FitDiagnostics) -> None:
        model = find_model(self.method)
        tuning_parameters = [each for each in model.parameters if each.name != "parameter"]
        if dots.get("method", self.method) != self.method:
            message = (
                f"These `functions` always fit {self.method}, but `method` is {dots['method']!r}. "
                "To choose the method, use caretFuncs, caretSBF, caretGA or caretSA."
            )
            if not get_current_stream().emulation.reproduces_caret_bugs:
                raise TypeError(message)
            log.warn(message)
        allowed_names = [
            "method",
            *(model.arguments or ()),
            *(each.name for each in tuning_parameters),
        ]
        dots = drop_unused_arguments(model, dots, allowed_names, log)
        validate_argument_names(dots, allowed_names, f"{self.method}, which these `functions` fit,")
        for parameter in tuning_parameters:
            if parameter.name in dots:
                parameter.checked(dots[parameter.name])
        if self.method == "glm" and data.y.levels is None:
            raise ValueError("lrFuncs needs a two-class `y`. For regression, use lmFuncs.")
        validate_arguments(data, TrainArguments(model, dots=self._build_options(model, dots)), log)

    def _build_options(self, model: Model, dots: Mapping[str, Any]) -> dict[str, Any]:
        given = dict(self.parameters) | dict(dots)
        user_options = {name: given[name] for name in model.arguments or () if name in given}
        for name in ("method", *model.parameter_names):
            user_options.pop(name, None)
        return resolve_options(model, user_options) | (
            {"importance": True} if self.importance else {}
        )

    def fit_nonempty(self, training: FitContext) -> UntunedModel:
        model, stream = find_model(self.method), get_current_stream()
        x, y, dots = training.x, training.y, training.options
        default = model.grid(x, y, 1, "grid", stream)[0]
        given = dict(self.parameters) | dict(dots)
        candidate = {name: given.get(name, value) for name, value in default.items()}
        training = replace(training, options=self._build_options(model, dots), grid=[candidate])
        final = model.fit(training, candidate, stream)
        schema = Schema(x.names, x.factors, y.levels)
        if training.last and isinstance(final, FittedModel):
            final = final.with_inputs(ModelInputs(schema))
        return UntunedModel(model, final, candidate, schema)


@dataclass(frozen=True)
class TrainFit(BuiltInFit):
    """Tunes a model with `train`, passing it the `dots`."""

    def validate(self, data: Dataset, dots: Mapping[str, Any], log: FitDiagnostics) -> None:
        if "weights" in dots:
            raise TypeError("Feature selection does not support case weights. Omit `weights`.")
        validate_inner_call(data, parse_train_arguments(dots), log)

    def fit_nonempty(self, training: FitContext) -> Train:
        return self.tune_model(training, get_current_stream())

    def tune_model(self, training: FitContext, stream: Stream) -> Train:
        data = _build_dataset(training.x, training.y.drop_absent_classes(), training.source_rows)
        call = parse_train_arguments(training.options)
        is_restricted = refers_to_rows(call) and not stream.emulation.reproduces_caret_bugs
        if is_restricted and training.cut and training.rows is not None:
            training.log.record_deviation(INNER_ROWS_REMAPPED)
            call = subset_call_rows(call, training.rows, training.cut[0].y)
        return train_on_dataset(data, call, stream, training.log)


@dataclass(frozen=True)
class BuiltInPredict:
    """The built-in ``pred``: predictions, with class probabilities where available.

    A `Train` returns probabilities if it was fitted with `classProbs`, or, with
    `always_try_probabilities`, if its method supports them.
    """

    always_try_probabilities: bool = False

    def predict_arrays(self, fitted: Any, x: Predictors, levels: Levels | None) -> Prediction:
        if isinstance(fitted, UntunedModel) and fitted.schema.names == x.names:
            return fitted.predict_arrays(x)
        same_columns = isinstance(fitted, Train) and fitted.schema.names == x.names
        return Prediction.from_output(
            self(fitted, x if same_columns else x.to_frame()), levels, len(x)
        )

    def __call__(self, object: Any, x: Any) -> Any:
        if isinstance(object, UntunedModel):
            predictors, index = object.schema.read(x)
            return object.predict_arrays(predictors).to_pandas(object.schema.levels, index, None)
        pred = object.predict(x)
        if not (isinstance(object, Train) and object.levels and object.modelInfo.prob):
            return pred
        if not (object.control.classProbs or self.always_try_probabilities):
            return pred
        try:
            return pd.concat([pred.rename("pred"), object.predict(x, type="prob")], axis=1)
        except ValueError:  # an SVM has probabilities only if it was trained for them
            if object.control.classProbs:
                raise
            return pred


def call_fit(function: Callable[..., Any], training: FitContext, **flags: Any) -> Any:
    """Call a function set's ``fit``. `flags` follow `x` and `y`, such as ``first`` and ``last``."""
    if isinstance(function, BuiltInFit):
        return function.fit_arrays(training)
    frames = training.x.to_frame(), training.y.to_series()
    with enclose_calls(training.log, training.source_rows):
        return function(*frames, *flags.values(), **training.options)


def call_pred(
    function: Callable[..., Any], fitted: Any, x: Predictors, levels: Levels | None
) -> Prediction:
    """Call a function set's ``pred``."""
    if isinstance(function, BuiltInPredict):
        return function.predict_arrays(fitted, x, levels)
    return Prediction.from_output(function(fitted, x.to_frame()), levels, len(x))
