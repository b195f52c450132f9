"""Numerical routines for preprocessing: transformations, filters and imputation."""
