"""Benchmark cases and baseline estimators of the elementary family."""

from sklearn.linear_model import Perceptron
from sklearn.naive_bayes import MultinomialNB

from benchmarks.spec import (
    LARGE,
    SMALL,
    BenchmarkCase,
    MethodBenchmark,
)

CASES = [BenchmarkCase(SMALL[:1] + LARGE[:1])]
BENCHMARKS = {
    "perceptron": MethodBenchmark(
        CASES,
        lambda candidate, _: Perceptron(max_iter=candidate["epochs"], tol=None),
        targets=(1, 1),
    ),
    "multinomial_nb": MethodBenchmark(
        CASES,
        lambda candidate, _: MultinomialNB(alpha=candidate["alpha"]),
        targets=(1, 1),
        prepare_predictors=lambda x: x - x.min(),
    ),
}
