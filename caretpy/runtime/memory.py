"""Memory limits, for rejecting a job before it exhausts the machine's memory."""

import os
from functools import cache
from pathlib import Path

import psutil

_UNITS = (("PB", 10**15), ("TB", 10**12), ("GB", 10**9), ("MB", 10**6))
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # cgroups 2 and 1


class TooLargeError(MemoryError, ValueError):
    """A job needs more than the usable memory. Like other input errors, it is a `ValueError`."""


@cache
def get_usable_memory() -> int:
    """Return the physical memory in bytes, or the cgroup limit if that is lower.

    Free memory is not used: it fluctuates, so identical calls would have different outcomes.
    """
    return min([int(psutil.virtual_memory().total), *read_cgroup_limits(Path("/"))])


def read_cgroup_limits(root: Path) -> list[int]:
    """Return the memory limits, in bytes, of this process's Linux cgroups and their ancestors."""
    membership, mounts = root / "proc/self/cgroup", root / "sys/fs/cgroup"
    files = []
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers in _LIMIT_FILES:
            group = Path(path.lstrip("/"))
            mount, name = mounts / controllers, _LIMIT_FILES[controllers]
            files += [mount / level / name for level in (group, *group.parents)]
    texts = [file.read_text().strip() for file in files if os.access(file, os.R_OK)]
    return [int(text) for text in texts if text != "max"]


def require_memory(byte_count: int, description: str, remedy: str) -> None:
    """Raise `TooLargeError`, with `description` and `remedy`, if `byte_count` exceeds the limit.

    Pass a lower bound as `byte_count`, so that no feasible job is rejected.
    """
    if byte_count > get_usable_memory():
        raise TooLargeError(
            f"{description} would take about {_format_byte_count(byte_count)} of memory, "
            f"but this machine has {_format_byte_count(get_usable_memory())}. {remedy}"
        )


def _format_byte_count(byte_count: int) -> str:
    unit, scale = next((pair for pair in _UNITS if byte_count >= pair[1]), _UNITS[-1])
    return f"{byte_count / scale:,.1f} {unit}"
