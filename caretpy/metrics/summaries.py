"""caret's summary functions, for ``trainControl(summaryFunction=...)``.

Each is called as ``summary(data, lev)``, where `data` has the columns ``obs`` and ``pred`` and,
if probabilities are needed, a column for each class.
"""

import numpy as np

from caretpy.metrics.areas import compute_pr_areas, compute_proc_areas, compute_roc_areas
from caretpy.metrics.counts import (
    compute_average_rate,
    compute_class_rates,
    compute_matthews,
    divide_or_nan,
)
from caretpy.metrics.kernels import compute_agreement, compute_log_losses, count_tables
from caretpy.metrics.regression import compute_regression_scores
from caretpy.metrics.scoring import HeldOut, Scores, Summary
from caretpy.metrics.versions import reproduces_caret_bugs, uses_yardstick
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.factors import MISSING
from caretpy.rcompat.sums import compute_column_means, compute_sum
from caretpy.runtime.arrays import FloatArray, IntArray

_REPORTED_RATES = (
    *("F1", "Sensitivity", "Specificity", "Pos Pred Value", "Neg Pred Value"),
    *("Precision", "Recall", "Detection Rate", "Balanced Accuracy"),
)


@Summary
def defaultSummary(held_out: HeldOut) -> Scores:
    """Accuracy and Kappa for classes; RMSE, Rsquared (squared correlation) and MAE for numbers.

    >>> defaultSummary({"obs": ["a", "a", "b", "b"], "pred": ["a", "b", "b", "b"]}).to_dict()
    {'Accuracy': 0.75, 'Kappa': 0.5}
    """
    if held_out.obs.levels is not None:
        accuracy, kappa = compute_agreement(count_confusions(held_out))
        return {"Accuracy": accuracy, "Kappa": kappa}
    pred, obs = held_out.pred, held_out.obs.values
    rmse, squared_correlations, mae = compute_regression_scores(pred, obs, held_out.exact)
    if not uses_yardstick():  # caret 7.0-1 skips a missing outcome only in the correlation
        is_undefined = (~np.isnan(pred[:, np.isnan(obs)])).any(axis=1)
        rmse[is_undefined] = mae[is_undefined] = np.nan
    return {"RMSE": rmse, "Rsquared": squared_correlations, "MAE": mae}


@Summary
def twoClassSummary(held_out: HeldOut) -> Scores:
    """The area under the ROC curve, sensitivity and specificity. The first level is the event.

    >>> rows = {"obs": ["a", "a", "b"], "pred": ["a", "b", "b"], "a": [0.9, 0.4, 0.2]}
    >>> twoClassSummary(rows, lev=["a", "b"]).to_dict()
    {'ROC': 1.0, 'Sens': 0.5, 'Spec': 1.0}
    """
    _require_two_classes(held_out, "twoClassSummary")
    scores, obs = _require_probabilities(held_out, "twoClassSummary")[..., 0], held_out.obs.values
    areas = (compute_roc_areas if uses_yardstick() else compute_proc_areas)(scores, obs, 0)
    if current_emulation.get().is_caret_up_to("6.0-68") and not np.isnan(areas).all():
        # pROC was left to choose the direction, and reversed the curve based on the medians.
        events, others = (np.median(scores[:, obs == code], axis=1) for code in (0, 1))
        areas = np.where(events <= others, 1 - areas, areas)
    tables = count_confusions(held_out)
    with np.errstate(invalid="ignore"):
        recalls = tables.diagonal(axis1=1, axis2=2) / tables.sum(axis=1)
    return {"ROC": areas, "Sens": recalls[:, 0], "Spec": recalls[:, 1]}


@Summary
def prSummary(held_out: HeldOut) -> Scores:
    """The area under the precision-recall curve, precision, recall and F, of the first level.

    >>> rows = {"obs": ["a", "a", "b"], "pred": ["a", "b", "b"], "a": [0.9, 0.4, 0.2]}
    >>> prSummary(rows, lev=["a", "b"]).round(2).to_dict()
    {'AUC': 1.0, 'Precision': 1.0, 'Recall': 0.5, 'F': 0.67}
    """
    _require_two_classes(held_out, "prSummary")
    scores = _require_probabilities(held_out, "prSummary")[..., 0]
    if reproduces_caret_bugs() and uses_yardstick():  # caret 7.1-0 takes only the scores from `lev`
        held_out = held_out.restore_level_order()
    rates = compute_class_rates(count_confusions(held_out))
    return {
        "AUC": compute_pr_areas(scores, held_out.obs.values, 0),
        "Precision": rates["Precision"][:, 0],
        "Recall": rates["Recall"][:, 0],
        "F": rates["F1"][:, 0],
    }


@Summary
def mnLogLoss(held_out: HeldOut) -> Scores:
    """The mean of minus the logarithm of the probability given to the true class.

    >>> mnLogLoss({"obs": ["a", "b"], "a": [0.5, 0.5], "b": [0.5, 0.5]}).round(4).to_dict()
    {'logLoss': 0.6931}
    """
    _require_classes(held_out, "mnLogLoss")
    original = held_out.restore_level_order()
    # caret 7.0-1 orders the columns by `lev`, and the classes by their categories.
    prob = _require_probabilities(original if uses_yardstick() else held_out, "mnLogLoss")
    obs = original.obs.values
    lacks_prediction = held_out.pred == MISSING
    lacks_prediction &= ~lacks_prediction.all(
        axis=1, keepdims=True
    )  # `data` needs no column of predictions
    incomplete = lacks_prediction | np.isnan(prob).any(axis=2) | (obs == MISSING)
    return {"logLoss": compute_log_losses(prob, obs, incomplete)}


@Summary
def multiClassSummary(held_out: HeldOut) -> Scores:
    """Accuracy, Kappa and the mean of each class's rates; of the first class, if there are two.

    With probabilities, it starts with the log loss and the mean one-against-the-rest areas under
    the ROC and precision-recall curves. A mean skips the classes whose rate is undefined.

    >>> rows = {"obs": ["a", "b", "b", "c"], "pred": ["a", "b", "c", "c"]}
    >>> multiClassSummary(rows)[["Accuracy", "Mean_F1"]].round(2).to_dict()
    {'Accuracy': 0.75, 'Mean_F1': 0.78}
    """
    _require_classes(held_out, "multiClassSummary")
    scores = {} if held_out.prob is None else mnLogLoss.compute_scores(held_out)
    held_out = held_out.restore_level_order()
    scores |= {} if held_out.prob is None else _compute_mean_areas(held_out, held_out.prob)
    scores |= defaultSummary.compute_scores(held_out)
    by_name = compute_class_rates(count_confusions(held_out))
    rates = np.stack([by_name[name] for name in _REPORTED_RATES])
    is_binary = held_out.obs.n_classes == 2
    values = rates[..., 0] if is_binary else _average_classes(rates)
    if uses_yardstick():
        values[_REPORTED_RATES.index("Detection Rate")] = _compute_detection_rates(held_out)
    names = (("" if is_binary else "Mean_") + name.replace(" ", "_") for name in _REPORTED_RATES)
    return scores | dict(zip(names, values, strict=True))


def _average_classes(rates: FloatArray) -> FloatArray:
    """Average the last axis. Up to caret 7.0-1, one undefined rate makes the mean undefined."""
    columns = rates.reshape(-1, rates.shape[-1]).T
    if uses_yardstick():  # R's weighted.mean, with equal weights
        weights = np.where(np.isnan(columns), np.nan, 1 / len(columns))
        means = divide_or_nan(compute_sum(columns * weights), compute_sum(weights))
    else:
        means = np.where(np.isnan(columns).any(axis=0), np.nan, compute_column_means(columns))
    return means.reshape(rates.shape[:-1])


def _compute_detection_rates(held_out: HeldOut) -> FloatArray:
    """Return caret 7.1-0's rate, which is undefined if a missing label could hide a detection."""
    pred, obs, class_count = held_out.pred, held_out.obs.values, held_out.obs.n_classes
    is_detected, is_unknown = pred == obs, (pred == MISSING) | (obs == MISSING)
    if class_count == 2:
        is_detected &= obs == 0
        is_unknown &= (pred != 1) & (obs != 1)
    rates = compute_column_means(is_detected.T) / (1 if class_count == 2 else class_count)
    return np.where(is_unknown.any(axis=1), np.nan, rates)


def _compute_mean_areas(held_out: HeldOut, prob: FloatArray) -> Scores:
    obs, roc_areas, pr_areas = held_out.obs.values, [], []
    for k in range(held_out.obs.n_classes):
        if uses_yardstick():
            roc_areas.append(compute_roc_areas(prob[..., k], obs, k))
        else:  # pROC adds the trapezoids from the lowest probability here
            codes = np.where(obs == MISSING, MISSING, obs == k)
            roc_areas.append(compute_proc_areas(-prob[..., k], codes, 0))
        pr_areas.append(compute_pr_areas(prob[..., k], obs, k))
    return {"AUC": compute_column_means(roc_areas), "prAUC": compute_column_means(pr_areas)}


@Summary
def averagedSummary(held_out: HeldOut) -> Scores:
    """Accuracy, Kappa, `MCC`, and macro and micro averages of four rates. Not in caret.

    An undefined rate counts as 0, so a model gains nothing by never predicting a hard class. The
    means of `multiClassSummary` skip such a class.

    >>> rows = {"obs": ["a", "b", "b", "c"], "pred": ["a", "b", "c", "c"]}
    >>> averagedSummary(rows)[["MCC", "Macro_F1", "Micro_F1"]].round(2).to_dict()
    {'MCC': 0.7, 'Macro_F1': 0.78, 'Micro_F1': 0.75}
    """
    _require_classes(held_out, "averagedSummary")
    tables = count_confusions(held_out)
    averages = {
        f"{average.title()}_{name}": compute_average_rate(tables, name, average)
        for average in ("macro", "micro")
        for name in ("Precision", "Recall", "F1", "Specificity")
    }
    return defaultSummary.compute_scores(held_out) | {"MCC": compute_matthews(tables)} | averages


def _require_classes(held_out: HeldOut, summary: str) -> None:
    if held_out.obs.n_classes < 2:
        raise ValueError(
            f"{summary} needs an outcome with at least two classes. Use defaultSummary for "
            "numbers; if they are class labels, make them a categorical."
        )


def _require_two_classes(held_out: HeldOut, summary: str) -> None:
    if held_out.obs.n_classes != 2:
        raise ValueError(
            f"{summary} needs two classes, but the outcome has {held_out.obs.n_classes}. "
            "Use multiClassSummary for more, or defaultSummary for numbers."
        )


def count_confusions(held_out: HeldOut) -> IntArray:
    """Return counts by (candidate, predicted class, observed class)."""
    return count_tables(held_out.pred, held_out.obs.values, held_out.obs.n_classes)


def _require_probabilities(held_out: HeldOut, summary: str) -> FloatArray:
    if held_out.prob is None:
        raise ValueError(
            f"{summary} needs class probabilities: set `classProbs=True` in trainControl, or give "
            "`data` a column for each class."
        )
    return held_out.prob
