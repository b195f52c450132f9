"""Least squares and iteratively reweighted least squares, with R's handling of aliased columns."""
