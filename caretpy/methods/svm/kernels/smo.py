"""Sequential minimal optimisation with second-order selection (Fan, Chen and Lin, JMLR 2005).

Each problem minimises ``β'Kβ / 2 - target'β`` subject to ``sum(β) = 0``, with each β between 0 and
its signed bound. The *up set* holds the variables that can increase, and the *down set* those that
can decrease. A step increases the up variable with the largest negative gradient (`max_up`), and
decreases the down variable with the largest second-order gain. The solver has converged when
``max_up - min_down < tolerance``.
"""

import math
from typing import NamedTuple

import numpy as np

from caretpy.methods.svm.kernels.active_row_cache import (
    ActiveRowCache,
    allocate_row_cache,
    clear_row_cache,
    get_cached_row,
    insert_row,
    is_row_cached,
    record_move,
    resize_slots,
)
from caretpy.methods.svm.kernels.kernel_matrix import KernelMatrix, get_kernel_row
from caretpy.methods.svm.kernels.kernel_values import KernelParameters
from caretpy.methods.svm.kernels.working_set import (
    VariableTable,
    select_second_variable,
    update_gradient,
)
from caretpy.numerics.pointers import Pointer, to_pointer_tuple
from caretpy.numerics.simd.vector import WIDTH, convert_to_float, gather, load, store
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

_SHRINKING_INTERVAL = 1000
_MAX_STEPS = 10_000_000
_OPERATIONS_PER_CALL = 100_000_000
_STEP_OVERHEAD = 50
_INACTIVE_PENALTIES = -math.inf, math.inf
_PROBLEM, _ACTIVE_COUNT, _UNTIL_SHRINKING, _STEP_COUNT, _WAS_UNSHRUNK = range(5)


class Problems(NamedTuple):
    """Dual problems on one kernel matrix. Problem p has the variables ``starts[p]:starts[p + 1]``.

    Each variable has a row, a target and a signed weight; its bound is ``cost * weight``. The rows
    of problem p belong to the two ``classes[p]``, which are equal in regression.
    """

    starts: IntArray
    classes: IntArray
    rows: IntArray
    targets: FloatArray
    weights: FloatArray


class Solutions(NamedTuple):
    """β and the negative gradient by variable; the bias `b` (subtracted) and minimum by problem."""

    beta: FloatArray
    negative_gradient: FloatArray
    b: FloatArray
    objective: FloatArray


class _SolverState(NamedTuple):
    """Resumable state. `bounded_sums` is Kβ over the variables at their nonzero bound, by row."""

    columns: IntArray
    variables: IntArray
    bounded_sums: FloatArray
    progress: IntArray
    beta: FloatArray
    negative_gradient: FloatArray
    bounds: FloatArray
    targets: FloatArray


class _SolverContext(NamedTuple):
    """The data of one problem, with pointers in place of arrays except in `matrix`."""

    state: _SolverState
    table: VariableTable
    row_cache: ActiveRowCache
    matrix: KernelMatrix
    parameters: KernelParameters
    classes: tuple[int, int]
    size: int


def solve_problems(
    problems: Problems,
    matrix: KernelMatrix,
    parameters: KernelParameters,
    diagonal: FloatArray,
    cost: float,
    tolerance: float,
    shrinking: bool,
) -> Solutions:
    """Solve all `problems`, returning to Python periodically to check for cancellation."""
    problem_count = len(problems.classes)
    capacity = min(2 * len(diagonal), len(problems.rows)) + WIDTH
    solutions = Solutions(*np.zeros((2, len(problems.rows))), *np.empty((2, problem_count)))
    table = VariableTable(*np.zeros((4, capacity)))
    row_cache = allocate_row_cache(len(diagonal), capacity)
    state = _SolverState(
        columns=np.empty(capacity, np.int64),
        variables=np.empty(capacity, np.int64),
        bounded_sums=np.zeros(len(diagonal) + WIDTH),
        progress=np.zeros(_WAS_UNSHRUNK + 1, np.int64),
        beta=solutions.beta,
        negative_gradient=solutions.negative_gradient,
        bounds=cost * problems.weights,
        targets=problems.targets,
    )
    while state.progress[_PROBLEM] < problem_count:
        raise_if_cancelled()
        pause_time = int(matrix.operation_count[0]) + _OPERATIONS_PER_CALL
        workspace = state, table, row_cache, matrix
        _resume_solver(
            *workspace, problems, solutions, parameters, diagonal, tolerance, shrinking, pause_time
        )
    return solutions


@jit_kernel
def _resume_solver(
    state: _SolverState,
    table: VariableTable,
    row_cache: ActiveRowCache,
    matrix: KernelMatrix,
    problems: Problems,
    solutions: Solutions,
    parameters: KernelParameters,
    diagonal: FloatArray,
    tolerance: float,
    shrinking: bool,
    pause_time: int,
) -> None:
    """Run until the operation count reaches `pause_time`, shrinking at regular intervals."""
    progress = state.progress
    while progress[_PROBLEM] < len(solutions.b) and matrix.operation_count[0] < pause_time:
        problem = progress[_PROBLEM]
        size = problems.starts[problem + 1] - problems.starts[problem]
        classes = problems.classes[problem, 0], problems.classes[problem, 1]
        pointers = to_pointer_tuple(state), to_pointer_tuple(table), to_pointer_tuple(row_cache)
        context = _SolverContext(*pointers, matrix, parameters, classes, size)
        if progress[_STEP_COUNT] == 0:
            _initialize_problem(context, problems.starts[problem], problems.rows, diagonal)
        if progress[_UNTIL_SHRINKING] == 0:
            progress[_UNTIL_SHRINKING] = min(size, _SHRINKING_INTERVAL)
            if shrinking:
                _, max_up, min_down = _find_max_violation(context)
                if max_up - min_down <= 10 * tolerance and not progress[_WAS_UNSHRUNK]:
                    progress[_WAS_UNSHRUNK] = True
                    _reconstruct_gradient(context)
                _shrink_active_set(
                    context.state, context.table, context.row_cache, max_up, min_down
                )
        max_steps = max(_MAX_STEPS, 100 * size)
        if _run_steps(context, tolerance, max_steps, pause_time):
            _reconstruct_gradient(context)
            _, max_up, min_down = _find_max_violation(context)
            progress[_UNTIL_SHRINKING] = 1
            if not max_up - min_down >= tolerance or progress[_STEP_COUNT] == max_steps:
                results = _compute_bias_and_objective(
                    context.state, context.table, size, max_up, min_down
                )
                solutions.b[problem], solutions.objective[problem] = results
                progress[_PROBLEM], progress[_STEP_COUNT] = problem + 1, 0


@jit_internal
def _initialize_problem(
    context: _SolverContext, first_variable: int, rows: IntArray, diagonal: FloatArray
) -> None:
    """Start a problem at β = 0, with all its variables active."""
    state, table, size = context.state, context.table, context.size
    for k in range(size):
        variable = first_variable + k
        state.variables[k], state.columns[k] = variable, rows[variable]
        table.negative_gradient[k] = state.targets[variable]
        table.diagonal[k] = diagonal[rows[variable]]
        table.up_penalty[k], table.down_penalty[k] = _compute_penalties(0.0, state.bounds[variable])
    for k in range(size, size + WIDTH):
        state.columns[k] = 0
        table.up_penalty[k], table.down_penalty[k] = _INACTIVE_PENALTIES
    for row in range(len(diagonal)):
        state.bounded_sums[row] = 0.0
    clear_row_cache(context.row_cache, size)
    state.progress[_ACTIVE_COUNT], state.progress[_WAS_UNSHRUNK] = size, False
    state.progress[_UNTIL_SHRINKING] = min(max(size, 1), _SHRINKING_INTERVAL)


@jit_inline
def _compute_penalties(beta: float, bound: float) -> tuple[float, float]:
    """Return the up and down penalties: 0 for a member of the set, and otherwise infinite."""
    can_increase, can_decrease = beta < max(bound, 0.0), beta > min(bound, 0.0)
    return 0.0 if can_increase else -math.inf, 0.0 if can_decrease else math.inf


@jit_inline
def _find_max_violation(context: _SolverContext) -> tuple[int, float, float]:
    unused_row = context.row_cache.values
    return update_gradient(
        context.table, context.state.progress[_ACTIVE_COUNT], (0.0, 0.0), unused_row, unused_row
    )


@jit_internal
def _run_steps(context: _SolverContext, tolerance: float, max_steps: int, pause_time: int) -> bool:
    """Step until shrinking or a pause is due. Return True on convergence or at `max_steps`."""
    columns, variables, _, progress, beta, _, bounds, _ = context.state
    table = context.table
    active_count = progress[_ACTIVE_COUNT]
    clock = context.matrix.operation_count
    i, max_up, min_down = _find_max_violation(context)
    while progress[_UNTIL_SHRINKING]:
        if not max_up - min_down >= tolerance or progress[_STEP_COUNT] == max_steps:
            return True
        row_i = _get_active_row(context, columns[i], columns[i])
        j, step_length = select_second_variable(table, active_count, i, row_i)
        row_j = _get_active_row(context, columns[j], columns[i])
        variable_i, variable_j = variables[i], variables[j]
        new_i, new_j = _clip_step(
            beta[variable_i],
            beta[variable_j],
            step_length,
            max(bounds[variable_i], 0.0),
            min(bounds[variable_j], 0.0),
        )
        changes = new_i - beta[variable_i], new_j - beta[variable_j]
        for k, variable, new_beta in ((i, variable_i, new_i), (j, variable_j, new_j)):
            bound = bounds[variable]
            at_bound = abs(new_beta) >= abs(bound)
            if at_bound != (abs(beta[variable]) >= abs(bound)):
                _update_bounded_sums(context, columns[k], bound if at_bound else -bound)
            beta[variable] = new_beta
            table.up_penalty[k], table.down_penalty[k] = _compute_penalties(new_beta, bound)
        i, max_up, min_down = update_gradient(table, active_count, changes, row_i, row_j)
        progress[_STEP_COUNT] += 1
        progress[_UNTIL_SHRINKING] -= 1
        clock[0] += active_count + _STEP_OVERHEAD
        if clock[0] >= pause_time:
            break
    return False


@jit_inline
def _get_active_row(context: _SolverContext, i: int, pinned_row: int) -> Pointer:
    """Return kernel row `i`, indexed by position, without evicting `pinned_row`."""
    if not is_row_cached(context.row_cache, i):
        full_row = get_kernel_row(context.matrix, context.parameters, i, context.classes)
        state = context.state
        insert_row(
            context.row_cache, i, full_row, state.columns, state.progress[_ACTIVE_COUNT], pinned_row
        )
    return get_cached_row(context.row_cache, i)


@jit_internal
def _clip_step(
    beta_i: float, beta_j: float, step_length: float, upper_bound_i: float, lower_bound_j: float
) -> tuple[float, float]:
    """Return the pair's new values, clipped to their bounds with their sum preserved."""
    total, bound_sum = beta_i + beta_j, upper_bound_i + lower_bound_j
    if total > bound_sum or (total == bound_sum and upper_bound_i == 0):
        if beta_i + step_length > upper_bound_i:
            return upper_bound_i, total - upper_bound_i
    elif beta_j - step_length < lower_bound_j:
        return total - lower_bound_j, lower_bound_j
    return beta_i + step_length, beta_j - step_length


@jit_inline
def _update_bounded_sums(context: _SolverContext, i: int, weight: float) -> None:
    """Add `weight` times kernel row `i` to `bounded_sums` (LIBSVM's ``G_bar``)."""
    (first_class, second_class), class_starts = context.classes, context.matrix.class_starts
    row = get_kernel_row(context.matrix, context.parameters, i, context.classes)
    totals = context.state.bounded_sums
    next_start = 0
    for class_index in (first_class, second_class):
        start = max(class_starts[class_index] - class_starts[class_index] % WIDTH, next_start)
        for k in range(start, class_starts[class_index + 1], WIDTH):
            store(totals, k, load(totals, k) + convert_to_float(load(row, k), np.float64) * weight)
            next_start = k + WIDTH


@jit_internal
def _shrink_active_set(
    state: _SolverState,
    table: VariableTable,
    row_cache: ActiveRowCache,
    max_up: float,
    min_down: float,
) -> None:
    """Deactivate bounded variables that violate nothing, swapping each with the last active one."""
    negative_gradient, diagonal, up, down = table
    columns = state.columns
    variables = state.variables
    front, active_count = 0, state.progress[_ACTIVE_COUNT]
    for k in range(active_count):
        if (up[k] and negative_gradient[k] > max_up) or (
            down[k] and negative_gradient[k] < min_down
        ):
            up[k], down[k] = _INACTIVE_PENALTIES
    while front < active_count:
        if up[front] and down[front]:
            active_count -= 1
            while active_count > front and up[active_count] and down[active_count]:
                active_count -= 1
            negative_gradient[front] = negative_gradient[active_count]
            up[front] = up[active_count]
            down[front] = down[active_count]
            up[active_count], down[active_count] = _INACTIVE_PENALTIES
            diagonal[front], diagonal[active_count] = diagonal[active_count], diagonal[front]
            columns[front], columns[active_count] = columns[active_count], columns[front]
            variables[front], variables[active_count] = variables[active_count], variables[front]
            record_move(row_cache, front, active_count)
        front += 1
    state.progress[_ACTIVE_COUNT] = active_count
    resize_slots(row_cache, active_count)


@jit_internal
def _reconstruct_gradient(context: _SolverContext) -> None:
    """Reactivate all variables, and recompute the gradient of those that were shrunk."""
    state, table, size = context.state, context.table, context.size
    columns, active_count = state.columns, state.progress[_ACTIVE_COUNT]
    if active_count == size:
        return
    for k in range(active_count, size):
        variable = state.variables[k]
        table.negative_gradient[k] = state.targets[variable] - state.bounded_sums[columns[k]]
        table.up_penalty[k], table.down_penalty[k] = _compute_penalties(
            state.beta[variable], state.bounds[variable]
        )
    for position in range(active_count):
        if table.up_penalty[position] == table.down_penalty[position] == 0:
            row = get_kernel_row(
                context.matrix, context.parameters, columns[position], context.classes
            )
            beta = state.beta[state.variables[position]]
            for k in range(active_count, size, WIDTH):
                values = convert_to_float(gather(row, load(columns, k)), np.float64)
                store(table.negative_gradient, k, load(table.negative_gradient, k) - values * beta)
    state.progress[_ACTIVE_COUNT] = size
    clear_row_cache(context.row_cache, size)


@jit_internal
def _compute_bias_and_objective(
    state: _SolverState, table: VariableTable, size: int, max_up: float, min_down: float
) -> tuple[float, float]:
    """Return the bias, from the free variables' mean gradient if any, and the objective."""
    free_sum = objective = 0.0
    free_count = 0
    for k in range(size):
        variable, negative_gradient = state.variables[k], table.negative_gradient[k]
        state.negative_gradient[variable] = negative_gradient
        objective -= state.beta[variable] * (negative_gradient + state.targets[variable])
        if table.up_penalty[k] == table.down_penalty[k] == 0:
            free_sum += negative_gradient
            free_count += 1
    return -(free_sum / free_count if free_count else (max_up + min_down) / 2), objective / 2
