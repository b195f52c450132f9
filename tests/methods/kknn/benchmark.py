"""Benchmark cases and baseline estimators of the kknn family."""

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from benchmarks.spec import MEDIUM, SMALL, BenchmarkCase, MethodBenchmark


class LeaveOneOutMixin:
    """Chooses k up to `n_neighbors` by leave-one-out error, as kknn does, from one search."""

    def fit(self, x, y):
        outcomes = y[super().fit(x, y).kneighbors(return_distance=False)]
        self.n_neighbors = int(self.compute_errors(outcomes, y).argmin()) + 1
        return self


class LeaveOneOutClassifier(LeaveOneOutMixin, KNeighborsClassifier):
    def compute_errors(self, outcomes, y):
        votes = (outcomes[:, :, None] == self.classes_).cumsum(axis=1)
        return (self.classes_[votes.argmax(axis=2)] != y[:, None]).sum(axis=0)


class LeaveOneOutRegressor(LeaveOneOutMixin, KNeighborsRegressor):
    def compute_errors(self, outcomes, y):
        means = outcomes.cumsum(axis=1) / np.arange(1, outcomes.shape[1] + 1)
        return ((means - y[:, None]) ** 2).sum(axis=0)


def build_baseline(candidate, context):
    estimator = LeaveOneOutClassifier if context.is_classification else LeaveOneOutRegressor
    return estimator(n_neighbors=candidate["kmax"], p=candidate["distance"])


BENCHMARKS = {
    "kknn": MethodBenchmark([BenchmarkCase((*SMALL, "vehicles classes", *MEDIUM))], build_baseline)
}
