"""Each SIMD, pointer and bit operation equals its plain NumPy statement, bit for bit."""

import operator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest
from numba import njit

from caretpy.numerics.pointers import (
    count_bits,
    find_highest_bit,
    find_lowest_bit,
    get_data_pointer,
    offset_pointer,
    to_pointer_tuple,
)
from caretpy.numerics.simd import horizontal, vector
from caretpy.numerics.simd.vector import WIDTH, load, store

CASE_COUNT = 50


def make_operands(dtype):
    """Return two arrays of shape (CASE_COUNT, WIDTH), in which some elements and halves agree."""
    rng, shape = np.random.default_rng(1), (2, CASE_COUNT, WIDTH)
    if dtype is np.int32:
        a, b = rng.integers(-(2**15), 2**15, (*shape, 2), np.int16)
    else:
        a, b = (rng.normal(size=shape) * 10.0 ** rng.integers(-3, 4, shape)).astype(dtype)
    b = np.where(rng.random(a.shape) < 0.3, a, b)
    return a.view(dtype).reshape(shape[1:]), b.view(dtype).reshape(shape[1:])


def assert_equivalent(operation, statement, dtype):
    """Compare `operation` on two vectors with `statement` on two arrays of `WIDTH` elements."""
    compiled_operation = njit(operation)

    @njit
    def apply(a, b, output):
        result = compiled_operation(load(get_data_pointer(a), 0), load(get_data_pointer(b), 0))
        store(get_data_pointer(output), 0, result)

    for a, b in zip(*make_operands(dtype), strict=True):
        expected = np.ascontiguousarray(np.broadcast_to(statement(a, b), WIDTH))
        actual = np.empty_like(expected)
        apply(a, b, actual)
        assert actual.tobytes() == expected.tobytes(), (a, b, actual, expected)


def compute_exact_fma(a, b, c):
    return [float(Fraction(x) * Fraction(y) + Fraction(c)) for x, y in zip(a, b, strict=True)]


def sum_pairwise(values):
    while (half := len(values) // 2) > 0:
        values = values[:half] + values[half:]
    return values


def multiply_add_int16(a, b):
    products = a.view(np.int16).astype(np.int32) * b.view(np.int16)
    return products[::2] + products[1::2]


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        *[(function, np.float64) for function in (operator.add, operator.sub, operator.mul)],
        *[(function, np.int32) for function in (operator.add, operator.sub, operator.mul)],
        (operator.truediv, np.float32),
        (operator.and_, np.int32),
        (operator.or_, np.int32),
    ],
)
def test_arithmetic_operator_equals_numpy(function, dtype):
    assert_equivalent(lambda a, b: function(a, b), function, dtype)


@pytest.mark.parametrize("function", [operator.lt, operator.gt, operator.ge, operator.eq])
@pytest.mark.parametrize("dtype", [np.float64, np.int32])
def test_comparison_bitmask_equals_numpy(function, dtype):
    assert_equivalent(
        lambda a, b: vector.broadcast(vector.to_bitmask(function(a, b))),
        lambda a, b: function(a, b) @ (1 << np.arange(WIDTH)),
        dtype,
    )


FLOAT_OPERATIONS = {
    "scalar operand": (lambda a, b: a * 3, lambda a, b: a * 3),
    "broadcast": (lambda a, b: vector.broadcast(0.1), lambda a, b: 0.1),
    "make_float_range": (lambda a, b: vector.make_float_range(), lambda a, b: np.arange(8.0)),
    "where": (lambda a, b: vector.where(a < b, a, 2), lambda a, b: np.where(a < b, a, 2)),
    "minimum": (lambda a, b: vector.minimum(a, b), np.minimum),
    "maximum": (lambda a, b: vector.maximum(a, b), np.maximum),
    "minimum of NaN": (lambda a, b: vector.minimum(a * np.nan, b), lambda a, b: b),
    "maximum of NaN": (lambda a, b: vector.maximum(a * np.nan, b), lambda a, b: b),
    "fma": (lambda a, b: vector.fma(a, b, 0.1), lambda a, b: compute_exact_fma(a, b, 0.1)),
    "round_to_float32": (lambda a, b: vector.round_to_float32(a), lambda a, b: np.float32(a)),
    "convert_to_float": (
        lambda a, b: vector.convert_to_float(vector.round_to_float32(a), np.float64),
        lambda a, b: np.float64(np.float32(a)),
    ),
    "shift_into_exponent": (
        lambda a, b: vector.shift_into_exponent(a),
        lambda a, b: (a.view(np.int64) << 52).view(np.float64),
    ),
    "all_true": (
        lambda a, b: vector.broadcast(np.int64(vector.all_true(a < 10))),
        lambda a, b: np.int64((a < 10).all()),
    ),
    "reduce_sum": (
        lambda a, b: vector.broadcast(horizontal.reduce_sum(a)),
        lambda a, b: sum_pairwise(a),
    ),
    "reduce_max": (lambda a, b: vector.broadcast(horizontal.reduce_max(a)), lambda a, b: a.max()),
    "shift_lanes": (lambda a, b: horizontal.shift_lanes(a, 0.5), lambda a, b: [0.5, *a[:-1]]),
    "prefix_max": (
        lambda a, b: horizontal.prefix_max(horizontal.shift_lanes(a, 0.01)),
        lambda a, b: np.maximum.accumulate([0.01, *a[:-1]]),
    ),
}
INTEGER_OPERATIONS = {
    "right shift": (lambda a, b: a >> (b & 31), lambda a, b: a >> (b & 31)),
    "make_integer_range": (
        lambda a, b: vector.make_integer_range(np.int32(-3)),
        lambda a, b: np.arange(-3, 5, dtype=np.int32),
    ),
    "convert_to_float": (
        lambda a, b: vector.convert_to_float(a, np.float32),
        lambda a, b: np.float32(a),
    ),
    "compare_equal_int16": (
        lambda a, b: vector.compare_equal_int16(a, b),
        lambda a, b: (-np.int16(a.view(np.int16) == b.view(np.int16))).view(np.int32),
    ),
    "multiply_add_int16": (lambda a, b: vector.multiply_add_int16(a, b), multiply_add_int16),
    "reduce_max": (lambda a, b: vector.broadcast(horizontal.reduce_max(a)), lambda a, b: a.max()),
    "prefix_sum": (lambda a, b: horizontal.prefix_sum(a), lambda a, b: a.cumsum(dtype=np.int32)),
    "permute_lanes": (
        lambda a, b: horizontal.permute_lanes(a, horizontal.reduce_max(b)),
        lambda a, b: a[b.max() >> 4 * np.arange(WIDTH) & 7],
    ),
}


@pytest.mark.parametrize("name", FLOAT_OPERATIONS)
def test_float_operation_equals_numpy(name):
    assert_equivalent(*FLOAT_OPERATIONS[name], np.float64)


@pytest.mark.parametrize("name", INTEGER_OPERATIONS)
def test_integer_operation_equals_numpy(name):
    assert_equivalent(*INTEGER_OPERATIONS[name], np.int32)


def test_loads_and_gathers_equal_numpy_indexing():
    @njit
    def read_vectors(table, keys, output):
        source, destination = get_data_pointer(table), get_data_pointer(output)
        key_pointer = get_data_pointer(keys)
        store(destination, 1, load(offset_pointer(source, 2), 3))
        store(destination, 9, vector.gather(source, load(key_pointer, 0)))
        store(destination, 17, vector.gather_shifted(source, key_pointer, 2))
        store(destination, 25, vector.gather_shifted((source, 3), key_pointer, 2))

    rng = np.random.default_rng(1)
    table, keys, actual = rng.normal(size=100), rng.integers(0, 100, WIDTH, np.int32), np.zeros(34)
    read_vectors(table, keys, actual)
    expected = [0, *table[5:13], *table[keys], *table[keys >> 2], *table[3 * (keys >> 2)], 0]
    assert actual.tolist() == expected


class Buffers(NamedTuple):
    index: int
    matrix: np.ndarray


def test_pointer_tuple_keeps_scalars_and_aliases_arrays():
    @njit
    def write_element(buffers):
        pointers = to_pointer_tuple(buffers)
        pointers.matrix[pointers.index] = 7.0

    buffers = Buffers(4, np.zeros((2, 3)))
    write_element(buffers)
    assert buffers.matrix.tolist() == [[0, 0, 0], [0, 7, 0]]


def test_bit_operations_equal_python():
    describe_bits = njit(lambda w: (find_lowest_bit(w), find_highest_bit(w), count_bits(w)))
    for word in [1, 6, 1 << 40, (1 << 63) - 1, -1, -(1 << 63)]:
        set_bits = [bit for bit in range(64) if word >> bit & 1]
        assert describe_bits(word) == (set_bits[0], set_bits[-1], len(set_bits))


@pytest.mark.parametrize(("length", "expected"), [(0, 0), (1, 8), (8, 8), (9, 16)])
def test_pad_length_rounds_up_to_whole_vectors(length, expected):
    assert vector.pad_length(length) == expected
