"""The numba kernels of C5.0. `layout` describes their arrays and their precision."""
