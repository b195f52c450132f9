"""The input of `calibration` and `lift`: an outcome, and each model's probability of the event."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs import frames
from caretpy.inputs.formula.evaluation import Evaluator
from caretpy.inputs.formula.syntax import (
    Chain,
    Expression,
    format_variable,
    iterate_names,
    parse_formula,
)
from caretpy.metrics.inputs import is_table
from caretpy.rcompat.factors import MISSING, Levels, as_factor
from caretpy.rcompat.formats import as_text
from caretpy.resampling.training_rows import read_subset_rows
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.validation import (
    format_close_matches,
    format_quoted_list,
    validate_choice,
    validate_float,
    validate_integer,
)

_MAX_CUT_COUNT = 1_000_000


@dataclass(frozen=True, eq=False)
class Probabilities:
    """Rows with a known outcome. `groups` has the columns that follow a formula's ``|``."""

    event: Any
    is_event: BoolArray
    by_model: dict[Any, FloatArray]
    groups: pd.DataFrame
    formula: str

    def iterate_groups(
        self, model_column: str
    ) -> Iterator[tuple[dict[Any, Any], FloatArray, BoolArray]]:
        """Yield the keys, non-missing probabilities and outcomes of each model in each group."""
        keys = self.groups.columns.tolist()
        grouped = list(self.groups.groupby(keys, observed=True)) if keys else [((), self.groups)]
        for model, values in self.by_model.items():
            for key, group in grouped:
                rows = group.index[~np.isnan(values[group.index])]
                names = {model_column: model} | dict(zip(keys, key, strict=True))
                if len(rows):
                    yield names, values[rows], self.is_event[rows]


def stack_tables(parts: list[tuple[dict[Any, Any], dict[str, Any]]]) -> pd.DataFrame:
    """Concatenate (keys, columns) pairs, with each table's keys as its leading columns."""
    if duplicates := parts[0][0].keys() & parts[0][1].keys():
        raise ValueError(
            f"The column names {format_quoted_list(duplicates)} are reserved for the result. "
            "Rename them in `data`."
        )
    tables = [pd.DataFrame(table) for _, table in parts]
    return stack_with_keys(pd.DataFrame([names for names, _ in parts]), tables)


def stack_with_keys(keys: pd.DataFrame, tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Stack `tables`, each prefixed with its row of `keys`."""
    repeated = keys.loc[keys.index.repeat([len(table) for table in tables])]
    return repeated.reset_index(drop=True).join(pd.concat(tables, ignore_index=True))


def read_probabilities(x: Any, data: Any, class_: Any, subset: Any) -> Probabilities:
    if data is None:
        raise TypeError("Give `data`: the formula's frame, or the probabilities for `x`.")
    outcome, models, groups = (
        _evaluate_formula(x, data) if isinstance(x, str) else _read_arrays(x, data)
    )
    codes, levels = read_classes(outcome, class_, "class_")
    event = levels.labels[0] if class_ is None else class_
    rows = read_subset_rows(outcome, None if subset is True else subset)
    rows = rows[codes[rows] != MISSING]
    by_model = {name: read_scores(values, name)[rows] for name, values in models.items()}
    table = pd.DataFrame(groups, pd.RangeIndex(len(codes))).iloc[rows].reset_index(drop=True)
    for name, values in by_model.items():
        if np.isnan(values[table.notna().all(axis=1)]).all():
            raise ValueError(f"No row has both an outcome and a probability from {name!r}.")
    formula = x if isinstance(x, str) else f"obs ~ {' + '.join(map(as_text, models))}"
    return Probabilities(event, codes[rows] == levels.labels.index(event), by_model, table, formula)


def read_classes(
    outcome: pd.Series, event: Any, argument: str, unnamed: bool = True
) -> tuple[IntArray, Levels]:
    """Return the codes and levels of an outcome that has `event`, if given, among its classes.

    `unnamed` scores of 0 and 1 need an event: caret would take 0 and scikit-learn 1.
    """
    codes, levels = as_factor(outcome)
    if len(levels) < 2 or any(isinstance(v, float) and not v.is_integer() for v in levels.labels):
        raise ValueError(
            "The outcome must hold two or more classes, but it holds "
            f"{format_quoted_list(levels.labels, 3)}."
        )
    if event is not None:
        validate_choice(event, argument, levels.labels)
    elif unnamed and outcome.dtype.kind in "biuf" and levels.labels == (0, 1):
        raise ValueError(
            f"Specify which of {format_quoted_list(levels.labels)} is the event, with "
            f"`{argument}`. For other labels it is the first level, as in caret."
        )
    return codes, levels


def read_scores(values: Any, name: Any) -> FloatArray:
    column = frames.as_series(values, str(name))
    if frames.is_factor(column, f"{name!r}"):
        raise TypeError(f'{name!r} holds labels, not probabilities. Predict with type="prob".')
    scores = frames.as_numbers(column)
    if np.isinf(scores).any():
        raise ValueError(f"{name!r} has infinite values. Replace them, or drop those rows.")
    return scores


def read_cuts(cuts: Any) -> int | tuple[float, ...]:
    """Validate `cuts`: a count, or a sequence of probabilities."""
    if np.ndim(cuts) == 0:
        return validate_integer(cuts, "cuts", 1, _MAX_CUT_COUNT)
    return tuple(validate_float(cut, "cuts", 0, 1) for cut in cuts)


def _read_arrays(obs: Any, data: Any) -> tuple[pd.Series, dict[Any, Any], dict[str, Any]]:
    outcome = frames.as_series(obs, "x")
    if hasattr(data, "keys") or hasattr(data, "columns") or is_table(data):
        table = frames.as_frame(data, "data")
    else:
        table = frames.as_series(data, "data").to_frame("prob")
    frames.check_paired(
        x=frames.get_pairing_view(obs, outcome), data=frames.get_pairing_view(data, table)
    )
    if not table.shape[1]:
        raise ValueError("`data` has no column of probabilities.")
    return outcome, dict(table.items()), {}


def _evaluate_formula(formula: str, data: Any) -> tuple[pd.Series, dict[Any, Any], dict[str, Any]]:
    frame, (left, right) = frames.as_frame(data, "data"), parse_formula(formula)
    if left is None:
        raise ValueError('The formula needs the outcome on its left, as in "obs ~ model1".')
    columns = {str(name): name for name in frame.columns}
    for name in (*iterate_names(left), *iterate_names(right)):
        if name not in columns:
            hint = format_close_matches(name, columns)
            raise ValueError(f"The formula names {name!r}, which is not a column of `data`.{hint}")
    evaluator = Evaluator(frame, columns, {}, is_fitting=True)
    models, *conditions = _split_operands(right, "|")
    groups = [term for side in conditions for term in _split_operands(side, "+*")]
    return (
        pd.Series(evaluator.evaluate_variable(left)).set_axis(frame.index),
        {
            format_variable(term): evaluator.evaluate_variable(term)
            for term in _split_operands(models, "+")
        },
        {
            format_variable(term): _as_categorical(evaluator.evaluate_variable(term))
            for term in groups
        },
    )


def _as_categorical(values: Any) -> pd.Categorical:
    codes, levels = as_factor(pd.Series(values))
    return levels.decode(codes)


def _split_operands(tree: Expression, operators: str) -> list[Expression]:
    if isinstance(tree, Chain) and all(operator in operators for operator, _ in tree.rest):
        return [tree.first, *(operand for _, operand in tree.rest)]
    return [tree]
