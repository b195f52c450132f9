"""Decimal text to doubles, bit for bit as ``read.csv`` and R's parser convert it on x86-64.

R accumulates the digits in an 80-bit float, scales that by a power of ten, and rounds it to a
double. The result is not always the nearest double: ``1.280806`` is one unit in the last place
off. The 80-bit operations are done here on integers, so every platform gives the same bits.
`extended.py` cannot be used, as its pairs of doubles lack the exponent range.
"""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import uint64
from numpy.typing import NDArray

from caretpy.rcompat.float80 import (
    Float80,
    add_digit,
    divide,
    from_integer,
    multiply,
    round_to_double,
)
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

type Bytes = NDArray[np.uint8]

_PLUS, _MINUS, _ZERO, _LOWER_E, _UPPER_E = b"+-0eE"
_EXACT_LIMIT = uint64(10**18)  # below this, one more digit fits in 64 bits
_MAX_EXPONENT = 99_999
_POWERS_OF_FIVE = np.array([5**n for n in range(28)], uint64)  # all that fit in 64 bits
_ONE, _TEN = (uint64(1 << 63), -63), (uint64(10 << 60), -60)
_INFINITY = r"(?i)^[-+]?inf(inity)?$"
_ENDS_INFINITY = np.isin(np.arange(256), list(b"fFyY"))  # spares most text the slower pattern


def parse_numbers(texts: pa.Array, decimal: str = ".") -> FloatArray:
    """Convert an Arrow array of trimmed strings, whose decimal mark is `decimal`.

    A value is NaN where the text is null, or is neither a decimal number nor ``Inf``.

    >>> parse_numbers(pa.array(["1,280806", "-Inf", "1.5", None]), decimal=",").tolist()
    [1.2808060000000001, -inf, nan, nan]
    """
    if not len(texts):
        return np.empty(0)
    texts = texts if texts.type == pa.large_string() else texts.cast(pa.large_string())
    texts = texts.fill_null("") if texts.null_count else texts
    _, offsets, content = texts.buffers()
    values = np.empty(len(texts))
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    characters = np.frombuffer(content, np.uint8)
    bounds.flags.writeable = characters.flags.writeable = False  # one kernel signature
    _parse_strings(characters, bounds, ord(decimal), values)
    unparsed = np.flatnonzero(np.isnan(values) & (bounds[1:] > bounds[:-1]))
    if len(unparsed := unparsed[_ENDS_INFINITY[characters[bounds[unparsed + 1] - 1]]]):
        is_infinite = pc.match_substring_regex(texts.take(unparsed), _INFINITY)
        infinite = unparsed[is_infinite.to_numpy(zero_copy_only=False)]
        values[infinite] = texts.take(infinite).cast(pa.float64())
    return values


def parse_number(text: str) -> float:
    """Convert one number as R's parser does. Raise ValueError if `text` is not a number."""
    (value,) = parse_numbers(pa.array([text.strip()])).tolist()
    if math.isnan(value):
        raise ValueError(f"{text!r} is not a decimal number.")
    return value


@jit_kernel
def _parse_strings(
    characters: Bytes, bounds: IntArray, decimal_mark: int, values: FloatArray
) -> None:
    for i in range(len(values)):
        values[i] = _parse_string(characters, bounds[i], bounds[i + 1], decimal_mark)


@jit_inline
def _parse_string(characters: Bytes, position: int, end: int, decimal_mark: int) -> float:
    sign, position = _read_sign(characters, position, end)
    significand, binary_exponent = uint64(0), 0
    digit_count, integer_digit_count = 0, -1
    while position < end:
        digit = characters[position] - _ZERO
        if 0 <= digit <= 9:
            digit_count += 1
            if significand < _EXACT_LIMIT:
                significand = significand * uint64(10) + uint64(digit)
            else:
                shifted = multiply(from_integer(significand, binary_exponent), _TEN)
                significand, binary_exponent = add_digit(shifted, uint64(digit))
        elif characters[position] == decimal_mark and integer_digit_count < 0:
            integer_digit_count = digit_count
        else:
            break
        position += 1
    exponent, is_valid = _read_exponent(characters, position, end)
    if not (is_valid and digit_count):
        return math.nan
    if not significand:
        return sign * 0.0
    if integer_digit_count >= 0:
        exponent -= digit_count - integer_digit_count
    value = _scale_by_power_of_ten(
        from_integer(significand, binary_exponent), exponent, digit_count
    )
    return sign * round_to_double(value)


@jit_inline
def _read_sign(characters: Bytes, position: int, end: int) -> tuple[int, int]:
    """Return 1 or -1, and the position after the sign, if any."""
    first = characters[position] if position < end else 0
    return (-1 if first == _MINUS else 1), position + ((first == _MINUS) | (first == _PLUS))


@jit_inline
def _read_exponent(characters: Bytes, position: int, end: int) -> tuple[int, bool]:
    """Return the exponent, and whether the remaining text is empty or a valid exponent."""
    if position == end:
        return 0, True
    if characters[position] != _LOWER_E and characters[position] != _UPPER_E:
        return 0, False
    sign, position = _read_sign(characters, position + 1, end)
    exponent = 0
    for i in range(position, end):
        digit = characters[i] - _ZERO
        if not 0 <= digit <= 9:
            return 0, False
        exponent = min(10 * exponent + digit, _MAX_EXPONENT)
    return sign * exponent, position < end


@jit_inline
def _scale_by_power_of_ten(value: Float80, exponent: int, digit_count: int) -> Float80:
    """Return ``value * 10**exponent``, with R's sequence of roundings."""
    if exponent + digit_count < -300:
        for _ in range(digit_count):
            value = divide(value, _TEN)
        exponent += digit_count
    if exponent < -307:
        return multiply(value, _compute_power_of_ten(exponent))
    power = _compute_power_of_ten(abs(exponent))
    return divide(value, power) if exponent < 0 else multiply(value, power)


@jit_internal
def _compute_power_of_ten(exponent: int) -> Float80:
    """Return ``10**exponent`` by repeated squaring, rounding each step."""
    if 0 <= exponent < len(_POWERS_OF_FIVE):
        return from_integer(_POWERS_OF_FIVE[exponent], exponent)
    power, square = _ONE, _TEN
    remaining_bits = abs(exponent)
    while remaining_bits:
        if remaining_bits & 1:
            power = divide(power, square) if exponent < 0 else multiply(power, square)
        square = multiply(square, square)
        remaining_bits >>= 1
    return power
