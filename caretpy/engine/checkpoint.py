"""A directory of finished jobs, from which a killed run resumes.

``checkpoint.json`` holds the format's version and the run's key. Each job is one archive, which
appears only when it is complete, and which repeats the key and its own number.

Formats 1 and 2 used other file names, so their jobs are never overwritten. Their header is kept
under ``"previous"``, and each of their jobs is checked against the later corrections whenever the
directory is opened. So a migration has no state that an interruption could leave half changed.
"""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import caretpy
from caretpy.engine.evaluation import Evaluation
from caretpy.rcompat.stream import Stream
from caretpy.runtime.messages import Argument, Message
from caretpy.serialization.archive import load, write_archive
from caretpy.serialization.atomic import open_atomic_write
from caretpy.serialization.codec import Encoder

FORMAT_VERSION = 3
_HEADER = "checkpoint.json"
DATA, SETTINGS, RESAMPLES = "data", "settings", "resamples or seeds"

type StrPath = str | os.PathLike[str]
type Key = dict[str, str]
"""A checksum for each of `DATA`, `SETTINGS` and `RESAMPLES`."""


def validate_checkpoint_path(directory: StrPath) -> Path:
    if not (directory and isinstance(directory, str | os.PathLike)) or Path(directory).is_file():
        raise ValueError(
            Message(t"{Argument('checkpoint')} must be a directory's path, not {directory!r}.")
        )
    return Path(directory)


class Checkpoint:
    """Opens `directory`, and raises ValueError if its key is not that of `compute_key`."""

    def __init__(self, directory: StrPath, compute_key: Callable[[], Key]) -> None:
        self.directory = validate_checkpoint_path(directory)
        try:
            self._key = compute_key()
        except TypeError as error:
            raise TypeError(
                f"`checkpoint` cannot identify this call. {error}, or run without `checkpoint`."
            ) from error
        self.directory.mkdir(parents=True, exist_ok=True)
        header = self._read_header()
        self._has_current_header = header is not None and header["version"] == FORMAT_VERSION
        self._legacy_header = header
        self._legacy_jobs: dict[int, Evaluation] = {}
        if header is None:
            self._write_header()
        elif self._has_current_header:
            self._legacy_header = header.get("previous")
            if mismatches := list_mismatches(header, self._key):
                raise self._build_mismatch_error(mismatches)
        if self._legacy_header is not None:
            self._legacy_jobs = self._read_legacy_jobs(self._legacy_header)

    def read(self, job: int) -> Evaluation | None:
        """Return a finished job, or None if it is absent or damaged and must be computed."""
        return self._read_current_job(job) or self._legacy_jobs.get(job)

    def write(self, job: int, evaluation: Evaluation) -> None:
        """Store a job, unless it failed: the cause may be transient."""
        if evaluation.failures:
            return
        if not self._has_current_header:  # until now, the version that began the run can resume it
            self._write_header()
        content = {"key": self._key, "job": job, "evaluation": evaluation}
        content |= {"start": evaluation.start, "end": evaluation.end}
        write_archive(content, self._get_job_path(job), Encoder())

    def _get_job_path(self, job: int) -> Path:
        return self.directory / f"job-v3-{job:06}.zip"

    def _read_current_job(self, job: int) -> Evaluation | None:
        match load_or_none(self._get_job_path(job)):
            case {"key": key, "job": number, "evaluation": Evaluation() as evaluation, **rest}:
                start, end = rest.get("start"), rest.get("end")
                evaluation.start = start if isinstance(start, Stream) else None
                evaluation.end = end if isinstance(end, Stream) else None
                if (key, number) == (self._key, job):
                    return evaluation
        return None

    def _read_header(self) -> dict[str, Any] | None:
        path, header = self.directory / _HEADER, None
        if not path.exists():
            if any(self.directory.glob("job-*")):
                raise ValueError(
                    Message(
                        t"{Argument('checkpoint')} directory {self.directory} contains job "
                        t"files but no {_HEADER}. "
                        t"Delete the directory or pass another path."
                    )
                )
            return None
        with suppress(ValueError, RecursionError):
            header = json.loads(path.read_bytes())
        match header:
            case {"version": int(version)} if version > FORMAT_VERSION:
                raise ValueError(
                    Message(
                        t"{Argument('checkpoint')} directory {self.directory} has format "
                        t"version {version}, from a "
                        t"newer caretpy. Upgrade caretpy, or pass another path."
                    )
                )
            case {"version": 1 | 2} | {"version": 3, "previous": None | {"version": 1 | 2}}:
                return header
        raise ValueError(f"The checkpoint file {path} is damaged. Delete its directory.")

    def _write_header(self) -> None:
        header = {"version": FORMAT_VERSION, "written by": caretpy.__version__, **self._key}
        with open_atomic_write(self.directory / _HEADER) as file:
            file.write(json.dumps(header | {"previous": self._legacy_header}, indent=2).encode())
        self._has_current_header = True

    def _build_mismatch_error(self, mismatches: list[str], note: str = "") -> ValueError:
        return ValueError(
            Message(
                t"{Argument('checkpoint')} directory {self.directory} was made with other "
                t"{' and other '.join(mismatches)}. Repeat that call exactly, with its seed, "
                t"or pass another path.{note}"
            )
        )

    def _read_legacy_jobs(self, header: dict[str, Any]) -> dict[int, Evaluation]:
        """Return the reusable jobs of format 1 or 2, which only nested runs wrote."""
        raise self._build_mismatch_error([SETTINGS])


def list_mismatches(header: dict[str, Any], key: Key) -> list[str]:
    return [name for name, checksum in key.items() if header.get(name) != checksum]


def load_or_none(path: Path) -> Any:
    with suppress(FileNotFoundError, ValueError):
        return load(path)
    return None
