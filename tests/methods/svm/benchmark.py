"""Benchmark cases and baseline estimators of the svm family."""

from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.spec import (
    DESCRIPTORS,
    LARGE,
    MANY_CLASSES,
    MEDIUM,
    SMALL,
    WIDE,
    BenchmarkCase,
    MethodBenchmark,
)


def build_scaled_svm(context, **settings):
    return make_pipeline(StandardScaler(), context.build_estimator("svm", "SVC", "SVR", **settings))


def build_linear_baseline(candidate, context):
    return build_scaled_svm(context, C=candidate["C"], kernel="linear")


def build_radial_baseline(candidate, context):
    return build_scaled_svm(context, C=candidate["C"], gamma=candidate.get("sigma", "scale"))


def build_weighted_baseline(candidate, context):
    weights = {0: candidate["Weight"]}
    return build_scaled_svm(
        context, C=candidate["C"], gamma=candidate["sigma"], class_weight=weights
    )


def build_polynomial_baseline(candidate, context):
    return build_scaled_svm(
        context,
        C=candidate["C"],
        kernel="poly",
        degree=candidate["degree"],
        gamma=candidate["scale"],
        coef0=1,
    )


BENCHMARKS = {
    "svmRadial": MethodBenchmark(
        [
            BenchmarkCase(SMALL + DESCRIPTORS + WIDE[:1], {"tuneLength": 8}),
            BenchmarkCase(MEDIUM + MANY_CLASSES, {"tuneLength": 4}),
            BenchmarkCase(LARGE[:1], {"tuneGrid": {"sigma": 0.1, "C": 4}}),
        ],
        build_radial_baseline,
        targets=(15, 5),
        has_sklearnex_baseline=True,
        memory_job=(50_000, {"tuneLength": 1}),
    ),
    "svmPoly": MethodBenchmark(
        [BenchmarkCase(SMALL + DESCRIPTORS + WIDE[:1], {"tuneLength": 2})],
        build_polynomial_baseline,
        targets=(15, 5),
        has_sklearnex_baseline=True,
        growth_arguments={"tuneLength": 2},
    ),
    "svmLinear": MethodBenchmark(
        [BenchmarkCase(SMALL[:1] + DESCRIPTORS[:1], {"tuneGrid": {"C": [0.01, 0.1, 1]}})],
        build_linear_baseline,
    ),
    "svmRadialWeights": MethodBenchmark(
        [BenchmarkCase(SMALL[:1] + DESCRIPTORS[:1], {"tuneLength": 2})], build_weighted_baseline
    ),
    "svmRadialCost": MethodBenchmark([BenchmarkCase(DESCRIPTORS[:1])], build_radial_baseline),
    "svmRadialSigma": MethodBenchmark([BenchmarkCase(DESCRIPTORS[:1])], build_radial_baseline),
}
