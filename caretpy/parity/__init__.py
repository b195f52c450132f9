"""The bridge to real R. Only this package imports rpy2."""
