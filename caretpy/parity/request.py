"""Convert a fit's call to plain data for R, with R's argument names and 1-based indices."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from importlib.resources import files
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

import caretpy
from caretpy.inputs.frames import is_class_outcome, is_logical
from caretpy.inputs.tables import Predictors
from caretpy.methods.by_class import has_class_labels
from caretpy.methods.r_call import RCall
from caretpy.methods.registry import find_r_call, is_built_in
from caretpy.methods.spec import Model, RankedText, order_text_values
from caretpy.metrics.scoring import Summary
from caretpy.parity.aliases import (
    build_class_aliases,
    build_column_aliases,
    is_formula_safe,
    relabel_levels,
)
from caretpy.rcompat.factors import as_factor
from caretpy.rcompat.generator import POSITION, WORD_COUNT
from caretpy.rcompat.session import activate_stream
from caretpy.rcompat.stream import Stream
from caretpy.resampling.schemes import Splits
from caretpy.tuning.control import TrainControl
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.result import Train
from caretpy.tuning.validation import TrainArguments

PREPROCESSING_ROW_COUNT = 5  # the number of rows on which preprocessing is compared

_CARET_STEP_OPTIONS = {
    "thresh": 0.95,
    "ICAcomp": 3,
    "k": 5,
    "freqCut": 19.0,
    "uniqueCut": 10,
    "cutoff": 0.9,
}
_CARET_SUMMARIES = (
    "defaultSummary",
    "twoClassSummary",
    "multiClassSummary",
    "prSummary",
    "mnLogLoss",
)
_PYTHON_ONLY_STEPS = {"meanImpute", "kpca"}


@runtime_checkable
class RunsInR(Protocol):
    """A `Model` that runs caret's own definition, so no family's `RCall` applies to it."""

    @property
    def is_unmodified(self) -> bool:
        """Whether none of the record's fields has been replaced."""

    @property
    def packages(self) -> Sequence[str]:
        """The R packages that it needs."""

    @property
    def model_code(self) -> str | None:
        """The R expression that gives a custom model list, or None for one of caret's."""

    def convert_arguments(
        self, arguments: Mapping[str, Any], class_aliases: Mapping[Any, str]
    ) -> dict[str, Any]:
        """Return the model's `arguments` with R's names."""


def get_r_call(model: Model | str) -> RCall:
    """Return how R repeats the fits of a record, or of the built-in method of that name."""
    if isinstance(model, RunsInR):
        return RCall()
    return find_r_call(model if isinstance(model, str) else model.method)


def get_model_code(model: Model | str) -> str | None:
    return model.model_code if isinstance(model, RunsInR) else None


def read_r_script(name: str, method: Model | str) -> str:
    """Return the R script `name` for `method`, preceded by the shared functions in ``call.R``."""
    code = "\n".join((files(__package__) / part).read_text("utf-8") for part in ("call.R", name))
    if model_code := get_model_code(method):
        code = f"request$arguments$method <- {model_code}\n{code}"
    return get_r_call(method).wrap_code(code)


class RequestBuilder:
    """Builds the request that repeats a fit in R. Rejects a fit with no R equivalent."""

    def __init__(self, fit: Train) -> None:
        _require_r_equivalent(fit)
        self.fit, self.data = fit, fit.require_data("Repeating a fit in R")
        self.r_call = get_r_call(fit.modelInfo)
        self.column_aliases = build_column_aliases(self.data)
        self.class_aliases = build_class_aliases(fit)
        self.by_formula = is_formula_safe(self.data, self.class_aliases)

    def build_request(self, start: Stream | None = None) -> dict[str, Any]:
        start = start or self.fit.start
        assert start is not None
        with activate_stream(start):  # for the fit's collation locale
            table = self.build_data_arguments()
        return {
            "table": table,
            "arguments": self.build_train_arguments(),
            "constructors": self.r_call.constructor_arguments,
            "control": build_control_arguments(
                self.fit.call.trControl or TrainControl(), self.fit.yLimits
            ),
            "seed": start.seed if start.is_fresh else None,
            "sample_kind": start.sample_kind,
            "generator": get_r_rng_state(start),
        }

    def build_frame(self, x: Predictors) -> pd.DataFrame:
        """Return `x` for R, restoring a column's original type only where that changes a number."""
        frame = x.to_frame()
        if self.fit.preProcess is not None:  # caret does not preprocess logicals
            frame = frame.astype(get_logical_dtypes(self.data))
        if self.r_call.reads_text_as_numbers:
            frame = frame.astype(get_text_dtypes(self.data))
        return frame.set_axis(list(self.column_aliases.values()), axis=1)

    def build_outcome(self) -> pd.Series:
        return replace(
            self.data.y, levels=relabel_levels(self.data.y.levels, self.class_aliases)
        ).to_series()

    def build_data_arguments(self) -> dict[str, Any]:
        """Return the arguments of `train` that hold the data."""
        data = self.data
        if not self.by_formula or data.design is None or data.frame is None or data.rows is None:
            return _drop_none(
                {"x": self.build_frame(data.x), "y": self.build_outcome(), "weights": data.weights}
            )
        weights = None
        if data.weights is not None:
            weights = np.ones(len(data.frame))
            weights[data.rows] = data.weights
        uses_all_rows = np.array_equal(data.rows, np.arange(len(data.frame)))
        table = {"form": data.design.formula, "data": self._convert_factors(data.frame)}
        return table | _drop_none(
            {"subset": None if uses_all_rows else data.rows + 1, "weights": weights}
        )

    def _convert_factors(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Convert categorical columns to factors, so that levels do not depend on R's locale."""
        frame = frame.copy()
        for name, column in frame.items():
            if is_class_outcome(column, f"Column {name!r}") and not is_logical(column):
                is_outcome = self.data.design is not None and name == self.data.design.outcome
                codes, levels = as_factor(column, self.data.dropped_levels or is_outcome)
                frame[name] = levels.decode(codes)
        return frame

    def build_train_arguments(self) -> dict[str, Any]:
        call, steps = self.fit.call, self.fit.call.preProcess
        if isinstance(steps, Mapping):
            steps = {
                step: [self.column_aliases.get(n, n) for n in np.ravel(names)]
                for step, names in steps.items()
            }
        arguments = {
            "method": self.fit.method,
            "preProcess": steps,
            "metric": call.metric,
            "maximize": call.maximize,
            "tuneGrid": None if call.tuneGrid is None else _convert_grid(call),
            "tuneLength": call.tuneLength,
        }
        if isinstance(model := self.fit.modelInfo, RunsInR):
            return _drop_none(arguments) | model.convert_arguments(call.dots, self.class_aliases)
        return _drop_none(arguments) | self._convert_dots(
            {k: v for k, v in call.dots.items() if k not in self.r_call.python_only_arguments}
        )

    def _convert_dots(self, dots: Mapping[str, Any]) -> dict[str, Any]:
        def convert_argument(name: str, value: Any) -> Any:
            if name in self.r_call.list_arguments and isinstance(value, Mapping):
                return self._convert_dots(value)
            if name in self.r_call.matrix_arguments and np.ndim(value):
                return np.array(value, float)
            levels = self.data.y.levels
            if isinstance(value, Mapping) or (
                levels and has_class_labels(value, levels) and len(value) <= len(levels)
            ):
                return pd.Series(value).rename(
                    lambda label: self.class_aliases.get(label, str(label))
                )
            return value.array if isinstance(value, pd.Series) else value

        separator = "_" if self.r_call.keeps_underscores else "."
        return {
            name.rstrip("_").replace("_", separator): convert_argument(name, value)
            for name, value in _drop_none(dict(dots)).items()
        }


def _convert_grid(call: TrainArguments) -> pd.DataFrame:
    """Return the user's grid. Text that varies is a factor, as ``expand.grid`` makes it."""
    grid = pd.DataFrame(call.tuneGrid)
    is_random = getattr(call.trControl, "search", "grid") == "random"
    for name, column in grid.items():
        values = [candidate[name] for candidate in call.tuneGrid]
        is_text = pd.api.types.infer_dtype(column) == "string" and column.nunique() > 1
        if is_text and (not is_random or isinstance(values[0], RankedText)):
            grid[name] = order_text_values(values)
    return grid


def get_logical_dtypes(data: Dataset) -> dict[Any, str]:
    """Return the dtypes that restore the boolean columns which `data` holds as numbers."""
    indices = (index for index in data.logicals if index not in data.x.factors)
    return {data.x.names[index]: "boolean" for index in indices}


def get_text_dtypes(data: Dataset) -> dict[Any, str]:
    """Return the dtypes that restore the text columns which `data` holds as factors."""
    factors = data.x.factors.items()
    return {data.x.names[index]: "object" for index, levels in factors if levels.from_text}


def build_train_request(fit: Train, newdata: Any = None) -> dict[str, Any]:
    """Describe how `fit` was trained, and the rows on which to compare its predictions."""
    builder = RequestBuilder(fit)
    x = fit.schema.read(newdata)[0]
    by_formula = builder.by_formula and isinstance(newdata, pd.DataFrame)
    return builder.build_request() | {
        "newdata": newdata if by_formula else builder.build_frame(x),
        "unprocessed": builder.build_frame(x.take(np.arange(min(len(x), PREPROCESSING_ROW_COUNT)))),
    }


def _require_r_equivalent(fit: Train) -> None:
    if not isinstance(fit, Train):
        raise TypeError(f"Only a result of train can be repeated in R, not a {type(fit).__name__}.")
    if fit.start is None:
        raise ValueError("This fit was read from R, which does not save the initial seed.")
    if fit.manual:
        raise ValueError("This fit was changed by `update`. Use the one that `train` returned.")
    unsupported = []
    model = fit.modelInfo
    if not (model.is_unmodified if isinstance(model, RunsInR) else is_built_in(model)):
        unsupported.append(f"your own method {fit.method}")
    elif fit.modelInfo.library is None:
        unsupported.append(f"the method {fit.method}")
    for name, r_value in get_r_call(model).python_only_arguments.items():
        if fit.dots.get(name, r_value) != r_value:
            unsupported.append(f"the {name} {fit.dots[name]}")
    unsupported += sorted(_PYTHON_ONLY_STEPS & set(fit.preProcess.method if fit.preProcess else ()))
    if unsupported:
        raise ValueError(
            f"R cannot repeat this fit: {' and '.join(unsupported)} has no equivalent in caret."
        )


def get_r_rng_state(stream: Stream) -> np.ndarray:
    """Return R's ``.Random.seed`` after its first entry: the position, then signed words."""
    return np.append(stream.state[POSITION], stream.state[:WORD_COUNT]).astype(np.int32)


def to_one_based(splits: Splits | None) -> Splits | None:
    return None if splits is None else {name: rows + 1 for name, rows in splits.items()}


def _drop_none(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def get_summary_name(summary: Any) -> str:
    name = getattr(summary, "__name__", repr(summary))
    if not isinstance(summary, Summary) or name not in _CARET_SUMMARIES:
        raise ValueError(f"R cannot repeat this fit: the summary function {name} is not caret's.")
    return name


def build_control_arguments(
    control: TrainControl, limits: tuple[float, float] | None
) -> dict[str, Any]:
    """Return the arguments of R's ``trainControl`` that differ from its defaults."""
    selection_function, sampling = control.selectionFunction, control.sampling
    bounds: tuple[Any, ...] = control.predictionBounds
    if (
        callable(selection_function) and selection_function not in (caretpy.best, caretpy.oneSE)
    ) or (sampling and sampling.func):
        raise ValueError("R cannot repeat this fit: it selects or samples with a Python function.")
    if not all(isinstance(bound, bool) for bound in bounds):
        bounds = tuple(np.nan if bound is None else bound for bound in control.get_bounds(limits))
    converted = {
        "summaryFunction": get_summary_name(control.summaryFunction),
        "selectionFunction": getattr(selection_function, "__name__", selection_function),
        "sampling": sampling
        and (sampling.name if sampling.first else {"name": sampling.name, "first": False}),
        "preProcOptions": _build_step_options(control.preProcOptions),
        "predictionBounds": bounds,
        "index": to_one_based(control.index),
        "indexOut": to_one_based(control.indexOut),
        "indexFinal": None if control.indexFinal is None else control.indexFinal + 1,
    }
    arguments, defaults = {"method": control.method, "number": control.number}, TrainControl()
    for name in (field.name for field in fields(control)):
        value, default = getattr(control, name), getattr(defaults, name)
        # As text, since a bound of 0 equals the default, False.
        if value is not None and (default is None or repr(value) != repr(default)):
            arguments[name] = converted.get(name, value)
    return arguments


def _build_step_options(user_options: Mapping[str, Any]) -> dict[str, Any]:
    """Merge in the defaults, which R's list replaces. ``ICAcomp`` overrides ``n.comp``."""
    options = _drop_none({name.replace("_", "."): value for name, value in user_options.items()})
    if "n.comp" in options:
        options.setdefault("ICAcomp", options.pop("n.comp"))
    return _CARET_STEP_OPTIONS | options
