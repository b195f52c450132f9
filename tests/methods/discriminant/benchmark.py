"""Benchmark cases and baseline estimators of the discriminant family."""

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from benchmarks.spec import (
    LARGE,
    MANY_CLASSES,
    SMALL,
    BenchmarkCase,
    MethodBenchmark,
)

CASES = [BenchmarkCase(SMALL[:1] + MANY_CLASSES + LARGE[:1])]
BENCHMARKS = {
    "lda": MethodBenchmark(CASES, lambda *_: LinearDiscriminantAnalysis()),
    "qda": MethodBenchmark(CASES, lambda *_: QuadraticDiscriminantAnalysis()),
}
