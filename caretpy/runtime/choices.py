"""Abbreviated values of an argument, which R's functions accept."""

from collections.abc import Collection
from typing import Any

from caretpy.runtime.validation import validate_choice


def match_choice(value: Any, name: str, allowed: Collection[str]) -> str:
    """Return the item of `allowed` that `value` is or abbreviates, as R's ``match.arg`` does."""
    if isinstance(value, str) and value and value not in allowed:
        matches = [choice for choice in allowed if choice.startswith(value)]
        value = matches[0] if len(matches) == 1 else value
    return validate_choice(value, name, allowed)
