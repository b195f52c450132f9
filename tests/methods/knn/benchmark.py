"""Benchmark cases and baseline estimators of the knn family."""

from benchmarks.spec import (
    DESCRIPTORS,
    LARGE,
    MANY_CLASSES,
    MEDIUM,
    SMALL,
    WIDE,
    BenchmarkCase,
    MethodBenchmark,
)


def build_baseline(candidate, context):
    return context.build_estimator(
        "neighbors", "KNeighborsClassifier", "KNeighborsRegressor", n_neighbors=candidate["k"]
    )


INPUTS = SMALL + DESCRIPTORS + WIDE[:1] + MEDIUM + MANY_CLASSES + LARGE[:1]
BENCHMARKS = {
    "knn": MethodBenchmark(
        [BenchmarkCase(INPUTS, {"tuneLength": 20})],
        build_baseline,
        targets=(30, 10),
        has_sklearnex_baseline=True,
        memory_job=(200_000, {"tuneLength": 20}),
    )
}
