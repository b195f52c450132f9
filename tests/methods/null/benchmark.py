"""Benchmark cases and baseline estimators of the null family."""

from benchmarks.spec import (
    SMALL,
    BenchmarkCase,
    MethodBenchmark,
)


def build_baseline(candidate, context):
    return context.build_estimator("dummy", "DummyClassifier", "DummyRegressor")


BENCHMARKS = {"null": MethodBenchmark([BenchmarkCase(SMALL[:1])], build_baseline)}
