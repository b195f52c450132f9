"""Benchmark cases and baseline estimators of the nnet family."""

from sklearn.decomposition import PCA
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.spec import (
    LARGE,
    MANY_CLASSES,
    SMALL,
    BenchmarkCase,
    MethodBenchmark,
)


def build_nnet_baseline(candidate, context):
    return context.build_estimator(
        "neural_network",
        "MLPClassifier",
        "MLPRegressor",
        hidden_layer_sizes=candidate["size"],
        activation="logistic",
        solver="lbfgs",
        alpha=candidate["decay"],
        max_iter=context.arguments.get("maxit", 100),
    )


def build_averaged_baseline(candidate, context):
    repeats = context.arguments.get("repeats", 5)
    networks = [(str(index), build_nnet_baseline(candidate, context)) for index in range(repeats)]
    if context.is_classification:
        return VotingClassifier(networks, voting="soft")
    return VotingRegressor(networks)


def build_pca_baseline(candidate, context):
    return make_pipeline(PCA(0.99), build_nnet_baseline(candidate, context))


def build_multinom_baseline(candidate, context):
    return LogisticRegression(C=1 / max(2 * candidate["decay"], 1e-12))


QUIET = {"trace": False}
BENCHMARKS = {
    "nnet": MethodBenchmark(
        [
            BenchmarkCase(SMALL[:1], arguments=QUIET),
            BenchmarkCase(LARGE[:1], {"tuneGrid": {"size": 3, "decay": 0.1}}, QUIET),
        ],
        build_nnet_baseline,
        growth_arguments=QUIET | {"tuneLength": 2},
    ),
    "avNNet": MethodBenchmark(
        [
            BenchmarkCase(SMALL[:1], {"tuneLength": 2}, QUIET),
            BenchmarkCase(
                LARGE[:1],
                {"tuneGrid": {"size": 2, "decay": 0.1, "bag": False}},
                QUIET | {"repeats": 2, "maxit": 30},
            ),
        ],
        build_averaged_baseline,
        growth_arguments=QUIET | {"tuneLength": 1},
    ),
    "pcaNNet": MethodBenchmark(
        [
            BenchmarkCase(SMALL[:1], arguments=QUIET),
            BenchmarkCase(
                LARGE[:1], {"tuneGrid": {"size": 2, "decay": 0.1}}, QUIET | {"maxit": 50}
            ),
        ],
        build_pca_baseline,
        growth_arguments=QUIET | {"tuneLength": 2},
    ),
    "multinom": MethodBenchmark(
        [BenchmarkCase(SMALL[:1] + MANY_CLASSES + LARGE[:1], arguments=QUIET)],
        build_multinom_baseline,
        growth_arguments=QUIET,
    ),
}
