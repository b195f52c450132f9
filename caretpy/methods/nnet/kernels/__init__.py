"""A single-hidden-layer network and its BFGS optimiser, which reproduce R's nnet exactly.

BFGS amplifies last-bit differences, so every sum keeps nnet's order. nnet processes one row at a
time; here independent sums (over different rows or weights) advance together in SIMD vectors.
``tests/methods/nnet/test_nnet_reference.py`` states the algorithm without the optimisations.

Memory layout
-------------
Units are ordered so that an output's sources are a prefix, with or without skip-layer
connections. Rows are processed in blocks of `network.BLOCK_SIZE`; the last is zero-padded::

    unit                                     | bias | hidden | inputs | outputs |
    activations[block, unit, row]            | 1    | ...    | x      | ...     |  forward pass
    row_major_activations[block, row, unit]  | 1    | ...    | x      | padding |  backward pass

`weight_matrix` and `gradient_matrix` are flattened, with one row of `stride` elements for each
destination unit. `weight_indices` maps nnet's weight vector into them::

    source          | bias | hidden | inputs     | padding |
    hidden unit     | w    | unused | w          |         |
    output unit     | w    | w      | w, if skip |         |

    scratch[destination, row]   one block's pre-activations (forward) or deltas (backward)
    inverse_hessian[i, j <= i]  the lower triangle over the free weights, with padded rows

Modules
-------
bfgs               The entry point: BFGS with a backtracking line search
network            The forward pass, the loss and backpropagation
loss_lower_bound   Early rejection of line-search trials, for convex losses
ordered_products   Vector-matrix products with a fixed order of summation
"""
