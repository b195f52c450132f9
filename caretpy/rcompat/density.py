"""R's ``dnorm``, and its ``density`` with a Gaussian kernel and the default bandwidth."""

import math
from dataclasses import dataclass

import numpy as np

from caretpy.rcompat.fourier import LENGTH, fft
from caretpy.rcompat.printing import RPrintMixin, format_matrix
from caretpy.rcompat.summaries import (
    SUMMARY_NAMES,
    compute_quantiles,
    compute_summaries,
    format_summary_cells,
)
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.jit import jit_kernel

GRID_SIZE = LENGTH // 2

_INVERSE_SQRT_2PI = 0.3989422804014327  # 1 / sqrt(2π)
_UNDERFLOW = math.sqrt(2 * math.log(2) * 1073)
_CUT, _PADDING = 3, 4  # in bandwidths: the curve's margin, and the bins' additional margin
_BATCH_SIZE = 256


@dataclass(frozen=True, eq=False, repr=False)
class Density(RPrintMixin):
    """The heights `y` at the points `x` of a kernel density of `n` values, with bandwidth `bw`."""

    x: FloatArray
    y: FloatArray
    bw: float
    n: int

    def __str__(self) -> str:
        columns = [(f"      {name}", _format_summary_column(getattr(self, name))) for name in "xy"]
        table = format_matrix(columns, [""] * len(SUMMARY_NAMES), right=False)
        return (
            "\nCall:\n\tdensity.default(x = x, adjust = ..1, na.rm = TRUE)\n\n"
            f"Data: x ({self.n} obs.);\tBandwidth 'bw' = {self.bw:.4g}\n\n{table}"
        )


def _format_summary_column(values: FloatArray) -> list[str]:
    return [
        f"{name:7}:{cell}  "
        for name, cell in format_summary_cells(compute_summaries(values)).items()
    ]


@jit_kernel
def dnorm(x: float, mean: float, sd: float) -> float:
    """R's normal density. In the tails R splits `z` in two, so that its square is not rounded."""
    z = abs((x - mean) / sd)
    if z < 5:
        return _INVERSE_SQRT_2PI * math.exp(-0.5 * z * z) / sd
    if z > _UNDERFLOW:
        return 0.0
    coarse = np.rint(z * 65536) / 65536
    fine = z - coarse
    return (
        _INVERSE_SQRT_2PI
        / sd
        * (math.exp(-0.5 * coarse * coarse) * math.exp((-0.5 * fine - coarse) * fine))
    )


def compute_bandwidths(values: FloatArray, sd: FloatArray) -> FloatArray:
    """Silverman's rule of thumb for each column, as R's ``bw.nrd0``, given their `sd`."""
    lower, upper = compute_quantiles(values, [0.25, 0.75])
    spread = np.minimum(sd, (upper - lower) / 1.34)
    for fallback in (sd, np.abs(lower), 1.0):
        spread = np.where(spread == 0, fallback, spread)
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    return 0.9 * spread * np.float_power(np.maximum(counts, 1), -0.2)


def estimate_densities(values: FloatArray, bandwidth: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the x limits of each column's density, and its values at `GRID_SIZE` even points."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    limits = np.column_stack([low - _CUT * bandwidth, high + _CUT * bandwidth])
    densities = np.full((len(limits), GRID_SIZE), np.nan)
    for start in range(0, len(limits), _BATCH_SIZE):
        raise_if_cancelled()
        batch = slice(start, start + _BATCH_SIZE)
        _fill_densities(values.T[batch].copy(), bandwidth[batch], limits[batch], densities[batch])
    return limits, densities


@jit_kernel
def interpolate_density(densities: FloatArray, low: float, high: float, x: float) -> float:
    """R's ``approx`` on points spaced evenly from `low` to `high`, and constant outside them."""
    if not low < x < high:
        return densities[0] if x <= low else densities[-1]
    last = len(densities) - 1
    step = (high - low) / last
    estimate = (x - low) / step
    i = int(estimate) if estimate < last else last - 1
    while low + i * step > x:  # rounding can make the estimate off by one
        i -= 1
    while i < last - 1 and low + (i + 1) * step <= x:
        i += 1
    left, right = low + i * step, low + (i + 1) * step if i < last - 1 else high
    return densities[i] + (densities[i + 1] - densities[i]) * ((x - left) / (right - left))


@jit_kernel
def _fill_densities(
    samples: FloatArray, bandwidth: FloatArray, limits: FloatArray, densities: FloatArray
) -> None:
    for j in range(len(samples)):
        first, last = limits[j, 0], limits[j, 1]
        low, high = first - _PADDING * bandwidth[j], last + _PADDING * bandwidth[j]
        if 0 < (high - low) / LENGTH < np.inf:
            fine = _convolve_sample(samples[j], bandwidth[j], low, high)
            step = (last - first) / (GRID_SIZE - 1)
            for k in range(GRID_SIZE):
                x = first + k * step if k < GRID_SIZE - 1 else last
                densities[j, k] = interpolate_density(fine, low, high, x)


@jit_kernel
def _convolve_sample(sample: FloatArray, bandwidth: float, low: float, high: float) -> FloatArray:
    """Bin `sample` linearly on the grid, and convolve the bins with the Gaussian kernel."""
    count = 0
    for value in sample:
        count += not np.isnan(value)
    bins, kernel = np.zeros(LENGTH, np.complex128), np.empty(LENGTH, np.complex128)
    weight, step = 1 / count, (high - low) / (GRID_SIZE - 1)
    for value in sample:
        if not np.isnan(value):
            position = (value - low) / step
            bin_index = int(position)
            bins[bin_index] += (1 - (position - bin_index)) * weight
            if bin_index < GRID_SIZE - 1:
                bins[bin_index + 1] += (position - bin_index) * weight
    lag = (LENGTH - 1) / (GRID_SIZE - 1) * (high - low) / (LENGTH - 1)
    for k in range(GRID_SIZE + 1):
        kernel[k] = kernel[-k] = dnorm(k * lag, 0.0, bandwidth)
    bins, kernel = fft(bins), fft(kernel)
    for k in range(LENGTH):
        kernel[k] *= bins[k].conjugate()  # a forward transform of the conjugate is the inverse
    kernel, densities = fft(kernel), np.empty(GRID_SIZE)
    for k in range(GRID_SIZE):
        densities[k] = max(kernel[k].real / LENGTH, 0.0)
    return densities
