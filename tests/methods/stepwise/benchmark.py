"""Benchmark cases and baseline estimators of the stepwise family."""

from sklearn.feature_selection import RFE
from sklearn.linear_model import LinearRegression, LogisticRegression

from benchmarks.spec import SMALL, BenchmarkCase, MethodBenchmark

QUIET = {"trace": 0}


def build_baseline(candidate, context):
    """scikit-learn has no search by AIC. RFE is its cheapest backward search: one fit a step."""
    if context.is_classification:
        return RFE(LogisticRegression(C=float("inf"), solver="newton-cholesky"))
    return RFE(LinearRegression())


BENCHMARKS = {
    "glmStepAIC": MethodBenchmark(
        [BenchmarkCase((*SMALL, "large classes"), arguments=QUIET)],
        build_baseline,
    ),
    "lmStepAIC": MethodBenchmark(
        [BenchmarkCase((*SMALL[1:], "houses numbers", "diamonds numbers"), arguments=QUIET)],
        build_baseline,
    ),
}
