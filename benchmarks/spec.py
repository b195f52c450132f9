"""What a family declares, as ``BENCHMARKS`` in ``tests/methods/<family>/benchmark.py``."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple

import pandas as pd

from benchmarks.timing import Timer
from caretpy.parity.suite import MAIN_METHODS
from tests.support.families import collect_declarations

# Names of data sets in `benchmarks.inputs`: classification first, then regression.
SMALL = ("small classes", "small numbers")
DESCRIPTORS = ("descriptors classes", "descriptors numbers")
WIDE = ("wide classes", "wide numbers")
LARGE = ("large classes", "large numbers")
MEDIUM = ("middling classes",)
MANY_CLASSES = ("many classes",)


@dataclass(frozen=True)
class BenchmarkCase:
    """One call of `train` on each of `inputs`. Large inputs get small grids, so that peers finish.

    `tuning` has ``tuneLength`` or ``tuneGrid``, and `arguments` are passed on to the method.
    """

    inputs: tuple[str, ...]
    tuning: Mapping[str, Any] = field(default_factory=dict)
    arguments: Mapping[str, Any] = field(default_factory=dict)


class BaselineContext(NamedTuple):
    """The job for which a baseline estimator is built. `library` has scikit-learn's API."""

    is_classification: bool
    row_count: int
    arguments: Mapping[str, Any]
    library: str = "sklearn"

    def build_estimator(self, module: str, classifier: str, regressor: str, **settings: Any) -> Any:
        """Instantiate the `classifier` or the `regressor` of the library's `module`."""
        name = classifier if self.is_classification else regressor
        return getattr(import_module(f"{self.library}.{module}"), name)(**settings)


@dataclass(frozen=True)
class MethodBenchmark:
    """How one method is benchmarked.

    Attributes:
        cases: The calls to time.
        build_baseline: ``(candidate, context)`` returns the equivalent scikit-learn estimator.
        targets: The speedups required over caret and over ``GridSearchCV``.
        has_sklearnex_baseline: Whether scikit-learn-intelex accelerates the baseline.
        build_peers: ``(fit, x, y, arguments)`` returns timers of further peers, by name.
        prepare_predictors: Makes the standardised predictors valid for the method.
        growth_arguments: Arguments of `train` when `benchmarks.limits` scales up the row count.
        memory_job: The row count and the arguments with which it measures peak memory.
    """

    cases: Sequence[BenchmarkCase]
    build_baseline: Callable[[Mapping[str, Any], BaselineContext], Any]
    targets: tuple[float, float] = (5, 2)
    has_sklearnex_baseline: bool = False
    build_peers: Callable[..., dict[str, Timer]] = lambda *_: {}
    prepare_predictors: Callable[[pd.DataFrame], pd.DataFrame] = lambda x: x
    growth_arguments: Mapping[str, Any] = field(default_factory=dict)
    memory_job: tuple[int, Mapping[str, Any]] | None = None

    @property
    def targets_by_peer(self) -> dict[str, float]:
        return dict(zip(("caret", "GridSearchCV"), self.targets, strict=True))


def collect_benchmarks() -> dict[str, MethodBenchmark]:
    """Return every family's benchmarks by method, the main methods first."""
    benchmarks = collect_declarations("benchmark", "BENCHMARKS")
    return {method: benchmarks[method] for method in (*MAIN_METHODS, *benchmarks)}
