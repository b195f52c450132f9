"""Benchmark cases and the baseline estimator of LogitBoost."""

from sklearn.ensemble import GradientBoostingClassifier

from benchmarks.spec import DESCRIPTORS, LARGE, MANY_CLASSES, SMALL, BenchmarkCase, MethodBenchmark


def build_stump_baseline(candidate, context):
    return GradientBoostingClassifier(n_estimators=candidate["nIter"], learning_rate=1, max_depth=1)


BENCHMARKS = {
    "LogitBoost": MethodBenchmark(
        [
            BenchmarkCase(SMALL[:1] + DESCRIPTORS[:1]),
            BenchmarkCase(MANY_CLASSES + LARGE[:1], {"tuneLength": 1}),
        ],
        build_stump_baseline,
    )
}
