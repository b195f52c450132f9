"""pROC's functions: ROC curves, their areas and coordinates, intervals and tests."""
