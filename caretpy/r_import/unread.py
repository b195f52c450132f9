"""An R object of a class that `readRDS` cannot convert."""

from typing import Any, NoReturn


class UnreadObject(dict[Any, Any]):
    """The object's components by name. `r_class` is its class, and `reason` why it is a dict."""

    def __init__(self, components: Any = (), r_class: str = "", reason: str = "") -> None:
        super().__init__(components)
        self.r_class, self.reason = r_class, reason

    def raise_unsupported(self, function: str) -> NoReturn:
        raise TypeError(
            f"{function}() does not apply to this R object of class {self.r_class!r}. {self.reason}"
        )
