"""Random forests that reproduce R's randomForest exactly, including its random draws.

All trees consume one random stream, and R draws whenever a split's score equals or exceeds the
running maximum. A last-bit difference in one score therefore changes every later tree. The kernels
first *screen* the splits with fast approximate scores that have an error bound, and compute *exact*
scores (in R's order of summation) only where that bound leaves a comparison undecided.
``tests/methods/forest/reference_forest.py`` states the algorithm without these optimisations.

Terms
-----
draw          One element of a tree's bootstrap sample. A row's *multiplicity* is its draw count.
rank          The index of a value among the sorted distinct values of its feature.
split point   The highest rank that goes left or, for a factor, the bitmask of left levels.
update        A score above the running maximum. R consumes one random number for each.
lane, block   One element of a SIMD vector; eight features that are scored in one vector.

Memory layout
-------------
Features (`features.RankedFeatures`), shared by all the forests on one training set::

    ranks[feature, row]         int32    values[feature, rank]   float64
    row_major_ranks[row, lane]  int32    binary_flags[row, lane] int8

    lane   0                          first_binary_lane         lane_count
           | numeric features, padded | binary features, padded |
             (regression only)

Trees (`layout.TreeBatch`, `trees.Trees`) are concatenated, each in breadth-first order. Child
indices are relative to the tree's root, and the right child follows the left one::

    root_offsets  0                                              5
                  | tree 0                                       | tree 1 ...
    node          | 0       | 1      | 2       | 3      | 4      |
    node_links    | (3, 1)  | (0, 0) | (~2, 3) | (0, 0) | (0, 0) |   (feature, left child)
    node_values   | 0.75    | 1.0    | 0b101   | 0.0    | 1.0    |   a leaf holds its prediction
                    threshold          level bitmask, as ~2 marks feature 2 as a factor

While a tree grows, each node owns a segment of one array of int32 *keys*, and a split partitions
that segment stably. ``scratch.node_bounds`` holds each node's start and stop::

    | node 0                                  |
    | node 1       | node 2                   |
    | node 1       | node 3      | node 4     |

    classification key   | row | class | multiplicity (5 bits) |   one per distinct row
    regression key       | row         | multiplicity (5 bits) |   one per draw
    block sort key       | rank | index in the node (10 bits)  |

The fields below the row or rank are the key's *tag*. Vector loops have no scalar tail: they read
and write past the end of a segment, so every buffer is padded (`layout.get_row_capacity`).

Modules
-------
builder                  The entry point: grows trees in batches
features, layout         Rank encoding; parameters, output arrays and scratch buffers
classification/          Gini splits
regression/              Squared-error splits
random                   Row sampling, feature sampling and random tie-breaking
node_sorting             Sorts a node's rows by binning, or with `sorting_networks`
quicksort                R's unstable sort, whose order of ties determines later sums
partition                Partitions a node's keys between its children
trees, traversal         Fitted trees and prediction
out_of_bag               Out-of-bag predictions and errors
permutation_importance   Out-of-bag permutation importance
"""
