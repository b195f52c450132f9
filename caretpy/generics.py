"""R's generic functions. Each calls a method of its first argument."""

from collections.abc import Collection, Mapping
from dataclasses import is_dataclass
from typing import Any


def predict(object: Any, newdata: Any = None, *arguments: Any, **options: Any) -> Any:
    """Predict from a fit, or from each fit in a dict or list, or apply a fitted transform.

    >>> from caretpy import data, train
    >>> fit = train("mpg ~ wt + hp", data=data("mtcars"), method="pls", seed=1)
    >>> predict(fit, {"wt": [3.0], "hp": [100]}).round(2).tolist()
    [23.28]
    """
    if isinstance(object, Mapping) and not (
        hasattr(object, "raise_unsupported") or is_dataclass(object)
    ):
        return {name: predict(fit, newdata, *arguments, **options) for name, fit in object.items()}
    if isinstance(object, list | tuple):
        return [predict(fit, newdata, *arguments, **options) for fit in object]
    return _get_method(object, "predict")(newdata, *arguments, **options)


def summary(object: Any, **options: Any) -> Any:
    """Summarise a model, a fit's final model, a set of `resamples`, or their differences.

    >>> from caretpy import data, resamples, train
    >>> fits = {m: train("mpg ~ .", data=data("mtcars"), method=m, seed=1) for m in ("knn", "pls")}
    >>> list(summary(resamples(fits)).statistics)
    ['MAE', 'RMSE', 'Rsquared']
    """
    if hasattr(object, "read_newdata") and not hasattr(object, "summary") and not options:
        return object  # a fitted model whose class has no summary in R
    return _get_method(object, "summary")(**options)


def coef(object: Any, *arguments: Any, **options: Any) -> Any:
    """Return the coefficients of a model from a direct call, or of a `finalModel`.

    >>> from caretpy import data, lm
    >>> coef(lm("mpg ~ wt", data("mtcars"))).round(2).to_dict()
    {'(Intercept)': 37.29, 'wt': -5.34}
    """
    method = _get_method(object, "coef")
    return method(*arguments, **options) if callable(method) else method


def fitted(object: Any, **options: Any) -> Any:
    """Return the fitted values of the training rows of a model, or of a fit's final model.

    A model that has none in R gives its predictions of those rows; a forest's are out of bag.

    >>> from caretpy import data, lm
    >>> fitted(lm("mpg ~ wt", data("mtcars"))).head(2).round(2).tolist()
    [23.28, 21.92]
    """
    return _get_method(object, "fitted", "get_fitted", "predict_training_rows")(**options)


def residuals(object: Any, type: str | None = None, **options: Any) -> Any:
    """Return the residuals of the training rows of a model, or of a fit's final model.

    The `type` and its default are those of the model's class in R. A model that has none in R
    gives the outcome minus `fitted`.

    >>> from caretpy import data, lm
    >>> residuals(lm("mpg ~ wt", data("mtcars"))).head(2).round(2).tolist()
    [-2.28, -0.92]
    """
    options |= {} if type is None else {"type": type}
    return _get_method(object, "residuals", "get_residuals", "compute_training_residuals")(
        **options
    )


def importance(x: Any, *arguments: Any, **options: Any) -> Any:
    """Return a forest's own measures of variable importance.

    For `randomForest`, ``type=1`` selects permutation importance, which ``scale=False`` leaves
    undivided by its standard error, and ``type=2`` impurity importance.

    >>> from caretpy import data, randomForest
    >>> forest = randomForest("mpg ~ .", data("mtcars"), ntree=20, importance=True)
    >>> importance(forest).columns.tolist()
    ['%IncMSE', 'IncNodePurity']
    """
    return _get_method(x, "importance", "get_importance")(*arguments, **options)


def diff(x: Any, **options: Any) -> Any:
    """Test the paired differences between the models in a set of `resamples`.

    >>> from caretpy import data, resamples, train
    >>> fits = {m: train("mpg ~ .", data=data("mtcars"), method=m, seed=1) for m in ("knn", "pls")}
    >>> diff(resamples(fits)).models
    ['knn', 'pls']
    """
    return _get_method(x, "diff")(**options)


def update(object: Any, *arguments: Any, **options: Any) -> Any:
    """Return a copy of a fit with its final model refitted, using the given tuning parameters.

    >>> from caretpy import data, train
    >>> fit = train("Species ~ .", data=data("iris"), method="knn", seed=1)
    >>> update(fit, {"k": 3}).bestTune
    {'k': 3}
    """
    return _get_method(object, "update")(*arguments, **options)


def _get_method(target: Any, generic: str, *names: str) -> Any:
    """Return the first of the methods `names` that `target` has; by default, `generic` itself."""
    if hasattr(target, "raise_unsupported"):
        target.raise_unsupported(generic)
    names = names or (generic,)
    name = next((name for name in names if hasattr(target, name)), names[0])
    is_container = isinstance(target, Collection) and not is_dataclass(target)
    if not hasattr(target, name) or is_container:  # a dict has its own `update`
        hint = " Pass its `finalModel`." * hasattr(getattr(target, "finalModel", None), name)
        raise TypeError(f"{generic}() does not apply to a {type(target).__name__}.{hint}")
    return getattr(target, name)
