"""Selectors with no caret equivalent. They accept any `train` method."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from caretpy.methods.spec import FitDiagnostics
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_choice,
    validate_float,
    validate_integer,
)
from caretpy.selection import subset_strategies
from caretpy.selection.fitting import TrainFit
from caretpy.selection.outer import validate_sizes
from caretpy.selection.scores import find_nonlogical_factors
from caretpy.selection.subset_resampling import SubsetSearchResult, run_subset_search
from caretpy.selection.subset_strategies import SubsetStrategy
from caretpy.tuning.control import trainControl
from caretpy.tuning.dataset import Dataset

# Without resampling, `train` would give rpart no splits, and gbm only stumps.
_RANKER_GRIDS: dict[str, Any] = {
    "rf": None,
    "treebag": None,
    "rpart": {"cp": 0.01},
    "gbm": {"n.trees": 100, "interaction.depth": 3, "shrinkage": 0.1, "n.minobsinnode": 5},
}
_SCIENTIFIC_NOTATION_THRESHOLD = 10**24


def forwardSelection(
    x: Any = None, y: Any = None, method: Any = "rf", sizes: Any = None, **arguments: Any
) -> SubsetSearchResult:
    """Start with no predictors, and repeatedly add the one that gives `train` the best score.

    The whole search, and the tuning, are repeated inside each outer resample.

    Args:
        x, y, method: As for `train`.
        sizes: The candidate subset sizes. By default it stops when no addition improves the score.
        **arguments: ``outerControl``, the resamples for the reported score (10-fold CV);
            ``trControl``, those that compare subsets and tune (5-fold CV); and any other
            argument of `train` but ``weights``, such as ``data``, ``checkpoint`` or ``seed``.

    >>> from caretpy import data
    >>> forwardSelection("mpg ~ wt + drat + hp", data("mtcars"), "lm", 2, seed=1).optVariables
    ['wt', 'hp']
    """

    def build_strategy(data: Dataset, dots: dict[str, Any]) -> SubsetStrategy:
        return subset_strategies.ForwardSearch(_validate_search_sizes(sizes, data, dots))

    result, log = run_subset_search("forwardSelection", build_strategy, x, y, method, **arguments)
    log.emit_warnings()
    return result


def backwardSelection(
    x: Any = None, y: Any = None, method: Any = "rf", sizes: Any = None, **arguments: Any
) -> SubsetSearchResult:
    """Start with all predictors, and repeatedly remove the one that leaves the best score.

    The arguments are those of `forwardSelection`. Without `sizes`, it stops when every removal of a
    predictor would worsen the score.

    >>> from caretpy import data
    >>> backwardSelection("mpg ~ wt + drat + hp", data("mtcars"), "lm", 2, seed=1).optVariables
    ['wt', 'hp']
    """

    def build_strategy(data: Dataset, dots: dict[str, Any]) -> SubsetStrategy:
        return subset_strategies.BackwardSearch(_validate_search_sizes(sizes, data, dots))

    result, log = run_subset_search("backwardSelection", build_strategy, x, y, method, **arguments)
    log.emit_warnings()
    return result


def exhaustiveSelection(
    x: Any = None,
    y: Any = None,
    method: Any = "rf",
    sizes: Any = None,
    maxSubsets: int = 2000,
    **arguments: Any,
) -> SubsetSearchResult:
    """Evaluate every subset of each of `sizes`, by default of every size, and select the best.

    It raises ValueError before fitting if there are more than `maxSubsets` subsets. The other
    arguments are those of `forwardSelection`.

    >>> from caretpy import data
    >>> exhaustiveSelection("Class ~ .", data("Sonar"), "lda", sizes=[2, 3])
    Traceback (most recent call last):
    ValueError: There are 35,990 subsets of these sizes of the 60 predictors, but `maxSubsets` is \
2,000. Pass smaller `sizes`, use forwardSelection, or increase `maxSubsets`.
    """

    def build_strategy(data: Dataset, dots: dict[str, Any]) -> SubsetStrategy:
        feature_count, subset_sizes = len(data.x.names), _validate_search_sizes(sizes, data, dots)
        count = (
            2**feature_count - 1
            if subset_sizes is None
            else sum(math.comb(feature_count, size) for size in subset_sizes)
        )
        if count > validate_integer(maxSubsets, "maxSubsets", low=1):
            count_text = (
                f"{count:,}" if count < _SCIENTIFIC_NOTATION_THRESHOLD else f"{Decimal(count):.2e}"
            )
            raise ValueError(
                f"There are {count_text} subsets of these sizes of the {feature_count} predictors, "
                f"but `maxSubsets` is {int(maxSubsets):,}. Pass smaller `sizes`, use "
                "forwardSelection, or increase `maxSubsets`."
            )
        return subset_strategies.ExhaustiveSearch(subset_sizes or range(1, feature_count + 1))

    result, log = run_subset_search(
        "exhaustiveSelection", build_strategy, x, y, method, **arguments
    )
    log.emit_warnings()
    return result


def _validate_search_sizes(sizes: Any, data: Dataset, dots: dict[str, Any]) -> list[int] | None:
    if dots["trControl"].method == "none":
        raise ValueError('Subsets are compared by resampling, so `trControl` cannot be "none".')
    if sizes is None:
        return None
    subset_sizes, feature_count = validate_sizes(sizes), len(data.x.names)
    if not subset_sizes or subset_sizes[-1] > feature_count:
        raise ValueError(
            f"`sizes` must be integers from 1 to the {feature_count} predictors, "
            f"not {subset_sizes}."
        )
    return subset_sizes


def varianceSelection(
    x: Any = None, y: Any = None, method: Any = "rf", threshold: float = 0, **arguments: Any
) -> SubsetSearchResult:
    """Keep the predictors whose variance is above `threshold`, and `train` on those.

    The variance is R's ``var``, before any preprocessing, so it depends on each column's units.
    The other arguments are those of `forwardSelection`.

    >>> from caretpy import data
    >>> varianceSelection("Species ~ .", data("iris"), "lda", threshold=0.6, seed=1).optVariables
    ['Sepal.Length', 'Petal.Length']
    """

    def build_strategy(data: Dataset, dots: dict[str, Any]) -> SubsetStrategy:
        if factors := find_nonlogical_factors(data.x):
            raise TypeError(
                f"The factors {format_quoted_list(data.x.names[j] for j in factors)} have no "
                "variance. Use a formula, or encode them with dummyVars."
            )
        return subset_strategies.VarianceFilter(validate_float(threshold, "threshold", low=0))

    result, log = run_subset_search("varianceSelection", build_strategy, x, y, method, **arguments)
    log.emit_warnings()
    return result


def importanceSelection(
    x: Any = None,
    y: Any = None,
    method: Any = "rf",
    size: int | None = None,
    threshold: float | str | None = None,
    ranker: str = "rf",
    rankerArgs: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> SubsetSearchResult:
    """Keep the most important predictors of a tree-based model, and `train` on those.

    Args:
        size: The number of predictors to keep.
        threshold: Or keep those whose unscaled `varImp` reaches this number, the "median", or (by
            default) the "mean".
        ranker: "rf", "treebag", "gbm" or "rpart". It is fitted once, without tuning.
        rankerArgs: Arguments of `train` for the ranker, such as ``{"ntree": 100}``.
        x, y, method, **arguments: As for `forwardSelection`.

    >>> from caretpy import data
    >>> importanceSelection("Species ~ .", data("iris"), "lda", seed=1).optVariables
    ['Petal.Length', 'Petal.Width']
    """

    def build_strategy(data: Dataset, dots: dict[str, Any]) -> SubsetStrategy:
        if size is not None and threshold is not None:
            raise TypeError("Pass only one of `size` and `threshold`.")
        count = None if size is None else validate_integer(size, "size", 1, len(data.x.names))
        return subset_strategies.ImportanceFilter(
            _build_ranker_arguments(ranker, rankerArgs, data), _validate_threshold(threshold), count
        )

    result, log = run_subset_search(
        "importanceSelection", build_strategy, x, y, method, **arguments
    )
    log.emit_warnings()
    return result


def _validate_threshold(threshold: Any) -> float | str:
    if threshold is None or isinstance(threshold, str):
        return validate_choice(threshold or "mean", "threshold", ("mean", "median"))
    return validate_float(threshold, "threshold")


def _build_ranker_arguments(method: str, ranker_args: Any, data: Dataset) -> dict[str, Any]:
    """Return the validated arguments with which `train` fits the ranker."""
    if not isinstance(ranker_args, Mapping | None):
        raise TypeError(
            f'`rankerArgs` must be a dict such as {{"ntree": 100}}, not {ranker_args!r}.'
        )
    grid = _RANKER_GRIDS[validate_choice(method, "ranker", _RANKER_GRIDS)]
    arguments = {"trControl": trainControl("none"), "tuneGrid": grid, **(ranker_args or {})}
    arguments["method"] = method
    TrainFit().validate(data, arguments, FitDiagnostics())
    return arguments
