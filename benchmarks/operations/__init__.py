"""Functions other than `train`, beside R's. Each module of this package lists ``OPERATIONS``."""

import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module

import pandas as pd

from benchmarks.inputs import describe_input, load_input
from benchmarks.timing import Measurement, time_interleaved, time_python, time_r
from caretpy.parity.bridge import run_r
from caretpy.rcompat.objects import to_python


@dataclass(frozen=True)
class Operation:
    """One call in both languages, timed on each of `inputs`.

    Attributes:
        build_call: ``(x, y)`` does any untimed preparation, and returns the call to time.
        r_code, r_setup: The same call in R, and its untimed preparation. Both see `x` and `y`.
        target: The speedup required over R, except on small inputs, where it is 1.
        optional_package: An R package outside the pinned environment. Without it, R is not timed.
        python_peers: Further calls to beat twice over, by name, each built as by `build_call`.
    """

    subject: str
    inputs: Sequence[str]
    build_call: Callable[[pd.DataFrame, pd.Series], Callable[[], object]]
    r_code: str
    r_setup: str = "NULL"
    target: float = 2
    optional_package: str | None = None
    python_peers: Mapping[str, Callable[..., Callable[[], object]]] = field(default_factory=dict)


def list_jobs() -> Iterator[tuple[str, partial]]:
    for module in pkgutil.iter_modules(__path__):
        for operation in import_module(f"{__name__}.{module.name}").OPERATIONS:
            for name in operation.inputs:
                yield f"{operation.subject} {name}", partial(measure_operation, operation, name)


def measure_operation(operation: Operation, input_name: str, peers: bool) -> Measurement:
    x, y = load_input(input_name)
    call = operation.build_call(x, y)
    call()  # loads the kernels
    if peers and operation.optional_package:
        peers = bool(
            to_python(
                run_r("requireNamespace(name, quietly = TRUE)", name=operation.optional_package)
            )
        )
    timers = {"R": partial(time_r, operation.r_code, operation.r_setup, x=x, y=y)} if peers else {}
    for name, build_call in operation.python_peers.items() if peers else ():
        timers[name] = partial(time_python, build_call(x, y))
    target = 1 if input_name.startswith("small") else operation.target
    seconds = time_interleaved(call, timers)
    return Measurement(operation.subject, describe_input(input_name), *seconds, {"R": target})
