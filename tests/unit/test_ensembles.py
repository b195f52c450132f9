"""Lists and stacks: input errors, saving, checkpoints, backends and use in `nestedTrain`."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest

import caretpy as cp
from caretpy.engine import loop
from caretpy.runtime.memory import TooLargeError

IRIS, CARS = cp.data("iris"), cp.data("mtcars")
X, Y = IRIS.iloc[:, :4], IRIS["Species"]


def fit_blend(x=X, y=Y, checkpoint=None):
    list_path, stack_path = (checkpoint and checkpoint / name for name in ("list", "stack"))
    models = cp.caretList(x, y, methodList=["knn", "lda"], checkpoint=list_path)
    return cp.caretEnsemble(models, checkpoint=stack_path)


def describe_run(**arguments):
    """Return a seeded blend's printout, predictions and the generator's next draw."""
    cp.set_seed(1)
    stack = fit_blend(**arguments)
    return str(stack), stack.predict(X).to_dict(), stack.predict().to_dict(), cp.runif(1).tolist()


@pytest.fixture(scope="module")
def models():
    return cp.caretList(X, Y, methodList=["knn", "lda"], seed=1)


@pytest.fixture
def job_names(monkeypatch):
    """Collect the method of each job that the engine runs."""
    names, run_job = [], loop.run_job
    monkeypatch.setattr(
        loop, "run_job", lambda task, job: names.append(task.name) or run_job(task, job)
    )
    return names


@pytest.mark.parametrize(
    "build", [cp.caretEnsemble, lambda m, **k: cp.caretStack(m, method="knn", **k)]
)
def test_saved_and_pickled_stacks_predict_as_before(build, models, tmp_path):
    stack = build(models, seed=2)
    cp.save(stack, tmp_path / "stack.caretpy")
    for copy in (cp.load(tmp_path / "stack.caretpy"), pickle.loads(pickle.dumps(stack))):
        assert (str(copy), str(copy.summary())) == (str(stack), str(stack.summary()))
        pd.testing.assert_frame_equal(copy.predict(X, se=True), stack.predict(X, se=True))
    cp.save(models, tmp_path / "list.caretpy")
    pd.testing.assert_frame_equal(cp.predict(cp.load(tmp_path / "list.caretpy")), models.predict())


def test_seed_argument_leaves_the_shared_stream_unchanged():
    expected = cp.runif(1)
    cp.set_seed(0)
    stack = cp.caretEnsemble(cp.caretList(X, Y, methodList="knn", seed=1), seed=1)
    stack.summary()
    assert cp.runif(1) == expected


@pytest.mark.parametrize("completed_count", [7, 12])
def test_interrupted_run_resumes_to_the_same_result(
    completed_count, job_names, tmp_path, monkeypatch
):
    expected, run_job = describe_run(), loop.run_job

    def run_until_interrupted(task, job):
        if len(job_names) == completed_count:
            raise KeyboardInterrupt
        return run_job(task, job)

    job_names.clear()
    with joblib.parallel_config(n_jobs=1):
        monkeypatch.setattr(loop, "run_job", run_until_interrupted)
        with pytest.raises(KeyboardInterrupt):
            describe_run(checkpoint=tmp_path)
        monkeypatch.setattr(loop, "run_job", run_job)
        assert describe_run(checkpoint=tmp_path) == expected
    assert job_names == ["knn"] * 5 + ["lda"] * 5 + ["greedyMSE"] * 5


def test_stack_is_the_inner_step_of_nested_train(tmp_path):
    outer = cp.trainControl("cv", 3, classProbs=True)
    nested = cp.nestedTrain(X, Y, fit_blend, outerControl=outer, seed=1, checkpoint=tmp_path / "a")
    assert nested.resample["Accuracy"].mean() > 0.9
    assert nested.bestTune == {"max_iter": 100}
    assert (nested.predict(X, type="raw") == Y).mean() > 0.9


def test_late_member_is_validated_before_any_fit(job_names):
    with pytest.raises(TypeError, match="ntrees"):
        cp.caretList(X, Y, tuneList=[{"method": "knn"}, cp.caretModelSpec("rf", ntrees=5)])
    large = cp.caretModelSpec(
        "knn",
        tuneGrid={"k": range(1, 5001)},
        trControl=cp.trainControl("repeatedcv", repeats=90_000, classProbs=True),
    )
    with pytest.raises(TooLargeError, match=r"5,000 candidates .* about 2\.2 TB"):
        cp.caretList(X, Y, tuneList=[{"method": "lda"}, large])
    assert not job_names


def test_continue_on_fail_leaves_out_the_failed_members():
    with pytest.warns(UserWarning, match="'lm' failed"):
        models = cp.caretList(X, Y, methodList=["lm", "lda"], continue_on_fail=True)
    assert list(models) == ["lda"]
    with (
        pytest.warns(UserWarning, match="failed"),
        pytest.raises(RuntimeError, match="Every member"),
    ):
        cp.caretList(X, Y, methodList="lm", continue_on_fail=True)


def test_member_can_have_its_own_formula_and_weights():
    specs = {"small": cp.caretModelSpec("lm", form="mpg ~ wt", weights=CARS["cyl"])}
    models = cp.caretList(
        "mpg ~ .",
        data=CARS,
        tuneList=specs,
        methodList="lm",
        trim=False,
        trControl=cp.trainControl("cv", 2),
    )
    assert [len(fit.coefnames) for fit in models.values()] == [1, 10]
    assert models["small"].data.weights.tolist() == CARS["cyl"].tolist()


def test_incomplete_new_rows_get_missing_predictions(models):
    newdata = X.iloc[[0, 60]].assign(**{"Sepal.Width": [np.nan, 3]})
    stack = cp.caretEnsemble(models)
    assert stack.predict(newdata).isna().all(axis=1).to_dict() == {0: True, 60: False}
    assert stack.predict(newdata, return_class_only=True).isna().tolist() == [True, False]


def test_class_labels_may_be_numbers_or_column_names():
    expected = describe_run()[2].values()
    for labels in ([0, 1, 2], ["k", "obs", "pred"]):
        assert list(describe_run(y=Y.cat.rename_categories(labels))[2].values()) == list(expected)


def train_lda(x=X, y=Y, **control):
    return cp.train(x, y, "lda", trControl=cp.trainControl("cv", 2, **control))


SAVED = {"savePredictions": "final", "classProbs": True}
ERRORS = {
    "`methodList` or `tuneList`": lambda models: cp.caretList(X, Y),
    "must be a caretModelSpec": lambda models: cp.caretList(X, Y, tuneList={"method": "lda"}),
    "not other rows": lambda models: cp.caretList(
        X, Y, tuneList=[cp.caretModelSpec("lda", subset=range(120))]
    ),
    "`all_models` is empty": lambda models: cp.caretStack([]),
    "no held-out predictions": lambda models: cp.caretStack([train_lda()]),
    "no held-out class probabilities": lambda models: cp.caretStack(
        [train_lda(savePredictions=True)]
    ),
    "must model one outcome": lambda models: cp.caretStack(
        {**models, "b": train_lda(X[50:], Y[50:])}
    ),
    "cannot be paired": lambda models: cp.caretStack(
        {**models, "b": train_lda(X[::-1], Y[::-1], **SAVED)}
    ),
    "both `new_X` and `new_y`": lambda models: cp.caretStack(models, X),
    "`new_y` is an outcome for regression": lambda models: cp.caretStack(models, X, X.iloc[:, 0]),
    "excluded_class_id": lambda models: cp.caretStack(models, excluded_class_id=4),
    "takes no `method`": lambda models: cp.caretEnsemble(models, method="glm"),
    "`se` cannot": lambda models: cp.caretEnsemble(models).predict(X, se=True, type="raw"),
}


@pytest.mark.parametrize("message", ERRORS)
def test_invalid_call_raises(message, models):
    with pytest.raises((TypeError, ValueError), match=message):
        ERRORS[message](models)


def test_var_imp_passes_a_positional_newdata_to_the_stack():
    models = cp.caretList("mpg ~ wt + hp", CARS, methodList=["lm", "knn"], seed=1)
    stack, newdata = cp.caretStack(models, method="lm", seed=1), CARS.head(10)
    assert cp.varImp(stack, newdata).equals(stack.varImp(newdata=newdata))
    assert not cp.varImp(stack, newdata).equals(cp.varImp(stack))


def test_unknown_member_error_lists_the_names():
    models = cp.caretList("mpg ~ wt + hp", CARS, methodList=["lm"], seed=1)
    with pytest.raises(KeyError, match=r"0 is not a member.*'lm'"):
        models[0]
