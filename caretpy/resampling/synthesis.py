"""Class balancing with synthetic rows: SMOTE as in themis, and ROSE."""

from typing import NamedTuple

import numpy as np

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.sums import compute_sd
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.memory import require_memory
from caretpy.runtime.validation import format_quoted_list

SMOTE_NEIGHBOR_COUNT = 5
EQUAL_CLASSES = "ROSE took the first of two equally large classes as the majority; R's fails."


class SyntheticSample(NamedTuple):
    """New predictors, and for each row the index of the original row that it was made from."""

    x: Predictors
    rows: IntArray


def check_smote_predictors(x: Predictors) -> None:
    """Raise unless distances between the rows of `x` are defined."""
    if x.factors:
        raise TypeError(
            "SMOTE needs numeric predictors, but the columns "
            f"{format_quoted_list(x.names[j] for j in x.factors)} are factors. Encode them with a "
            "formula in `train` or with dummyVars, or use ROSE."
        )
    if not x.is_finite:
        names = [x.names[j] for j in np.flatnonzero(~np.isfinite(x.values).all(axis=0))]
        raise ValueError(
            f"SMOTE needs finite predictors, but the columns {format_quoted_list(names)} have "
            'missing or infinite values. Impute first: sampling={"name": "smote", "first": False} '
            "runs it after `preProcess`."
        )


def count_smote_rows(y: Outcome, k: int, over_ratio: float) -> dict[int, int]:
    """Return the number of new rows for each class code that is below its target size."""
    assert y.levels is not None
    counts = y.count_class_rows().tolist()
    target = max(counts) * over_ratio
    new_counts = {code: int(target - count) for code, count in enumerate(counts) if count < target}
    for code in new_counts:
        if counts[code] <= k:
            raise ValueError(
                f"SMOTE needs more than k = {k} rows of the class {y.levels.labels[code]!r}, but "
                f"there are {counts[code]}. Drop or merge that class, or up-sample instead."
            )
    return new_counts


def draw_smote_sample(
    x: Predictors,
    y: Outcome,
    stream: Stream,
    k: int = SMOTE_NEIGHBOR_COUNT,
    over_ratio: float = 1.0,
    worker_count: int = 1,
) -> SyntheticSample:
    """Append rows that lie between a row and one of its `k` nearest neighbours of its class."""
    from caretpy.numerics.kd_tree.neighbors import find_nearest_rows

    check_smote_predictors(x)
    new_counts = count_smote_rows(y, k, over_ratio)
    _require_sample_memory(len(x) + sum(new_counts.values()), x, "over_ratio")
    blocks, origins = [x.values], [np.arange(len(x))]
    for code, new_count in new_counts.items():
        rows = np.flatnonzero(y.values == code)
        bases = np.sort(np.resize(stream.sample_int(len(rows)), new_count))
        if not new_count:
            continue
        ranks, fractions = stream.sample_int(k, new_count, replace=True), stream.runif(new_count)
        values, (queries, positions) = x.values[rows], np.unique(bases, return_inverse=True)
        # The nearest row is the query itself, or an equal row.
        neighbors = find_nearest_rows(values, queries, k + 1, worker_count)[positions, ranks + 1]
        starts = values[bases]
        blocks.append(starts + (values[neighbors] - starts) * fractions[:, None])
        origins.append(rows[bases])
    return SyntheticSample(Predictors(np.concatenate(blocks), x.names), np.concatenate(origins))


def split_rose_classes(x: Predictors, y: Outcome) -> tuple[IntArray, IntArray]:
    """Return the complete rows of the majority class, and those of the minority class."""
    rows = np.arange(len(x)) if x.is_finite else np.flatnonzero(~np.isnan(x.values).any(axis=1))
    counts = y.take(rows).count_class_rows()
    codes = np.flatnonzero(counts)
    if len(codes) != 2 or counts[codes].min() < 2:
        assert y.levels is not None
        sizes = dict(zip(y.levels.labels, counts.tolist(), strict=True))
        raise ValueError(
            f"ROSE needs two classes with at least two complete rows each, but the counts are "
            f"{sizes}. For more classes, use SMOTE or up-sampling."
        )
    first, second = (rows[y.values[rows] == code] for code in codes)
    if len(first) == len(second) and current_emulation.get().reproduces_caret_bugs:
        raise ValueError(f"R's ROSE fails when both classes have {len(first)} rows.")
    return (first, second) if len(first) >= len(second) else (second, first)


def draw_rose_sample(
    x: Predictors,
    classes: tuple[IntArray, IntArray],
    stream: Stream,
    size: int | None = None,
    p: float = 0.5,
    bandwidth_factors: tuple[float, float] = (1.0, 1.0),
) -> SyntheticSample:
    """Draw a smoothed bootstrap of `classes`, in which a row is of the second with probability `p`.

    Numeric columns get Gaussian noise with Silverman's bandwidth. Factors are copied.
    """
    size = sum(map(len, classes)) if size is None else size
    _require_sample_memory(size, x, "N")
    minority_count = _draw_success_count(size, p, stream)
    samples = [
        rows[stream.sample_int(len(rows), count, replace=True)]
        for rows, count in zip(classes, (size - minority_count, minority_count), strict=True)
    ]
    origins = np.concatenate(samples)
    values = x.values.take(origins, axis=0)
    if numeric := [j for j in range(len(x.names)) if j not in x.factors]:
        columns = numeric if x.factors else slice(None)
        blocks = np.split(values, [len(samples[0])])
        for block, rows, factor in zip(blocks, classes, bandwidth_factors, strict=True):
            class_values = x.values.take(rows, axis=0)[:, columns]
            block[:, columns] += _draw_noise(class_values, len(block), factor, stream)
    return SyntheticSample(Predictors(values, x.names, x.factors), origins)


def _draw_success_count(trial_count: int, p: float, stream: Stream) -> int:
    """R's ``sum(rbinom(trial_count, 1, p))``, which inverts the rarer outcome's distribution."""
    if p in (0, 1):
        return int(p) * trial_count
    rare_count = int(np.count_nonzero(stream.runif(trial_count) >= 1 - min(p, 1 - p)))
    return trial_count - rare_count if p > 0.5 else rare_count


def _draw_noise(values: FloatArray, size: int, factor: float, stream: Stream) -> FloatArray:
    row_count, column_count = values.shape
    scale = factor * (4 / ((column_count + 2) * row_count)) ** (1 / (column_count + 4))
    normals = stream.rnorm(size * column_count).reshape(column_count, size)
    return normals.T * (scale * compute_sd(values))


def _require_sample_memory(row_count: int, x: Predictors, argument: str) -> None:
    require_memory(
        16 * row_count * len(x.names),
        f"A balanced sample of {row_count:,} rows and {len(x.names):,} columns",
        f"Use fewer rows or columns, or lower `{argument}`.",
    )
