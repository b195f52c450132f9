"""The columns of a model matrix: their names, and their construction from the variables.

The variables are first stacked into a *basis* matrix: the untransformed columns, then each call's
values and each factor's dummies or contrasts. Every column of the model matrix is a product of
basis columns, so all terms of one order are computed in one vectorized operation.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from caretpy.inputs.contrasts import (
    Contrasts,
    build_contrast_matrix,
    build_contrast_table,
    build_indicator_matrix,
    get_contrast_suffixes,
    read_contrasts,
)
from caretpy.inputs.formula.evaluation import count_columns
from caretpy.inputs.formula.syntax import format_variable
from caretpy.inputs.formula.terms import Term, Terms
from caretpy.rcompat.factors import LOGICAL, Levels
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.memory import require_memory
from caretpy.runtime.validation import format_quoted_list

MAX_COLUMNS = 500_000

Block = tuple[int, bool]
"""A variable's index, and whether it has a dummy for every level rather than contrasts."""


@dataclass(frozen=True)
class Coding:
    """How factors become columns. The defaults are ``model.matrix``'s; `dummyVars` has others.

    Attributes:
        every_level: Give an unordered factor a dummy for its first level too.
        sep: The separator between a column's name and its level, in a main effect.
        levels_only: Name such a dummy by its level alone.
        contrasts: By variable, the contrasts that replace the default ones.
    """

    every_level: bool = False
    sep: str = ""
    levels_only: bool = False
    contrasts: dict[str, Contrasts] = field(default_factory=dict)

    @classmethod
    def from_contrasts(cls, contrasts: Any) -> Coding:
        """Return the coding for the user's argument `contrasts`, which may be None."""
        if not isinstance(contrasts, Mapping | None):
            raise TypeError(
                f'`contrasts` must be a dict such as {{"arm": "contr.sum"}}, not {contrasts!r}.'
            )
        items = (contrasts or {}).items()
        return cls(contrasts={str(name): read_contrasts(value, name) for name, value in items})


class Layout:
    """The names of a model matrix's columns, and the basis columns that each one multiplies.

    Args:
        untransformed: The names of the untransformed columns, by variable index in `terms`.
        factors: The levels of the categorical variables, by variable index.
    """

    def __init__(
        self,
        terms: Terms,
        untransformed: Mapping[int, Any],
        factors: Mapping[int, Levels],
        coding: Coding,
    ) -> None:
        self.terms, self.untransformed, self.factors, self.coding = (
            terms,
            untransformed,
            factors,
            coding,
        )
        self.contrast_tables = {
            index: build_contrast_table(coding.contrasts[name], levels, name)
            for index, levels in factors.items()
            if (name := format_variable(terms.variables[index])) in coding.contrasts
        }
        self.positions = {index: j for j, index in enumerate(untransformed)}
        self.blocks: dict[Block, range] = {}
        self.basis_names = list(map(str, untransformed.values()))
        self.names: list[Any] = []
        self.column_terms: list[Term] = []
        products = defaultdict(list)
        full = set(self._iterate_full_blocks())
        for term in terms.terms:
            if len(term) == 1 and term[0] in untransformed and term[0] not in factors:
                products[1].append(self.positions[term[0]])
                self.names.append(untransformed[term[0]])
            else:
                products[len(term)] += self._add_term([(i, (term, i) in full) for i in term])
            self.column_terms += [term] * (len(self.names) - len(self.column_terms))
        self.products = [
            np.array(basis_indices, int).reshape(-1, order)
            for order, basis_indices in products.items()
        ]
        if len(set(self.names)) < len(self.names):
            self._number_repeated_names(products[1])

    def _iterate_full_blocks(self) -> Iterator[tuple[Term, int]]:
        """Yield each (term, factor) that needs a dummy for every level.

        Contrasts are enough if an earlier term spans what is left of this one without the factor.
        For a main effect that is the intercept; if there is none, the first factor spans it.
        """
        needs_intercept = not self.terms.intercept
        earlier: dict[int, list[Term]] = defaultdict(list)
        for term in self.terms.terms if self.factors else ():
            for i in filter(self.factors.__contains__, term):
                rest = set(term) - {i}
                if (
                    needs_intercept
                    or (self.coding.every_level and not self.factors[i].ordered)
                    or (rest and not any(map(rest.issubset, earlier[min(rest)])))
                ):
                    yield term, i
                needs_intercept = False
            for i in term:
                earlier[i].append(term)

    def _add_term(self, blocks: Sequence[Block]) -> list[int]:
        """Name the columns of one term, and return their factors' positions in the basis."""
        spans = [self._locate_block(block) for block in blocks]
        if len(self.names) + math.prod(map(len, spans)) > MAX_COLUMNS:
            raise ValueError(
                f"The formula makes more than {MAX_COLUMNS:,} columns. {self._format_size_advice()}"
            )
        columns = [
            basis_indices[::-1] for basis_indices in product(*spans[::-1])
        ]  # the first variable varies fastest
        index, is_full = blocks[0]
        levels = self.factors.get(index, LOGICAL)
        if len(blocks) == 1 and index in self.untransformed and levels.texts != LOGICAL.texts:
            prefix = (
                "" if self.coding.levels_only else f"{self.untransformed[index]}{self.coding.sep}"
            )
            if is_full or not (levels.ordered or index in self.contrast_tables):
                self.names += [prefix + text for text in levels.texts[not is_full :]]
                return list(spans[0])
        self.names += [
            ":".join(self.basis_names[j] for j in basis_indices) for basis_indices in columns
        ]
        return [j for basis_indices in columns for j in basis_indices]

    def _locate_block(self, block: Block) -> range:
        """Return the positions of `block` in the basis, appending it on first use."""
        index, is_full = block
        if index in self.untransformed and index not in self.factors:
            return range(self.positions[index], self.positions[index] + 1)
        if block not in self.blocks:
            variable, start = self.terms.variables[index], len(self.basis_names)
            if index in self.contrast_tables and not is_full:
                suffixes = self.contrast_tables[index].columns.tolist()
            elif index in self.factors:
                levels = self.factors[index]
                suffixes = levels.texts if is_full else get_contrast_suffixes(levels)
            else:
                count = count_columns(variable)
                suffixes = [str(j + 1) for j in range(count)] if count > 1 else [""]
            self.basis_names += [format_variable(variable) + suffix for suffix in suffixes]
            self.blocks[block] = range(start, len(self.basis_names))
        return self.blocks[block]

    def _number_repeated_names(self, main_effects: Sequence[int]) -> None:
        """The dummy for level 1 of ``X1`` must not take the name of a column ``X11``."""
        input_columns = {k for k, j in enumerate(main_effects) if j < len(self.untransformed)}
        used_names = {self.names[k] for k in input_columns}
        for k, name in enumerate(self.names):
            count = 0
            while k not in input_columns and self.names[k] in used_names:
                count += 1
                self.names[k] = f"{name}.{count}"
            used_names.add(self.names[k])

    def _format_size_advice(self) -> str:
        by_size = sorted(self.factors, key=lambda index: -len(self.factors[index]))
        largest = [format_variable(self.terms.variables[index]) for index in by_size[:3]]
        advice = (
            f", or drop, or merge levels of, the largest factors ({format_quoted_list(largest)})"
            if largest
            else ""
        )
        return f"Use fewer interactions{advice}."

    def build_matrix(
        self, untransformed: FloatArray, computed: Mapping[int, FloatArray]
    ) -> FloatArray:
        """Return the model matrix, from the input columns and call values. Factors are codes."""
        if not self.blocks and len(self.products) == 1 and self.products[0].shape[1] == 1:
            return untransformed
        require_memory(
            2
            * 8
            * len(untransformed)
            * (len(self.basis_names) + len(self.names)),  # in parts, and joined
            f"The formula's {len(self.names):,} columns of {len(untransformed):,} rows",
            self._format_size_advice(),
        )
        parts = [untransformed]
        for index, is_full in self.blocks:
            values = (
                untransformed[:, self.positions[index]]
                if index in self.untransformed
                else computed[index]
            )
            if index in self.contrast_tables and not is_full:
                values = self.contrast_tables[index].reindex(values).to_numpy()
            elif index in self.factors:
                values = (build_indicator_matrix if is_full else build_contrast_matrix)(
                    values, self.factors[index]
                )
            parts.append(values)
        basis = np.column_stack(parts)
        columns = [np.empty((len(untransformed), 0))]
        for positions in self.products:
            columns.append(basis.take(positions[:, 0], axis=1))
            for factor_positions in positions.T[1:]:
                columns[-1] *= basis.take(factor_positions, axis=1)
        return np.ascontiguousarray(np.hstack(columns))
