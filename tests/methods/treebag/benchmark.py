"""Benchmark cases and baseline estimators of the treebag family."""

from benchmarks.spec import (
    DESCRIPTORS,
    MANY_CLASSES,
    SMALL,
    BenchmarkCase,
    MethodBenchmark,
)


def build_baseline(candidate, context):
    return context.build_estimator(
        "ensemble", "BaggingClassifier", "BaggingRegressor", n_estimators=25
    )


BENCHMARKS = {
    "treebag": MethodBenchmark(
        [BenchmarkCase(SMALL + DESCRIPTORS[1:] + MANY_CLASSES)], build_baseline
    )
}
