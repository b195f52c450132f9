"""Benchmark cases and baseline estimators of the gausspr family."""

from sklearn.gaussian_process.kernels import RBF, DotProduct

from benchmarks.spec import DESCRIPTORS, SMALL, BenchmarkCase, MethodBenchmark


def build_gaussian_process(kernel, context):
    noise = {} if context.is_classification else {"alpha": 1.0}
    names = "GaussianProcessClassifier", "GaussianProcessRegressor"
    return context.build_estimator(
        "gaussian_process", *names, kernel=kernel, optimizer=None, **noise
    )


def build_radial_baseline(candidate, context):
    return build_gaussian_process(RBF((2 * candidate["sigma"]) ** -0.5), context)


def build_polynomial_baseline(candidate, context):
    scale = candidate["scale"]
    return build_gaussian_process((scale * DotProduct(scale**-0.5)) ** candidate["degree"], context)


BENCHMARKS = {
    "gaussprRadial": MethodBenchmark(
        [BenchmarkCase((*SMALL, "radar classes", "vehicles classes", DESCRIPTORS[1]))],
        build_radial_baseline,
    ),
    "gaussprPoly": MethodBenchmark(
        [BenchmarkCase((*SMALL, "radar classes", DESCRIPTORS[1]), {"tuneLength": 2})],
        build_polynomial_baseline,
    ),
}
