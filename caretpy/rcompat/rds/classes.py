"""The converters of R objects by class.

A package declares its own in a module whose name ends in ``from_r.py``. Those modules are indexed
by their text, so that reading one class imports one family.
"""

import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import caretpy
from caretpy.rcompat.objects import RObject

type Converter = Callable[[RObject], Any]

_DECLARATION = re.compile(r'^@register_r_class\("([^"]+)"\)', re.MULTILINE)
_CONVERTERS: dict[str, Converter] = {}


def register_r_class[Function: Converter](name: str) -> Callable[[Function], Function]:
    """Make `readRDS` convert objects of class `name`, a string literal, with this function.

    The function raises ValueError, with a sentence, for an object that it does not support.
    """

    def register(convert: Function) -> Function:
        _CONVERTERS[name] = convert
        return convert

    return register


@cache
def index_r_classes() -> dict[str, str]:
    """Return the module that converts each class, without importing any."""
    return {
        name: ".".join(["caretpy", *path.relative_to(root).with_suffix("").parts])
        for root in map(Path, caretpy.__path__)
        for path in sorted(root.rglob("*from_r.py"))
        for name in _DECLARATION.findall(path.read_text(encoding="utf-8"))
    }


def find_converter(saved: RObject) -> Converter | None:
    """Return the converter of the object's own class, or of the class that it adds a formula to.

    No other subclass is converted: a ``gam`` inherits from ``glm``, but predicts otherwise.
    """
    for name in map(str, saved.get_attribute("class")):
        if module := index_r_classes().get(name):
            import_module(module)
            return _CONVERTERS[name]
        if not name.endswith(".formula"):
            break
    return None
