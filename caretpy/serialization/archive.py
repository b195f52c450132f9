"""Saved fits: a zip of ``manifest.json`` and numbered ``.npy`` arrays, written atomically."""

import json
import os
import warnings
import zipfile
import zlib
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import caretpy
from caretpy.serialization.atomic import open_atomic_write
from caretpy.serialization.codec import Encoder, decode
from caretpy.serialization.declarations import NewerVersionError, SavedClass
from caretpy.serialization.saved import Unsaved

FORMAT_VERSION = 2
_MANIFEST = "manifest.json"
_SAMPLE_SIZE = 4096


class _OmittingEncoder(Encoder):
    """Replaces a user's function with `Unsaved` where prediction does not need it."""

    def __init__(self) -> None:
        super().__init__()
        self.omitted_paths: dict[str, str] = {}
        self._omittable_paths: set[str] = set()

    def encode_record(self, declaration: SavedClass, record: Any, path: str) -> Any:
        self._omittable_paths.update(f"{path}.{name}" for name in declaration.omittable)
        return super().encode_record(declaration, record, path)

    def encode_unknown(self, value: Any, path: str) -> Any:
        if not (callable(value) and path in self._omittable_paths):
            return super().encode_unknown(value, path)
        name = getattr(value, "__name__", repr(value))
        self.omitted_paths[name] = path
        return self.encode(Unsaved(name), path)


def save(fit: Any, path: str | os.PathLike[str]) -> None:
    """Write a fit, a nested result, or anything else that caretpy fitted, to one file.

    The file holds no pickle, and replaces an older one only once it is complete and known to load.
    Your own summary, selection or sampling function is left out, with a warning that names it.
    Your own model or scikit-learn estimator cannot be saved this way: use ``pickle``.

    >>> import tempfile
    >>> from caretpy import data, train
    >>> fit = train("Species ~ .", data=data("iris"), method="knn", seed=1)
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     save(fit, f"{directory}/knn.caretpy")
    ...     load(f"{directory}/knn.caretpy").bestTune == fit.bestTune
    True
    """
    if not is_dataclass(fit):
        raise TypeError(f"save(fit, path) writes what caretpy fitted, not a {type(fit).__name__}.")
    encoder = _OmittingEncoder()
    write_archive(fit, Path(path), encoder)
    for name, field_path in encoder.omitted_paths.items():
        warnings.warn(
            f"Your function {name} (`{field_path}`) was not saved; the rest was.", stacklevel=2
        )


def write_archive(value: Any, path: Path, encoder: Encoder) -> None:
    """Write `value` to `path`, after checking that its encoding decodes and validates."""
    header = {"format": "caretpy", "version": FORMAT_VERSION, "written by": caretpy.__version__}
    manifest = json.dumps(header | {"value": encoder.encode(value, "fit")})
    try:
        decode(json.loads(manifest)["value"], encoder.arrays.__getitem__, FORMAT_VERSION)
    except Exception as error:
        raise ValueError(
            f"Nothing was written to {path}, because it would not load: {error}. Use the pickle "
            "module for this object."
        ) from error
    with (
        open_atomic_write(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_MANIFEST, manifest)
        for number, array in enumerate(encoder.arrays):
            compresses = _is_compressible(array)
            archive.compression = zipfile.ZIP_DEFLATED if compresses else zipfile.ZIP_STORED
            with archive.open(f"{number}.npy", "w", force_zip64=array.nbytes > 2**30) as entry:
                np.save(entry, array, allow_pickle=False)


def _is_compressible(array: np.ndarray) -> bool:
    """Whether compression halves a sample. Most floats barely shrink, and then load slowly."""
    start = max(array.size - _SAMPLE_SIZE, 0) // 2
    sample = array.flat[start : start + _SAMPLE_SIZE].tobytes()
    return 2 * len(zlib.compress(sample, 1)) < len(sample)


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote, in this or any earlier version. For R's files, use `readRDS`.

    A damaged or inconsistent file, or one from a later version, raises ValueError.

    >>> load("absent.caretpy")
    Traceback (most recent call last):
    FileNotFoundError: [Errno 2] No such file or directory: 'absent.caretpy'
    """
    with Path(path).open("rb") as file:
        try:
            return _read_archive(zipfile.ZipFile(file))
        except NewerVersionError as error:
            raise ValueError(
                f"{path} {error}, so it is from a newer caretpy than {caretpy.__version__}. "
                "Upgrade caretpy."
            ) from error
        except Exception as error:  # zipfile, NumPy and pandas raise many types on corrupt input
            raise ValueError(f"{path} is damaged, or was not saved by caretpy: {error}") from error


def _read_archive(archive: zipfile.ZipFile) -> Any:
    @cache
    def read_array(number: int) -> np.ndarray:
        with archive.open(f"{number}.npy") as entry:
            array = np.lib.format.read_array(entry, allow_pickle=False)
            entry.read()  # the CRC is verified at the end of the entry
            return array

    manifest = json.loads(archive.read(_MANIFEST))
    if manifest["version"] > FORMAT_VERSION:
        raise NewerVersionError(f"has format version {manifest['version']}")
    return decode(manifest["value"], read_array, manifest["version"])
