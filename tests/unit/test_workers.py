"""Where jobs run: joblib's backends, nested pools, scikit-learn's configuration and forks."""

import os
import subprocess
import sys
from concurrent.futures import BrokenExecutor

import joblib
import numpy as np
import pytest
import sklearn
from pandas.testing import assert_frame_equal
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from caretpy import Model, caretFuncs, nestedTrain, rfe, rfeControl, train, trainControl
from caretpy.engine.workers import run_jobs
from caretpy.runtime.backend import get_worker_count
from tests.support.cases import load_xy

X, Y = load_xy("mtcars")
CV = trainControl("cv", number=10)


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_backend_inherits_sklearn_config_and_matches_serial_result(backend):
    by_name = make_column_transformer((StandardScaler(), ["wt", "hp"]))
    pipeline = make_pipeline(SimpleImputer(), by_name, Ridge())
    with sklearn.config_context(transform_output="pandas"):
        with joblib.parallel_config(n_jobs=1):
            expected = train(X, Y, pipeline, trControl=CV, seed=1)
        with joblib.parallel_config(backend, n_jobs=2):
            actual = train(X, Y, pipeline, trControl=CV, seed=1)
    assert actual.failures is None
    assert_frame_equal(actual.results, expected.results)


@pytest.mark.parametrize("hint", [{"require": "sharedmem"}, {"prefer": "threads"}])
def test_thread_hint_preserves_n_jobs(hint):
    with joblib.parallel_config(n_jobs=3, **hint):
        assert get_worker_count(True) == 3
        assert set(run_jobs(lambda *_: os.getpid(), None, range(4), 3)) == {os.getpid()}


def test_process_hint_selects_processes():
    with joblib.parallel_config(prefer="processes"):
        assert os.getpid() not in run_jobs(lambda *_: os.getpid(), None, range(4), 2)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_joblib_worker_uses_one_core_unless_configured(backend):
    def count_workers():
        default_count = get_worker_count(True)
        with joblib.parallel_config(n_jobs=3):
            return default_count, get_worker_count(True)

    parallel = joblib.Parallel(2, backend=backend)
    assert parallel(joblib.delayed(count_workers)() for _ in range(2)) == [(1, 3)] * 2


PROCESS_ID_MODEL = Model(
    method="process_id",
    fit=lambda training, candidate, stream: os.getpid(),
    predict=lambda fitted, x, candidate, stream: np.full(len(x), float(fitted)),
    needs_processes=True,
)


@pytest.mark.filterwarnings("ignore:.*Rsquared")
def test_model_that_needs_processes_runs_every_workflow_on_the_same_workers():
    control = trainControl("cv", number=4, savePredictions="all")
    selection = rfeControl(caretFuncs, method="cv", number=4, saveDetails=True, seeds=None)
    call = {"method": PROCESS_ID_MODEL, "trControl": control, "seed": 1}
    with joblib.parallel_config(n_jobs=2):
        results = [
            train(X, Y, **call),
            nestedTrain(X, Y, outerControl=control, **call),
            rfe(X, Y, sizes=[2], rfeControl=selection, **call),
        ]
    process_ids = {process_id for result in results for process_id in result.pred["pred"]}
    assert os.getpid() not in process_ids
    assert len(process_ids) <= 2


def test_crashed_worker_process_is_replaced_for_the_next_run():
    with pytest.raises(BrokenExecutor):
        list(run_jobs(lambda *_: os._exit(1), None, range(2), 2, needs_processes=True))
    assert list(run_jobs(pow, 2, range(3), 2, needs_processes=True)) == [1, 2, 4]


FORK_SCRIPT = """
import os, signal, sys, threading, time, types
from importlib.machinery import ModuleSpec
from numba.core.compiler_lock import global_compiler_lock
from caretpy import data, train
from caretpy.runtime.blas_limit import single_threaded_blas

def hold(lock):
    with lock:
        is_held.set()
        time.sleep(0.3)

class SlowModule:
    def find_spec(self, name, *_):
        return ModuleSpec(name, self) if name == "slow_module" else None
    def create_module(self, spec):
        return None
    def exec_module(self, module):
        hold(single_threaded_blas)

def run_job():
    train("mpg ~ .", data=data("mtcars"), method="knn", seed=1)

sys.meta_path.append(SlowModule())
run_job()
for target in (
    lambda: hold(single_threaded_blas._lock),
    lambda: hold(global_compiler_lock),
    lambda: __import__("slow_module"),
):
    is_held = threading.Event()
    threading.Thread(target=target).start()
    is_held.wait(60)
    if not (child := os.fork()):
        signal.alarm(60)
        with global_compiler_lock:
            import slow_module
        run_job()
        os._exit(len(single_threaded_blas._caller_threads))
    print(os.waitpid(child, 0)[1], flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forking with threads is only usable on Linux")
def test_fork_while_another_thread_holds_lock_does_not_deadlock():
    run = subprocess.run([sys.executable, "-c", FORK_SCRIPT], capture_output=True, timeout=300)
    assert run.stdout.split() == [b"0"] * 3, run.stderr.decode()
