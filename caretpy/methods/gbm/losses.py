"""gbm's distributions: valid outcomes, initial scores, losses and inverse links."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from caretpy.inputs.tables import Outcome
from caretpy.methods.gbm.kernels import boosting
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.sums import compute_sum
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.messages import CONVERT_OUTCOME, Message
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_argument_names,
    validate_choice,
    validate_float,
)

BINARY_LEVELS = Levels((1, 0))
"""The classes of a direct call's 0/1 outcome. The scores are for the first."""
_MAX_EXPONENT = 700
_CODES = {
    "gaussian": boosting.GAUSSIAN,
    "laplace": boosting.LAPLACE,
    "quantile": boosting.QUANTILE,
    "poisson": boosting.POISSON,
    "bernoulli": boosting.BERNOULLI,
    "adaboost": boosting.ADABOOST,
    "multinomial": boosting.MULTINOMIAL,
}


@dataclass(frozen=True)
class Distribution:
    """A loss, by gbm's `name` for it. `alpha` is the quantile that "quantile" estimates.

    Its methods take scores by (class, row). With two classes, y is 1 for the first.
    """

    name: str
    alpha: float = 0.5

    @property
    def code(self) -> int:
        return _CODES[self.name]

    @property
    def is_binary(self) -> bool:
        return self.name in ("bernoulli", "adaboost")

    def compute_initial_score(self, y: FloatArray, w: FloatArray) -> float:
        """Return the constant score that minimises the loss."""
        if self.name == "multinomial":
            return 0.0
        if self.name in ("laplace", "quantile"):
            return boosting.estimate_location(
                self.code, self.alpha, y.copy(), np.arange(len(y)), len(y), w
            )
        weighted_sum, weight = np.cumsum(w * y)[-1], np.cumsum(w)[-1]  # sequential sums, as in gbm
        if self.name == "bernoulli":
            return _compute_log_ratio(weighted_sum, weight - weighted_sum)
        if self.name == "adaboost":
            return 0.5 * _compute_log_ratio(weighted_sum, np.cumsum(w * (1 - y))[-1])
        return (
            _compute_log_ratio(weighted_sum, weight)
            if self.name == "poisson"
            else float(weighted_sum / weight)
        )

    def compute_losses(self, y: FloatArray, scores: FloatArray) -> FloatArray:
        """Return the losses by (iteration, row), for `scores` by (class, iteration, row)."""
        score = scores[0]
        match self.name:
            case "gaussian":
                return (y - score) ** 2
            case "laplace":
                return np.abs(y - score)
            case "quantile":
                return (self.alpha - (y <= score)) * (y - score)
            case "poisson":
                return np.exp(score) - y * score
            case "bernoulli":
                return np.maximum(score, 0) + np.log1p(np.exp(-np.abs(score))) - y * score
            case "adaboost":
                return np.exp((1 - 2 * y) * score)
        return np.log(np.exp(scores).sum(axis=0)) - scores[y.astype(int), :, np.arange(len(y))].T

    @property
    def deviance_per_loss(self) -> int:
        return 2 if self.name in ("bernoulli", "poisson") else 1

    def invert_link(self, scores: FloatArray) -> FloatArray:
        """Return means, or the probabilities of the first class, or of every class."""
        with np.errstate(over="ignore", invalid="ignore"):
            if self.name == "multinomial":
                # Subtracting the maximum changes the rounding, and hence ties: do it only where
                # R would overflow.
                largest = scores.max(axis=0)
                exponentials = np.exp(
                    scores - np.where(np.abs(largest) > _MAX_EXPONENT, largest, 0)
                )
                return exponentials / compute_sum(exponentials)
            if self.is_binary:
                return 1 / (1 + np.exp(-scores if self.name == "bernoulli" else -2 * scores))
            return np.exp(scores) if self.name == "poisson" else scores


def _compute_log_ratio(numerator: float, denominator: float) -> float:
    if numerator == 0 or denominator == 0:
        return math.inf if numerator else -math.inf
    return math.log(numerator / denominator)


def read_distribution(distribution: Any, n_classes: int) -> Distribution:
    """Read a name, or a dict such as ``{"name": "quantile", "alpha": 0.9}``, or None."""
    if n_classes:
        valid_names = (
            ["bernoulli", "adaboost", "multinomial"] if n_classes == 2 else ["multinomial"]
        )
    else:
        valid_names = ["gaussian", "laplace", "quantile", "poisson"]
    if distribution is None:
        return Distribution(valid_names[0])
    fields = distribution if isinstance(distribution, Mapping) else {"name": distribution}
    name = validate_choice(fields.get("name"), "distribution", _CODES)
    validate_argument_names(
        fields, ["name", "alpha"][: 1 + (name == "quantile")], f"The {name} loss"
    )
    if name not in valid_names:
        outcome = f"{n_classes} classes" if n_classes else "a numeric outcome"
        remedy = "" if n_classes else Message(t" For classes, {CONVERT_OUTCOME}.")
        raise ValueError(
            Message(
                t"`distribution` {name!r} does not suit {outcome}. "
                t"Use {format_quoted_list(valid_names)}.{remedy}"
            )
        )
    if name != "quantile":
        return Distribution(name)
    if "alpha" not in fields:
        raise ValueError(
            'Name the quantile, as in distribution={"name": "quantile", "alpha": 0.9}.'
        )
    return Distribution(name, validate_float(fields["alpha"], "alpha", 0, 1))


def validate_outcome(distribution: Distribution, y: Outcome, weights: FloatArray | None) -> None:
    if distribution.name == "poisson" and ((y.values < 0) | (y.values % 1 != 0)).any():
        raise ValueError('`distribution` "poisson" needs an outcome of counts: 0, 1, 2 and so on.')
    if distribution.name == "quantile" and weights is not None and np.ptp(weights):
        raise ValueError('`distribution` "quantile" cannot use unequal `weights`. Drop them.')
