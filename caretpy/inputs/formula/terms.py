"""R's term algebra: from the tree of a formula to its terms, in R's order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from caretpy.inputs.formula.syntax import (
    DOT,
    Call,
    Chain,
    Constant,
    Expression,
    Prefixed,
    Sides,
    deparse,
    iterate_names,
)

MAX_INTERACTION_SIZE = 2_000_000  # variables in one interaction: `.^2` on 1,000 columns

Term = tuple[int, ...]
"""The indices in `Terms.variables` of the variables that are multiplied, in increasing order."""

TermSet = dict[Term, None]  # an insertion-ordered set


@dataclass(frozen=True)
class Terms:
    """The result of R's ``terms`` for a formula.

    Attributes:
        variables: Columns and calls, as first mentioned. They include the response, and those
            that were only subtracted.
        terms: Main effects, then pairs, and so on.
        has_empty_operand: Whether ``*`` or ``/`` has no term on its left, as in ``1 * a``.
    """

    response: Expression | None
    variables: list[Expression]
    terms: list[Term]
    intercept: bool
    has_empty_operand: bool = False

    @property
    def offsets(self) -> list[Call]:
        """The ``offset()`` calls, which are variables of no term."""
        return [v for v in self.variables if isinstance(v, Call) and v.function == "offset"]


def expand_terms(
    sides: Sides, columns: Iterable[str], reproduces_caret_bugs: bool = False
) -> Terms:
    """Expand a formula into terms. A dot means the `columns` that are not in the response.

    With `reproduces_caret_bugs`, ``1 * a`` and ``1 / a`` have no terms, as in R.
    """
    in_response = set(iterate_names(sides.left))
    expander = _TermExpander(
        [name for name in columns if name not in in_response], reproduces_caret_bugs
    )
    response = {} if sides.left is None else expander.add_main_effects([sides.left])
    terms = _remove_terms(expander.expand_tree(sides.right), response)
    variables, ordered = list(expander.variable_indices), sorted(terms, key=len)
    return Terms(sides.left, variables, ordered, expander.intercept, expander.has_empty_operand)


class _TermExpander:
    """Expands a tree, indexing variables in order of appearance and tracking the intercept."""

    def __init__(self, dot: Sequence[str], reproduces_caret_bugs: bool) -> None:
        self.dot = dot
        self.reproduces_caret_bugs = reproduces_caret_bugs
        self.has_empty_operand = False
        self.variable_indices: dict[Expression, int] = {}
        self.intercept = True

    def add_main_effects(self, variables: Iterable[Expression]) -> TermSet:
        variable_indices = self.variable_indices
        return {
            (variable_indices.setdefault(variable, len(variable_indices)),): None
            for variable in variables
        }

    def expand_tree(self, tree: Expression, adding: bool = True) -> TermSet:
        """Return the terms of `tree`. Where it is being subtracted, 0 and 1 swap meanings."""
        match tree:
            case Call(function="offset"):
                self.add_main_effects([tree])
                return {}
            case str() | Call():
                return self.add_main_effects(self.dot if tree == DOT else [tree])
            case Constant(0 | 1):
                self.intercept = bool(tree.value) == adding
                return {}
            case Prefixed("(" | "+", operand):
                return self.expand_tree(operand, adding)
            case Prefixed("-", operand):
                self.expand_tree(operand, not adding)
                return {}
            case Chain(first, (("^", Constant(float(power))),)) if power >= 1:
                return _expand_power(self.expand_tree(first, adding), power)
            case Chain(first, rest) if all(operator in _OPERATORS for operator, _ in rest):
                terms = self.expand_tree(first, adding)
                for operator, operand in rest:
                    right = self.expand_tree(operand, adding != (operator == "-"))
                    if operator in ("*", "/") and right and not terms:
                        self.has_empty_operand = True
                        if self.reproduces_caret_bugs:
                            continue
                    terms = _OPERATORS[operator](terms, right)
                return terms
        raise ValueError(
            f"{deparse(tree)!r} is not a term of a formula. Put arithmetic and comparisons "
            "inside I(), and backticks around an unusual column name."
        )


def _add_terms(left: TermSet, right: TermSet) -> TermSet:
    left.update(right)  # in place, so that a long sum takes linear time
    return left


def _remove_terms(left: TermSet, right: TermSet) -> TermSet:
    for term in right:
        left.pop(term, None)
    return left


def _interact_terms(left: TermSet, right: TermSet) -> TermSet:
    longest = max(map(len, left), default=0) + max(map(len, right), default=0)
    if len(left) * len(right) * longest > MAX_INTERACTION_SIZE:
        raise ValueError(
            f"The formula has too many terms: it crosses {len(left):,} with {len(right):,}. "
            "Use a lower power, or name only the interactions that you need."
        )
    return {tuple(sorted({*one, *other})): None for one in left for other in right}


def _cross_terms(left: TermSet, right: TermSet) -> TermSet:
    return left | right | _interact_terms(left, right)


def _expand_in_operator(inner: TermSet, outer: TermSet) -> TermSet:
    return _interact_terms(inner, {tuple(chain.from_iterable(outer)): None})


def _nest_terms(outer: TermSet, inner: TermSet) -> TermSet:
    return outer | _expand_in_operator(inner, outer)


def _expand_power(base: TermSet, power: float) -> TermSet:
    terms = base
    for _ in range(1, int(min(power, len(base)))):
        terms = _interact_terms(base, terms)
    return terms


_OPERATORS = {
    "+": _add_terms,
    "-": _remove_terms,
    ":": _interact_terms,
    "*": _cross_terms,
    "%in%": _expand_in_operator,
    "/": _nest_terms,
}
