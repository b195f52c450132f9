"""Timers of Python and R code."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from statistics import median

from caretpy.methods.registry import list_r_packages
from caretpy.parity.bridge import run_r

Timer = Callable[[], float]
"""Runs one implementation of a job, and returns the seconds."""

_MAX_ROUNDS, _SECONDS_PER_TIMER = 5, 5.0
_MAX_REPEATS, _SECONDS_PER_ROUND = 7, 0.1


@dataclass
class Measurement:
    """The seconds of caretpy and of each peer for one job, and the target speedup over each."""

    subject: str
    data: str
    seconds: float
    peers: dict[str, float]
    targets: dict[str, float] = field(default_factory=dict)

    def get_speedup(self, peer: str) -> float:
        return self.peers[peer] / self.seconds

    @property
    def missed_targets(self) -> list[str]:
        return [peer for peer in self.peers if self.get_speedup(peer) < self.targets.get(peer, 2)]


def time_interleaved(
    job: Callable[[], object], peers: dict[str, Timer]
) -> tuple[float, dict[str, float]]:
    """Return the median of `job` and of each peer, interleaved so that load affects all alike."""
    timers = {"": partial(time_python, job), **peers}
    samples: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(_MAX_ROUNDS):
        for name, timer in timers.items():
            if sum(samples[name]) < _SECONDS_PER_TIMER:
                samples[name].append(timer())
    medians = {name: median(seconds) for name, seconds in samples.items()}
    return medians.pop(""), medians


def _time_fastest(measure: Callable[[], float]) -> float:
    """A short job is repeated within its round, as the other timers have left the caches cold."""
    times = [measure()]
    while sum(times) < _SECONDS_PER_ROUND and len(times) < _MAX_REPEATS:
        times.append(measure())
    return min(times)


def time_python(job: Callable[[], object]) -> float:
    def time_once() -> float:
        started = time.perf_counter()
        job()
        return time.perf_counter() - started

    return _time_fastest(time_once)


@cache
def _get_r_process() -> subprocess.Popen:
    """Return a separate R process, as forking this one would slow caret's workers down."""
    return subprocess.Popen(
        ["Rscript", Path(__file__).with_name("peer.R"), *list_r_packages()],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        # A worker deadlocks if it is forked after OpenMP has started threads, as xgboost does.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
    )


def time_r(code: str, setup: str = "NULL", times: int = 1, **variables: object) -> float:
    """Time `code`, run `times` times over, after an untimed `setup`."""
    process = _get_r_process()
    with tempfile.TemporaryDirectory() as directory:
        path = f"{directory}/request.rds"
        request = {"code": code, "setup": setup, "times": times, "variables": variables}
        run_r("saveRDS(request, path, compress = FALSE)", request=request, path=path)

        def time_once() -> float:
            print(path, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        return _time_fastest(time_once)
