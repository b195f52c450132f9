"""R's named list, as a function's result."""

from typing import Any


class NamedList(dict[str, Any]):
    """A dict whose items are also attributes, so R's ``x$fit`` is ``x.fit`` or ``x["fit"]``."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"This result has no {name!r}. It has {', '.join(self)}.")
        return self[name]
