"""Type aliases for the arrays and scalars that are passed between modules."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
GeneratorState = NDArray[np.uint32]

# Kernels pass NumPy scalars, since numba compiles a separate specialization for each literal.
IntScalar = int | np.integer
BoolScalar = bool | np.bool_
