"""Benchmark cases and the baseline estimator of polr."""

from sklearn.linear_model import LogisticRegression

from benchmarks.spec import BenchmarkCase, MethodBenchmark

BENCHMARKS = {
    "polr": MethodBenchmark(
        [
            BenchmarkCase(("small ordered classes",)),
            BenchmarkCase(("large ordered classes",), {"tuneGrid": {"method": ["logistic"]}}),
        ],
        lambda *_: LogisticRegression(C=float("inf")),
    )
}
