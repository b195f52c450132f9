"""R's extended-precision moments of one vector, in the 80-bit registers of an x86 processor.

The emulation in `sums` is fast across columns, but each step of a single sum waits for the last.
"""

import platform
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import float64, types
from numba.core import cgutils
from numba.extending import intrinsic

from caretpy.rcompat import sums
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.jit import jit_kernel

_HAS_X87 = platform.machine() == "x86_64"  # Windows, which reports AMD64, rounds x87 to 53 bits


def compute_residual_moments(x: FloatArray) -> tuple[Any, Any]:
    """Return R's ``var(v)`` and ``sum(v - mean(v))`` of each column `v`, skipping NaN."""
    if _HAS_X87 and x.shape[1] == 1:
        return _compute_vector_moments(x.reshape(-1))
    means, variances, _ = sums.compute_column_moments(x)
    return variances, sums.compute_sum(x - means)


@jit_kernel
def _compute_vector_moments(values: FloatArray) -> tuple[float, float]:
    return _compute_moments_in_registers(values[values == values])


class _Float80Type(ir.Type):
    def _to_string(self) -> str:
        return "x86_fp80"


@intrinsic
def _compute_moments_in_registers(_: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        float80, double = _Float80Type(), ir.DoubleType()

        def extend(value: Any) -> Any:
            return builder.fpext(value, float80)

        def sum_terms(compute_term: Callable[[Any], Any]) -> Any:
            total = cgutils.alloca_once_value(builder, extend(double(0)))
            with cgutils.for_range(builder, array.nitems) as loop:
                term = compute_term(builder.load(builder.gep(array.data, [loop.index])))
                builder.store(builder.fadd(builder.load(total), term), total)
            return builder.load(total)

        def compute_square(value: Any) -> Any:
            residual = builder.fsub(extend(value), extend(mean))
            return builder.fmul(residual, residual)

        count = builder.sitofp(array.nitems, float80)
        estimate = builder.fdiv(sum_terms(extend), count)
        error = builder.fdiv(sum_terms(lambda v: builder.fsub(extend(v), estimate)), count)
        mean = builder.fptrunc(builder.fadd(estimate, error), double)
        variance = builder.fdiv(sum_terms(compute_square), builder.fsub(count, extend(double(1))))
        residual_sum = sum_terms(lambda v: extend(builder.fsub(v, mean)))
        results = [builder.fptrunc(each, double) for each in (variance, residual_sum)]
        return context.make_tuple(builder, signature.return_type, results)

    return types.UniTuple(float64, 2)(values), generate
