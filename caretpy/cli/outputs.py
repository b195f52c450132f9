"""Checking, before any training, that each output is writable and overwrites no input."""

import tempfile
from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path

Outputs = Mapping[str, Path | None]
"""Paths, keyed by their option."""


def check_outputs(
    inputs: Iterable[Path], files: Outputs, directories: Outputs | None = None
) -> None:
    """`directories` are created if they do not exist, and their contents may be replaced."""
    is_directory_by_output = {
        (option, path): is_directory
        for outputs, is_directory in ((files, False), (directories or {}, True))
        for option, path in outputs.items()
        if path is not None
    }
    for source in inputs:
        for option, path in is_directory_by_output:
            if _is_same_path(path, source) or (
                option == "--report" and _is_same_path(path, source.parent)
            ):
                raise ValueError(f"{option} would overwrite the input {source}. Use another name.")
    for (first, first_path), (second, second_path) in combinations(is_directory_by_output, 2):
        if _is_same_path(first_path, second_path):
            raise ValueError(
                f"{first} and {second} both write to {first_path}. Use another name for one."
            )
    for (option, path), is_directory in is_directory_by_output.items():
        _check_writable(option, path, is_directory)


def _is_same_path(first_path: Path, second_path: Path) -> bool:
    return first_path.resolve() == second_path.resolve() or (
        first_path.exists() and second_path.exists() and first_path.samefile(second_path)
    )


def _check_writable(option: str, path: Path, is_directory: bool) -> None:
    if path.exists() and not (path.is_dir() if is_directory else path.is_file()):
        expected_type = "directory" if is_directory else "regular file"
        raise ValueError(f"{option} cannot write {path}: it exists, and is not a {expected_type}.")
    directory = path if path.is_dir() else path.parent
    try:
        tempfile.TemporaryFile(dir=directory, prefix=f".{path.name}.partial").close()
    except OSError as error:
        raise ValueError(
            f"{option} cannot write {path} in {directory}: {error.strerror}."
        ) from error
