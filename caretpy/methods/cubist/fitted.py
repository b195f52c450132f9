"""The fitted model, with the fields and printouts of R's ``cubist`` object."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Predictors
from caretpy.methods.cubist.encoding import UNUSED_LEVEL, Encoding
from caretpy.methods.cubist.library import run_prediction
from caretpy.methods.cubist.model_text import (
    Condition,
    Rule,
    RuleModel,
    format_member,
    format_model,
    parse_model,
)
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.formats import format_number, round_to_digits
from caretpy.runtime.arrays import FloatArray

_MAX_PRINTED_MEMBER_COUNT = 20
_SPLIT_COLUMNS = "committee rule variable dir value category type percentile"


class CubistSummary(str):
    """The text of R's ``summary.cubist``, which is displayed without quotes."""

    def __repr__(self) -> str:
        return str(self)


@dataclass(frozen=True, eq=False, repr=False)
class Cubist:
    """A committee of rule sets, and the training rows that serve as neighbours.

    Attributes:
        model: The C core's model text, with the aliases of `encoding`.
        maxd: The distance beyond which a training row is no neighbour.
        x, y: The training rows, with factors as level codes.
        var_names, var_levels: The predictors' names, and the levels of the factor columns.
        control: The result of `cubistControl`.
        call: The call that R prints.
        output: The rules and their training error, as text. Empty in a resample's model.
        caseWeights: Whether the rows were weighted.
        omits_last_usage: Whether `usage` reproduces R's bug, as under `emulate`.
    """

    model: str
    maxd: float
    encoding: Encoding
    x: FloatArray
    y: FloatArray
    var_names: tuple[Any, ...]
    var_levels: dict[int, Levels]
    control: dict[str, Any]
    call: str = ""
    output: str = ""
    caseWeights: bool = False
    omits_last_usage: bool = False

    @cached_property
    def parsed(self) -> RuleModel:
        return parse_model(self.model, self.encoding)

    @cached_property
    def _member_texts(self) -> list[str]:
        return [format_member(rules) for rules in self.parsed.members]

    @cached_property
    def _training_rows(self) -> bytes:
        return self.encoding.format_rows(self.x, self.y)

    @property
    def committees(self) -> int:
        return len(self.parsed.members)

    @property
    def dims(self) -> tuple[int, ...]:
        return self.x.shape

    def predict_rows(self, x: Predictors, committee_count: int, neighbor_count: int) -> FloatArray:
        """Predict from the first `committee_count` members, which do not depend on later ones."""
        if not len(x):
            return np.empty(0)
        members = self._member_texts[:committee_count]
        return run_prediction(
            self.encoding.format_schema(),
            self._training_rows if neighbor_count else b"",
            format_model(self.parsed, members, neighbor_count, self.maxd),
            x.shared("cubist rows", lambda: self.encoding.format_rows(x.values), self.encoding),
            len(x),
        )

    def _iterate_rules(self) -> Iterator[tuple[int, int, Rule]]:
        """Yield each rule after its member's number and its own, from 1 as in `output`."""
        for member_number, rules in enumerate(self.parsed.members, 1):
            for rule_number, rule in enumerate(rules, 1):
                yield member_number, rule_number, rule

    @property
    def usage(self) -> pd.DataFrame:
        """The percentage of covered rows whose rule tests a predictor, or has a slope for it."""
        counts, total = np.zeros((len(self.var_names), 2)), 0
        for *_, rule in self._iterate_rules():
            counts[[condition.column for condition in rule.conditions], 0] += rule.row_count
            counts[list(rule.slopes), 1] += rule.row_count
            total += rule.row_count
        is_reported = counts >= 0.01 * total
        percentages = np.rint(100 * counts / max(total, 1)) * is_reported
        order = np.lexsort((-counts[:, 1], -counts[:, 0]))
        listed = order[is_reported.any(axis=1)[order]]
        if self.omits_last_usage:
            percentages[listed[-1:]] = 0
            listed = listed[:-1]
        order = np.concatenate([listed, np.setdiff1d(order, listed)])
        table = pd.DataFrame(percentages[order], columns=["Conditions", "Model"])
        return table.assign(Variable=[self.var_names[column] for column in order])

    @property
    def coefficients(self) -> pd.DataFrame:
        """A row for each rule: its intercept, its slopes or NaN, and its numbers."""
        columns = range(len(self.var_names))
        rows = [
            [rule.intercept, *(rule.slopes.get(j, np.nan) for j in columns), *numbers]
            for *numbers, rule in self._iterate_rules()
        ]
        return pd.DataFrame(rows, columns=["(Intercept)", *self.var_names, "committee", "rule"])

    @property
    def splits(self) -> pd.DataFrame | None:
        """A row for each condition, or None if there is none. R omits the tests of one level."""
        rows = [
            [*numbers, self.var_names[condition.column], *self._describe_condition(condition)]
            for *numbers, rule in self._iterate_rules()
            for condition in rule.conditions
            if condition.operator != "="
        ]
        return pd.DataFrame(rows, columns=_SPLIT_COLUMNS.split()) if rows else None

    def _describe_condition(self, condition: Condition) -> list[Any]:
        if condition.levels:
            labels = self.list_level_texts(condition.column)
            category = ",".join(labels[index] for index in condition.levels)
            return ["", np.nan, category, "type3", np.nan]
        column = self.x[:, condition.column]
        percentile = np.nan if np.isnan(column).any() else np.mean(column <= condition.cut)
        return [condition.operator, condition.cut, "", "type2", percentile]

    def list_level_texts(self, column: int) -> list[str]:
        """Return the label of each declared level of the factor `column`."""
        texts = self.var_levels[column].texts
        codes = self.encoding.level_codes[column]
        return ["NA" if code == UNUSED_LEVEL else texts[code] for code in codes]

    def summary(self) -> CubistSummary:
        """Return the rules, their training error and the usage of the predictors."""
        return CubistSummary(f"\nCall:\n{self.call}\n\n{self.output}")

    def __repr__(self) -> str:
        rule_counts = [len(rules) for rules in self.parsed.members]
        counts_text = ", ".join(map(str, rule_counts[:_MAX_PRINTED_MEMBER_COUNT]))
        counts_text += " ..." * (len(rule_counts) > _MAX_PRINTED_MEMBER_COUNT)
        options = ["unbiased rules"] if self.control["unbiased"] else []
        if self.control["extrapolation"] < 1:
            options.append(f"{_format_percentage(self.control['extrapolation'])} extrapolation")
        if self.control["sample"] > 0:
            options.append(f"{_format_percentage(self.control['sample'])} sub-sampling")
        lines = [
            f"\nCall:\n{self.call}\n",
            f"Number of samples: {self.dims[0]} \nNumber of predictors: {self.dims[1]} \n",
            *["Case weights used\n"] * self.caseWeights,
            f"Number of committees: {self.committees} ",
            f"Number of rules{' per committee' * (self.committees > 1)}: {counts_text} ",
            f"Other options: {', '.join(options)}" if options else "",
        ]
        return "\n".join(lines)


def _format_percentage(fraction: float) -> str:
    return f"{format_number(round_to_digits(100 * fraction, 1))}%"
