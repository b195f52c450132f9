"""Nearest neighbours in the order of RANN, whose k-d tree decides between equidistant rows."""
