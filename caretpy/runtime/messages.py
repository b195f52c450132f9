"""Error and warning messages that carry the names of the parameters they mention as data.

A `Message` is a `str`, so it is the argument of an ordinary `ValueError`, `TypeError` or warning.
Another front end, such as the command, calls `Message.render` to show its own option names.

>>> error = ValueError(Message(t"Give a smaller {Argument('tuneLength')}."))
>>> print(error)
Give a smaller `tuneLength`.
>>> get_message(error).render(lambda reference: "--tune-length")
'Give a smaller --tune-length.'
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from string.templatelib import Interpolation, Template, convert
from typing import Any, Self


@dataclass(frozen=True)
class Argument:
    """A reference to the parameter `name`, or to the keyword argument ``name=value``.

    `function` is given only where functions use one name for different things, as `train` and
    `trainControl` use ``method``.
    """

    name: str
    value: Any = None
    function: str | None = None

    def __str__(self) -> str:
        if self.value is None:
            return f"`{self.name}`"
        literal = f'"{self.value}"' if isinstance(self.value, str) else repr(self.value)
        return f"{self.name}={literal}"


@dataclass(frozen=True)
class PythonHint:
    """Advice that applies only to Python callers. A front end replaces `text` by its `topic`."""

    topic: str
    text: str

    def __str__(self) -> str:
        return self.text


type Reference = Argument | PythonHint

CONVERT_OUTCOME = PythonHint("categorical outcome", 'convert it with `.astype("category")`')


class Message(str):
    """The concatenation of `pieces`, which keeps each `Reference` among them in `parts`.

    Pieces are template strings, plain strings, references, other messages and exceptions. The
    references survive pickling and interpolation into a template string. An f-string or ``+``
    gives a plain `str`.
    """

    parts: tuple[str | Reference, ...]

    def __new__(cls, *pieces: Any) -> Self:
        parts = tuple(part for piece in pieces for part in _flatten_piece(piece))
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return Message, self.parts

    def render(self, format_reference: Callable[[Reference], str]) -> str:
        """Return the text, with each reference formatted by `format_reference`."""
        return "".join(
            part if isinstance(part, str) else format_reference(part) for part in self.parts
        )


def get_message(exception: BaseException) -> Message:
    """Return the text of an error or warning, with the references that it was raised with."""
    text = str(exception)
    match exception.args:
        case [Message() as message] if message == text:
            return message
    return Message(text)


def _flatten_piece(piece: Any) -> Iterator[str | Reference]:
    match piece:
        case Argument() | PythonHint():
            yield piece
        case Message():
            yield from piece.parts
        case BaseException():
            yield from get_message(piece).parts
        case Template():
            for item in piece:
                yield from _flatten_piece(item)
        case Interpolation(value, _, None, ""):
            yield from _flatten_piece(value)
        case Interpolation(value, _, conversion, format_spec):
            yield format(convert(value, conversion), format_spec)
        case _:
            yield format(piece)
