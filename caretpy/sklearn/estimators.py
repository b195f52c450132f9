"""scikit-learn estimators that wrap `train`."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from caretpy.inputs.arrow import convert_to_pandas
from caretpy.inputs.frames import as_series
from caretpy.methods.registry import find_model
from caretpy.rcompat.factors import as_factor
from caretpy.tuning import train
from caretpy.tuning.control import TrainControl


class _TrainEstimator(BaseEstimator):
    def __init__(
        self,
        method: Any = "rf",
        *,
        preProcess: Any = None,
        metric: str | None = None,
        maximize: bool | None = None,
        trControl: TrainControl | None = None,
        tuneGrid: Any = None,
        tuneLength: int | None = None,
        dots: dict[str, Any] | None = None,
        random_state: int | None = None,
    ) -> None:
        self.method = method
        self.preProcess = preProcess
        self.metric = metric
        self.maximize = maximize
        self.trControl = trControl
        self.tuneGrid = tuneGrid
        self.tuneLength = tuneLength
        self.dots = dots
        self.random_state = random_state

    def _validate_features(self, X: Any, reset: bool) -> Any:
        """Validate `X`. A data frame is not converted to an array, since it may contain factors."""
        X = convert_to_pandas(X)
        if isinstance(X, pd.DataFrame):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        ensure_all_finite = "allow-nan" if self.__sklearn_tags__().input_tags.allow_nan else True
        return validate_data(
            self, X, reset=reset, ensure_all_finite=ensure_all_finite, ensure_min_samples=1 + reset
        )

    def _fit_model(self, X: Any, y: Any) -> None:
        self.fit_ = train(
            X,
            y,
            self.method,
            self.preProcess,
            metric=self.metric,
            maximize=self.maximize,
            trControl=self.trControl,
            tuneGrid=self.tuneGrid,
            tuneLength=self.tuneLength,
            seed=self.random_state,
            **(self.dots or {}),
        )
        self.best_params_ = self.fit_.bestTune

    def _predict(self, X: Any, prediction_type: str = "raw") -> Any:
        check_is_fitted(self)
        X = self._validate_features(X, reset=False)
        return self.fit_.predict(X, prediction_type)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        has_imputation = "Impute" in str(self.preProcess)
        tags.input_tags.allow_nan = has_imputation or find_model(self.method).takes_missing
        return tags


def _validate_target(estimator: Any, y: Any) -> np.ndarray:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    return check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")


class TrainClassifier(ClassifierMixin, _TrainEstimator):
    """`train` as a classifier. `dots` are the model's arguments, and `random_state` is `seed`.

    After fitting, `fit_` is caretpy's fit. A categorical `y` keeps its order of levels, as in
    `train`; `classes_` and the columns of `predict_proba` are sorted, as scikit-learn expects.

    >>> from caretpy import data
    >>> iris = data("iris")
    >>> TrainClassifier("knn", random_state=1).fit(iris.iloc[:, :4], iris["Species"]).classes_
    array(['setosa', 'versicolor', 'virginica'], dtype=object)
    """

    def fit(self, X: Any, y: Any) -> Self:
        y = convert_to_pandas(y)
        X, labels = self._validate_features(X, reset=True), _validate_target(self, y)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        is_categorical = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
        codes, levels = as_factor(as_series(y if is_categorical else labels))
        self._fit_model(X, levels.decode(codes))
        return self

    def predict(self, X: Any) -> np.ndarray:
        predicted = self._predict(X)
        if predicted.isna().any():
            raise ValueError("X has rows with NaN, for which this model predicts no class.")
        return predicted.to_numpy().astype(self.classes_.dtype)

    @available_if(lambda self: find_model(self.method).prob is not None)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Class probabilities. The SVMs need ``trControl=trainControl(classProbs=True)``."""
        return self._predict(X, "prob").reindex(columns=self.classes_).to_numpy()


class TrainRegressor(RegressorMixin, _TrainEstimator):
    """`train` as a regressor. See `TrainClassifier`.

    >>> from caretpy import data
    >>> cars = data("mtcars")
    >>> TrainRegressor("pls", random_state=1).fit(cars[["wt", "hp"]], cars["mpg"]).best_params_
    {'ncomp': 1}
    """

    def fit(self, X: Any, y: Any) -> Self:
        self._fit_model(
            self._validate_features(X, reset=True), _validate_target(self, y).astype(float)
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._predict(X).to_numpy(copy=True)
