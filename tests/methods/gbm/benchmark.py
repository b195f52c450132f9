"""Benchmark cases and baseline estimators of the gbm family."""

from benchmarks.spec import (
    DESCRIPTORS,
    LARGE,
    SMALL,
    BenchmarkCase,
    MethodBenchmark,
)


def build_baseline(candidate, context):
    return context.build_estimator(
        "ensemble",
        "GradientBoostingClassifier",
        "GradientBoostingRegressor",
        n_estimators=candidate["n.trees"],
        max_leaf_nodes=candidate["interaction.depth"] + 1,
        max_depth=None,
        min_samples_leaf=candidate["n.minobsinnode"],
        subsample=0.5,
    )


GRID = {"n.trees": [25, 50], "interaction.depth": 3, "shrinkage": 0.1, "n.minobsinnode": 10}
QUIET = {"verbose": False}
BENCHMARKS = {
    "gbm": MethodBenchmark(
        [
            BenchmarkCase(SMALL + DESCRIPTORS[:1], arguments=QUIET),
            BenchmarkCase(LARGE[:1], {"tuneGrid": GRID}, QUIET),
        ],
        build_baseline,
        growth_arguments=QUIET,
    )
}
