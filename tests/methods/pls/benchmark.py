"""Benchmark cases and baseline estimators of the pls family."""

from contextlib import redirect_stdout
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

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
from benchmarks.timing import time_python


class PLSClassifier(ClassifierMixin, BaseEstimator):
    """PLS on one-hot encoded classes, for which scikit-learn has no estimator."""

    def __init__(self, n_components=2):
        self.n_components = n_components

    def fit(self, x, y):
        self.classes_ = sorted(set(y))
        self.pls_ = PLSRegression(self.n_components, scale=False).fit(
            x, y[:, None] == self.classes_
        )
        return self

    def predict(self, x):
        return self.pls_.predict(x).argmax(axis=1)


def build_pls_baseline(candidate, context):
    if context.is_classification:
        return PLSClassifier(candidate["ncomp"])
    return PLSRegression(candidate["ncomp"], scale=False)


def build_pcr_baseline(candidate, context):
    return make_pipeline(PCA(candidate["ncomp"]), LinearRegression())


def _time_ikpls(fit, x: pd.DataFrame, y: pd.Series) -> float:
    """Time the faster of ikpls's two algorithms, with its fast cross-validation and a final fit."""
    from ikpls.fast_cross_validation.numpy import PLS as CrossValidated
    from ikpls.numpy import PLS

    values, targets = (
        x.to_numpy(),
        pd.get_dummies(y).to_numpy(float) if fit.levels else y.to_numpy(),
    )
    folds, max_components = np.empty(len(y), int), len(fit.results)
    for number, rows in enumerate(fit.control.indexOut.values()):
        folds[rows] = number

    def compute_errors(observed, predicted):
        return ((observed - predicted) ** 2).mean(axis=(1, 2))

    def run(algorithm: int) -> None:
        settings = {"algorithm": algorithm, "scale_X": False, "scale_Y": False}
        with redirect_stdout(None):
            CrossValidated(**settings).cross_validate(
                values, targets, max_components, folds, compute_errors, n_jobs=1, verbose=0
            )
        PLS(**settings).fit(values, targets, fit.bestTune["ncomp"])

    return min(time_python(partial(run, algorithm)) for algorithm in (1, 2))


TUNING = {"tuneLength": 20}
BENCHMARKS = {
    "pls": MethodBenchmark(
        [
            BenchmarkCase(SMALL + DESCRIPTORS + WIDE + MEDIUM + MANY_CLASSES + LARGE[1:], TUNING),
            BenchmarkCase(("spectra numbers", "houses numbers", "radar classes"), TUNING),
        ],
        build_pls_baseline,
        targets=(20, 20),
        build_peers=lambda fit, x, y, arguments: {"ikpls": partial(_time_ikpls, fit, x, y)},
    ),
    "simpls": MethodBenchmark([BenchmarkCase(DESCRIPTORS[1:], TUNING)], build_pls_baseline),
    "kernelpls": MethodBenchmark([BenchmarkCase(DESCRIPTORS[1:], TUNING)], build_pls_baseline),
    "widekernelpls": MethodBenchmark(
        [BenchmarkCase(SMALL + WIDE, {"tuneLength": 10})], build_pls_baseline
    ),
    "pcr": MethodBenchmark([BenchmarkCase(DESCRIPTORS[1:], TUNING)], build_pcr_baseline),
}
