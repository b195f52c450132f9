"""Printing errors and warnings, with options in place of the library's parameter names."""

import sys
from typing import Any

from caretpy.runtime.messages import Message, PythonHint, Reference, get_message

# A name that functions use for different things is qualified by its function.
OPTION_BY_PARAMETER = {
    "train.method": "--method",
    "trainControl.method": "--resampling",
    "tuneGrid": "--grid",
    "tuneLength": "--tune-length",
    "preProcess": "--preprocess",
    "summaryFunction": "--summary",
    "classProbs": "--class-probs",
    "na_action": "--na-action",
    "na_strings": "--na-strings",
    **{
        name: f"--{name}"
        for names in (
            ("checkpoint", "methods", "metric", "number", "p", "repeats", "sampling", "scrambles"),
            ("seed", "decimal", "encoding", "separator", "sheet", "skip"),
        )
        for name in names
    },
}
_HINT_BY_TOPIC = {
    "categorical outcome": "add --classify",
    "custom model": "",
    "exclude column": "--ignore",
    "R method": "the method r:",
    "R method end": "",
    "row labels": "--id",
}


def print_message(severity: str, message: Message) -> None:
    """Print `message` to standard error on one line, after its `severity`."""
    lines = message.render(format_as_option).splitlines()
    print(f"caretpy: {severity}:", *lines, file=sys.stderr)


def print_error(error: Exception) -> None:
    if isinstance(error, OSError) and error.filename:
        message = Message(t"{error.filename}: {error.strerror}.")
    elif isinstance(error, MemoryError):
        message = Message("There is not enough memory.", t" {error}" if str(error) else "")
    else:
        message = get_message(error)
    print_message("error", message)


def print_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    """Print a warning without its source location. This replaces `warnings.showwarning`."""
    print_message("warning", Message(message))


def format_as_option(reference: Reference) -> str:
    """Return the command's equivalent of `reference`, or its Python text if there is none."""
    if isinstance(reference, PythonHint):
        return _HINT_BY_TOPIC.get(reference.topic, reference.text)
    name = f"{reference.function}.{reference.name}" if reference.function else reference.name
    if name not in OPTION_BY_PARAMETER:
        return str(reference)
    option = OPTION_BY_PARAMETER[name]
    if reference.value is None or reference.value is True:
        return option
    return f"{option} {_format_option_value(reference.value)}"


def _format_option_value(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(f"{name}={_format_option_value(item)}" for name, item in value.items())
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
