"""Fixed-width SIMD vectors for numba kernels, for loops that LLVM does not auto-vectorise.

A `Vector` is an LLVM vector of `WIDTH` lanes, which the backend maps to the CPU's registers.
Operators apply lane by lane and round exactly as scalar arithmetic does; a scalar right operand is
broadcast. Loads and stores have no bounds check.

Each ``intrinsic_optsize`` function is called in a kernel without its `typing_context` argument.
``tests/unit/test_simd.py`` gives the NumPy equivalent of every operation.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from caretpy.numerics.pointers import intrinsic_optsize
from caretpy.runtime.jit import jit_inline

WIDTH = 8

Vector = Any
"""`WIDTH` numbers of one dtype."""

_INTEGER_OPCODES = {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.and_: "and_",
    operator.or_: "or_",
    operator.rshift: "ashr",
}
_FLOAT_OPCODES = {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}
_COMPARISONS = {operator.lt: "<", operator.gt: ">", operator.ge: ">=", operator.eq: "=="}


def pad_length(length: int, multiple: int = WIDTH) -> int:
    """Round `length` up to a `multiple`, so that a vector loop needs no scalar tail."""
    return -(-length // multiple) * multiple


class SimdType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(SimdType)
class _SimdModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: SimdType) -> None:
        item = manager.lookup(numba_type.dtype).get_value_type()
        super().__init__(manager, numba_type, ir.VectorType(item, WIDTH))


def make_lane_index(i: int) -> Any:
    return ir.Constant(ir.IntType(32), i)


def build_vector(builder: Any, items: list[Any]) -> Any:
    vector = ir.Constant(ir.VectorType(items[0].type, WIDTH), ir.Undefined)
    for i, item in enumerate(items):
        vector = builder.insert_element(vector, item, make_lane_index(i))
    return vector


def _coerce_to_vector(context: Any, builder: Any, value: Any, numba_type: Any, dtype: Any) -> Any:
    if isinstance(numba_type, SimdType):
        return value
    return build_vector(builder, [context.cast(builder, value, numba_type, dtype)] * WIDTH)


def _register_operator(operation: Any) -> None:
    def infer_result_type(left: Any, right: Any) -> SimdType | None:
        if isinstance(left, SimdType) and (right == left or isinstance(right, types.Number)):
            return SimdType(types.boolean) if operation in _COMPARISONS else left
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        dtype = signature.args[0].dtype
        left, right = (
            arguments[0],
            _coerce_to_vector(context, builder, arguments[1], signature.args[1], dtype),
        )
        if operation in _COMPARISONS:
            compare = builder.fcmp_ordered if dtype in types.real_domain else builder.icmp_signed
            return compare(_COMPARISONS[operation], left, right)
        opcodes = _FLOAT_OPCODES if dtype in types.real_domain else _INTEGER_OPCODES
        return getattr(builder, opcodes[operation])(left, right)

    type_callable(operation)(lambda context: infer_result_type)
    lower_builtin(operation, SimdType, types.Any)(emit)


for _operation in _INTEGER_OPCODES | _FLOAT_OPCODES | _COMPARISONS:
    _register_operator(_operation)


@intrinsic_optsize
def broadcast(typing_context: Any, value: Any) -> Any:
    """Return a vector with `value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build_vector(builder, [arguments[0]] * WIDTH)

    return SimdType(value)(value), emit


@intrinsic_optsize
def make_float_range(typing_context: Any) -> Any:
    """Return the float64 vector ``[0.0, 1.0, ..., WIDTH - 1]``."""
    indices = ir.VectorType(ir.DoubleType(), WIDTH)([float(i) for i in range(WIDTH)])
    return SimdType(types.float64)(), lambda *_: indices


def _build_vector_pointer(builder: Any, pointer: Any, start: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [start]), vector.as_pointer())


@intrinsic_optsize
def load(typing_context: Any, pointer: Any, start: Any) -> Any:
    """Return ``pointer[start : start + WIDTH]``. No alignment is required."""
    result_type = SimdType(pointer.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector_pointer = _build_vector_pointer(
            builder, arguments[0], arguments[1], context.get_value_type(result_type)
        )
        return builder.load(vector_pointer, align=1)

    return result_type(pointer, types.int64), emit


@intrinsic_optsize
def store(typing_context: Any, pointer: Any, start: Any, values: Any) -> Any:
    """Write `values` to ``pointer[start : start + WIDTH]``. No alignment is required."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, start, vector = arguments
        builder.store(vector, _build_vector_pointer(builder, pointer, start, vector.type), align=1)
        return context.get_dummy_value()

    return types.none(pointer, types.int64, SimdType(pointer.dtype)), emit


@intrinsic_optsize
def gather(typing_context: Any, pointer: Any, indices: Any) -> Any:
    """Return ``pointer[i]`` for each lane `i` of `indices`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        offsets = [builder.extract_element(arguments[1], make_lane_index(i)) for i in range(WIDTH)]
        return build_vector(
            builder, [builder.load(builder.gep(arguments[0], [i])) for i in offsets]
        )

    return SimdType(pointer.dtype)(pointer, indices), emit


@intrinsic_optsize
def gather_shifted(typing_context: Any, table: Any, keys: Any, shift: Any) -> Any:
    """Return ``table[key >> shift]`` for the `WIDTH` non-negative keys at the pointer `keys`.

    `table` is a pointer, or a (pointer, stride) pair.
    """
    is_strided = isinstance(table, types.BaseTuple)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, keys, shift = arguments
        table, stride = (
            cgutils.unpack_tuple(builder, table) if is_strided else (table, shift.type(1))
        )
        wide_keys = [
            builder.zext(builder.load(builder.gep(keys, [make_lane_index(i)])), shift.type)
            for i in range(WIDTH)
        ]
        pointers = [
            builder.gep(table, [builder.mul(builder.lshr(key, shift), stride)]) for key in wide_keys
        ]
        return build_vector(builder, [builder.load(pointer) for pointer in pointers])

    return SimdType((table[0] if is_strided else table).dtype)(table, keys, types.int64), emit


@intrinsic_optsize
def convert_to_float(typing_context: Any, numbers: Any, dtype: Any) -> Any:
    """Convert a vector of integers, or of narrower floats, to the floating-point `dtype`."""
    result_type = SimdType(dtype.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convert = builder.fpext if numbers.dtype in types.real_domain else builder.sitofp
        return convert(arguments[0], context.get_value_type(result_type))

    return result_type(numbers, dtype), emit


@intrinsic_optsize
def where(typing_context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Return ``if_true if condition else if_false`` without branching, for vectors or scalars."""
    is_vector = isinstance(if_true, SimdType)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        test, first, second = arguments
        if is_vector:
            second = _coerce_to_vector(context, builder, second, if_false, if_true.dtype)
        return builder.select(test, first, second)

    return if_true(condition, if_true, if_false if is_vector else if_true), emit


def _bitcast_to_int16(builder: Any, values: Any) -> Any:
    return builder.bitcast(values, ir.VectorType(ir.IntType(16), 2 * WIDTH))


@intrinsic_optsize
def compare_equal_int16(typing_context: Any, a: Any, b: Any) -> Any:
    """Compare int32 lanes as pairs of int16; each equal int16 gives 0xFFFF, and others 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = (_bitcast_to_int16(builder, values) for values in arguments)
        ones = builder.sext(builder.icmp_signed("==", a, b), a.type)
        return builder.bitcast(ones, arguments[0].type)

    return a(a, a), emit


@intrinsic_optsize
def multiply_add_int16(typing_context: Any, a: Any, b: Any) -> Any:
    """Multiply int32 lanes as pairs of signed int16, and add each pair of products (pmaddwd)."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide_type = ir.VectorType(ir.IntType(32), 2 * WIDTH)
        products = builder.mul(
            *(builder.sext(_bitcast_to_int16(builder, operand), wide_type) for operand in arguments)
        )
        orders = (arguments[0].type(list(range(first, 2 * WIDTH, 2))) for first in (0, 1))
        return builder.add(*(builder.shuffle_vector(products, products, order) for order in orders))

    return a(a, a), emit


@jit_inline
def minimum(a: Vector, b: Vector) -> Vector:
    """Return the minimum of two vectors or two scalars; `b` if either is NaN."""
    return where(a < b, a, b)


@jit_inline
def maximum(a: Vector, b: Vector) -> Vector:
    """Return the maximum of two vectors or two scalars; `b` if either is NaN."""
    return where(a > b, a, b)


@intrinsic_optsize
def fma(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """Return ``a * b + c`` in float64, rounded once. `b` and `c` may be scalars."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        operands = [_coerce_to_vector(context, builder, *pair, types.float64) for pair in pairs]
        function_type = ir.FunctionType(operands[0].type, [operands[0].type] * 3)
        function = cgutils.get_or_insert_function(
            builder.module, function_type, f"llvm.fma.v{WIDTH}f64"
        )
        return builder.call(function, operands)

    return a(a, b, c), emit


@intrinsic_optsize
def round_to_float32(typing_context: Any, values: Any) -> Any:
    """Round a float64 vector to float32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fptrunc(arguments[0], ir.VectorType(ir.FloatType(), WIDTH))

    return SimdType(types.float32)(values), emit


@intrinsic_optsize
def shift_into_exponent(typing_context: Any, values: Any) -> Any:
    """Shift the lowest 12 bits of each float64 into its sign and exponent; the rest are 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integer_type = ir.VectorType(ir.IntType(64), WIDTH)
        shifted = builder.shl(
            builder.bitcast(arguments[0], integer_type), integer_type([52] * WIDTH)
        )
        return builder.bitcast(shifted, arguments[0].type)

    return values(values), emit


@intrinsic_optsize
def to_bitmask(typing_context: Any, conditions: Any) -> Any:
    """Return the integer whose bit i is lane i of `conditions`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(conditions), emit


@jit_inline
def all_true(conditions: Vector) -> bool:
    return to_bitmask(conditions) == (1 << WIDTH) - 1


@intrinsic_optsize
def make_integer_range(typing_context: Any, first: Any) -> Any:
    """Return the vector ``[first, first + 1, ..., first + WIDTH - 1]``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        broadcast_first = build_vector(builder, [arguments[0]] * WIDTH)
        return builder.add(broadcast_first, broadcast_first.type(list(range(WIDTH))))

    return SimdType(first)(first), emit
