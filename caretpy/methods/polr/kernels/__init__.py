"""The likelihood of a cumulative link model, and its optimiser."""
