"""`rpart` called directly, with `rpart_control`, `prune` and `printcp`."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Outcome
from caretpy.methods.direct import DirectData, fit_directly, format_call, read_direct_data
from caretpy.methods.rpart.fitted import Rpart
from caretpy.methods.rpart.methods import UNTUNED_TREE, fit_cross_validated_tree
from caretpy.methods.rpart.options import build_control
from caretpy.methods.rpart.printout import format_complexity_report
from caretpy.rcompat.factors import LOGICAL, MISSING, Levels
from caretpy.runtime.arrays import BoolArray, IntArray
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_integer


def rpart(
    x: Any = None,
    y: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "rpart",
    method: str | None = None,
    parms: Mapping[str, Any] | None = None,
    control: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Rpart:
    """Grow a tree and cross-validate its subtrees, as R's ``rpart`` does.

    Args:
        x, y: A formula and its data, or the predictors and the outcome. Factors stay whole.
        na_action: "rpart" drops only the rows that lack the outcome or every predictor. The
            alternatives are "omit", "exclude" and "fail".
        method: "class" or "anova". By default, a factor or text outcome is classified.
        parms: For classes, any of "split", "prior" and "loss".
        control, **settings: The settings of `rpart_control`.

    >>> from caretpy import data, predict, set_seed
    >>> set_seed(1)
    >>> tree = rpart("Species ~ .", data("iris"))
    >>> tree.cptable[["CP", "nsplit", "rel error"]].round(2).to_numpy().tolist()
    [[0.5, 0.0, 1.0], [0.44, 1.0, 0.5], [0.01, 2.0, 0.06]]
    >>> predict(tree, data("iris").head(1), type="class").tolist()
    ['setosa']
    """
    keeps_incomplete_rows = na_action in ("rpart", "na.rpart", "na_rpart")
    training = read_direct_data(
        x,
        y,
        data,
        formula=formula,
        subset=subset,
        weights=weights,
        na_action="pass" if keeps_incomplete_rows else na_action,
        factors="kept",
    )
    is_usable = _find_usable_rows(training)
    training = _apply_method(training if is_usable.all() else training.take(is_usable), method)
    shown = {"weights": weights, "subset": subset, "method": method, "parms": parms}
    call = format_call("rpart", training, **shown, control=control, **settings)
    fold_indices = _read_fold_indices(settings, is_usable)
    if isinstance(control, Mapping) and fold_indices is None:
        fold_indices = _read_fold_indices(control := dict(control), is_usable)
    fit = partial(fit_cross_validated_tree, fold_indices=fold_indices)
    options = {"control": control, "parms": parms, **settings}
    model = fit_directly(
        replace(UNTUNED_TREE, method="rpart", fit=fit), training, {}, options, call
    )
    return replace(model, omitted=training.inputs.rows.omitted_count)


def _find_usable_rows(training: DirectData) -> BoolArray:
    """Return a mask of the rows with an outcome, and with a predictor value or a weight."""
    y = training.y
    is_usable = y.values != MISSING if y.levels else ~np.isnan(y.values)
    if training.weights is None and training.x.names:
        is_usable &= ~np.isnan(training.x.values).all(axis=1)
    if not is_usable.any():
        raise ValueError("No row has both an outcome and a predictor value.")
    return is_usable


def _apply_method(training: DirectData, method: str | None) -> DirectData:
    """Return `training` with the type of outcome that `method` needs."""
    y = training.y
    if method is None:
        method = "anova" if y.levels in (None, LOGICAL) else "class"
    if match_choice(method, "method", ["anova", "class"]) == "class":
        if y.levels is None:
            values, codes = np.unique(y.values, return_inverse=True)
            labels = values.astype(np.int64) if (values % 1 == 0).all() else values
            y = Outcome(codes, Levels(tuple(labels.tolist())))
    elif y.levels in (None, LOGICAL):
        y = Outcome(y.values.astype(float))
    else:
        raise ValueError('method="anova" needs a numeric outcome, but it has classes. Use "class".')
    inputs = replace(training.inputs, schema=replace(training.inputs.schema, levels=y.levels))
    return replace(training, outcome=y, inputs=inputs)


def _read_fold_indices(settings: dict[str, Any], is_usable: BoolArray) -> IntArray | None:
    """If `xval` has a fold label for each row, remove it from `settings`, and return its codes."""
    if not np.ndim(settings.get("xval", 0)):
        return None
    labels = np.asarray(settings.pop("xval"))
    labels = labels[is_usable] if labels.shape == is_usable.shape else labels
    if labels.shape != (is_usable.sum(),):
        raise ValueError(
            f"`xval` has {labels.size} fold labels for {is_usable.sum()} rows. "
            "Give one for each row, or the number of folds."
        )
    return np.unique(labels, return_inverse=True)[1]


def rpart_control(
    minsplit: int | None = None,
    minbucket: int | None = None,
    cp: float = 0.01,
    maxcompete: int = 4,
    maxsurrogate: int = 5,
    usesurrogate: int = 2,
    xval: Any = 10,
    surrogatestyle: int = 0,
    maxdepth: int = 30,
) -> dict[str, Any]:
    """Return the `control` of `rpart`, or of a tree method of `train`, as R's ``rpart.control``.

    Args:
        minsplit: The fewest rows in a node that may be split: 20, or three times `minbucket`.
        minbucket: The fewest rows in a leaf; by default a third of `minsplit`.
        cp: The least reduction in relative error for which a split is kept.
        xval: The number of folds for ``xerror``, or 0 for none. `rpart` also takes each row's fold.

    >>> rpart_control(minsplit=10)["minbucket"]
    3
    """
    given = {name: value for name, value in locals().items() if value is not None}
    fold_labels = {"xval": given.pop("xval")} if np.ndim(xval) else {}
    return asdict(build_control(given)) | fold_labels


def prune(tree: Rpart, cp: float) -> Rpart:
    """Return the subtree of `tree` without the splits whose complexity is `cp` or less.

    >>> from caretpy import data
    >>> len(prune(rpart("Species ~ .", data("iris")), cp=0.45).frame)
    3
    """
    return _require_tree(tree, "tree").prune(cp)


def printcp(x: Rpart, digits: int = 5) -> pd.DataFrame:
    """Print a tree's complexity table as R does, and return its `cptable`.

    >>> from caretpy import data
    >>> table = printcp(rpart("Species ~ .", data("iris"), xval=0))  # doctest: +ELLIPSIS
    <BLANKLINE>
    Classification tree:
    ...
    3 0.01      2      0.06
    """
    digits = validate_integer(digits, "digits", 1, 22)
    print(format_complexity_report(_require_tree(x, "x"), digits))
    return x.cptable


def _require_tree(value: Any, name: str) -> Rpart:
    if not isinstance(value, Rpart):
        raise TypeError(
            f"`{name}` must be a result of `rpart`, or the `finalModel` of an rpart method, not "
            f"a {type(value).__name__}."
        )
    return value
