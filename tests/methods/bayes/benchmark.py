"""Benchmark cases and baseline estimators of the bayes family."""

from sklearn.naive_bayes import GaussianNB

from benchmarks.spec import (
    LARGE,
    SMALL,
    WIDE,
    BenchmarkCase,
    MethodBenchmark,
)

GAUSSIAN = {"laplace": 0, "usekernel": False, "adjust": 1}
BENCHMARKS = {
    "naive_bayes": MethodBenchmark(
        [BenchmarkCase(SMALL[:1] + WIDE[:1] + LARGE[:1], {"tuneGrid": GAUSSIAN})],
        lambda *_: GaussianNB(),
    )
}
