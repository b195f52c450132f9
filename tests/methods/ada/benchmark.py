"""Benchmark cases and baseline estimators of the ada family."""

from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.spec import (
    DESCRIPTORS,
    SMALL,
    BenchmarkCase,
    MethodBenchmark,
)


def build_baseline(candidate, context):
    return AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=candidate["maxdepth"]),
        n_estimators=candidate["iter"],
        learning_rate=candidate["nu"],
    )


GRID = {"iter": [25, 50], "maxdepth": 2, "nu": 0.1}
BENCHMARKS = {
    "ada": MethodBenchmark(
        [BenchmarkCase(SMALL[:1] + DESCRIPTORS[:1], {"tuneGrid": GRID})],
        build_baseline,
        growth_arguments={"tuneLength": 1},
    )
}
