"""Benchmark cases and baseline estimators of the earth family."""

from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

from benchmarks.spec import DESCRIPTORS, LARGE, SMALL, BenchmarkCase, MethodBenchmark


def build_baseline(candidate, context):
    """scikit-learn has no MARS. Linear splines with fixed knots are the nearest model."""
    model = context.build_estimator("linear_model", "LogisticRegression", "LinearRegression")
    return make_pipeline(SplineTransformer(n_knots=3, degree=1), model)


GRID = {"nprune": [4, 8, 12], "degree": 1}
BENCHMARKS = {
    "earth": MethodBenchmark(
        [
            BenchmarkCase(SMALL),
            BenchmarkCase(DESCRIPTORS[:1], {"tuneGrid": GRID}, {"nk": 21}),
            # There is no wide input: R needs minutes to cross-validate 2,000 columns.
            BenchmarkCase(LARGE[1:], {"tuneGrid": GRID | {"nprune": [3, 5]}}, {"nk": 7}),
        ],
        build_baseline,
        targets=(10, 0),
    ),
    **{
        method: MethodBenchmark([case], build_baseline, targets=(5, 0))
        for method, case in {
            "gcvEarth": BenchmarkCase(SMALL),
            "bagEarth": BenchmarkCase(SMALL[1:], {"tuneGrid": GRID}, {"B": 5}),
            "fda": BenchmarkCase(SMALL[:1]),
        }.items()
    },
}
