"""Benchmark cases and the baseline estimator of svmLinear2."""

from benchmarks.spec import DESCRIPTORS, MEDIUM, SMALL, BenchmarkCase, MethodBenchmark
from tests.methods.svm.benchmark import build_scaled_svm


def build_baseline(candidate, context):
    return build_scaled_svm(context, C=candidate["cost"], kernel="linear")


BENCHMARKS = {
    "svmLinear2": MethodBenchmark(
        [
            BenchmarkCase(SMALL + DESCRIPTORS[:1]),
            BenchmarkCase(MEDIUM, {"tuneLength": 2}),
        ],
        build_baseline,
        targets=(2, 2),
    )
}
