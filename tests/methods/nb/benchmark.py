"""Benchmark cases and baseline estimators of the nb family."""

from sklearn.naive_bayes import GaussianNB

from benchmarks.spec import MEDIUM, SMALL, BenchmarkCase, MethodBenchmark

# scikit-learn has no naive Bayes with kernel densities.
GAUSSIAN = {"fL": 0, "usekernel": False, "adjust": 1}
BENCHMARKS = {
    "nb": MethodBenchmark(
        [BenchmarkCase((SMALL[0], *MEDIUM, "large classes"), {"tuneGrid": GAUSSIAN})],
        lambda *_: GaussianNB(),
    )
}
