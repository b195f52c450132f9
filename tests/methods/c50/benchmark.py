"""Benchmark cases and baseline estimators of the C5.0 family."""

from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.spec import LARGE, MANY_CLASSES, SMALL, WIDE, BenchmarkCase, MethodBenchmark


def build_tree(candidate, context):
    return DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)


def build_boosted_trees(candidate, context):
    return AdaBoostClassifier(build_tree(candidate, context), n_estimators=candidate["trials"])


GRID = {"trials": [1, 3], "model": "tree", "winnow": False}
BENCHMARKS = {
    "C5.0": MethodBenchmark(
        [BenchmarkCase(SMALL[:1]), BenchmarkCase(WIDE[:1] + LARGE[:1], {"tuneGrid": GRID})],
        build_boosted_trees,
        growth_arguments={"tuneGrid": GRID},
    ),
    "C5.0Rules": MethodBenchmark([BenchmarkCase(SMALL[:1] + LARGE[:1])], build_tree),
    "C5.0Tree": MethodBenchmark([BenchmarkCase(SMALL[:1] + MANY_CLASSES + LARGE[:1])], build_tree),
}
