"""Benchmark cases and baseline estimators of the linear family."""

from sklearn.linear_model import LinearRegression, LogisticRegression

from benchmarks.spec import (
    DESCRIPTORS,
    LARGE,
    SMALL,
    BenchmarkCase,
    MethodBenchmark,
)

BENCHMARKS = {
    "lm": MethodBenchmark(
        [BenchmarkCase(SMALL[1:] + DESCRIPTORS[1:] + LARGE[1:])], lambda *_: LinearRegression()
    ),
    "glm": MethodBenchmark(
        [BenchmarkCase(SMALL[:1] + LARGE[:1])],
        lambda *_: LogisticRegression(C=float("inf"), solver="newton-cholesky"),
    ),
}
