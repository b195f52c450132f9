"""Principal component analysis, as R's ``prcomp``."""
