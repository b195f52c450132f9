"""BLAS's ``ddot``, ``daxpy``, ``dsyrk`` and ``dsymv`` for kernels, on contiguous arrays.

numba has only the first, and its ``np.dot`` spends longer on checks than a short vector takes.
"""

from typing import Any

from llvmlite import binding, ir
from numba import float64, void
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

_VECTOR, _MATRIX = float64[::1], float64[:, ::1]
_BYTE, _INTEGER = ir.IntType(8), ir.IntType(32)

for _name in ("ddot", "daxpy", "dsyrk", "dsymv"):  # called by name, so that kernels can be cached
    _address = get_cython_function_address("scipy.linalg.cython_blas", _name)
    binding.add_symbol(f"caretpy_{_name}", _address)


def _emit_call(name: str, builder: Any, result: Any, *arguments: Any) -> Any:
    """Emit a call to the BLAS routine `name`, passing every argument by reference as in Fortran."""
    pointers = [
        argument
        if isinstance(argument.type, ir.PointerType)
        else cgutils.alloca_once_value(builder, argument)
        for argument in arguments
    ]
    function_type = ir.FunctionType(result, [pointer.type for pointer in pointers])
    function = cgutils.get_or_insert_function(builder.module, function_type, f"caretpy_{name}")
    return builder.call(function, pointers)


def _emit_vector_call(name: str, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Emit ``name(n, *scalars, x, 1, y, 1)``."""
    *scalars, x, y = values
    x, y = (context.make_array(_VECTOR)(context, builder, vector) for vector in (x, y))
    n, stride, has_return_value = (
        builder.trunc(x.nitems, _INTEGER),
        _INTEGER(1),
        signature.return_type != void,
    )
    result = ir.DoubleType() if has_return_value else ir.VoidType()
    return_value = _emit_call(name, builder, result, n, *scalars, x.data, stride, y.data, stride)
    return return_value if has_return_value else None


@intrinsic
def dot(_: Any, x: Any, y: Any) -> Any:
    """``x @ y[:len(x)]``."""
    return float64(_VECTOR, _VECTOR), lambda *arguments: _emit_vector_call("ddot", *arguments)


@intrinsic
def add_multiple(_: Any, step: Any, source: Any, target: Any) -> Any:
    """``target[:len(source)] += step * source``.

    BLAS uses fused multiply-add for only some elements, so a plain loop would round differently.
    """
    return void(float64, _VECTOR, _VECTOR), lambda *arguments: _emit_vector_call(
        "daxpy", *arguments
    )


@intrinsic
def add_gram(_: Any, rows: Any, target: Any) -> Any:
    """``target += rows.T @ rows``, on and below the diagonal only."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        a, c = (context.make_array(_MATRIX)(context, builder, matrix) for matrix in values)
        n, p = (builder.trunc(size, _INTEGER) for size in cgutils.unpack_tuple(builder, a.shape))
        modes, one = (_BYTE(ord("U")), _BYTE(ord("N"))), ir.DoubleType()(1)
        _emit_call("dsyrk", builder, ir.VoidType(), *modes, p, n, one, a.data, p, one, c.data, p)

    return void(_MATRIX, _MATRIX), emit


@intrinsic
def multiply_symmetric(_: Any, matrix: Any, vector: Any, product: Any) -> Any:
    """``product[:] = matrix[:p, :p] @ vector``, reading on and below the diagonal only."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        a = context.make_array(_MATRIX)(context, builder, values[0])
        x, y = (context.make_array(_VECTOR)(context, builder, vector) for vector in values[1:])
        p, width = (
            builder.trunc(size, _INTEGER) for size in (x.nitems, builder.extract_value(a.shape, 1))
        )
        one, zero, stride = ir.DoubleType()(1), ir.DoubleType()(0), _INTEGER(1)
        operands = one, a.data, width, x.data, stride, zero, y.data, stride
        _emit_call("dsymv", builder, ir.VoidType(), _BYTE(ord("U")), p, *operands)

    return void(_MATRIX, _VECTOR, _VECTOR), emit
