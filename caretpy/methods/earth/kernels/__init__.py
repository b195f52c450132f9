"""Compiled kernels of the forward pass and of pruning."""
