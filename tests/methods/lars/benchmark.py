"""Benchmark cases and baseline estimators of the lars family."""

from sklearn.linear_model import ElasticNet, LassoLars, Ridge

from benchmarks.spec import LARGE, SMALL, BenchmarkCase, MethodBenchmark

CASES = [BenchmarkCase((*SMALL[1:], "houses numbers", *LARGE[1:]))]


def estimate_l1_penalty(candidate):
    """scikit-learn has no `fraction`. On standardised data, this penalty spans the same path."""
    return 0.5 * 1e-3 ** candidate["fraction"]


def build_lasso(candidate, context):
    return LassoLars(estimate_l1_penalty(candidate))


def build_elastic_net(candidate, context):
    l1_penalty = estimate_l1_penalty(candidate)
    total_penalty = l1_penalty + candidate["lambda"]
    return ElasticNet(total_penalty, l1_ratio=l1_penalty / total_penalty)


def build_ridge(candidate, context):
    return Ridge(candidate["lambda"] * context.row_count)


BENCHMARKS = {
    "enet": MethodBenchmark(CASES, build_elastic_net),
    "lars": MethodBenchmark(CASES, build_lasso),
    "lasso": MethodBenchmark(CASES, build_lasso),
    "ridge": MethodBenchmark(CASES, build_ridge),
}
