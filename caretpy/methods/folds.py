"""The cross-validation that a direct call, such as `cv_glmnet`, runs by itself."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from caretpy.methods.spec import FitContext
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import IntArray

_MIN_PARALLEL_CELLS = 20_000  # on a smaller table, threads cost more than they save


def draw_fold_numbers(row_count: int, fold_count: int, stream: Stream) -> IntArray:
    """Return R's ``sample(rep(1:fold_count, length = row_count))``, counted from 0."""
    return stream.sample_int(row_count) % fold_count


def map_folds[Result](
    evaluate_fold: Callable[[int], Result], fold_count: int, training: FitContext
) -> list[Result]:
    """Return each fold's result, using threads if the `training` table is large."""
    if training.worker_count == 1 or training.x.values.size < _MIN_PARALLEL_CELLS:
        return list(map(evaluate_fold, range(fold_count)))
    with ThreadPoolExecutor(training.worker_count) as executor:
        return list(executor.map(evaluate_fold, range(fold_count)))
