"""`train` as a scikit-learn estimator."""

from caretpy.sklearn.estimators import TrainClassifier, TrainRegressor

__all__ = ["TrainClassifier", "TrainRegressor"]
