"""`C5_0` and `C5imp`, called directly."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from caretpy.methods.c50.fitted import C50
from caretpy.methods.c50.methods import SINGLE_TREE
from caretpy.methods.direct import fit_directly, format_call, read_direct_data


def C5_0(
    x: Any = None,
    y: Any = None,
    trials: int = 1,
    rules: bool = False,
    weights: Any = None,
    control: Mapping[str, Any] | None = None,
    costs: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str = "pass",
) -> C50:
    """Fit C5.0 to `x` and `y`, or to a formula and `data`, as R's ``C5.0`` does.

    Args:
        trials: The number of boosting iterations, from 1 to 100.
        rules: Whether to turn each tree into a rule set.
        weights: Case weights, or with a formula the name of their column.
        control: The result of `C5_0Control`.
        costs: The cost of predicting each row's class when the true class is the column's.
        subset: The rows to use, as a boolean mask or 0-based indices.
        na_action: "pass" keeps the rows with missing predictors, "omit" drops them, and "fail"
            raises an error.

    >>> from caretpy import data
    >>> model = C5_0("Species ~ .", data=data("iris"))
    >>> model.size
    [4]
    >>> model.predict(data("iris").iloc[[0, 60]]).tolist()
    ['setosa', 'versicolor']
    """
    training = read_direct_data(
        x, y, data, formula=formula, subset=subset, weights=weights, na_action=na_action,
        factors="kept",
    )  # fmt: skip
    options = {"trials": trials, "rules": rules, "control": control, "costs": costs}
    call = format_call(
        "C5.0.formula" if training.inputs.design else "C5.0.default",
        training,
        trials=None if trials == 1 else trials,
        rules=rules or None,
        weights=weights,
        control=control,
        costs=costs,
    )
    return fit_directly(SINGLE_TREE, training, {}, options, call)


def C5imp(object: C50, metric: str = "usage", pct: bool = True) -> pd.DataFrame:
    """Return the importance of each predictor of a C5.0 model, in descending order.

    Args:
        metric: "usage" is the percentage of the training rows whose classification tests the
            predictor. "splits" is its number of splits or conditions.
        pct: Whether to give "splits" as percentages.

    >>> from caretpy import data
    >>> C5imp(C5_0("Species ~ .", data=data("iris")))["Overall"].tolist()
    [100.0, 66.67, 0.0, 0.0]
    """
    if not isinstance(object, C50):
        raise TypeError(
            f"`object` must be a C5.0 model, such as a `finalModel`, not {type(object).__name__}."
        )
    return object.compute_importance(metric, pct)
