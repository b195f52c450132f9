"""Benchmark cases and baseline estimators of the forest family."""

from benchmarks.baselines import build_caret_timer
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


def build_baseline(candidate, context):
    return context.build_estimator(
        "ensemble",
        "RandomForestClassifier",
        "RandomForestRegressor",
        n_estimators=context.arguments.get("ntree", 500),
        max_features=candidate["mtry"],
        min_samples_split=2 if context.is_classification else 6,
    )


def build_peers(fit, x, y, arguments):
    split_rule, min_node_size = ("gini", 1) if fit.levels else ("variance", 5)
    grid = fit.results[["mtry"]].assign(splitrule=split_rule, **{"min.node.size": min_node_size})
    settings = {"num.trees": arguments.get("ntree", 500), "num.threads": 1}
    return {"ranger": build_caret_timer(x, y, fit.control.index, "ranger", grid, settings)}


BENCHMARKS = {
    "rf": MethodBenchmark(
        [
            BenchmarkCase((*SMALL, "glass classes")),
            BenchmarkCase(DESCRIPTORS + WIDE + MEDIUM + MANY_CLASSES, arguments={"ntree": 30}),
            BenchmarkCase(("vehicles classes", "vowels classes"), arguments={"ntree": 100}),
            BenchmarkCase(
                (*LARGE, "diamonds numbers"), {"tuneGrid": {"mtry": [2, 6]}}, {"ntree": 5}
            ),
        ],
        build_baseline,
        targets=(5, 5),
        has_sklearnex_baseline=True,
        build_peers=build_peers,
        growth_arguments={"ntree": 50},
        memory_job=(200_000, {"tuneLength": 1, "ntree": 20}),
    )
}
