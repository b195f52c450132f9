"""Any scikit-learn estimator or pipeline as a method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.tables import Predictors
from caretpy.methods.custom import CustomFit
from caretpy.methods.probabilities import expand_to_all_levels
from caretpy.methods.spec import NO_PARAMETERS, Candidate, FitContext, Model, Parameter
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import validate_argument_names, validate_choice


@dataclass(frozen=True, eq=False)
class EstimatorFit(CustomFit):
    """A fitted estimator, as `model`. It codes the classes `present` in training as 0, 1, ..."""

    present: IntArray
    xNames: tuple[Any, ...]

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels of the columns of ``predict_proba``."""
        if self.levels is None:
            raise AttributeError("classes_")
        return np.asarray(self.levels.decode(self.present))

    def predict(self, *arguments: Any, **options: Any) -> Any:
        """The estimator's own ``predict``, with labels in place of its codes."""
        predicted = self.model.predict(*arguments, **options)
        return self.classes_[np.ravel(predicted).astype(int)] if self.levels else predicted

    def score(self, X: Any, y: Any, *arguments: Any, **options: Any) -> Any:
        """The estimator's own ``score``, for labels."""
        codes = pd.Index(self.classes_).get_indexer(y) if self.levels else y
        return self.model.score(X, codes, *arguments, **options)


def build_model_from_estimator(estimator: Any, tuned: Sequence[str]) -> Model:
    """Return a record that clones `estimator` for each fit, and tunes its parameters `tuned`."""
    from sklearn.base import clone, is_classifier, is_regressor
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, type):
        raise TypeError(f"`method` must be an instance: write {estimator.__name__}().")
    name = type(estimator).__name__
    if not (is_classifier(estimator) or is_regressor(estimator)):
        raise TypeError(f"`method` must be a classifier or a regressor, and {name} is neither.")
    tuned = [key for key in tuned if key != "parameter"]
    validate_argument_names(tuned, estimator.get_params(), name)
    adapter = _Adapter(clone(estimator))
    last_step = _get_last_step(estimator)[1]
    return Model(
        method=name,
        label=name,
        tasks=["classification" if is_classifier(estimator) else "regression"],
        parameters=[Parameter(key, object, key) for key in tuned] or NO_PARAMETERS,
        fit=adapter.fit,
        predict=adapter.predict,
        prob=adapter.prob if hasattr(estimator, "predict_proba") else None,
        arguments=None,
        check=adapter.check,
        varImp=_importance if hasattr(type(estimator), "feature_importances_") else None,
        factors="kept" if adapter.takes_frames else "expanded",
        takes_weights=has_fit_parameter(last_step, "sample_weight"),
        takes_missing=adapter.takes_frames or _allows_nan(estimator),
    )


def _get_last_step(estimator: Any) -> tuple[str, Any]:
    """Return the prefix of the last step's parameters, and that step."""
    if not hasattr(estimator, "steps"):
        return "", estimator
    name, step = estimator.steps[-1]
    prefix, last = _get_last_step(step)
    return f"{name}__{prefix}", last


def _encode_class_weights(estimator: Any, levels: Levels, present: IntArray) -> dict[str, Any]:
    """Key each ``class_weight`` by class code, as the estimator is fitted to codes."""
    by_code = {}
    for key, weights in estimator.get_params().items():
        if key.endswith("class_weight") and isinstance(weights, dict):
            for label in weights:
                validate_choice(label, key, levels.labels)
            by_code[key] = {i: weights.get(levels.labels[c], 1.0) for i, c in enumerate(present)}
    return by_code


def _allows_nan(estimator: Any) -> bool:
    from sklearn.utils import get_tags

    return get_tags(estimator).input_tags.allow_nan


@dataclass(frozen=True)
class _Adapter:
    """Its methods are named as the fields of `Model`. Keys of old checkpoints hold those names."""

    estimator: Any

    @property
    def takes_frames(self) -> bool:
        """A pipeline may pick, encode and impute columns itself, so it gets the frame as it is."""
        return hasattr(self.estimator, "steps")

    def _prepare_input(self, x: Predictors) -> Any:
        # A copy, because an estimator may write to its input and other candidates share it.
        return x.to_frame() if self.takes_frames else x.values.copy()

    def check(self, training: FitContext) -> None:
        name = type(self.estimator).__name__
        validate_argument_names(training.options, self.estimator.get_params(), name)

    def fit(self, training: FitContext, candidate: Candidate, stream: Stream) -> EstimatorFit:
        from sklearn.base import clone

        settings = {key: value for key, value in candidate.items() if key != "parameter"}
        estimator = clone(clone(self.estimator).set_params(**{**training.options, **settings}))
        unseeded = [
            key
            for key, value in estimator.get_params().items()
            if key.endswith("random_state") and value is None
        ]
        estimator.set_params(**{key: int(stream.sample_int(2**31 - 1, 1)[0]) for key in unseeded})
        y, present = training.y.values, np.empty(0, np.int64)
        if training.y.levels:
            present, y = np.unique(y, return_inverse=True)
            estimator.set_params(**_encode_class_weights(estimator, training.y.levels, present))
        weight_argument = f"{_get_last_step(estimator)[0]}sample_weight"
        weights = {} if training.weights is None else {weight_argument: training.weights}
        estimator.fit(self._prepare_input(training.x), y, **weights)
        return EstimatorFit(estimator, training.y.levels, present, training.x.names)

    def predict(self, fitted: EstimatorFit, x: Predictors, *_: Any) -> NDArray[Any]:
        predicted = np.ravel(fitted.model.predict(self._prepare_input(x)))
        return fitted.present[predicted.astype(int)] if fitted.levels else predicted.astype(float)

    def prob(self, fitted: EstimatorFit, x: Predictors, *_: Any) -> FloatArray:
        probabilities = fitted.model.predict_proba(self._prepare_input(x))
        return expand_to_all_levels(probabilities, fitted.present, len(fitted.levels or ()))


def _importance(fitted: EstimatorFit) -> pd.DataFrame:
    """Return the estimator's importances. The keys of old checkpoints hold this name."""
    return pd.DataFrame(
        {"Overall": fitted.model.feature_importances_}, list(fitted.xNames), dtype=float
    )
