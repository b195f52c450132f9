"""Syntactic aliases for column names and class labels that caret would reject or rewrite."""

import re
from dataclasses import replace
from typing import Any

from caretpy.rcompat.factors import Levels, collation_key
from caretpy.rcompat.formats import make_numbered_names
from caretpy.rcompat.session import activate_stream
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.result import Train

_RESERVED = {
    *("if", "else", "repeat", "while", "function", "for", "in", "next", "break"),
    *("TRUE", "FALSE", "NULL", "NA", "Inf", "NaN", ".outcome"),
}
_PRED_COLUMNS = ("pred", "obs", "weights", "rowIndex", "Resample")


def is_syntactic_name(name: Any) -> bool:
    """Whether R can use `name` as a variable without quoting it."""
    return (
        isinstance(name, str)
        and name not in _RESERVED
        and re.fullmatch(r"([A-Za-z]|\.[A-Za-z_])[A-Za-z0-9._]*", name) is not None
    )


def build_column_aliases(data: Dataset) -> dict[Any, str]:
    """Map each column to its name in R: V1, V2, ... unless all names are syntactic.

    caret pastes names into formulas, so R would evaluate a non-syntactic name as code.
    """
    names = data.x.names
    all_syntactic = all(map(is_syntactic_name, names))
    return {name: name if all_syntactic else f"V{j + 1}" for j, name in enumerate(names)}


def build_class_aliases(fit: Train) -> dict[Any, str]:
    """Map each class to its label in R, which must be syntactic if `classProbs` is set.

    Aliases preserve the labels' sort order, and therefore the folds.
    """
    levels = fit.schema.levels
    if levels is None:
        return {}
    texts, reserved_columns = levels.texts, {*_PRED_COLUMNS, *fit.bestTune}
    if not fit.control.classProbs or all(
        is_syntactic_name(text) and text not in reserved_columns for text in texts
    ):
        return dict(zip(levels.labels, texts, strict=True))
    assert fit.start is not None
    with activate_stream(fit.start):  # for the fit's collation locale
        return dict(zip(levels.labels, build_ordered_aliases("class", texts), strict=True))


def build_ordered_aliases(prefix: str, texts: list[str]) -> list[str]:
    """Return a numbered name for each of `texts`, such that the names sort as the texts do."""
    aliases = make_numbered_names(prefix, range(1, len(texts) + 1))
    alias_by_text = dict(zip(sorted(texts, key=collation_key), aliases, strict=True))
    return [alias_by_text[text] for text in texts]


def is_formula_safe(data: Dataset, class_aliases: dict[Any, str]) -> bool:
    """Return whether R can receive the formula itself, rather than its design matrix.

    caretpy's parser has accepted the formula, so it calls only allowed functions. Without quotes or
    escapes, R parses it identically.
    """
    return (
        data.design is not None
        and not data.design.coding.contrasts
        and all(map(is_syntactic_name, data.design.variables))
        and not set(data.design.formula) & set("`'\"\\#;")
        and all(label == alias for label, alias in class_aliases.items())
    )


def relabel_levels(levels: Levels | None, class_aliases: dict[Any, str]) -> Levels | None:
    return levels and replace(levels, labels=tuple(class_aliases.values()))
