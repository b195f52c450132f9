"""Horizontal SIMD operations: reductions, prefix scans and lane permutations."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from caretpy.numerics.pointers import intrinsic_optsize
from caretpy.numerics.simd.vector import WIDTH, build_vector, make_lane_index


def _build_shuffle(builder: Any, values: Any, other: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(values, other, ir.VectorType(ir.IntType(32), WIDTH)(order))


def _build_maximum(builder: Any, a: Any, b: Any) -> Any:
    compare = (
        builder.icmp_signed if isinstance(a.type.element, ir.IntType) else builder.fcmp_ordered
    )
    return builder.select(compare(">", a, b), a, b)


def _build_reduction(builder: Any, values: Any, combine: Any) -> Any:
    """Reduce `values` to a scalar by repeatedly combining its two halves."""
    distance = WIDTH
    while distance := distance // 2:
        order = ir.VectorType(ir.IntType(32), WIDTH)([i ^ distance for i in range(WIDTH)])
        values = combine(values, builder.shuffle_vector(values, values, order))
    return builder.extract_element(values, make_lane_index(0))


def _build_prefix_scan(builder: Any, values: Any, identity: Any, combine: Any) -> Any:
    """Emit an inclusive scan, first within each half of the vector, where shuffles are cheaper."""
    fill = WIDTH  # the index of a lane of `identity`
    for source_lanes in (
        [fill, 0, 1, 2, fill, 4, 5, 6],
        [fill, fill, 0, 1, fill, fill, 4, 5],
        [fill, fill, fill, fill, 3, 3, 3, 3],
    ):
        values = combine(values, _build_shuffle(builder, values, identity, source_lanes))
    return values


@intrinsic_optsize
def reduce_sum(typing_context: Any, values: Any) -> Any:
    """Return the sum of a float vector, adding lanes at distance 4, then 2, then 1."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _build_reduction(builder, arguments[0], builder.fadd)

    return values.dtype(values), emit


@intrinsic_optsize
def reduce_max(typing_context: Any, values: Any) -> Any:
    """Return the maximum lane of `values`, which must contain no NaN."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _build_reduction(builder, arguments[0], partial(_build_maximum, builder))

    return values.dtype(values), emit


@intrinsic_optsize
def prefix_sum(typing_context: Any, values: Any) -> Any:
    """Return the inclusive cumulative sum of an integer vector."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _build_prefix_scan(builder, arguments[0], arguments[0].type(None), builder.add)

    return values(values), emit


@intrinsic_optsize
def prefix_max(typing_context: Any, values: Any) -> Any:
    """Return the cumulative maximum of a float vector whose first lane is positive."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _build_prefix_scan(
            builder, arguments[0], arguments[0].type(None), partial(_build_maximum, builder)
        )

    return values(values), emit


@intrinsic_optsize
def shift_lanes(typing_context: Any, values: Any, first: Any) -> Any:
    """Return ``[first, *values[:-1]]``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        broadcast_first = build_vector(builder, [arguments[1]] * WIDTH)
        return _build_shuffle(builder, arguments[0], broadcast_first, [WIDTH, *range(WIDTH - 1)])

    return values(values, values.dtype), emit


@intrinsic_optsize
def permute_lanes(typing_context: Any, values: Any, order: Any) -> Any:
    """Return the vector whose lane i is ``values[order >> 4 * i & 7]``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        packed_orders = build_vector(builder, [arguments[1]] * WIDTH)
        shifted = builder.lshr(packed_orders, packed_orders.type(list(range(0, 4 * WIDTH, 4))))
        lanes = builder.and_(shifted, packed_orders.type([WIDTH - 1] * WIDTH))
        indices = [builder.extract_element(lanes, make_lane_index(i)) for i in range(WIDTH)]
        return build_vector(builder, [builder.extract_element(arguments[0], i) for i in indices])

    return values(values, types.int32), emit
