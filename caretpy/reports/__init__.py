"""A nested result as one HTML page, with its tables as CSV files beside it."""
