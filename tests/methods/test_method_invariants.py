"""Changes to a call that must not change a method's model, and arguments that have no effect."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from caretpy import getModelInfo, train, trainControl
from caretpy.methods.registry import METHODS, find_model
from tests.support.cases import load_sonar_task
from tests.support.corrections import NO_RESAMPLING
from tests.support.families import get_settings

SETTINGS = {method: get_settings(method) for method in METHODS}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("method", "task"),
    [
        (method, task)
        for method in METHODS
        if SETTINGS[method].grid
        for task in find_model(method).tasks
    ],
)
def test_candidate_in_a_grid_predicts_as_its_final_model(method, task):
    (x, y), grid = load_sonar_task(task), SETTINGS[method].grid
    names = list(grid)
    rows, held_out = np.flatnonzero(np.arange(len(y)) % 4), np.arange(0, len(y), 4)
    fit_count = np.prod([np.size(values) for values in grid.values()])
    control = trainControl(
        "cv",
        index=[rows],
        indexFinal=rows,
        seeds=[[3] * fit_count, [3]],
        savePredictions="all",
        classProbs=task == "classification",
    )
    arguments = SETTINGS[method].quick_arguments | {"trControl": control}
    fit = train(x, y, method, **arguments | {"tuneGrid": grid})
    for values, saved in fit.pred.groupby(names):
        candidate = dict(zip(names, values, strict=True))
        alone = train(x, y, method, **arguments | {"tuneGrid": candidate})
        if task == "classification":
            actual, expected = saved["M"], alone.predict(x.iloc[held_out], "prob")["M"]
        else:
            actual, expected = saved["pred"], alone.predict(x.iloc[held_out])
        assert_allclose(actual, expected, atol=1e-10, err_msg=str(candidate))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("method", "arguments"),
    [(method, call) for method in METHODS for call in SETTINGS[method].constant_column_calls],
)
@pytest.mark.parametrize("constant", [0.1, 2020.7])
def test_constant_column_does_not_change_predictions(method, arguments, constant):
    x, y = load_sonar_task("regression")
    expected, actual = (
        train(frame, y, method, trControl=NO_RESAMPLING, seed=1, **arguments).predict(frame)
        for frame in (x, x.assign(constant=constant))
    )
    assert_allclose(actual, expected, atol=1e-8)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("method", "task"),
    [
        (method, task)
        for method, model in getModelInfo().items()
        if model.is_rank_based
        for task in model.tasks
    ],
)
def test_rank_based_method_accepts_extreme_magnitudes(method, task):
    x, y = load_sonar_task(task)
    arguments = {"tuneLength": 2, **SETTINGS[method].quick_arguments, "seed": 1}
    control = trainControl("cv", number=2)
    expected, *extremes = (
        train(x * factor, y, method, trControl=control, **arguments)
        for factor in (1.0, 2.0**530, 2.0**-565)
    )
    for actual, factor in zip(extremes, (2.0**530, 2.0**-565), strict=True):
        assert actual.results.equals(expected.results)
        assert_array_equal(actual.predict(x * factor), expected.predict(x))


@pytest.mark.parametrize(
    ("method", "task", "arguments", "name"),
    [(method, *case) for method in METHODS for case in SETTINGS[method].ineffective_arguments],
)
def test_argument_without_effect_is_reported(method, task, arguments, name):
    with pytest.warns(UserWarning, match=f"`{name}`.* has no effect"):
        train(*load_sonar_task(task), method, trControl=NO_RESAMPLING, **arguments)
