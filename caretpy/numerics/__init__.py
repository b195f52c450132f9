"""Kernels that several method families share: SIMD, linear algebra, ranking and CART."""
