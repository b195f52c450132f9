"""The interface through which `plot` draws any family's single decision tree."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from caretpy.rcompat.factors import Levels


@dataclass(frozen=True)
class Node:
    """One node of a tree.

    Attributes:
        number: 1 for the root. The children of k are 2k, on the left, and 2k + 1.
        rule: The condition that leads here from the parent, such as ``"wt< 2.26"``, or "root".
        variable: The predictor that it splits on; None in a leaf.
        n, dev: Its rows, and their loss or squared error.
        yval: The class or mean that it predicts.
        yprob: The probability of each class; None for regression.
    """

    number: int
    rule: str
    variable: Any
    n: int
    dev: float
    yval: Any
    yprob: dict[Any, float] | None
    is_leaf: bool

    @property
    def depth(self) -> int:
        return self.number.bit_length() - 1


@runtime_checkable
class DecisionTree(Protocol):
    """A fitted model that is one binary tree."""

    @property
    def ylevels(self) -> Levels | None:
        """The outcome's levels; None for regression."""

    def nodes(self, digits: int = 7) -> list[Node]:
        """Return the nodes in preorder, with thresholds rounded to `digits` significant digits."""
