"""Classification and regression trees (CART) that reproduce R's rpart exactly.

Split gains often tie, and the last bit of a sum then selects the split. Every sum that affects the
tree is therefore accumulated in rpart's order, including the order in which its unstable sort
leaves equal values. `layout` describes the data structures.

Modules:
    grower: The entry point: encodes a table once and grows trees on samples of its rows.
    sorting: Rank encoding, and presorting with rpart's order of ties.
    growth: Depth-first growth with cost-complexity pruning.
    search, bounds: The best split of each column, screened by upper bounds on the gain.
    criteria, factor_splits: Exact split search for numeric columns and unordered factors.
    surrogates, partition: Surrogate splits; assignment of a node's rows to its children.
    tree: The fitted tree: prediction, complexity table and pruning.
    boosting: Row weights and step sizes for ada.
"""

from caretpy.numerics.cart.grower import Control, Grower, SplitCriterion
from caretpy.numerics.cart.tree import Tree

__all__ = ["Control", "Grower", "SplitCriterion", "Tree"]
