"""BLAS calls, SIMD products and R's pivoted QR decomposition."""
