"""Regression trees, split by squared error."""
