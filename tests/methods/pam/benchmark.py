"""Benchmark cases and baseline estimators of the pam family."""

from sklearn.neighbors import NearestCentroid

from benchmarks.spec import LARGE, SMALL, WIDE, BenchmarkCase, MethodBenchmark

BENCHMARKS = {
    "pam": MethodBenchmark(
        [BenchmarkCase(SMALL[:1] + WIDE[:1] + LARGE[:1], {"tuneLength": 10})],
        lambda candidate, _: NearestCentroid(
            shrink_threshold=candidate["threshold"], priors="empirical"
        ),
    )
}
