"""R's conversions of numbers to text."""

import math
from collections.abc import Iterable
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.runtime.arrays import FloatArray


def format_numbers(
    values: Iterable[float],
    digits: int = 7,
    nsmall: int = 0,
    undefined: str = "NA",
    scipen: int = 0,
) -> list[str]:
    """R's ``format`` of a numeric vector: one notation and one width for all.

    Every value gets the decimals needed to show each with `digits` significant
    digits. Scientific notation is used only where it is narrower by more than `scipen`
    characters. NaN is written as `undefined`.
    """
    numbers = [float(value) + 0.0 for value in values]  # adding 0.0 drops the sign of a zero
    measurements = [
        _measure_number(value, digits) for value in numbers if math.isfinite(value)
    ] or [(0, 0, 1)]
    decimals = max(max(digit_count - power - 1, 0) for _, power, digit_count in measurements)
    fixed_width = max(sign + max(power + 1, 1) for sign, power, _ in measurements)
    fixed_width += decimals + (decimals > 0)
    mantissa = max(digit_count for _, _, digit_count in measurements) - 1
    scientific_width = max(sign for sign, _, _ in measurements) + 5 + mantissa + (mantissa > 0)
    scientific_width += any(abs(power) >= 100 for _, power, _ in measurements)
    is_fixed = fixed_width <= scientific_width + scipen
    notation = f".{max(decimals, nsmall)}f" if is_fixed else f".{mantissa}e"
    return pad_to_common_width(
        [_format_value(value, notation, undefined) for value in numbers], right=True
    )


def _measure_number(value: float, digits: int) -> tuple[int, int, int]:
    """Return the sign's width, the decimal exponent, and the number of significant digits."""
    mantissa, power = f"{abs(value):.{digits - 1}e}".split("e")
    return int(value < 0), int(power), len(mantissa.replace(".", "").rstrip("0")) or 1


def _format_value(value: float, notation: str, undefined: str) -> str:
    if math.isfinite(value):
        return format(value, notation)
    return undefined if math.isnan(value) else "Inf" if value > 0 else "-Inf"


def format_number(value: float, digits: int = 7, nsmall: int = 0, scipen: int = 0) -> str:
    """R's ``format`` of one number, which is also what ``cat`` writes."""
    return format_numbers([value], digits, nsmall, scipen=scipen)[0]


def format_p_values(
    values: Iterable[float], digits: int = 5, eps: float = MACHINE_EPSILON
) -> list[str]:
    """R's ``format.pval``: separate formats for small and large values, and a bound below `eps`."""
    p = np.array(list(values), float)
    texts = np.full(len(p), "NA", object)
    is_above_eps, is_large = p >= eps, p >= (1e-4 if digits > 1 else 1e-3)
    for group in (is_above_eps & is_large, is_above_eps & ~is_large):
        texts[group] = format_numbers(p[group], digits)
    width, digits = max(map(len, texts[is_above_eps]), default=math.inf), max(digits - 2, 1)
    if digits > 1 and digits + 6 > width:
        digits = max(int(width) - 7, 1)
    omits_space = digits == 1 and (width <= 6 or not is_above_eps.any())
    texts[p < eps] = ("<" if omits_space else "< ") + format_number(eps, digits)
    return texts.tolist()


def round_to_digits(value: float, digits: int) -> float:
    """R's ``round``: the nearer candidate in double precision, or the even one in a tie."""
    if not math.isfinite(value):
        return value
    magnitude, scale = abs(value), 10.0**digits
    below = math.floor(magnitude * scale)
    down, up = below / scale, math.ceil(magnitude * scale) / scale
    rounds_down = magnitude - down < up - magnitude or (
        magnitude - down == up - magnitude and below % 2 == 0
    )
    return math.copysign(down if rounds_down else up, value)


def zap_small(values: Iterable[float], digits: int = 7) -> list[float]:
    """R's ``zapsmall``: round all to the decimals that give the largest about `digits` digits."""
    numbers = list(values)
    largest = max(map(abs, numbers)) or 1
    return [
        round_to_digits(v, max(math.floor(digits - math.log10(largest) + 0.5), 0)) for v in numbers
    ]


def as_text(value: Any, digits: int = 15) -> str:
    """R's ``as.character`` of one label or number."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, Real) and not isinstance(value, Integral):
        return format_number(float(value), digits)
    return "NA" if value is None or value is pd.NA else str(value)


def format_column(values: Iterable[Any], digits: int = 7) -> list[str]:
    """R's ``format`` of one column of a data frame, whatever its type."""
    items = list(values)
    if all(isinstance(item, float | np.floating) for item in items):
        return format_numbers(items, digits)
    is_text = any(isinstance(item, str) for item in items)
    return pad_to_common_width([as_text(item, digits) for item in items], right=not is_text)


def pad_to_common_width(texts: list[str], right: bool) -> list[str]:
    """Pad `texts` to a common width."""
    width = max(map(len, texts), default=0)
    return [text.rjust(width) if right else text.ljust(width) for text in texts]


def make_numbered_names(prefix: str, numbers: Iterable[int]) -> list[str]:
    """Return names such as ``Fold01``, padded with zeros to the width of the largest number."""
    texts = list(map(str, numbers))
    width = max(map(len, texts), default=0)
    return [prefix + text.zfill(width) for text in texts]


def format_interval_labels(breaks: FloatArray) -> list[str]:
    """Label intervals as R's ``cut`` does, with the fewest digits that distinguish `breaks`."""
    for digits in range(3, 13):
        texts = [f"{value + 0.0:.{digits}g}" for value in breaks.tolist()]
        if len(set(texts)) == len(texts):
            return [f"{'(' if i else '['}{a},{b}]" for i, (a, b) in enumerate(pairwise(texts))]
    return [f"Range_{i}" for i in range(1, len(breaks))]
