"""Benchmark cases and baseline estimators of the glmnet family."""

from sklearn.linear_model import ElasticNet, LogisticRegression

from benchmarks.spec import (
    LARGE,
    SMALL,
    WIDE,
    BenchmarkCase,
    MethodBenchmark,
)


def build_baseline(candidate, context):
    penalty, l1_ratio = candidate["lambda"], candidate["alpha"]
    if context.is_classification:
        cost = 1 / (context.row_count * penalty)
        return LogisticRegression(C=cost, l1_ratio=l1_ratio, solver="saga")
    return ElasticNet(penalty, l1_ratio=l1_ratio)


BENCHMARKS = {"glmnet": MethodBenchmark([BenchmarkCase(SMALL + WIDE[1:] + LARGE)], build_baseline)}
