"""The compiled parts of ranger: its generator, row sampling, tree growth and traversal."""
