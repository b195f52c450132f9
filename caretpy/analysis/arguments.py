"""Argument validation that the analysis functions share."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from caretpy.runtime.validation import validate_choice
from caretpy.tuning.result import Train


def validate_fit(fit: Any, argument: str) -> Train:
    if not isinstance(fit, Train):
        raise TypeError(f"`{argument}` must be a result of train, not a {type(fit).__name__}.")
    return fit


def split_names_and_fits(fits: Any, argument: str) -> tuple[list[Any] | None, list[Any]]:
    """Return the keys and values of a dict of fits, or no names and the items of a list."""
    if isinstance(fits, Mapping):
        return list(fits), list(fits.values())
    if isinstance(fits, list | tuple):
        return None, list(fits)
    raise TypeError(f"`{argument}` must be a dict or a list of fits, not a {type(fits).__name__}.")


def validate_choices(selected: Any, argument: str, choices: Collection[Any]) -> list[Any]:
    """Return one or several names among `choices` as a list; all of them if `selected` is None."""
    if selected is None:
        return list(choices)
    names = list(selected) if np.ndim(selected) else [selected]
    if not names:
        raise ValueError(f"`{argument}` is empty. Omit it to select all.")
    return list(dict.fromkeys(validate_choice(name, argument, choices) for name in names))
