"""Prints docs/api.md, from the public names' signatures and docstrings."""

import inspect
import re
import textwrap

import caretpy
import caretpy.sklearn


def format_signature(value):
    """Return the arguments and their defaults, without annotations."""
    if not callable(value):
        return ""
    formatted = []
    for parameter in inspect.signature(value).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any("*" in text for text in formatted):
            formatted.append("*")
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        default = getattr(parameter.default, "__name__", None) or repr(parameter.default)
        default = "..." if len(default) > 30 or "<" in default else default
        formatted.append(
            stars + parameter.name + ("" if parameter.default is parameter.empty else f"={default}")
        )
    return f"({', '.join(formatted)})"


def format_entry(name, value):
    call = textwrap.fill(name + format_signature(value), 100, subsequent_indent="    ")
    text = re.sub(r"`+", "`", inspect.getdoc(value))
    return f"## {name}\n\n```text\n{call}\n\n{text}\n```\n"


def build_reference_page():
    values = {name: getattr(caretpy, name) for name in sorted(caretpy.__all__, key=str.casefold)}
    values |= {
        f"sklearn.{name}": getattr(caretpy.sklearn, name) for name in caretpy.sklearn.__all__
    }
    index = textwrap.fill(
        " ".join(f"[{name}](#{name.lower().replace('.', '')})" for name in values),
        100,
        break_on_hyphens=False,
    )
    heading = "# API reference\n\nGenerated from the docstrings by `make api-reference`.\n"
    return "\n".join([heading, index + "\n", *(format_entry(*item) for item in values.items())])


if __name__ == "__main__":
    print(build_reference_page(), end="")
