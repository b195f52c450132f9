"""A formula with the levels and coefficients that were estimated from the training data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs import frames
from caretpy.inputs.formula.evaluation import (
    Evaluator,
    FittedTerm,
    Numbering,
    Scaling,
    encode_level_codes,
    is_cbind,
    read_call,
)
from caretpy.inputs.formula.layout import Coding, Layout
from caretpy.inputs.formula.syntax import (
    DOT,
    Call,
    Expression,
    deparse,
    format_variable,
    iterate_names,
    parse_formula,
)
from caretpy.inputs.formula.terms import Terms, expand_terms
from caretpy.inputs.tables import Predictors
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.factors import LOGICAL, Levels, as_factor
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.validation import format_close_matches


@dataclass(frozen=True, eq=False)
class Design:
    """Turns frames into the model matrix and the response of a formula.

    Attributes:
        variables: The columns that the formula names, with those of the response first.
        fitted_terms: By the text of a column or call, such as ``"poly(x, 2)"``: its `Levels`
            (`LOGICAL` for booleans), `Polynomials`, `Scaling` or `Numbering`. Variables with no
            entry are numeric.
        reproduces_caret_bugs: Whether it was fitted under `emulate`, and so has no `differences`.
    """

    formula: str
    variables: tuple[Any, ...]
    fitted_terms: dict[str, FittedTerm] = field(default_factory=dict)
    coding: Coding = field(default_factory=Coding)
    reproduces_caret_bugs: bool = False

    @classmethod
    def from_fitted_terms(
        cls, formula: str, fitted_terms: Mapping[str, FittedTerm], columns: Iterable[Any] = ()
    ) -> Design:
        """Build a design without data, as from R's ``terms``, ``xlevels`` and ``predvars``.

        `columns` are needed only if the formula still has a dot.
        """
        named = [
            name for side in parse_formula(formula) for name in iterate_names(side) if name != DOT
        ]
        available = _index_by_text(columns) or _index_by_text(dict.fromkeys(named))
        return cls(formula, _find_variables(formula, available), dict(fitted_terms))

    def __reduce__(self) -> tuple[Any, ...]:
        return Design, (
            self.formula,
            self.variables,
            self.fitted_terms,
            self.coding,
            self.reproduces_caret_bugs,
        )

    @property
    def differences(self) -> list[str]:
        """Where the model matrix deliberately differs from R's."""
        if self.reproduces_caret_bugs:
            return []
        differences = []
        if self._terms.has_empty_operand:
            differences.append(
                "The formula kept the terms on the right of `*` or `/`, whereas R drops them if "
                "there is no term on the left."
            )
        if any(map(self._has_unrecorded_state, self._calls.values())):
            differences.append(
                "Nested calls in the formula reuse the scaling and levels of the training data, "
                "whereas R estimates them again from `newdata`."
            )
        return differences

    @property
    def outcome(self) -> Any:
        """The name of the response's column, or None if the formula has no left side."""
        return None if self._terms.response is None else self.variables[0]

    @property
    def names(self) -> tuple[Any, ...]:
        """The names of the model matrix's columns."""
        return tuple(self._layout.names)

    @property
    def term_indices(self) -> list[int]:
        """The index of the term that gives each column, as R's ``assign`` but from 0."""
        indices = {term: k for k, term in enumerate(self._terms.terms)}
        return [indices[term] for term in self._layout.column_terms]

    @property
    def is_factor_term(self) -> list[bool]:
        """Whether each term is the main effect of a factor."""
        return [len(term) == 1 and term[0] in self._layout.factors for term in self._terms.terms]

    @property
    def has_intercept(self) -> bool:
        return self._terms.intercept

    @property
    def has_offset(self) -> bool:
        return bool(self._terms.offsets)

    @property
    def has_count_outcome(self) -> bool:
        """Whether the left side is ``cbind(successes, failures)``."""
        return is_cbind(self._terms.response)

    @property
    def variable_names(self) -> tuple[Any, ...]:
        """The names of the columns of `build_model_frame`."""
        return tuple(
            self._untransformed.get(i, format_variable(v)) for i, v in self._used_variables.items()
        )

    @property
    def untransformed_columns(self) -> list[Any]:
        """The columns that enter the model matrix as they are, and not through a call."""
        return list(self._untransformed.values())

    @property
    def inputs(self) -> list[Any]:
        """The columns that new data must have."""
        return self._find_columns([*self._used_variables.values(), *self._terms.offsets])

    def get_input_columns(self, names: Iterable[Any]) -> list[Any]:
        """Return the data columns on which the model matrix's columns `names` depend."""
        terms = dict(zip(self._layout.names, self._layout.column_terms, strict=True))
        indices = {index for name in names for index in terms.get(name, ())}
        return self._find_columns(
            tree for index, tree in self._used_variables.items() if index in indices
        )

    def evaluate_response(self, frame: pd.DataFrame) -> pd.Series:
        """Return the left side of the formula."""
        response = self._terms.response
        if response is None:
            raise ValueError(f'The formula {self.formula!r} needs an outcome, as in "y ~ .".')
        frame = self._require_columns(frame, [response])
        if isinstance(response, str):
            return frame[self.outcome]
        value = Evaluator(frame, self._columns, self.fitted_terms).evaluate_variable(response)
        if value.ndim > 1:
            raise ValueError(f"The outcome {format_variable(response)} must be one column.")
        return pd.Series(value, name=format_variable(response)).set_axis(frame.index)

    def evaluate_counts(self, frame: pd.DataFrame) -> FloatArray:
        """Return the two columns of the outcome ``cbind(successes, failures)``."""
        response = self._terms.response
        assert response is not None
        counts = np.asarray(self._evaluate_call(frame, response))
        if counts.shape[1] != 2 or (counts < 0).any():
            raise ValueError(
                f"The outcome {deparse(response)} must be two non-negative counts: "
                "cbind(successes, failures)."
            )
        return counts

    def evaluate_offset(self, frame: pd.DataFrame) -> FloatArray:
        """Return the sum of the ``offset()`` terms."""
        offsets = (self._evaluate_call(frame, call) for call in self._terms.offsets)
        return sum((np.asarray(offset, float) for offset in offsets), np.zeros(len(frame)))

    def _evaluate_call(self, frame: pd.DataFrame, call: Expression) -> pd.Series | FloatArray:
        frame = self._require_columns(frame, [call])
        return Evaluator(frame, self._columns, self.fitted_terms).evaluate_variable(call)

    def build_predictors(self, frame: pd.DataFrame) -> Predictors:
        """Return the model matrix of new data, with no intercept and NaN for a missing value."""
        frame, fitted_terms = self._require_columns(frame, self._calls.values()), self.fitted_terms
        if self.reproduces_caret_bugs:
            fitted_terms = dict(fitted_terms)
            for tree in map(_get_unrecorded_part, self._calls.values()):
                Evaluator(frame, self._columns, fitted_terms, is_fitting=True).evaluate_variable(
                    tree
                )
        evaluator = Evaluator(frame, self._columns, fitted_terms)
        return self._build_matrix(
            frame, {i: evaluator.evaluate_variable(v) for i, v in self._calls.items()}
        )

    def build_training_predictors(self, frame: pd.DataFrame, rows: IntArray) -> Predictors:
        """Return the model matrix of `rows` of the frame that the design was fitted to.

        As in R, calls use all rows, and ``poly`` gives the columns of its QR decomposition,
        which differ in the last bits from those that its recurrence gives new data.
        """
        evaluator = Evaluator(frame, self._columns, {}, is_fitting=True)
        computed = {
            i: evaluator.evaluate_variable(v).take(rows, axis=0) for i, v in self._calls.items()
        }
        return self._build_matrix(frame.take(rows), computed)

    def build_model_frame(self, frame: pd.DataFrame, is_training: bool = False) -> pd.DataFrame:
        """Return a column for each variable of the terms, with factors whole, as trees need."""
        if any(len(term) > 1 for term in self._terms.terms):
            raise ValueError(
                f"This model takes no interactions, but the formula is {self.formula!r}. Join "
                "the predictors with +."
            )
        frame = self._require_columns(frame, self._used_variables.values())
        table = frames.select_named_columns(frame, self.untransformed_columns)
        if not self._calls:
            return table
        fitted_terms = {} if is_training else self.fitted_terms
        evaluator = Evaluator(frame, self._columns, fitted_terms, is_training)
        computed = {}
        for tree in self._calls.values():
            if (value := evaluator.evaluate_variable(tree)).ndim > 1:
                raise ValueError(
                    f"This model takes one column for each variable, unlike {deparse(tree)}."
                )
            computed[deparse(tree)] = value.array if isinstance(value, pd.Series) else value
        return table.assign(**computed)[list(self.variable_names)]

    def find_incomplete_rows(self, frame: pd.DataFrame) -> BoolArray:
        """Return a mask of the rows that ``na.omit`` drops. Subtracted variables count too."""
        variables = self._terms.variables
        names = {self._columns[v] for v in variables if isinstance(v, str)}
        is_used = [name in names for name in frame.columns.tolist()]
        untransformed = frame if all(is_used) else frame.loc[:, is_used]
        evaluator = Evaluator(frame, self._columns, {}, is_fitting=True)
        calls = [
            pd.isna(evaluator.evaluate_variable(v)) for v in variables if not isinstance(v, str)
        ]
        return np.asarray(
            np.column_stack([untransformed.isna().to_numpy(bool), *calls]).any(axis=1)
        )

    def drop_unused_levels(self, frame: pd.DataFrame, rows: IntArray, text_only: bool) -> Design:
        """Drop the levels that are absent from `rows`; if `text_only`, only those of text."""
        fitted_terms = dict(self.fitted_terms)
        evaluator = Evaluator(frame, self._columns, {}, is_fitting=True)
        for variable in self._used_variables.values() if fitted_terms else ():
            text = format_variable(variable)
            if isinstance(levels := fitted_terms.get(text), Levels) and levels is not LOGICAL:
                column = pd.Series(evaluator.evaluate_variable(variable))
                if not text_only or column.dtype != "category":
                    fitted_terms[text] = as_factor(column.take(rows), drop_unused=True)[1]
        return (
            self if fitted_terms == self.fitted_terms else replace(self, fitted_terms=fitted_terms)
        )

    @cached_property
    def _columns(self) -> dict[str, Any]:
        return _index_by_text(self.variables)

    @cached_property
    def _terms(self) -> Terms:
        return expand_terms(parse_formula(self.formula), self._columns, self.reproduces_caret_bugs)

    @cached_property
    def _used_variables(self) -> dict[int, Expression]:
        variables = self._terms.variables
        return {i: variables[i] for i in chain.from_iterable(self._terms.terms)}

    @cached_property
    def _untransformed(self) -> dict[int, Any]:
        columns = self._columns
        return {i: columns[v] for i, v in self._used_variables.items() if isinstance(v, str)}

    @cached_property
    def _calls(self) -> dict[int, Expression]:
        return {i: v for i, v in self._used_variables.items() if not isinstance(v, str)}

    @cached_property
    def _layout(self) -> Layout:
        fitted_terms = {
            i: self.fitted_terms.get(format_variable(v))
            for i, v in self._used_variables.items()
            if self.fitted_terms
        }
        factors = {i: levels for i, levels in fitted_terms.items() if isinstance(levels, Levels)}
        return Layout(self._terms, self._untransformed, factors, self.coding)

    def _has_unrecorded_state(self, tree: Expression) -> bool:
        """Whether `tree` has a nested ``scale``, or numbers the levels that a call finds."""
        text = deparse(_get_unrecorded_part(tree))
        return any(
            call in text
            for call, state in self.fitted_terms.items()
            if isinstance(state, Scaling) or (isinstance(state, Numbering) and "factor(" in call)
        )

    def _find_columns(self, trees: Iterable[Expression]) -> list[Any]:
        return list(
            dict.fromkeys(self._columns[name] for tree in trees for name in iterate_names(tree))
        )

    def _require_columns(self, frame: pd.DataFrame, trees: Iterable[Expression]) -> pd.DataFrame:
        """Return `frame` if it has all the columns that `trees` name."""
        names = self._find_columns(trees)
        if not all(name in frame.columns for name in names):
            frames.select_named_columns(frame, names)
        return frame

    def _build_matrix(self, frame: pd.DataFrame, computed: Mapping[int, Any]) -> Predictors:
        layout, factors = self._layout, self._layout.factors
        known_levels = {
            layout.positions[i]: levels for i, levels in factors.items() if i in self._untransformed
        }
        untransformed = frames.read_new_predictors(frame, self.untransformed_columns, known_levels)
        numbers = {i: self._encode_call_value(value, i) for i, value in computed.items()}
        x = Predictors(layout.build_matrix(untransformed.values, numbers), self.names)
        return x if x.values is untransformed.values else frames.require_finite(x)

    def _encode_call_value(self, value: pd.Series | FloatArray, index: int) -> FloatArray:
        """Return a call's numbers, or its codes if training found it to be a factor."""
        text = format_variable(self._calls[index])
        if index in self._layout.factors:
            return encode_level_codes(pd.Series(value, name=text), self._layout.factors[index])
        if isinstance(value, pd.Series):
            raise TypeError(f"{text} gave numbers in training, but gives labels for these data.")
        return value


def _get_unrecorded_part(tree: Expression) -> Expression:
    """R records the state of ``poly`` and ``scale`` only where they are the outermost call."""
    if isinstance(tree, Call) and tree.function in ("poly", "scale"):
        return read_call(tree)[0]
    return tree


def fit_design(
    formula: str,
    frame: pd.DataFrame,
    drop_unused: bool,
    coding: Coding | None = None,
    allows_offset: bool = False,
) -> Design:
    """Estimate from `frame` the levels and coefficients that `formula` needs.

    >>> frame = pd.DataFrame({"y": [1, 2, 4], "dose": [1, 10, 100], "arm": ["a", "b", "a"]})
    >>> design = fit_design("y ~ arm * log10(dose)", frame, drop_unused=True)
    >>> design.build_predictors(frame).to_frame()
       armb  log10(dose)  armb:log10(dose)
    0   0.0          0.0               0.0
    1   1.0          1.0               1.0
    2   0.0          2.0               0.0
    """
    variables = _find_variables(formula, _index_by_text(frame.columns.tolist()))
    design = Design(
        formula, variables, {}, coding or Coding(), current_emulation.get().reproduces_caret_bugs
    )
    if design.has_offset and not allows_offset:
        raise ValueError(
            f"The formula {formula!r} has an offset(), which only the functions lm and glm take."
        )
    for call in filter(is_cbind, design._calls.values()):
        raise ValueError(f"{deparse(call)} cannot be a predictor. Join its columns with +.")
    evaluator = Evaluator(frame, design._columns, design.fitted_terms, is_fitting=True)
    for offset in design._terms.offsets:
        evaluator.evaluate_variable(offset)
    if not isinstance(response := design._terms.response, str | None):
        evaluator.evaluate_variable(response)
    used = set(design.untransformed_columns)
    non_numeric = [str(name) for name in _find_non_numeric_columns(frame) if name in used]
    for variable in (*non_numeric, *design._calls.values()):
        value = evaluator.evaluate_variable(variable)
        if isinstance(value, pd.Series):
            levels = LOGICAL if frames.is_logical(value) else as_factor(value, drop_unused)[1]
            design.fitted_terms[format_variable(variable)] = levels
    factors = [name for name, term in design.fitted_terms.items() if isinstance(term, Levels)]
    for name in design.coding.contrasts.keys() - set(factors):
        raise ValueError(
            f"`contrasts` names {name!r}, which is not a factor of the formula."
            + format_close_matches(name, factors)
        )
    return design


def _find_non_numeric_columns(frame: pd.DataFrame) -> Sequence[Any]:
    dtypes = frame.dtypes.tolist()
    non_numeric = {
        dtype for dtype in set(dtypes) if not isinstance(dtype, np.dtype) or dtype.kind not in "fiu"
    }
    return frame.columns[[dtype in non_numeric for dtype in dtypes]].tolist() if non_numeric else []


def _index_by_text(columns: Iterable[Any]) -> dict[str, Any]:
    names = list(columns)
    by_text = dict(zip(map(str, names), names, strict=True))
    if len(by_text) < len(names):
        duplicate = next(name for name in names if by_text[str(name)] is not name)
        raise ValueError(
            f"Two columns have the name {str(duplicate)!r} as text. Rename one of them."
        )
    return by_text


def _find_variables(formula: str, columns: Mapping[str, Any]) -> tuple[Any, ...]:
    """Return the `columns` that `formula` names, in an order that keeps the meaning of its dot."""
    left, right = (list(iterate_names(side)) for side in parse_formula(formula))
    for name in (*left, *(name for name in right if name != DOT)):
        if name not in columns:
            raise ValueError(
                f"The formula names {name!r}, which is not a column of the data."
                + format_close_matches(name, columns.values())
            )
    texts = dict.fromkeys((*left, *(columns if DOT in right else right)))
    return tuple(map(columns.__getitem__, texts))
