"""R's ``rnorm``, which inverts the normal distribution function.

The quantile function is algorithm AS 241 (Wichura 1988, Applied Statistics 37, 477–484): a ratio
of polynomials in each of three regions. Coefficients are listed from the highest power.
"""

import math

import numpy as np

from caretpy.rcompat.generator import draw_uniform
from caretpy.runtime.arrays import FloatArray, GeneratorState
from caretpy.runtime.jit import jit_inline, jit_kernel

_CENTER = np.array(
    [
        (2509.0809287301227, 5226.495278852854),
        (33430.57558358813, 28729.085735721943),
        (67265.7709270087, 39307.89580009271),
        (45921.95393154987, 21213.794301586597),
        (13731.69376550946, 5394.196021424751),
        (1971.5909503065513, 687.1870074920579),
        (133.14166789178438, 42.31333070160091),
        (3.3871328727963665, 1.0),
    ]
)
_TAIL = np.array(
    [
        (0.0007745450142783414, 1.0507500716444169e-09),
        (0.022723844989269184, 0.0005475938084995345),
        (0.2417807251774506, 0.015198666563616457),
        (1.2704582524523684, 0.14810397642748008),
        (3.6478483247632045, 0.6897673349851),
        (5.769497221460691, 1.6763848301838038),
        (4.630337846156546, 2.053191626637759),
        (1.4234371107496835, 1.0),
    ]
)
_FAR_TAIL = np.array(
    [
        (2.0103343992922881e-07, 2.0442631033899397e-15),
        (2.7115555687434876e-05, 1.421511758316446e-07),
        (0.0012426609473880784, 1.8463183175100548e-05),
        (0.026532189526576124, 0.0007868691311456133),
        (0.29656057182850487, 0.014875361290850615),
        (1.7848265399172913, 0.1369298809227358),
        (5.463784911164114, 0.599832206555888),
        (6.657904643501103, 1.0),
    ]
)


@jit_kernel
def draw_normals(size: int, state: GeneratorState) -> FloatArray:
    """Return R's ``rnorm(size)``: two uniforms make one probability of 59 bits."""
    samples = np.empty(size)
    for i in range(size):
        coarse = math.floor(2**27 * draw_uniform(state))
        samples[i] = (coarse + draw_uniform(state)) / 2**27
    for i in range(size):
        samples[i] = _compute_quantile(samples[i])
    return samples


@jit_inline
def _compute_quantile(probability: float) -> float:
    offset = probability - 0.5
    if abs(offset) <= 0.425:
        numerator, denominator = _evaluate_polynomials(_CENTER, 0.180625 - offset * offset)
        return offset * numerator / denominator
    depth = math.sqrt(-math.log(probability if offset < 0 else 1 - probability))
    if depth <= 5:
        numerator, denominator = _evaluate_polynomials(_TAIL, depth - 1.6)
    else:
        numerator, denominator = _evaluate_polynomials(_FAR_TAIL, depth - 5)
    return math.copysign(numerator / denominator, offset)


@jit_inline
def _evaluate_polynomials(coefficients: FloatArray, x: float) -> tuple[float, float]:
    numerator, denominator = coefficients[0, 0], coefficients[0, 1]
    for i in range(1, len(coefficients)):
        numerator = numerator * x + coefficients[i, 0]
        denominator = denominator * x + coefficients[i, 1]
    return numerator, denominator
