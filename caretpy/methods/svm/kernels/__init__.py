"""Support vector machines that reproduce kernlab: kernel matrices, SMO and class probabilities.

SMO stops at a loose tolerance, so matching kernlab's solution requires the same sequence of
steps. That fixes the float32 kernel values, the order of each sum, and that ties go to the last
position. ``tests/methods/svm/test_svm_reference.py`` states the plain algorithm.

Memory layout
-------------
Three kinds of index are used. A *row* is a training row, sorted by class. A *variable* is a dual
coefficient; `smo.Problems` concatenates those of all its problems. A *position* is a variable's
index in the solver's arrays, which shrinking permutes::

    position                0                  active_count            size
                            | active           | shrunk                | padding (one vector) |
    variables[position]     | the index into `Problems` and beta       |
    columns[position]       | the row (and column) of the kernel matrix|
    negative_gradient       | up to date       | stale                 |
    up_penalty              | 0 or -inf        | -inf                  | -inf                 |
    down_penalty            | 0 or +inf        | +inf                  | +inf                 |

Kernel rows are float32, and are cached at two levels. `KernelMatrix` is indexed by row, and is
shared by all problems and costs. It computes each class's segment on demand::

    class_starts            0          1          2          3
    values[row_slots[i]]    | class 0  | class 1  | class 2  | padding |
    is_computed[i]            True       False      True

`ActiveRowCache` holds one problem's rows by position, so the inner loops read contiguously::

    values                  | slot 0: active positions, padding | slot 1 ... |
    moves                   | destination, source | ... |   the log of shrinking's moves

Modules
-------
smo                The entry point: steps, shrinking and the stopping rule
working_set        The two SIMD loops: working-set selection and the gradient update
active_row_cache   Kernel rows by position
kernel_matrix      Kernel rows by training row, with least-recently-used eviction
kernel_values      The kernel functions
platt              Platt scaling and pairwise coupling
"""
