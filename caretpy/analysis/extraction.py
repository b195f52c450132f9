"""Fits' scores and predictions as plain tables."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from caretpy.analysis.arguments import split_names_and_fits, validate_fit
from caretpy.inputs.frames import (
    as_frame,
    as_series,
    check_paired,
    encode_known_levels,
    get_pairing_view,
    read_outcome,
)
from caretpy.inputs.tables import Outcome
from caretpy.metrics.resampled import select_best_rows
from caretpy.metrics.versions import reproduces_caret_bugs
from caretpy.rcompat.factors import MISSING
from caretpy.runtime.validation import validate_bool
from caretpy.tuning.result import Train


def getTrainPerf(x: Train) -> pd.DataFrame:
    """Return the resampled scores of the chosen candidate, as one row.

    >>> from caretpy import data, train
    >>> fit = train("Species ~ .", data=data("iris"), method="knn", seed=1)
    >>> getTrainPerf(fit).columns.tolist()
    ['TrainAccuracy', 'TrainKappa', 'method']
    """
    row = select_best_rows(validate_fit(x, "x").results, x)
    scores = row[[name for name in row if name in x.perfNames]].add_prefix("Train")
    return scores.assign(method=x.method).reset_index(drop=True)


def extractPrediction(
    models: Any,
    testX: Any = None,
    testY: Any = None,
    unkX: Any = None,
    unkOnly: bool | None = None,
    verbose: bool = False,
) -> pd.DataFrame:
    """Stack each fit's predictions of its training rows, of a test set, and of unlabeled rows.

    Args:
        models: A dict or list of fits of the same outcome.
        testX, testY: A test set.
        unkX: Rows whose outcome is not known.
        unkOnly: Whether to predict only those. By default, yes if they are all that is given.
        verbose: Whether to print the number of rows of each kind.

    >>> from caretpy import data, train
    >>> fit = train("Species ~ .", data=data("iris"), method="knn", seed=1)
    >>> extractPrediction([fit], unkX=data("iris").head(1))
       obs    pred model dataType   object
    0  NaN  setosa   knn  Unknown  Object1
    """
    return _stack_predictions(_predict_raw, models, testX, testY, unkX, unkOnly, verbose)


def extractProb(
    models: Any,
    testX: Any = None,
    testY: Any = None,
    unkX: Any = None,
    unkOnly: bool | None = None,
    verbose: bool = False,
) -> pd.DataFrame:
    """`extractPrediction` with a column for each class. ``pred`` is the first most probable class.

    >>> from caretpy import data, train
    >>> fit = train("Species ~ .", data=data("iris"), method="knn", seed=1)
    >>> extractProb({"near": fit}).columns[2:].tolist()
    ['virginica', 'obs', 'pred', 'model', 'dataType', 'object']
    """
    return _stack_predictions(_predict_probabilities, models, testX, testY, unkX, unkOnly, verbose)


def _predict_raw(fit: Train, x: Any, obs: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"obs": obs, "pred": fit.predict(x).array})


def _predict_probabilities(fit: Train, x: Any, obs: pd.Series) -> pd.DataFrame:
    prob = fit.predict(x, type="prob").reset_index(drop=True)
    codes = np.where(prob.isna().any(axis=1), MISSING, prob.to_numpy().argmax(axis=1))
    pred = Outcome(codes, fit.schema.levels).to_series(name="pred")
    return pd.concat([prob, obs.rename("obs"), pred], axis=1)


def _stack_predictions(
    predict: Callable[[Train, Any, pd.Series], pd.DataFrame],
    models: Any,
    test_x: Any,
    test_y: Any,
    unknown: Any,
    only_unknown: bool | None,
    verbose: bool,
) -> pd.DataFrame:
    fits = _read_comparable_fits(models)
    if (test_x is None) != (test_y is None):
        raise ValueError("Give both `testX` and `testY`; rows with no outcome go in `unkX`.")
    if only_unknown is None:
        only_unknown = unknown is not None and test_x is None
    if validate_bool(only_unknown, "unkOnly") and unknown is None:
        raise ValueError("`unkOnly` needs `unkX`.")
    parts = []
    for name, fit in fits.items():
        sets: dict[str, tuple[Any, Outcome]] = {}
        if not only_unknown:
            # caret gives every fit the training rows of the first.
            source = next(iter(fits.values())) if reproduces_caret_bugs() else fit
            data = source.require_data("Predicting the training rows")
            sets["Training"] = None if source is fit else data.get_raw_predictors(), data.y
        if not only_unknown and test_x is not None:
            sets["Test"] = test_x, _read_test_outcome(fit, test_x, test_y)
        if unknown is not None:
            missing_outcomes = np.full(len(as_frame(unknown, "unkX")), np.nan)
            sets["Unknown"] = unknown, Outcome(missing_outcomes, fit.schema.levels)
        for data_type, (x, y) in sets.items():
            rows = predict(fit, x, y.to_series())
            origin = {"model": fit.method, "dataType": data_type, "object": [name] * len(rows)}
            parts.append(pd.concat([rows, pd.DataFrame(origin)], axis=1))
            if validate_bool(verbose, "verbose"):
                print(f"{fit.method} : {len(rows)} {data_type.lower()} predictions were added")
    return pd.concat(parts, ignore_index=True)


def _read_comparable_fits(models: Any) -> dict[Any, Train]:
    names, fit_list = split_names_and_fits(models, "models")
    fits = [validate_fit(fit, "models") for fit in fit_list]
    if not fits or any(fit.levels != fits[0].levels for fit in fits):
        raise ValueError("`models` must hold one or more fits, all with the same outcome levels.")
    return dict(zip(names or [f"Object{i + 1}" for i in range(len(fits))], fits, strict=True))


def _read_test_outcome(fit: Train, x: Any, y: Any) -> Outcome:
    column, levels = as_series(y, "testY"), fit.schema.levels
    check_paired(testX=get_pairing_view(x, as_frame(x, "testX")), testY=get_pairing_view(y, column))
    if levels is not None:
        return Outcome(encode_known_levels(column.rename("testY"), levels), levels)
    outcome = read_outcome(column, "testY")
    if outcome.levels is not None:
        raise TypeError("`testY` holds labels, but the fits are regressions.")
    return outcome
