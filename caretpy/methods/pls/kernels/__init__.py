"""Regression on latent components: partial least squares and principal components."""
