"""The saved classes of this package."""

from dataclasses import dataclass
from typing import Any, NoReturn

from caretpy.serialization.declarations import declare_class


@dataclass(frozen=True)
class Unsaved:
    """The placeholder for a user's function in a loaded fit."""

    name: str

    def __call__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError(f"The function {self.name} was not saved with this fit, so it cannot run.")


declare_class("unsaved_function", Unsaved, "name")
