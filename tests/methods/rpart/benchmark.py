"""Benchmark cases and baseline estimators of the rpart family."""

from benchmarks.spec import (
    DESCRIPTORS,
    LARGE,
    MANY_CLASSES,
    SMALL,
    WIDE,
    BenchmarkCase,
    MethodBenchmark,
)


def build_tree(context, **settings):
    return context.build_estimator(
        "tree",
        "DecisionTreeClassifier",
        "DecisionTreeRegressor",
        min_samples_split=20,
        min_samples_leaf=7,
        **settings,
    )


def build_cp_baseline(candidate, context):
    return build_tree(context, ccp_alpha=candidate["cp"] / (1 + context.is_classification))


def build_untuned_baseline(candidate, context):
    return build_cp_baseline({"cp": 0.01}, context)


def build_depth_baseline(candidate, context):
    return build_tree(context, max_depth=candidate["maxdepth"])


BENCHMARKS = {
    "rpart": MethodBenchmark(
        [BenchmarkCase(SMALL + WIDE[:1] + MANY_CLASSES + LARGE)], build_cp_baseline
    ),
    "rpart1SE": MethodBenchmark([BenchmarkCase(SMALL + LARGE[:1])], build_untuned_baseline),
    "rpart2": MethodBenchmark([BenchmarkCase(DESCRIPTORS)], build_depth_baseline),
}
