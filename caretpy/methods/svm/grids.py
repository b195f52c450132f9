"""The default and random grids of the kernel methods."""

import math
from typing import Any

import numpy as np

from caretpy.inputs.grids import cross_columns, make_even_sequence
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.deviations import should_reproduce_bug
from caretpy.methods.spec import Candidate, FitContext
from caretpy.methods.svm.scaling import KSVM_SCALING, ScalingRule, fit_scaling
from caretpy.methods.svm.sigma import drop_incomplete_rows, estimate_sigmas
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.summaries import find_constant_columns

_MAX_SIGMA_COUNT = 6


def generate_costs(length: int, search: str, stream: Stream) -> list[float]:
    powers = range(-2, length - 2) if search == "grid" else stream.runif(length, -5, 10).tolist()
    return [2.0**power for power in powers]


def generate_polynomials(
    length: int, search: str, stream: Stream, max_scale: float
) -> dict[str, Any]:
    """Return the columns `degree` and `scale`. `max_scale` bounds a random search."""
    if search == "grid":
        degrees, powers = np.arange(min(length, 3)), np.arange(length) - 3.0
    else:
        degrees = stream.sample_int(3, length, replace=True)
        powers = stream.runif(length, -5, math.log10(max_scale))
    return {"degree": degrees + 1, "scale": [10.0**power for power in powers.tolist()]}


def generate_sigmas(
    training: FitContext,
    length: int,
    search: str,
    stream: Stream,
    rule: ScalingRule = KSVM_SCALING,
    tunes_sigma: bool = False,
) -> list[float]:
    """Return values from the range that `sigest` estimates: by default, only its midpoint."""
    values = drop_incomplete_rows(training.x.values)
    # kernlab's unscaled estimate for data with a constant column suits only an unscaled model.
    if not find_constant_columns(values).any() or (
        np.any(training.options.get("scaled", True))
        and not should_reproduce_bug(rule.difference, training, stream)
    ):
        values = fit_scaling(values).transform(values)
    low, _, high = estimate_sigmas(values, stream).tolist()
    if search == "grid" and tunes_sigma:
        return make_even_sequence(low, high, min(length, _MAX_SIGMA_COUNT)).tolist()
    if search == "grid":
        return [(low + high) / 2]
    low, high = math.log(low), math.log(high)
    margin = 0.75 * (high - low)
    return [math.exp(power) for power in stream.runif(length, low - margin, high + margin)]


def combine_columns(search: str, **columns: Any) -> list[Candidate]:
    """Return the Cartesian product of `columns`; for a random search, their rows."""
    if search == "grid":
        return cross_columns(columns)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def build_cost_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    return combine_columns(search, C=generate_costs(length, search, stream))


def build_linear_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    return [{"C": 1.0}] if search == "grid" else build_cost_grid(x, y, length, search, stream)


def build_polynomial_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    polynomials = generate_polynomials(length, search, stream, max_scale=2)
    return combine_columns(search, **polynomials, C=generate_costs(length, search, stream))


def build_radial_grid(
    training: FitContext, length: int, search: str, stream: Stream, tunes_sigma: bool = False
) -> list[Candidate]:
    sigmas = generate_sigmas(training, length, search, stream, tunes_sigma=tunes_sigma)
    return combine_columns(search, sigma=sigmas, C=generate_costs(length, search, stream))


def build_weighted_grid(
    training: FitContext, length: int, search: str, stream: Stream
) -> list[Candidate]:
    sigmas = generate_sigmas(training, length, search, stream)
    costs = generate_costs(length, search, stream)
    weights = np.arange(1.0, length + 1) if search == "grid" else stream.runif(length, 1, 25)
    return combine_columns(search, sigma=sigmas, C=costs, Weight=weights.tolist())
