"""Factors as columns of 0 and 1: caret's ``dummyVars`` and ``class2ind``."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs import frames
from caretpy.inputs.contrasts import build_indicator_matrix
from caretpy.inputs.formula import LOGICAL, Coding, Design, fit_design
from caretpy.inputs.formula.syntax import DOT, deparse, iterate_names, parse_formula
from caretpy.inputs.schema import Schema
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.factors import MISSING, Levels, as_factor
from caretpy.rcompat.printing import RPrintMixin
from caretpy.runtime.validation import format_quoted_list, validate_bool

LEVELS_OF_NEWDATA = Levels(())
"""In an encoding read from R, stands for the levels of a text column, which R does not save."""


@dataclass(frozen=True, eq=False, repr=False)
class DummyVars(RPrintMixin):
    """The encoding that `dummyVars` fitted.

    Attributes:
        form: The formula.
        vars: The columns that it names.
        lvls: The levels of those that are factors, whose names are `facVars`.
    """

    design: Design
    form: str
    vars: list[Any]
    lvls: dict[Any, list[Any]]
    sep: str | None
    levelsOnly: bool
    fullRank: bool

    @property
    def facVars(self) -> list[Any]:
        return list(self.lvls)

    @property
    def schema(self) -> Schema:
        """The formula whose variables new data must have."""
        return Schema((), design=self.design)

    def predict(self, newdata: Any) -> pd.DataFrame:
        """Return the encoded predictors of `newdata`. A missing label gives missing dummies."""
        frame = frames.as_frame(newdata, "newdata")
        design = self.design
        unknown = [
            text
            for text, term in design.fitted_terms.items()
            if isinstance(term, Levels) and not term.labels
        ]
        if not unknown:
            return design.build_predictors(frame).to_frame(frame.index)
        found = fit_design(f"~ {deparse(parse_formula(design.formula).right)}", frame, False)
        levels = {k: v for k, v in found.fitted_terms.items() if k in unknown}
        design = replace(design, fitted_terms=design.fitted_terms | levels)
        # R separates only the names of the factors whose levels it saved.
        plain_names = replace(design, coding=Coding(design.coding.every_level)).names
        names = [
            plain if set(design.get_input_columns([name])) <= set(unknown) else name
            for name, plain in zip(design.names, plain_names, strict=True)
        ]
        return design.build_predictors(frame).to_frame(frame.index).set_axis(names, axis=1)

    def __str__(self) -> str:
        left, right = parse_formula(self.form)
        formula = f"~{deparse(right)}" if left is None else f"{deparse(left)} ~ {deparse(right)}"
        lines = [
            "Dummy Variable Object\n",
            f"Formula: {formula}",
            f"{len(self.vars)} variables, {len(self.lvls)} factors",
        ]
        if self.levelsOnly:
            lines.append("Factor variable names will be removed")
        elif self.sep is not None:
            lines.append(f"Variables and levels will be separated by '{self.sep}'")
        lines.append(f"A {'full' if self.fullRank else 'less than full'} rank encoding is used")
        return "\n".join(lines)


def dummyVars(
    formula: str,
    data: Any,
    sep: str | None = ".",
    levelsOnly: bool = False,
    fullRank: bool = False,
) -> DummyVars:
    """Fit an encoding of the factors on the right of `formula` as dummy variables.

    Every declared level gets a column, used or not. Ordered factors get polynomial contrasts.

    Args:
        sep: The separator between a factor's name and its level.
        levelsOnly: Name the dummies by their levels alone, which must then all differ.
        fullRank: Leave out each factor's first level, as a linear model needs.

    >>> from caretpy import data
    >>> breaks = data("warpbreaks")
    >>> dummyVars("breaks ~ .", breaks).predict(breaks.head(1))
       wool.A  wool.B  tension.L  tension.M  tension.H
    0     1.0     0.0        1.0        0.0        0.0
    """
    if not isinstance(sep, str | None):
        raise TypeError(f"`sep` must be text or None, not {sep!r}.")
    frame = frames.as_frame(data, "data")
    coding = Coding(
        not validate_bool(fullRank, "fullRank"), sep or "", validate_bool(levelsOnly, "levelsOnly")
    )
    design = fit_design(formula, frame, drop_unused=False, coding=coding)
    named = [name for side in parse_formula(formula) for name in iterate_names(side) if name != DOT]
    by_text = {str(name): name for name in design.variables}
    variables = [by_text[text] for text in dict.fromkeys([*named, *by_text])]
    factors = {name: levels for name in variables if (levels := _find_levels(frame[name], design))}
    if levelsOnly:
        _require_distinct_levels(
            [factors[name] for name in design.untransformed_columns if name in factors]
        )
    lvls = {name: list(levels.labels) for name, levels in factors.items()}
    return DummyVars(design, formula, variables, lvls, sep, levelsOnly, fullRank)


def _find_levels(column: pd.Series, design: Design) -> Levels | None:
    """Return the levels of a factor, even if it is the outcome or the formula subtracts it."""
    fitted_term = design.fitted_terms.get(str(column.name))
    if isinstance(fitted_term, Levels):
        return None if fitted_term is LOGICAL else fitted_term
    is_text = pd.api.types.infer_dtype(column) in ("categorical", "string")
    return as_factor(column)[1] if is_text else None


def _require_distinct_levels(factors: list[Levels]) -> None:
    counts = Counter(text for levels in factors for text in levels.texts)
    if duplicates := [text for text, count in counts.items() if count > 1]:
        raise ValueError(
            "`levelsOnly` needs distinct levels, but several factors have "
            f"{format_quoted_list(duplicates)}. Rename those levels, or leave `levelsOnly` off."
        )


def class2ind(x: Any, drop2nd: bool = False) -> pd.DataFrame | pd.Series:
    """Return a column of 0 and 1 for each class in `x`, and missing values for a missing label.

    With `drop2nd` and two classes, return only the first column, as a series.

    >>> class2ind(["yes", "no", "yes"])
        no  yes
    0  0.0  1.0
    1  1.0  0.0
    2  0.0  1.0
    """
    column = frames.as_series(x, "x")
    y = frames.read_outcome(column, "x")
    if y.levels is None:
        raise TypeError('`x` holds numbers. If they are classes, use `.astype("category")`.')
    table = build_indicator_matrix(np.where(y.values == MISSING, np.nan, y.values), y.levels)
    frame = pd.DataFrame(table, index=column.index, columns=list(y.levels.labels))
    if current_emulation.get().reproduces_caret_bugs:
        frame = frame.dropna()
    return frame.iloc[:, 0] if validate_bool(drop2nd, "drop2nd") and y.n_classes == 2 else frame
