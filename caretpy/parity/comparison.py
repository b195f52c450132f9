"""Comparing a fit with caret's, stage by stage, earliest first."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.metrics.scoring import get_probability_column
from caretpy.parity.aliases import build_class_aliases
from caretpy.parity.request import PREPROCESSING_ROW_COUNT, get_r_rng_state, to_one_based
from caretpy.rcompat.formats import as_text
from caretpy.tuning.result import Train

TOLERANCE = 1e-8
_MAX_PREDICTION_ROWS = 1000


@dataclass(frozen=True)
class Check:
    """The largest `difference` at one `stage`. It is infinite if shapes or labels differ."""

    stage: str
    difference: float
    tolerance: float
    run: str = "from the seed"

    @property
    def passed(self) -> bool:
        return self.difference <= self.tolerance


def compute_max_difference(actual: Any, expected: Any) -> float:
    """Return the maximum of ``|actual - expected| / max(|expected|, 1)``.

    Dicts and frames must have the same keys in the same order. Anything that is not a number must
    be equal as text, and missing values must be missing on both sides.
    """
    if actual is None or expected is None:
        return 0.0 if actual is expected else math.inf
    if all(isinstance(side, Mapping | pd.DataFrame) for side in (actual, expected)):
        if [as_text(key) for key in actual] != list(expected):
            return math.inf
        return max(
            (compute_max_difference(actual[key], expected[as_text(key)]) for key in actual),
            default=0.0,
        )
    a, b = np.atleast_1d(np.asarray(actual)), np.atleast_1d(np.asarray(expected))
    if a.shape != b.shape or not np.array_equal(is_present := ~pd.isna(a), ~pd.isna(b)):
        return math.inf
    a, b = a[is_present], b[is_present]
    if a.dtype.kind not in "fiub" or b.dtype.kind not in "fiub":
        return 0.0 if list(map(as_text, a)) == list(map(as_text, b)) else math.inf
    a, b = a[a != b].astype(float), b[a != b].astype(float)
    differences = np.abs(a - b) / np.maximum(np.abs(np.nan_to_num(b)), 1)
    return float(differences.max(initial=0.0))


def compare(
    fit: Train, r_result: Mapping[str, Any], newdata: pd.DataFrame, tolerance: float = TOLERANCE
) -> list[Check]:
    """Compare `fit` with the `r_result` of ``train.R``. Discrete values must be identical."""
    return [
        Check(stage, compute_max_difference(actual, expected), tolerance if is_numeric else 0.0)
        for stage, is_numeric, actual, expected in _iterate_stages(fit, r_result, newdata)
    ]


def compare_fits(
    actual: Train, expected: Train, newdata: pd.DataFrame, tolerance: float = TOLERANCE
) -> list[Check]:
    """Compare two fits of one call, at the stages at which `compare` does."""
    return compare(actual, _describe_fit(expected, newdata), newdata, tolerance)


def list_failed_stages(checks: Iterable[Check]) -> list[str]:
    return list(dict.fromkeys(check.stage for check in checks if not check.passed))


def get_training_rows(fit: Train) -> pd.DataFrame:
    """Return the first training rows, on which predictions are compared by default."""
    data = fit.require_data("Repeating a fit in R")
    if data.frame is None or data.rows is None:
        return data.x.take(np.arange(min(len(data.x), _MAX_PREDICTION_ROWS))).to_frame()
    return data.frame.iloc[data.rows[:_MAX_PREDICTION_ROWS]]


def _describe_fit(fit: Train, newdata: Any) -> dict[str, Any]:
    """Return the stages of `fit` in the format returned by ``train.R``."""
    assert fit.end is not None
    stream = fit.end.copy()
    description = {
        "index": to_one_based(fit.control.index),
        "indexOut": to_one_based(fit.control.indexOut),
        "seeds": fit.control.seeds,
        "results": fit.results,
        "bestTune": fit.bestTune,
        "resample": fit.resample,
        "pred": None if fit.pred is None else _convert_pred_table(fit),
        "after_training": get_r_rng_state(stream),
        "predicted": encode_predictions(fit.predict_with(stream, newdata)),
        "prob": fit.predict_with(stream, newdata, "prob").to_numpy()
        if fit.control.classProbs
        else None,
        "after_predicting": get_r_rng_state(stream),
    }
    if fit.preProcess is not None:
        x = fit.schema.read(newdata)[0]
        x = fit.preProcess.transform(x.take(np.arange(min(len(x), PREPROCESSING_ROW_COUNT))))
        is_factor = np.isin(np.arange(len(x.names)), list(x.factors))
        description["preprocessed"] = x.values + is_factor  # R's level codes start at 1
    return description


def _iterate_stages(
    fit: Train, expected: Mapping[str, Any], newdata: Any
) -> Iterator[tuple[str, bool, Any, Any]]:
    """Yield each stage's name, whether it is numeric, and its actual and expected values."""
    actual, parameters = _describe_fit(fit, newdata), fit.modelInfo.parameter_names
    is_resampled = fit.control.method != "none"
    yield "resamples", False, _get_splits(actual), _get_splits(expected)
    if is_resampled:
        yield "grid", True, fit.results[parameters], expected["results"][parameters]
        yield "seeds", False, _key_by_position(actual["seeds"]), _key_by_position(expected["seeds"])
    if fit.preProcess is not None:
        yield "preprocessing", True, actual["preprocessed"], expected.get("preprocessed")
    if fit.pred is not None:
        keys = [name for name in ("Resample", *parameters, "rowIndex") if name in expected["pred"]]
        yield "held-out predictions", True, *_align_tables(actual["pred"], expected["pred"], keys)
    if fit.resample is not None:
        keys = [name for name in ("Resample", *parameters) if name in fit.resample]
        yield "resample scores", True, *_align_tables(fit.resample, expected["resample"], keys)
    if is_resampled:
        yield "tuning table", True, fit.results, expected["results"]
    yield "choice", True, fit.bestTune, {name: expected["bestTune"][name] for name in parameters}
    state = _restore_rng_words(expected["after_training"])
    yield "generator after training", False, actual["after_training"], state
    yield "predictions", True, actual["predicted"], expected["predicted"]
    if expected["prob"] is not None:
        yield "probabilities", True, actual["prob"], expected["prob"]
    state = _restore_rng_words(expected["after_predicting"])
    yield "generator after predicting", False, actual["after_predicting"], state


def encode_predictions(predicted: pd.Series) -> pd.Series:
    """Return the level codes of class predictions, or numeric predictions unchanged."""
    if not isinstance(predicted.dtype, pd.CategoricalDtype):
        return predicted
    return predicted.cat.codes.where(predicted.notna())


def _get_splits(description: Mapping[str, Any]) -> dict[str, Any]:
    """Return `index` and `indexOut`. They pair by position, so `indexOut`'s names are dropped."""
    held_out_rows = list((description["indexOut"] or {}).values())
    return {"index": description["index"], "indexOut": _key_by_position(held_out_rows)}


def _convert_pred_table(fit: Train) -> pd.DataFrame:
    """Return `fit.pred` with 1-based row indices and the class labels used in R."""
    assert fit.pred is not None
    pred = fit.pred.assign(rowIndex=fit.pred["rowIndex"] + 1)
    if classes := build_class_aliases(fit):
        pred = pred.assign(**{name: pred[name].map(classes) for name in ("pred", "obs")})
    return pred.rename(columns={get_probability_column(pred, k): v for k, v in classes.items()})


def _key_by_position(items: list[Any] | None) -> dict[str, Any]:
    return {str(i): item for i, item in enumerate(items or [])}


def _restore_rng_words(state: np.ndarray) -> np.ndarray:
    """Restore the word -2**31 in `state`, which R represents as an integer ``NA``."""
    return np.nan_to_num(state, nan=-(2**31))


def _align_tables(
    actual: pd.DataFrame, expected: pd.DataFrame, keys: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Sort both tables by `keys` and select R's columns; caret's row order is arbitrary."""
    actual = actual.rename(columns=as_text).reindex(columns=expected.columns)
    # A factor would sort by its levels, and the same values as text alphabetically.
    expected = expected.astype(dict.fromkeys(expected[keys].select_dtypes("category"), object))
    return actual.sort_values(keys, kind="stable"), expected.sort_values(keys, kind="stable")
