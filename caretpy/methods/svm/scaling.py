"""The standardisation that a kernel method applies to its training rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from caretpy.methods.deviations import should_reproduce_bug
from caretpy.methods.spec import FitContext
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.summaries import find_constant_columns
from caretpy.rcompat.sums import compute_column_means, compute_sum
from caretpy.runtime.arrays import BoolArray, FloatArray
from caretpy.runtime.messages import Argument, Message
from caretpy.runtime.validation import format_quoted_list, validate_bool


@dataclass(frozen=True, eq=False)
class Scaling:
    """The `center` and `scale` of each column: 0 and 1 for an unscaled column."""

    center: FloatArray
    scale: FloatArray

    def transform(self, values: FloatArray) -> FloatArray:
        centred = values - self.center
        centred /= self.scale
        return centred

    def invert(self, values: FloatArray) -> FloatArray:
        return values * self.scale + self.center


class ScalingRule(NamedTuple):
    """A `model` of an R `package` that scales no column if one is constant, and its `argument`."""

    model: str
    package: str
    argument: str

    @property
    def difference(self) -> str:
        return (
            f"{self.model[0].upper()}{self.model[1:]}'s data were scaled although a column was "
            f"constant; {self.package} then scales nothing."
        )


KSVM_SCALING = ScalingRule("an SVM", "kernlab", "scaled")


def choose_scaling(training: FitContext, rule: ScalingRule, stream: Stream) -> Scaling | None:
    """Return the predictors' scaling, or None if neither they nor the outcome are scaled."""
    x = training.x
    flags = read_scaled_flags(training.options[rule.argument], len(x.names), rule.argument)
    if not flags.any():
        return None
    constant = np.flatnonzero(find_constant_columns(x.values) & flags)
    if len(constant) and should_reproduce_bug(rule.difference, training, stream):
        training.log.warn(
            Message(
                t"As in {rule.package}, {rule.model} scales no column if one is constant in its "
                t"training rows. "
                t"Constant columns: {format_quoted_list(x.names[j] for j in constant)}. "
                t"Drop them, or use {Argument('preProcess', ['zv'])}."
            )
        )
        return None
    return fit_scaling(x.values, flags)


def fit_scaling(values: FloatArray, flags: BoolArray | bool = True) -> Scaling:
    """Return R's ``scale`` of the flagged columns, to the last bit, which can change the fit.

    A constant column is only centred, so that it adds nothing to any kernel of the training rows.
    """
    constant = find_constant_columns(values)
    center = np.where(constant, values[0], compute_column_means(values))
    squares = values - center
    squares *= squares
    scale = np.where(constant, 1.0, np.sqrt(compute_sum(squares) / (len(values) - 1)))
    return Scaling(np.where(flags, center, 0.0), np.where(flags, scale, 1.0))


def read_scaled_flags(scaled: Any, count: int, name: str, unit: str = "column") -> BoolArray:
    """Return the argument `name`, one flag or a list of them, as a flag for each `unit`."""
    flags = [validate_bool(each, name) for each in np.ravel(np.array(scaled, object))]
    if np.ndim(scaled) and len(flags) != count:
        raise ValueError(
            f"`{name}` has {len(flags)} flags, but the model sees {count} {unit}s. "
            f"Give one flag for each {unit}."
        )
    return np.broadcast_to(flags, count)
