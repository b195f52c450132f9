"""Nested validation on a real local Dask cluster."""

import os

import joblib
import pytest
from distributed import Client, LocalCluster

from caretpy import (
    caretEnsemble,
    caretList,
    gafs,
    gafsControl,
    ldaFuncs,
    nestedTrain,
    rfe,
    rfeControl,
    rfGA,
    train,
    trainControl,
)
from caretpy.engine import workers
from tests.support.cases import load_xy
from tests.support.nested import assert_same_nested_result

X, Y = load_xy("iris")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path_factory.mktemp("dask"),
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        client.amm.stop()  # on a timer, it drops the copies that idle workers hold
        yield client


def assert_same_on_cluster(client, sampling):
    """`sampling` is a test hook: it is pickled with the data, and called before each fit."""
    call = {
        "outerControl": trainControl("repeatedcv", 4, 3),
        "trControl": trainControl("cv", 3, sampling=sampling),
        "seed": 1,
    }
    expected = nestedTrain(X, Y, "knn", **call)
    with joblib.parallel_config("dask", client=client):
        assert_same_nested_result(nestedTrain(X, Y, "knn", **call), expected)


def test_data_is_sent_to_each_worker_once(client, tmp_path):
    parent_pid = os.getpid()

    class UnpicklingRecorder:
        def __init__(self):
            self.log_path = tmp_path / "worker_pids"

        def __setstate__(self, state):
            vars(self).update(state)
            if os.getpid() != parent_pid:
                with self.log_path.open("a") as file:
                    print(os.getpid(), file=file)

        def __call__(self, x, y):
            return x, y

    assert_same_on_cluster(client, UnpicklingRecorder())
    worker_pids = (tmp_path / "worker_pids").read_text().split()
    assert worker_pids
    assert len(worker_pids) == len(set(worker_pids))


def test_worker_crash_leaves_result_unchanged(client, tmp_path):
    parent_pid, fit_log, killed_marker = os.getpid(), tmp_path / "fits", tmp_path / "killed"

    def kill_worker_once(x, y):
        if os.getpid() != parent_pid and not killed_marker.exists():
            with fit_log.open("a") as file:
                file.write("x")
            if fit_log.stat().st_size >= 20:  # of about 50
                killed_marker.touch()
                os._exit(1)
        return x, y

    assert_same_on_cluster(client, kill_worker_once)
    assert killed_marker.exists()


@pytest.mark.parametrize("workflow", ["train", "rfe"])
def test_checkpointed_workflow_matches_local_run(workflow, client, tmp_path):
    def run(**options):
        if workflow == "train":
            return train(X, Y, "knn", trControl=trainControl("cv", 4), seed=1, **options)
        control = rfeControl(ldaFuncs, method="cv", number=4, seeds=None)
        return rfe(X, Y, [1, 2], rfeControl=control, seed=1, **options)

    with joblib.parallel_config("dask", client=client):
        actual = run(checkpoint=tmp_path)
    assert len(list(tmp_path.glob("job-*"))) == 4
    assert actual.results.equals(run().results)


def test_stack_of_synthetic_samples_is_the_same_on_a_cluster(client):
    def predict_held_out():
        control = trainControl("cv", 3, sampling="rose")
        models = caretList(
            X[75:], Y[75:], methodList=["lda", "knn"], trControl=control, metric="Kappa", seed=1
        )
        return caretEnsemble(models, seed=1).predict()

    expected = predict_held_out()
    with joblib.parallel_config("dask", client=client):
        assert predict_held_out().equals(expected)


def test_race_matches_threads_and_sends_its_data_once(client, monkeypatch):
    client.wait_for_workers(2, timeout=60)  # an earlier test kills one
    control = trainControl("adaptive_boot", 12, adaptive={"min": 3})
    expected = train(X, Y, "pls", trControl=control, seed=1)
    functions, submit = [], client.submit

    def record_submission(function, *arguments, **options):
        functions.append(function)
        return submit(function, *arguments, **options)

    monkeypatch.setattr(client, "submit", record_submission)
    with joblib.parallel_config("dask", client=client):
        actual = train(X, Y, "pls", trControl=control, seed=1)
    assert actual.results.equals(expected.results)
    assert functions.count(workers._return_argument) == 1


def test_genetic_search_on_cluster_matches_local_result(client):
    control = gafsControl(rfGA, number=4, holdout=0.2)
    call = {"iters": 2, "popSize": 3, "gafsControl": control, "ntree": 10, "seed": 1}
    expected = gafs(X, Y, **call)
    with joblib.parallel_config("dask", client=client):
        actual = gafs(X, Y, **call)
    assert actual.internal.equals(expected.internal)
    assert actual.external.equals(expected.external)
    assert actual.end.matches(expected.end)
