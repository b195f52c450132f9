"""Data, candidates and arguments in the form that ``operations.R`` reads, and back."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.spec import Candidate, RankedText
from caretpy.parity.aliases import build_ordered_aliases, is_syntactic_name
from caretpy.r_methods.session import get_components
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.formats import as_text
from caretpy.rcompat.objects import RObject

_UNSAFE_CHARACTER = re.compile(r"[^A-Za-z0-9._]")


@lru_cache(maxsize=16)
def build_name_aliases(names: tuple[Any, ...]) -> list[str]:
    """Return distinct syntactic names. caret pastes names into formulas, which R evaluates."""
    aliases, taken = [], set(filter(is_syntactic_name, names))
    for name in names:
        alias = name
        if not is_syntactic_name(name):
            alias = _UNSAFE_CHARACTER.sub(".", as_text(name))
            alias = alias if is_syntactic_name(alias) else f"X{alias}"
            while alias in taken:
                alias += "_"
            taken.add(alias)
        aliases.append(alias)
    return aliases


def list_class_aliases(levels: Levels) -> list[str]:
    """Return the classes' labels in R, where they become the names of probability columns."""
    texts = levels.texts
    return texts if all(map(is_syntactic_name, texts)) else build_ordered_aliases("class", texts)


def _list_level_aliases(levels: Levels) -> list[str]:
    """A predictor's level becomes only the end of a column's name, so it may start with a digit."""
    texts = levels.texts
    is_safe = all(text and not _UNSAFE_CHARACTER.search(text) for text in texts)
    return texts if is_safe else build_ordered_aliases("level", texts)


def restore_names(
    aliases: Iterable[str], names: tuple[Any, ...], factors: Mapping[int, Levels]
) -> list[Any]:
    """Return the user's name for each of `aliases` that is a column, or a factor's indicator."""
    columns, originals = build_name_aliases(names), dict[str, Any]()
    for index, levels in factors.items():
        for alias, text in zip(_list_level_aliases(levels), levels.texts, strict=True):
            originals[columns[index] + alias] = as_text(names[index]) + text
    originals |= zip(columns, names, strict=True)
    return [originals.get(alias, alias) for alias in aliases]


def encode_doubles(values: np.ndarray) -> bytes:
    return np.asarray(values, float).tobytes(order="F")


def encode_predictors(x: Predictors, is_matrix: bool) -> dict[str, Any]:
    names = build_name_aliases(x.names)
    return {
        "values": encode_doubles(x.values),
        "row_count": len(x),
        "names": RObject("character", names),
        "is_matrix": is_matrix and not x.factors,
        "factors": {
            names[index]: _encode_levels(_list_level_aliases(levels), levels)
            for index, levels in x.factors.items()
        },
    }


def encode_outcome(y: Outcome) -> dict[str, Any]:
    levels = y.levels and _encode_levels(list_class_aliases(y.levels), y.levels)
    return {"values": encode_doubles(y.values), "levels": levels}


def _encode_levels(aliases: list[str], levels: Levels) -> dict[str, Any]:
    return {"labels": RObject("character", aliases), "ordered": levels.ordered}


def encode_candidates(candidates: Sequence[Candidate]) -> dict[str, list[Any]]:
    return {name: [candidate[name] for candidate in candidates] for name in candidates[0]}


def decode_candidates(table: RObject) -> list[Candidate]:
    columns = {name: _decode_column(column) for name, column in get_components(table).items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _decode_column(column: RObject) -> list[Any]:
    levels = column.get_attribute("levels")
    return [
        np.nan if value is None else RankedText(levels[value - 1], value) if levels else value
        for value in column.values
    ]


def convert_arguments(
    arguments: Mapping[str, Any], r_names: Collection[str], class_aliases: Mapping[Any, str]
) -> dict[str, Any]:
    """Return `arguments` for R: a dict is a list, or a named vector if its keys are classes.

    A name that is not among `r_names` takes the spelling with dots that is.
    """

    def convert_name(name: str) -> str:
        dotted = name.replace("_", ".")
        spellings = name, dotted, name.removesuffix("_"), dotted.removesuffix(".")
        return next((spelling for spelling in spellings if spelling in r_names), name)

    def convert_value(name: str, value: Any) -> Any:
        if isinstance(value, Mapping | pd.Series):
            keys = list(value.keys())
            if keys and all(key in class_aliases for key in keys):
                return pd.Series(value).rename(class_aliases)
        if isinstance(value, Mapping):
            return convert_arguments(value, r_names, class_aliases)
        if callable(value):
            raise TypeError(
                f"`{name}` is a Python function, which R cannot call. Pass data, or set it in an "
                "R file for `r_model`."
            )
        return value

    return {convert_name(as_text(k)): convert_value(k, value) for k, value in arguments.items()}
