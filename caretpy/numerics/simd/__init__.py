"""SIMD vector types and operations for numba kernels."""
