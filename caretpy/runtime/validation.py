"""Validation of single arguments, with messages that name the parameter, value and remedy."""

import math
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np

from caretpy.runtime.messages import Argument, Message


def format_quoted_list(items: Iterable[Any], max_count: int = 8) -> str:
    """Quote `items` for a message, stopping after `max_count`."""
    quoted = [repr(item.item() if isinstance(item, np.generic) else item) for item in items]
    suffix = f" and {len(quoted) - max_count} more" if len(quoted) > max_count else ""
    return ", ".join(quoted[:max_count]) + suffix


def format_close_matches(name: Any, known: Iterable[Any]) -> str:
    """Return " Did you mean ...?" with the items of `known` that resemble `name`, if any."""
    item_by_key = {str(item).casefold(): item for item in known}
    matches = get_close_matches(str(name).casefold(), item_by_key, n=3)
    return (
        f" Did you mean {' or '.join(repr(item_by_key[key]) for key in matches)}?"
        if matches
        else ""
    )


def validate_choice(value: Any, name: str, allowed: Collection[Any]) -> Any:
    """Return `value` if it is among `allowed`."""
    if (not isinstance(value, str) and np.ndim(value)) or value not in list(allowed):
        raise ValueError(
            Message(
                t"{Argument(name)} must be one of {format_quoted_list(allowed, max_count=30)}, not "
                t"{value!r}.",
                format_close_matches(value, allowed),
            )
        )
    return value


def validate_bool(value: Any, name: str) -> bool:
    """Return `value` if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(Message(t"{Argument(name)} must be True or False, not {value!r}."))
    return bool(value)


def validate_float(value: Any, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a float if it is a finite number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, (int, float, Real)):  # `Real` is slow
        raise TypeError(Message(t"{Argument(name)} must be a number, not {value!r}."))
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(Message(t"{Argument(name)} must be a finite number, not {value}."))
    if not low <= number <= high:
        bound = f"at least {low}" if number < low else f"at most {high}"
        raise ValueError(Message(t"{Argument(name)} must be {bound}, not {value}."))
    return number


def validate_integer(value: Any, name: str, low: float = -math.inf, high: float = math.inf) -> int:
    """Return `value` as an int if it is an integer from `low` to `high`."""
    if not validate_float(value, name, low, high).is_integer():
        raise ValueError(Message(t"{Argument(name)} must be an integer, not {value}."))
    return int(value)


def validate_argument_names(names: Iterable[str], known: Collection[str], owner: str) -> None:
    """Raise `TypeError` if one of `names` is not among `known`, the parameters of `owner`."""
    for name in names:
        if name not in known:
            hint = format_close_matches(name, known) or (
                f" It takes {format_quoted_list(known, 40)}." if known else ""
            )
            raise TypeError(f"{owner} has no argument {name!r}.{hint}")
