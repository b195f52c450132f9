"""Benchmark cases and baseline estimators of the cubist family."""

from benchmarks.spec import DESCRIPTORS, SMALL, WIDE, BenchmarkCase, MethodBenchmark


def build_baseline(candidate, context):
    from cubist import Cubist

    return Cubist(
        n_rules=100,
        n_committees=int(candidate["committees"]),
        neighbors=int(candidate["neighbors"]) or None,
        extrapolation=1.0,
    )


GRID = {"committees": [1, 1, 2, 2], "neighbors": [0, 5, 0, 5]}
BENCHMARKS = {
    "cubist": MethodBenchmark(
        [
            BenchmarkCase(SMALL[1:]),
            # There is no large input: each of R's fits searches every training row's neighbours.
            BenchmarkCase(DESCRIPTORS[1:] + WIDE[1:], {"tuneGrid": GRID}),
        ],
        build_baseline,
        targets=(2, 2),
    )
}
