"""The columns and the outcome of a fit that `varImp` passes to the filter."""

import pandas as pd

from caretpy.metrics.versions import reproduces_caret_bugs, uses_yardstick
from caretpy.runtime.validation import format_quoted_list
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.result import Train


def select_filter_inputs(
    fit: Train, nonpara: bool
) -> tuple[pd.DataFrame, pd.Series, tuple[str, ...]]:
    """Return the predictors, the outcome, and a sentence for each difference from caret."""
    data = fit.require_data("varImp by the filter")
    caret_x, caret_y = _select_caret_inputs(data)
    if reproduces_caret_bugs():
        return caret_x, caret_y, ()
    raw_columns = data.get_raw_predictors()
    if data.design is not None and data.frame is not None:  # the outcome's column can be an input
        raw_columns = data.frame.iloc[data.rows]
    x = _select_used_columns(raw_columns, fit)
    y = data.y.to_series(x.index)
    differences = []
    if unused := [name for name in caret_x if name not in x]:
        differences.append(
            f"caret also scores {format_quoted_list(unused)}, which the model does not use."
        )
    if y.tolist() != caret_y.tolist() or (y.dtype == "category") != (caret_y.dtype == "category"):
        differences.append("caret scores against the outcome before the formula transforms it.")
    if nonpara and data.y.levels is None and x.isna().any(axis=None):
        differences.append("caret's R² counts the rows where a predictor is missing as explained.")
    return x, y, tuple(differences)


def _select_caret_inputs(data: Dataset) -> tuple[pd.DataFrame, pd.Series]:
    """Return the columns of caret's ``trainingData``: the raw outcome, and all the others."""
    x = data.get_raw_predictors()
    y = data.y.to_series(x.index)
    if data.design is not None and data.frame is not None:
        raw = data.frame.iloc[data.rows]
        if not data.design.evaluate_response(data.frame).equals(data.frame[data.design.outcome]):
            y = raw[data.design.outcome]
    if data.weights is not None and (data.frame is None or uses_yardstick()):
        x = x.assign(**{".weights": data.weights})
    return x, y


def _select_used_columns(raw_columns: pd.DataFrame, fit: Train) -> pd.DataFrame:
    """Return the columns that reach the model, after the formula and any filter steps."""
    removed = set(fit.preProcess.method.get("remove", ())) if fit.preProcess else set()
    if (design := fit.schema.design) is None:
        return raw_columns.loc[:, ~raw_columns.columns.isin(removed)]
    return raw_columns.loc[
        :, raw_columns.columns.isin(design.get_input_columns(set(design.names) - removed))
    ]
