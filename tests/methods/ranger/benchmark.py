"""Benchmark cases and baseline estimators of ranger."""

from benchmarks.spec import LARGE, MANY_CLASSES, MEDIUM, SMALL, WIDE, BenchmarkCase, MethodBenchmark


def build_baseline(candidate, context):
    is_random = candidate["splitrule"] == "extratrees"
    prefix = "ExtraTrees" if is_random else "RandomForest"
    return context.build_estimator(
        "ensemble",
        f"{prefix}Classifier",
        f"{prefix}Regressor",
        n_estimators=context.arguments.get("num_trees", 500),
        max_features=candidate["mtry"],
        min_samples_split=candidate["min.node.size"] + 1,
        bootstrap=True,
    )


BENCHMARKS = {
    "ranger": MethodBenchmark(
        [
            BenchmarkCase(SMALL, arguments={"num_trees": 100}),
            BenchmarkCase(WIDE, {"tuneLength": 2}, {"num_trees": 3}),
            BenchmarkCase(MEDIUM + MANY_CLASSES, arguments={"num_trees": 30}),
            BenchmarkCase(LARGE, {"tuneLength": 2}, {"num_trees": 2}),
        ],
        build_baseline,
        targets=(4, 5),
        growth_arguments={"num_trees": 50},
        memory_job=(200_000, {"tuneLength": 1, "num_trees": 20}),
    )
}
