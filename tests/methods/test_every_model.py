"""The shared suite, which tests every registered method according to what its record declares."""

import pickle
from functools import cache

import joblib
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from caretpy import load, predictors, save, train, trainControl, varImp
from caretpy.methods.registry import METHODS, find_model
from caretpy.tuning.blocks import BLOCK_ROWS
from tests.support.cases import load_xy
from tests.support.families import get_settings

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

METHOD_TASKS = [(method, task) for method in METHODS for task in sorted(find_model(method).tasks)]
every_task = pytest.mark.parametrize(("method", "task"), METHOD_TASKS)
every_method = pytest.mark.parametrize("method", METHODS)


def load_task(method, task=None):
    model = find_model(method)
    x, species = load_xy("iris")
    if (task or min(model.tasks)) == "regression":
        return x.iloc[:, 1:].assign(noise=np.arange(150) % 7), x.iloc[:, 0]
    if get_settings(method).needs_three_overlapping_classes:
        x = x + np.random.default_rng(1).normal(scale=2, size=x.shape)
    return (x.iloc[50:], species.iloc[50:]) if model.max_classes == 2 else (x, species)


def train_quickly(method, x, y, **arguments):
    probabilities = y.dtype != float and find_model(method).prob is not None
    control = trainControl("cv", number=3, savePredictions=True, classProbs=probabilities)
    arguments = {
        "trControl": control,
        "tuneLength": 2,
        **get_settings(method).quick_arguments,
        **arguments,
    }
    return train(x, y, method, seed=1, **arguments)


@cache
def get_reference_fit(method, task):
    return train_quickly(method, *load_task(method, task))


def resample_columns(x, row_count):
    """Sample each column independently. Such rows fall between the classes, and so cause ties."""
    generator = np.random.default_rng(1)
    return x.apply(lambda column: generator.choice(column, row_count))


def assert_same_fit(fit, other, x):
    assert_frame_equal(fit.results, other.results, check_exact=True)
    assert_frame_equal(fit.pred, other.pred, check_exact=True)
    assert_series_equal(fit.predict(x), other.predict(x), check_exact=True)
    assert str(fit) == str(other)
    assert str(fit.finalModel) == str(other.finalModel)


@every_task
def test_worker_count_does_not_change_results_or_inputs(method, task):
    x, y = load_task(method, task)
    before = x.copy(), y.copy()
    for workers in (1, 5):  # 5 exceeds the resample count, so grids are partitioned
        with joblib.parallel_config(n_jobs=workers):
            assert_same_fit(train_quickly(method, x, y), get_reference_fit(method, task), x)
    assert_frame_equal(x, before[0])
    assert_series_equal(y, before[1])


@every_task
def test_predict_matches_columns_by_name_and_keeps_the_index(method, task):
    fit, x = get_reference_fit(method, task), load_task(method, task)[0].iloc[::-9]
    predicted = fit.predict(x)
    assert predicted.index.equals(x.index)
    assert predicted.notna().all()
    assert_series_equal(fit.predict(x.iloc[:, ::-1].assign(extra="text")), predicted)
    assert len(fit.predict(x.iloc[:0])) == 0
    assert len(fit.predict(x.iloc[:1])) == 1
    if fit.control.classProbs:
        probabilities = fit.predict(x, type="prob")
        assert list(probabilities) == fit.levels
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@every_task
def test_incomplete_row_keeps_its_position(method, task):
    fit, x = get_reference_fit(method, task), load_task(method, task)[0].head(3).copy()
    x.iloc[1, 2] = np.nan
    assert fit.predict(x).isna().tolist() == [False, not fit.modelInfo.takes_missing, False]


@pytest.mark.parametrize(
    "method", [method for method, task in METHOD_TASKS if task == "regression"]
)
def test_prediction_does_not_depend_on_row_count(method):
    fit, x = get_reference_fit(method, "regression"), load_task(method, "regression")[0].copy()
    x.iloc[1, 2] = np.nan
    rows = np.arange(2 * BLOCK_ROWS + 7) % len(x)
    assert_series_equal(fit.predict(x.iloc[rows]), fit.predict(x).iloc[rows], rtol=1e-12)


@every_task
def test_blockwise_prediction_matches_a_single_block(method, task, monkeypatch):
    fit, x = get_reference_fit(method, task), load_task(method, task)[0]
    newdata = resample_columns(x, 2 * BLOCK_ROWS + 7)
    newdata.iloc[1, 2] = np.nan
    output_types = ["raw", "prob"] if fit.levels and fit.modelInfo.prob else ["raw"]
    with joblib.parallel_config(n_jobs=2):
        blockwise = pd.concat([fit.predict(newdata, name) for name in output_types], axis=1)
    monkeypatch.setattr("caretpy.tuning.result.BLOCK_ROWS", len(newdata))
    single_block = pd.concat([fit.predict(newdata, name) for name in output_types], axis=1)
    assert_frame_equal(blockwise, single_block, rtol=1e-12, atol=1e-12)


@every_task
def test_fit_round_trips_through_save_and_pickle(method, task, tmp_path):
    fit, x = get_reference_fit(method, task), load_task(method, task)[0]
    save(fit, tmp_path / "fit")
    assert_same_fit(load(tmp_path / "fit"), fit, x)
    assert_same_fit(pickle.loads(pickle.dumps(fit)), fit, x)


@every_task
def test_unusual_names_and_labels_are_preserved(method, task):
    x, y = load_task(method, task)
    names = ["PC(16:0)", "a b`c", 7, "<é>"]
    if task == "classification":
        label_map = {label: code for code, label in enumerate(y.cat.categories)}
        y = y.cat.rename_categories(label_map)
    fit = train_quickly(method, x.set_axis(names, axis=1), y)
    assert_frame_equal(fit.results, get_reference_fit(method, task).results)

    expected = get_reference_fit(method, task)
    predictions = expected.predict(x)
    if task == "classification":
        predictions = predictions.map(label_map)
    assert fit.predict(x.set_axis(names, axis=1)).tolist() == predictions.tolist()
    name_map = dict(zip(x.columns, names, strict=True))
    importance = varImp(fit).importance
    assert len(importance) > 0
    expected_importance = varImp(expected).importance.rename(index=name_map)
    # Trees list their predictors by name, so the order may differ.
    assert set(importance.index) == set(expected_importance.index)
    assert np.allclose(
        importance.loc[expected_importance.index], expected_importance, equal_nan=True
    )
    assert len(predictors(fit)) > 0
    assert set(predictors(fit)) == {name_map[name] for name in predictors(expected)}


@every_task
def test_weights_change_predictions_or_raise(method, task):
    x, y = load_task(method, task)
    weights = np.where(np.arange(len(y)) % 3, 1.0, 20.0)
    if not find_model(method).takes_weights:
        with pytest.raises(ValueError, match="weights"):
            train_quickly(method, x, y, weights=weights)
        return
    candidate = get_reference_fit(method, task).bestTune
    fits = [
        train_quickly(method, x, y, weights=w, tuneGrid=candidate)
        for w in (weights, np.ones(len(y)))
    ]
    output_type = "prob" if fits[0].control.classProbs else "raw"
    newdata = resample_columns(x, 500)
    weighted, unweighted = (np.asarray(fit.predict(newdata, output_type)) for fit in fits)
    if weighted.dtype.kind == "f":
        assert np.abs(weighted - unweighted).max() > 1e-3
    else:
        assert (weighted != unweighted).any()


@every_method
def test_factors_are_accepted_or_raise(method):
    x, y = load_task(method)
    x = x.assign(batch=pd.Categorical(np.array(list("abc"))[np.arange(len(y)) % 3]))
    if find_model(method).factors == "refused":
        with pytest.raises(TypeError, match="batch"):
            train_quickly(method, x, y)
    else:
        assert train_quickly(method, x, y).predict(x).notna().all()


@every_method
def test_misspelled_argument_or_grid_column_raises(method):
    with pytest.raises(TypeError, match="tuneLength"):
        train_quickly(method, *load_task(method), tuneLenght=2)
    with pytest.raises(ValueError, match="nonsense"):
        train_quickly(method, *load_task(method), tuneGrid={"nonsense": [1]})


@every_method
def test_best_tune_is_a_valid_grid(method):
    best = get_reference_fit(method, min(find_model(method).tasks)).bestTune
    assert train_quickly(method, *load_task(method), tuneGrid=best).bestTune == best
