"""`readRDS`: the files that R's ``saveRDS`` and ``save`` write, read without R."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from caretpy.r_import.final_model import DECODE_ERRORS, describe_decode_error
from caretpy.r_import.fit import convert_fit
from caretpy.r_import.unread import UnreadObject
from caretpy.rcompat.objects import RObject, collect_items, to_python
from caretpy.rcompat.rds.byte_source import ByteSource
from caretpy.rcompat.rds.classes import find_converter, index_r_classes
from caretpy.rcompat.rds.parser import read_value
from caretpy.rcompat.rds.text import check_encoding
from caretpy.runtime.validation import validate_integer
from caretpy.serialization.validation import validate_recursively
from caretpy.tuning.result import Train


def readRDS(
    file: str | os.PathLike[str], *, encoding: str | None = None, maxBytes: int = 2**30
) -> Any:
    """Read an ``.rds`` file, or an ``.RData`` file as a dict by name. Nothing in it is ever run.

    A result of caret's ``train`` becomes an ordinary fit, which prints and predicts as in R, and
    a bare model, such as an ``lm``, becomes what its direct call returns. Data
    frames, factors, dates, vectors and lists become their counterparts in pandas and NumPy.

    Args:
        file: The file's path. It may be compressed with gzip, bzip2, xz or zstd.
        encoding: The encoding of strings that R did not flag with one. The default is the one
            in the file's header, or UTF-8 if it has none.
        maxBytes: The memory limit for the file's contents. Exceeding it raises ValueError.

    >>> readRDS("absent.rds")
    Traceback (most recent call last):
    FileNotFoundError: [Errno 2] No such file or directory: 'absent.rds'
    """
    max_bytes = validate_integer(maxBytes, "maxBytes", low=1)
    check_encoding(encoding)
    with Path(file).open("rb") as stream:
        try:
            source = ByteSource(stream, max_bytes, encoding)
            value = read_value(source)
            with np.errstate(all="ignore"):
                return _convert_workspace(value) if source.is_workspace else _convert_root(value)
        except Exception as error:  # corrupt input can make a decompressor or pandas raise any type
            raise ValueError(f"{file} cannot be read: {_describe_error(error)}") from error


def _describe_error(error: BaseException) -> str:
    if isinstance(error, EOFError):
        return "it is truncated. Copy or save it again."
    if isinstance(error, MemoryError):
        return "there is not enough memory for it."
    return str(error) if isinstance(error, ValueError) else f"it is damaged: {error!r}."


def _convert_workspace(value: RObject) -> dict[str, Any]:
    return dict(zip(value.get_attribute("names"), map(_convert_value, value.values), strict=True))


def _convert_root(value: RObject) -> Any:
    converted = _convert_value(value)
    if converted is None and value.type != "NULL":
        raise ValueError(f"it holds an R value of the type {value.type}, which is not data.")
    return converted


def _convert_value(value: RObject) -> Any:
    """Convert `value` as `to_python` does, but convert models too, including those in lists."""
    if (
        value.type not in ("list", "S4")
        or value.inherits("data.frame")
        or value.inherits("POSIXlt")
    ):
        return to_python(value)
    if value.inherits("train"):
        return convert_fit(value)
    if (convert := find_converter(value)) is None:
        return _convert_components(value, None)
    try:
        validate_recursively(converted := convert(value))
    except DECODE_ERRORS as error:
        return _convert_components(value, describe_decode_error(error))
    return converted


def _convert_components(value: RObject, reason: str | None) -> Any:
    """Return a list's items or an S4 object's slots. `reason` is why its converter failed."""
    if value.type == "S4":
        items: Any = {k: _convert_value(v) for k, v in value.attributes.items() if k != "class"}
    else:
        items = collect_items(value.get_attribute("names"), list(map(_convert_value, value.values)))
    classes = value.get_attribute("class")
    if not classes or isinstance(items, list):
        return items
    if reason is None and all(isinstance(item, Train) for item in items.values()):
        return items  # a classed list of fits predicts as a plain one does
    readable = ", ".join(sorted(["train", *index_r_classes()], key=str.casefold))
    return UnreadObject(items, classes[0], reason or f"readRDS converts the classes {readable}.")
