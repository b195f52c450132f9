"""Converting sheets to the library's frames: IDs, outcome, predictors and missing values."""

import re
import warnings
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.files import columns
from caretpy.inputs.files.sheets import ROW_NAMES, Sheet, is_text
from caretpy.inputs.schema import Schema
from caretpy.rcompat.factors import Levels
from caretpy.runtime.arrays import BoolArray
from caretpy.runtime.messages import Message
from caretpy.runtime.validation import format_quoted_list

_TOTALS = re.compile(r"(?i)(grand |sub-? ?)?(totals?|sum|mean|average):?")


def build_training_tables(
    sheets: Sequence[Sheet], options: Namespace, na_action: str
) -> tuple[list[pd.DataFrame], pd.Series]:
    """Return each sheet's predictors, and the outcome. The sheets have the same rows."""
    _validate_column_names(sheets, options)
    for sheet in sheets:
        _reject_totals_row(sheet, options)
    index = (
        pd.Index(columns.read_strings(sheets[0], options.id), name=options.id)
        if options.id
        else None
    )
    outcome_sheets = [sheet for sheet in sheets if options.outcome in sheet.columns] or sheets[:1]
    outcome = pd.Series(_read_outcome(outcome_sheets, options), index, name=options.outcome)
    frames = [pd.DataFrame(_read_predictors(sheet, options), outcome.index) for sheet in sheets]
    if na_action == "omit":
        *frames, outcomes = _drop_incomplete_rows([*frames, outcome.to_frame()])
        return frames, outcomes[options.outcome]
    _reject_missing_values(outcome_sheets[0], outcome.to_frame(), "")
    if na_action == "fail":
        for sheet, frame in zip(sheets, frames, strict=True):
            _reject_missing_values(sheet, frame, ", impute with --preprocess medianImpute")
    return frames, outcome


def _validate_column_names(sheets: Sequence[Sheet], options: Namespace) -> None:
    if options.outcome in (options.id, *options.ignore):
        raise ValueError(f"The outcome {options.outcome!r} cannot also be the --id, or ignored.")
    for name in (options.outcome, *options.ignore, *options.factors):
        if not any(name in sheet.columns for sheet in sheets):
            sheets[0].require_column(name)


def _reject_totals_row(sheet: Sheet, options: Namespace) -> None:
    """Raise `ValueError` if the last row is labeled as a total of the others."""
    for name, column in sheet.columns.items():
        if name in options.factors or not (is_text(column) and len(column)):
            continue
        last = column[-1].as_py() or ""
        if _TOTALS.fullmatch(last) and columns.read_strings(sheet, name).count(last) == 1:
            sheet.reject_cell(
                name, -1, f"{last!r} looks like a row of totals. Delete it, or rename it."
            )


def _read_outcome(sheets: Sequence[Sheet], options: Namespace) -> Any:
    """Return the outcome, which must be equal in all `sheets`."""
    name = options.outcome
    first, *others = (
        columns.read_labels(sheet, name)
        if options.classify or name in options.factors
        else columns.infer_column(sheet, name, "--classify")
        for sheet in sheets
    )
    for sheet, values in zip(sheets[1:], others, strict=True):
        first_values, other_values = (
            pd.Series(v).to_numpy(object, na_value=None) for v in (first, values)
        )
        if (differs := first_values != other_values).any():
            row = int(differs.argmax())
            other_text, first_text = (
                columns.read_strings(each, name)[row] for each in (sheet, sheets[0])
            )
            sheet.reject_cell(
                name,
                row,
                f"the outcome of {columns.read_strings(sheet, options.id)[row]!r} is "
                f"{other_text!r}, but {first_text!r} in {sheets[0].format_location(row)} "
                f"({differs.sum()} rows differ). Make them agree, or keep the outcome in one file.",
            )
    return first


def _read_predictors(sheet: Sheet, options: Namespace) -> dict[str, Any]:
    excluded_names = {options.outcome, options.id, ROW_NAMES, *options.ignore}
    if index := [name for name in sheet.index if name not in {*excluded_names, *options.factors}]:
        message = (
            f"{sheet.path}: {format_quoted_list(index)} is the frame's index, and so no predictor."
        )
        warnings.warn(message, stacklevel=1)
    names = [name for name in sheet.columns if name not in excluded_names and name not in index]
    for name in names:
        if name.casefold() == "id":
            message = f"{sheet.path}: the column {name!r} is a predictor. Did you mean --id {name}?"
            warnings.warn(message, stacklevel=1)
    return {
        name: columns.read_labels(sheet, name)
        if name in options.factors
        else columns.infer_column(sheet, name, "it in --factors")
        for name in names
    }


def _reject_missing_values(sheet: Sheet, frame: pd.DataFrame, remedy: str) -> None:
    missing = frame.isna().to_numpy(bool)
    if not missing.any():
        return
    row, j = np.argwhere(missing)[0]
    name = frame.columns[j]
    if missing[:, j].all():
        sheet.reject_cell(name, row, "the whole column is missing. Fill it, or --ignore it.")
    text = columns.read_strings(sheet, name)[row]
    is_label = text and frame[name].dtype == "category"
    sheet.reject_cell(
        name,
        row,
        f"the value is missing ({missing.any(axis=1).sum()} of {len(frame)} rows are incomplete). "
        f"Correct it{remedy}, or drop those rows with --na-action omit."
        + (f" If {text!r} is a class, give --na-strings without it." if is_label else ""),
    )


def _drop_incomplete_rows(frames: list[pd.DataFrame]) -> list[pd.DataFrame]:
    missing = pd.concat(frames, axis=1).isna()
    incomplete = missing.any(axis=1).to_numpy(bool)
    most_missing_names = format_quoted_list(
        missing.sum().loc[lambda n: n > 0].sort_values(ascending=False).index, 4
    )
    if incomplete.all():
        raise ValueError(
            f"Every row has a missing value, in {most_missing_names}. --ignore the sparsest "
            "columns."
        )
    if incomplete.any():
        message = (
            f"{incomplete.sum()} of {len(missing)} rows were dropped for missing values in "
            f"{most_missing_names}."
        )
        warnings.warn(message, stacklevel=1)
    return [_select_rows(frame, ~incomplete) for frame in frames]


def _select_rows(frame: pd.DataFrame, rows: BoolArray) -> pd.DataFrame:
    frame = frame[rows].copy()
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.remove_unused_categories()
    return frame


def align_by_id(sheets: Sequence[Sheet], id_column: str) -> list[Sheet]:
    """Put the rows of every sheet in the order of the first one's IDs."""
    ids = [_read_unique_ids(sheet, id_column) for sheet in sheets]
    all_ids = ids[0].append(ids[1:]).unique()
    mismatches = [
        f"{sheet.path} lacks {format_quoted_list(absent)}"
        for sheet, sheet_ids in zip(sheets, ids, strict=True)
        if len(absent := all_ids.difference(sheet_ids, sort=False))
    ]
    if mismatches:
        raise ValueError(
            f"The files must have the same IDs in {id_column!r}, but {'; '.join(mismatches)}. Add "
            "those rows, or remove them from the other files."
        )
    return [
        sheet.take(sheet_ids.get_indexer(ids[0]))
        for sheet, sheet_ids in zip(sheets, ids, strict=True)
    ]


def _read_unique_ids(sheet: Sheet, name: str) -> pd.Index:
    ids = pd.Index(columns.read_strings(sheet, name))
    if "" in ids:
        sheet.reject_cell(name, int((ids == "").argmax()), "the ID is missing. Give every row one.")
    if not ids.is_unique:
        repeated = ids.duplicated()
        repeated_ids = format_quoted_list(ids[repeated].unique())
        problem = f"the IDs {repeated_ids} are repeated. Give each row its own."
        sheet.reject_cell(name, int(repeated.argmax()), problem)
    return ids


def read_newdata(sheet: Sheet, schema: Schema | None, id_column: str | None) -> pd.DataFrame:
    """Return the columns that a model needs, each as the type that it had in training.

    Without a `schema`, return every column but the IDs, with inferred types.
    """
    untransformed_names: list[Any] = []
    levels: dict[Any, Levels] = {}
    if schema is None:
        names = [name for name in sheet.columns if name not in (id_column, ROW_NAMES)]
    elif (design := schema.design) is None:
        names = untransformed_names = list(schema.names)
        levels = {names[j]: column_levels for j, column_levels in schema.factors.items()}
    else:
        names, untransformed_names = design.inputs, design.untransformed_columns
        fitted_terms = {name: design.fitted_terms.get(str(name)) for name in untransformed_names}
        levels = {
            name: column_levels
            for name, column_levels in fitted_terms.items()
            if isinstance(column_levels, Levels)
        }
    if absent := [name for name in names if str(name) not in sheet.columns]:
        raise ValueError(
            Message(
                t"{sheet.path} lacks the columns {format_quoted_list(absent)}, which the model "
                t"needs.{sheet.describe_columns()}"
            )
        )
    numeric = set(untransformed_names).difference(levels)

    def read_column(name: Any) -> Any:
        if levels.get(name):  # R's dummyVars leaves a text column's levels empty
            return columns.read_known_labels(sheet, str(name), levels[name])
        if name in numeric:
            return columns.read_numbers(sheet, str(name))
        return columns.infer_column(sheet, str(name), "it to caretpy.predict in Python")

    return pd.DataFrame({name: read_column(name) for name in names})
