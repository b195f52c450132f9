"""Arguments that hold a number for each class, such as priors, weights and cutoffs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from caretpy.methods.spec import FitContext
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.formats import as_text
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import format_close_matches, format_quoted_list, validate_float

PRIOR_MATCHED_BY_NAME = "`prior` was matched to the classes by name; R takes it by position."


def has_class_labels(values: Any, levels: Levels) -> bool:
    """Whether `values` names its classes. A series' default index does so only if they are 0, 1…"""
    if isinstance(values, pd.Series) and isinstance(values.index, pd.RangeIndex):
        return set(values.index) == set(levels.labels)
    return isinstance(values, Mapping | pd.Series)


def read_values_by_label(
    values: Any, name: str, levels: Levels, low: float = 0
) -> dict[int, float]:
    """Return the numbers of a dict or a series by class code, in their order."""
    codes, numbers = {text: code for code, text in enumerate(levels.texts)}, {}
    for label, value in values.items():
        code = levels.labels.index(label) if label in levels.labels else codes.get(as_text(label))
        if code is None:
            raise ValueError(
                f"`{name}` names {label!r}, but the classes are "
                f"{format_quoted_list(levels.labels)}." + format_close_matches(label, levels.labels)
            )
        if code in numbers:
            raise ValueError(f"`{name}` names {label!r} twice.")
        numbers[code] = validate_float(value, f"{name}[{label!r}]", low)
    return numbers


def read_class_values(values: Any, name: str, levels: Levels, low: float = 0) -> FloatArray:
    """Return a number for every level: by label if they are labelled, or else in order."""
    if has_class_labels(values, levels):
        numbers = [
            value for _, value in sorted(read_values_by_label(values, name, levels, low).items())
        ]
    else:
        numbers = (
            [validate_float(value, name, low) for value in values] if np.ndim(values) == 1 else []
        )
    if len(numbers) != len(levels):
        raise ValueError(
            f"`{name}` needs a number for each of the classes {format_quoted_list(levels.labels)}."
        )
    return np.array(numbers)


def read_prior(prior: Any, training: FitContext) -> FloatArray:
    """Return a prior for each class. R ignores the labels, and so does its emulation."""
    levels = training.y.levels
    assert levels is not None
    priors = read_class_values(prior, "prior", levels)
    if has_class_labels(prior, levels):
        by_position = np.array([value for _, value in prior.items()], float)
        if current_emulation.get().reproduces_caret_bugs:
            return by_position
        if (by_position != priors).any():
            training.log.record_deviation(PRIOR_MATCHED_BY_NAME)
    return priors


def read_optional_prior(training: FitContext) -> FloatArray | None:
    """Return the validated argument `prior`, or None if the user gave none."""
    if training.options["prior"] is None:
        return None
    priors = read_prior(training.options["prior"], training)
    if not priors.any():
        raise ValueError("`prior` must be positive for some class.")
    return priors
