"""The LARS path algorithm."""
