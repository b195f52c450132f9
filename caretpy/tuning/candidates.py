"""Reading or building the tuning grid, validating it, and grouping its candidates by fit."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from caretpy.inputs.grids import check_grid_size, read_candidates
from caretpy.inputs.tables import Outcome
from caretpy.methods.spec import Candidate, FitContext, GridFromTraining, Model, RankedText
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.stream import Stream
from caretpy.runtime.messages import Argument, Message
from caretpy.runtime.validation import format_close_matches, format_quoted_list
from caretpy.tuning.pipeline import Pipeline

# The `preProcOptions` that caret applies when it builds a grid, plus those of kernel PCA.
_GRID_STEP_OPTIONS = (
    "thresh",
    "pcaComp",
    "ICAcomp",
    "n_comp",
    "k",
    "kernel",
    "kpar",
    "features",
    "th",
)


def read_user_grid(grid: Any, model: Model, argument: str = "tuneGrid") -> list[Candidate]:
    """Read a frame or a list of candidates, or expand a dict of values to their product."""
    rows = read_candidates(grid, argument)
    columns = list(rows[0])
    by_normalized_name = {_normalize_name(name): name for name in model.parameter_names}
    for column in columns:
        if _normalize_name(column) not in by_normalized_name:
            raise ValueError(
                Message(
                    t"{Argument(argument)} has a column {column!r}, but {model.method} tunes "
                    t"{format_quoted_list(model.parameter_names)}."
                    t"{format_close_matches(column, model.parameter_names)}"
                )
            )
    names = [by_normalized_name[_normalize_name(column)] for column in columns]
    default_values = {name: value for name, value in model.defaults.items() if name not in names}
    if sorted([*names, *default_values]) != sorted(model.parameter_names):
        raise ValueError(
            Message(
                t"{Argument(argument)} must have the columns "
                t"{format_quoted_list(model.parameter_names)}, once each, "
                t"but has {format_quoted_list(columns) or 'none'}."
            )
        )
    renamed = list(zip(names, columns, strict=True))
    return _validate_candidates(
        [{name: row[col] for name, col in renamed} | default_values for row in rows], model
    )


def convert_former_grid(
    grid: Any, model: Model, y: Outcome, dots: Mapping[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Convert a `tuneGrid` of the emulated caret to the current columns. Return it and `dots`.

    A parameter that was not yet tuned was an argument of the model, so it moves out of `dots`.
    """
    emulation, remaining_dots = current_emulation.get(), dict(dots)
    for former in model.former_grids:
        if grid is None or not former.applies_to(emulation):
            continue
        rows = read_candidates(grid, "tuneGrid")
        columns, surplus = ({*map(_normalize_name, names)} for names in (rows[0], former.surplus))
        added = {
            name: remaining_dots.pop(_normalize_name(name), value(y) if callable(value) else value)
            for name, value in former.lacking.items()
            if _normalize_name(name) not in columns
        }
        grid = [
            {name: value for name, value in row.items() if _normalize_name(name) not in surplus}
            | added
            for row in rows
        ]
    return grid, remaining_dots


def _normalize_name(name: Any) -> str:
    """Map ``n.trees`` to ``n_trees``, and ``lambda_`` and ``.lambda`` to ``lambda``."""
    return str(name).replace(".", "_").strip("_")


def has_preprocessed_grid(model: Model) -> bool:
    """Whether the default grid is built from preprocessed predictors."""
    if current_emulation.get().is_caret_up_to("7.0-1"):
        return len(model.parameters) > 1
    return "parameter" not in model.parameter_names


def build_default_grid(
    pipeline: Pipeline, training: FitContext, length: int, search: str, stream: Stream
) -> list[Candidate]:
    """Return the validated result of the model's `grid` function."""
    model, x = pipeline.model, training.x
    is_preprocessed = bool(pipeline.steps) and has_preprocessed_grid(model)
    if is_preprocessed:
        options = {k: v for k, v in pipeline.step_options.items() if k in _GRID_STEP_OPTIONS}
        if stream.emulation.is_caret_up_to("7.0-1"):
            options.pop("pcaComp", None)
        # caret does not pass the outcome here, which "conditionalX" requires.
        requested_steps = pipeline.grid_steps or pipeline.steps
        steps = {step: names for step, names in requested_steps.items() if step != "conditionalX"}
        grid_pipeline = Pipeline(replace(model, factors="kept"), steps, options)
        x = grid_pipeline.prepare(training, stream)[0].x
    try:
        if isinstance(model.grid, GridFromTraining):
            grid = model.grid.build(replace(training, x=x), length, search, stream)
        else:
            grid = model.grid(x, training.y, length, search, stream)
    except OverflowError as error:
        raise ValueError(
            Message(t"{Argument('tuneLength')}={length} is too large for {model.method}.")
        ) from error
    check_grid_size(len(grid))
    if not grid:
        raise ValueError(
            Message(
                t"{model.method} has no default grid for these data. Pass a {Argument('tuneGrid')}."
            )
        )
    if model.defaults:
        grid = [row | {k: v for k, v in model.defaults.items() if k not in row} for row in grid]
    if grid[0].keys() != set(model.parameter_names):
        raise ValueError(
            f"The model's `grid` returned {format_quoted_list(grid[0])}, but its parameters are "
            f"{format_quoted_list(model.parameter_names)}."
        )
    return _validate_candidates(
        grid[:length] if search == "random" and not is_preprocessed else grid, model
    )


def _validate_candidates(grid: list[Candidate], model: Model) -> list[Candidate]:
    parameters = {parameter.name: parameter for parameter in model.parameters}
    return [
        {
            name: parameters[name].checked(value.item() if isinstance(value, np.generic) else value)
            for name, value in candidate.items()
        }
        for candidate in grid
    ]


def group_candidates_by_fit(
    grid: list[Candidate], model: Model, stream: Stream
) -> tuple[list[Candidate], list[list[int]]]:
    """Return the distinct candidates, and for each fit the indices of its candidates."""
    if not stream.emulation.is_caret_up_to("6.0-84"):
        grid = list({repr(candidate): candidate for candidate in grid}.values())
    groups = model.loop(grid) if model.loop and len(grid) > 1 else [[single] for single in grid]
    indices = count()
    fits = [[next(indices) for _ in group] for group in groups]
    return [candidate for group in groups for candidate in group], fits


def sort_candidate_indices(
    grid: list[Candidate], names: list[str], search: str = "grid"
) -> list[int]:
    """Return the indices of `grid`, sorted lexicographically by the parameters `names`.

    R's random grids hold text as character vectors, which sort alphabetically.
    """
    key_columns = [
        _build_sort_keys([candidate[name] for candidate in grid], search) for name in names
    ]
    return sorted(range(len(grid)), key=lambda index: [keys[index] for keys in key_columns])


def _build_sort_keys(values: list[Any], search: str) -> list[Any]:
    """Sort numbers by value, and other values by first occurrence, like a factor's levels."""
    if all(isinstance(value, int | float) for value in values):
        return values
    if all(isinstance(value, RankedText) for value in values):
        return [value.rank for value in values]
    if search == "random" and all(isinstance(value, str) for value in values):
        return values
    first_seen: dict[str, int] = {}
    return [first_seen.setdefault(repr(value), len(first_seen)) for value in values]
