"""The elastic net path by coordinate descent (Friedman, Hastie and Tibshirani, 2010).

glmnet's convergence threshold is loose, so its coefficients depend on the sequence of iterates.
This package uses the same update order, strong-rule screening and stopping rules.
"""
