"""Raw pointers and bit operations, for inner loops in which call overhead matters.

numba passes a 1-d array as seven words, counts its references and wraps its negative indices. A
pointer is one word and needs neither. A kernel takes arrays, which its caller keeps alive, and
passes pointers to its subroutines.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from numba import types
from numba.extending import intrinsic

Pointer = Any
"""The address of a C-contiguous array's first element. It takes one index and has no length."""


def intrinsic_optsize(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Define a numba intrinsic that also marks each calling function as ``optsize``.

    That stops LLVM unrolling the callers' loops, which are so short that it only slows compilation.
    """

    @wraps(typer)
    def infer_signature(*numba_types: Any) -> Any:
        signature, emit = typer(*numba_types)

        def emit_with_optsize(context: Any, builder: Any, *call: Any) -> Any:
            builder.function.attributes.add("optsize")
            return emit(context, builder, *call)

        return signature, emit_with_optsize

    return intrinsic(infer_signature)


@intrinsic_optsize
def get_data_pointer(typing_context: Any, array: Any) -> Any:
    """Return a pointer to the first element of `array`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return types.CPointer(array.dtype)(array), emit


@intrinsic_optsize
def to_pointer_tuple(typing_context: Any, named_tuple: Any) -> Any:
    """Return `named_tuple` with each array replaced by its data pointer."""
    numba_types = [
        types.CPointer(numba_type.dtype) if isinstance(numba_type, types.Array) else numba_type
        for numba_type in named_tuple
    ]
    result_type = types.BaseTuple.from_types(numba_types, named_tuple.instance_class)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fields = [builder.extract_value(arguments[0], i) for i in range(len(named_tuple))]
        for i, numba_type in enumerate(named_tuple):
            if isinstance(numba_type, types.Array):
                fields[i] = context.make_array(numba_type)(context, builder, fields[i]).data
        return context.make_tuple(builder, result_type, fields)

    return result_type(named_tuple), emit


@intrinsic_optsize
def offset_pointer(typing_context: Any, pointer: Any, count: Any) -> Any:
    """Return `pointer` advanced by `count` elements."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return pointer(pointer, types.int64), emit


@intrinsic_optsize
def find_lowest_bit(typing_context: Any, word: Any) -> Any:
    """Return the index of the lowest set bit of `word`, which must be nonzero."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return types.int64(types.int64), emit


@intrinsic_optsize
def find_highest_bit(typing_context: Any, word: Any) -> Any:
    """Return the index of the highest set bit of `word`, which must be nonzero."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = builder.ctlz(arguments[0], context.get_constant(types.boolean, True))
        return builder.sub(zeros.type(63), zeros)

    return types.int64(types.int64), emit


@intrinsic_optsize
def count_bits(typing_context: Any, word: Any) -> Any:
    """Return the number of set bits in `word`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), emit
