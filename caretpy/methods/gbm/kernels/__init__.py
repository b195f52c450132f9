"""Stochastic gradient boosting that reproduces gbm 2.2.3, including its ties and random draws.

``tests/methods/gbm/test_gbm_reference.py`` states the algorithm without the optimisations.

Memory layout
-------------
Each column is sorted once into int64 *entries*. Equal values share a rank, and missing values
have rank 0, so they come first and satisfy ``entry <= ROW_MASK``::

    columns[column, row]        float64
    entries[column, position]   | rank (32 bits) | row (32 bits) |

While a tree grows, a node's in-bag entries occupy the same segment of every column in one of two
buffers. Its children copy theirs, still sorted, into that segment of the other buffer::

    entry_buffers[0, column]    | node 0                              | padding (1) |
    entry_buffers[1, column]    | node 1       | node 2      | node 3 | padding (1) |
    entry_buffers[0, column]    | 4  | 5  | 6  |

A tree is an array of `splits.NODE` records, stored at ``trees[iteration * class_count + class]``.
Each split appends three children: left, right and missing::

    node     | 0    | 1    | 2     | 3       | 4    | 5     | 6       |
    child    | 1    | 4    | 0     | 0       | 0    | 0     | 0       |
               root   left   right   missing   left   right   missing

    goes_left[tree, child // 3, level]   bool, for a split on a factor
    leaf_indices[row]                    uint8, the current leaf of every row, in the bag or not
    scores[class, row]                   float64, the predictions on the link scale

Modules
-------
boosting   The entry point: bags, pseudo-residuals and leaf values
tree       Best-first tree growth, and prediction
splits     The search for one node's best split
"""
