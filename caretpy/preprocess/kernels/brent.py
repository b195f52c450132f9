"""Brent's scalar minimisation, with the same iterates as R's ``optimize``.

R's tolerance is loose (often 1e-4), so its result is one of the iterates, not the exact minimum.
"""

import math
from collections.abc import Callable, Generator

import numpy as np

from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled

MAX_FLOAT = float(np.finfo(float).max)
_GOLDEN_SECTION = (3 - math.sqrt(5)) * 0.5

_Point = tuple[float, float]  # (x, f(x))


def minimize_batch(
    function: Callable[[IntArray, FloatArray], FloatArray],
    count: int,
    bounds: tuple[float, float],
    tolerance: float,
) -> FloatArray:
    """Minimise `count` functions on the interval between `bounds`.

    The searches run in lockstep, so one call of ``function(indices, points)`` evaluates all the
    unconverged ones.
    """
    searches = {j: _iterate_brent(*bounds, tolerance) for j in range(count)}
    points = np.array([next(search) for search in searches.values()], float)
    while searches:
        raise_if_cancelled()
        active_indices = np.fromiter(searches, np.int64)
        with np.errstate(all="ignore"):
            values = function(active_indices, points[active_indices])
        values = np.maximum(np.fmin(values, MAX_FLOAT), -MAX_FLOAT)  # NaN becomes the largest
        for j, value in zip(active_indices.tolist(), values.tolist(), strict=True):
            try:
                points[j] = searches[j].send(value)
            except StopIteration as stop:
                points[j] = stop.value
                del searches[j]
    return points


def _iterate_brent(low: float, high: float, tolerance: float) -> Generator[float, float, float]:
    """Yield points to evaluate, receive their function values, and return the best point."""
    initial_x = low + _GOLDEN_SECTION * (high - low)
    best = second = third = (initial_x, (yield initial_x))
    step = previous_step = 0.0
    while True:
        best_x, middle = best[0], (low + high) * 0.5
        min_step = math.sqrt(MACHINE_EPSILON) * abs(best_x) + tolerance / 3
        if abs(best_x - middle) <= 2 * min_step - (high - low) * 0.5:
            return best_x
        parabolic_step = None
        if abs(previous_step) > min_step:
            parabolic_step = _compute_parabolic_step(best, second, third, previous_step, low, high)
        if parabolic_step is None:
            previous_step = (high if best_x < middle else low) - best_x
            step = _GOLDEN_SECTION * previous_step
        elif (
            best_x + parabolic_step - low < 2 * min_step
            or high - (best_x + parabolic_step) < 2 * min_step
        ):
            previous_step, step = step, min_step if best_x < middle else -min_step
        else:
            previous_step, step = step, parabolic_step
        trial_x = best_x + (step if abs(step) >= min_step else min_step if step > 0 else -min_step)
        trial = (trial_x, (yield trial_x))
        if trial[1] <= best[1]:
            low, high = (low, best_x) if trial_x < best_x else (best_x, high)
            best, second, third = trial, best, second
            continue
        low, high = (trial_x, high) if trial_x < best_x else (low, trial_x)
        if trial[1] <= second[1] or second[0] == best_x:
            second, third = trial, second
        elif trial[1] <= third[1] or third[0] in (best_x, second[0]):
            third = trial


def _compute_parabolic_step(
    best: _Point, second: _Point, third: _Point, previous_step: float, low: float, high: float
) -> float | None:
    """Return the step to the parabola's vertex, unless it is too long or leaves the bracket."""
    best_x = best[0]
    second_term = (best_x - second[0]) * (best[1] - third[1])
    third_term = (best_x - third[0]) * (best[1] - second[1])
    numerator, denominator = (
        (best_x - third[0]) * third_term - (best_x - second[0]) * second_term,
        (third_term - second_term) * 2,
    )
    numerator, denominator = (
        (-numerator, denominator) if denominator > 0 else (numerator, -denominator)
    )
    is_too_long = abs(numerator) >= abs(denominator * 0.5 * previous_step)
    if (
        is_too_long
        or numerator <= denominator * (low - best_x)
        or numerator >= denominator * (high - best_x)
    ):
        return None
    return numerator / denominator if denominator else math.nan
