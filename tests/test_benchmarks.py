"""Every declared benchmark can be built. Nothing is timed."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier

from benchmarks.jobs import collect_jobs
from benchmarks.page import RESULTS
from benchmarks.spec import BaselineContext, collect_benchmarks
from caretpy import train, trainControl
from tests.support.cases import load_sonar_task
from tests.support.families import get_settings


def test_every_stored_measurement_belongs_to_a_job():
    stored = json.loads(RESULTS.read_text(encoding="utf-8"))
    assert stored
    assert stored.keys() - collect_jobs().keys() == set()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", collect_benchmarks())
def test_baseline_fits_a_candidate_of_its_method(method):
    benchmark = collect_benchmarks()[method]
    is_classification = "classes" in benchmark.cases[0].inputs[0]
    x, y = load_sonar_task("classification" if is_classification else "regression")
    if get_settings(method).needs_three_overlapping_classes:
        y = pd.qcut(load_sonar_task("regression")[1], 3, ["low", "medium", "high"])
    arguments = {"tuneLength": 1, **get_settings(method).quick_arguments}
    candidate = train(x, y, method, trControl=trainControl("cv", 2), **arguments).bestTune
    context = BaselineContext(is_classification, len(x), arguments)
    estimator = benchmark.build_baseline(candidate, context)
    assert is_classifier(estimator) == is_classification
    target = np.asarray(y.cat.codes if is_classification else y)
    assert len(estimator.fit(x.to_numpy(), target).predict(x.to_numpy())) == len(x)
