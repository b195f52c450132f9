"""JIT compilation and its cache, argument validation, cancellation and memory limits."""
