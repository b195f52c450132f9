"""A user's own model, written as caret's list of functions over data frames."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.grids import read_candidates
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.spec import (
    BOTH_TASKS,
    NO_PARAMETERS,
    Candidate,
    FitContext,
    Model,
    Parameter,
    build_empty_grid,
)
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.named_list import NamedList
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import format_quoted_list, validate_argument_names, validate_choice

_FIELDS = (
    *("label", "type", "parameters", "defaults"),
    *("grid", "fit", "predict", "prob", "sort", "varImp", "trim"),
)
_UNUSED_FIELDS = ("library", "levels", "tags")  # R needs them; they change no result
_UNPASSED_ARGUMENTS = ("weights", "preProc", "submodels")


@dataclass(frozen=True, eq=False)
class CustomFit:
    """The result of the user's `fit`, as `model`. Its attributes can be read from here too."""

    model: Any
    levels: Levels | None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "model":
            raise AttributeError(name)
        return getattr(self.model, name)

    def __str__(self) -> str:
        return str(self.model)


def build_model_from_functions(functions: Mapping[str, Any]) -> Model:
    """Return the record for a dict with caret's fields. Only `fit` and `predict` are required."""
    field_names = [name for name, value in functions.items() if value is not None]
    validate_argument_names(field_names, (*_FIELDS, *_UNUSED_FIELDS), "A model given as a dict")
    if missing := [name for name in ("fit", "predict") if not callable(functions.get(name))]:
        raise ValueError(
            f"A model given as a dict needs the functions {format_quoted_list(missing)}."
        )
    adapter = _Adapter(functions)
    tasks = functions.get("type") or BOTH_TASKS
    tasks = [tasks] if isinstance(tasks, str) else tasks
    parameters = _read_parameters(functions.get("parameters"))
    return Model(
        method="custom",
        label=functions.get("label", ""),
        tasks=[validate_choice(task.lower(), "type", BOTH_TASKS) for task in tasks],
        parameters=parameters or NO_PARAMETERS,
        defaults=dict(functions.get("defaults") or {}),
        grid=adapter.grid if parameters else build_empty_grid,
        fit=adapter.fit,
        predict=adapter.predict,
        prob=adapter.prob if functions.get("prob") else None,
        sort=functions.get("sort"),
        varImp=adapter.importance if functions.get("varImp") else None,
        trim=adapter.trim if functions.get("trim") else None,
        arguments=None,
        factors="kept",
        takes_weights=True,
        takes_missing=True,
    )


def _read_parameters(declared: Any) -> list[Parameter]:
    """Read a list of names or of `Parameter`, or caret's table with `parameter` and `label`."""
    if isinstance(declared, Mapping | pd.DataFrame):
        rows = pd.DataFrame(declared).to_dict("records")
        return [Parameter(row["parameter"], object, row.get("label", "")) for row in rows]
    names = [declared] if isinstance(declared, str) else declared or ()
    return [p if isinstance(p, Parameter) else Parameter(p, object, p) for p in names]


def _call_function(
    function: Callable[..., Any], arguments: dict[str, Any], options: Mapping[str, Any]
) -> Any:
    """Pass `arguments` by name, as caret does, if `function` has caret's names; else by position.

    R evaluates arguments lazily, so published recipes declare some that caret never passes, such
    as `weights`. Those get None.
    """
    try:
        parameters = signature(function).parameters
    except ValueError:  # a built-in function
        return function(*arguments.values(), **options)
    if not all(name in parameters for name in arguments):
        return function(*arguments.values(), **options)
    unpassed = [
        name
        for name, each in parameters.items()
        if name in _UNPASSED_ARGUMENTS and each.default is each.empty
    ]
    return function(**{**dict.fromkeys(unpassed), **options}, **arguments)


def order_by_complexity(
    sort: Callable[[Any], Any],
    grid: Sequence[Candidate],
    columns: Mapping[str, Any],
    order: list[int],
) -> list[int]:
    """Sort the indices `order`. `sort` is a candidate's key or, as in caret, sorts the results."""
    try:
        is_key = not isinstance(sort(grid[order[0]]), Mapping)
    except AttributeError:  # it called a method of a frame
        is_key = False
    if is_key:
        return sorted(order, key=lambda index: sort(grid[index]))
    indices = getattr(sort(pd.DataFrame(columns).iloc[order]), "index", ())
    if not isinstance(indices, pd.Index) or sorted(indices) != sorted(order):
        raise ValueError("`sort` must return all the rows of its frame, with their index.")
    return indices.tolist()


@dataclass(frozen=True)
class _Adapter:
    """Calls the user's functions with frames, in caret's order of arguments.

    Its methods are named as the fields of `Model`. The keys of old checkpoints hold those names.
    """

    functions: Mapping[str, Any]

    def grid(
        self, x: Predictors, y: Outcome, length: int, search: str, stream: Stream
    ) -> list[Candidate]:
        if not self.functions.get("grid"):
            raise ValueError("This model has no `grid` function, so `tuneGrid` is required.")
        return read_candidates(
            self.functions["grid"](x.to_frame(), y.to_series(), length, search), "grid"
        )

    def fit(self, training: FitContext, candidate: Candidate, stream: Stream) -> CustomFit:
        levels = training.y.levels
        arguments = {
            "x": training.x.to_frame(),
            "y": training.y.to_series(),
            "wts": training.weights,
            "param": NamedList(candidate),
            "lev": list(levels.labels) if levels else None,
            "last": training.last,
            "classProbs": training.class_probs,
        }
        model = _call_function(self.functions["fit"], arguments, training.options)
        return CustomFit(model, levels)

    def predict(self, fitted: CustomFit, x: Predictors, *_: Any) -> NDArray[Any]:
        predicted = self._call_on_rows("predict", fitted, x)
        if fitted.levels is None:
            return np.asarray(predicted, float).ravel()
        codes, unknown = fitted.levels.encode(np.asarray(predicted, object).ravel())
        if unknown:
            raise ValueError(
                f"`predict` returned {format_quoted_list(unknown)}, which are not classes."
            )
        return codes

    def prob(self, fitted: CustomFit, x: Predictors, *_: Any) -> FloatArray:
        table = self._call_on_rows("prob", fitted, x)
        if isinstance(table, pd.DataFrame) and fitted.levels:
            table = table[list(fitted.levels.labels)]
        return np.asarray(table, float)

    def _call_on_rows(self, name: str, fitted: CustomFit, x: Predictors) -> Any:
        arguments = {"modelFit": fitted.model, "newdata": x.to_frame()}
        return _call_function(self.functions[name], arguments, {})

    def trim(self, fitted: CustomFit) -> CustomFit:
        return CustomFit(self.functions["trim"](fitted.model), fitted.levels)

    def importance(self, fitted: CustomFit, **options: Any) -> pd.DataFrame:
        scores = self.functions["varImp"](fitted.model, **options)
        return scores if isinstance(scores, pd.DataFrame) else pd.DataFrame({"Overall": scores})
