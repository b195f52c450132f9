"""Fitting steps that rpart, treebag and ada share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from caretpy.inputs.tables import Predictors
from caretpy.methods.spec import FitContext
from caretpy.numerics.cart import Grower
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import BoolArray


def get_grower(training: FitContext, reweighted: bool = False) -> Grower:
    """Return the cached `Grower` for the training rows.

    Rows in one tie group are interchangeable in a sum. Without weights, those are the rows with
    equal outcomes; with case weights or `reweighted`, only the duplicates of one row.
    """
    tie_groups = training.y.values
    if reweighted or training.weights is not None:
        tie_groups = np.arange(len(tie_groups)) if training.rows is None else training.rows
    x, y = training.x, training.y
    return x.shared(
        "cart",
        lambda: Grower(x.values, x.factors, y.values, y.n_classes, tie_groups),
        key=reweighted,
    )


@dataclass(frozen=True, eq=False)
class PartialSurrogateFit[Fitted]:
    """A resample's `model`, with surrogates only for the training columns with missing values.

    Surrogate splits cost more than the rest of a tree. If the rows to predict have missing values
    in other columns, `regrow` refits with all surrogates, from the same generator state.
    """

    model: Fitted
    has_missing_values: BoolArray
    regrow: Callable[[], Fitted]

    @cached_property
    def full_model(self) -> Fitted:
        return self.regrow()


def grow_with_lazy_surrogates[Fitted](
    grow: Callable[[Stream, bool], Fitted], grower: Grower, is_final_fit: bool, stream: Stream
) -> Fitted | PartialSurrogateFit[Fitted]:
    """Call ``grow(stream, complete)``, with all surrogates only for the final model."""
    if is_final_fit:
        return grow(stream, True)
    initial_stream = stream.copy()
    return PartialSurrogateFit(
        grow(stream, False), grower.has_missing_values, lambda: grow(initial_stream, True)
    )


def ensure_surrogates[Fitted](
    fitted: Fitted | PartialSurrogateFit[Fitted], x: Predictors
) -> Fitted:
    """Return the model with every surrogate that the rows of `x` may need."""
    if not isinstance(fitted, PartialSurrogateFit):
        return fitted
    has_missing_values = x.shared("has missing values", lambda: np.isnan(x.values).any(axis=0))
    return (
        fitted.full_model
        if (has_missing_values > fitted.has_missing_values).any()
        else fitted.model
    )
