"""Benchmark cases and baseline estimators of the rda family."""

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from benchmarks.spec import LARGE, SMALL, BenchmarkCase, MethodBenchmark


def build_baseline(candidate, context):
    """scikit-learn shrinks towards the identity, and pools the classes wholly or not at all."""
    if candidate["lambda"] == 1:
        return LinearDiscriminantAnalysis(solver="lsqr", shrinkage=candidate["gamma"])
    return QuadraticDiscriminantAnalysis(reg_param=candidate["gamma"])


BENCHMARKS = {
    "rda": MethodBenchmark(
        [
            BenchmarkCase((SMALL[0], "vehicles classes")),
            BenchmarkCase(LARGE[:1], {"tuneGrid": {"gamma": [0.1, 0.5], "lambda": 0.5}}),
        ],
        build_baseline,
    )
}
