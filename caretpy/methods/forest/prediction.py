"""randomForest's ``predict`` and partial dependence, for a `Forest`."""

from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.frames import as_frame
from caretpy.inputs.grids import make_even_sequence
from caretpy.inputs.tables import Predictors
from caretpy.methods.fitted_model import RowLabels
from caretpy.methods.forest.settings import read_cutoffs
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.rcompat.named_list import NamedList
from caretpy.rcompat.session import get_current_stream
from caretpy.resampling.training_rows import read_weights, validate_weights
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.choices import match_choice
from caretpy.runtime.memory import require_memory
from caretpy.runtime.validation import validate_bool, validate_choice, validate_integer

OPTIONS = ("type", "norm_votes", "predict_all", "proximity", "nodes", "cutoff")

_DEFAULT_MAX_POINT_COUNT = 51
_TYPES = ("response", "prob", "vote", "class", "votes")


def predict_forest(
    forest: Any,
    newdata: Any,
    type: str,
    norm_votes: bool = True,
    predict_all: bool = False,
    proximity: bool = False,
    nodes: bool = False,
    cutoff: Any = None,
) -> Any:
    """Predict as R's ``predict.randomForest`` does.

    Args:
        type: "response" (or "class"), "prob" or "vote".
        norm_votes: Whether "vote" gives fractions rather than counts.
        predict_all: Return ``aggregate``, and each tree's prediction as ``individual``.
        proximity: Return ``predicted``, and the ``proximity`` of each pair of rows.
        nodes: Put each row's 0-based leaf in each tree into ``attrs["nodes"]`` of the prediction.
        cutoff: Per-class vote thresholds, instead of those of training.
    """
    type = match_choice(str(type).lower(), "type", _TYPES)
    flags = {"predict_all": predict_all, "proximity": proximity, "nodes": nodes}
    requested = [name for name, value in flags.items() if validate_bool(value, name)]
    gives_votes = type in ("prob", "vote", "votes")
    is_normalized = validate_bool(norm_votes, "norm_votes") or type == "prob"
    if not forest.levels and (gives_votes or cutoff is not None):
        subject = f"type={type!r}" if gives_votes else "`cutoff`"
        raise ValueError(f"{subject} needs a classification forest, but this is a regression.")
    if newdata is None:
        if requested or cutoff is not None:
            raise ValueError(f"`{[*requested, 'cutoff'][0]}` needs `newdata`.")
        if gives_votes:
            return forest.label_oob_votes(is_normalized or forest.norm_votes)
        return forest.predicted
    x, rows = forest.read_newdata(newdata)
    averages = forest.average_tree_predictions(x)
    if forest.levels:
        thresholds = None if cutoff is None else read_cutoffs(cutoff, forest.levels)
        codes = forest.predict_classes(x, get_current_stream(), thresholds)  # R always draws
        votes = averages if is_normalized else np.rint(averages * forest.ntree)
        result = (
            rows.to_frame(votes, forest.classes)
            if gives_votes
            else rows.to_series(codes, forest.levels)
        )
    else:
        result = rows.to_series(averages[:, 0])
    return _add_tree_outputs(result, forest, x, rows, requested) if requested else result


def _add_tree_outputs(
    result: Any, forest: Any, x: Predictors, rows: RowLabels, requested: list[str]
) -> Any:
    leaves, values = forest.find_leaves(x)
    if "nodes" in requested:
        result.attrs["nodes"] = rows.to_frame(leaves)
    if "predict_all" in requested:
        individual = rows.to_frame(values)
        if forest.levels:
            individual = individual.apply(forest.levels.decode)
        result = NamedList(aggregate=result, individual=individual)
    if "proximity" in requested:
        index = rows.to_frame(leaves).dropna().index
        fractions = pd.DataFrame(_compute_proximities(leaves), index, index)
        result = NamedList(predicted=result, proximity=fractions)
    return result


def _compute_proximities(leaves: IntArray) -> FloatArray:
    """Return the fraction of trees in which each pair of rows shares a leaf."""
    row_count, tree_count = leaves.shape
    require_memory(13 * row_count**2, f"`proximity` for {row_count:,} rows", "Set it to False.")
    counts = np.zeros((row_count, row_count), np.int32)
    for tree_leaves in leaves.T:
        counts += tree_leaves[:, None] == tree_leaves
    return counts / tree_count


def compute_partial_dependence(
    forest: Any, data: Any, name: Any, which_class: Any, weights: Any, point_count: int | None
) -> pd.DataFrame:
    """Average the scores of `data`, with the predictor `name` set to each value of a grid.

    The grid of an ordered factor spans its 1-based codes, as in R.
    """
    column = forest.names.index(validate_choice(name, "x_var", forest.names))
    x, rows = forest.read_newdata(data)
    if not len(x):
        raise ValueError("`pred_data` has no complete row.")
    if weights is not None:
        weights = read_weights(weights, as_frame(data))
        weights = validate_weights(weights if rows.is_present is None else weights[rows.is_present])
    class_index = 0
    if which_class is not None:
        class_index = forest.classes.index(
            validate_choice(which_class, "which_class", forest.classes)
        )
    levels = x.factors.get(column)
    if levels is not None and not levels.ordered:
        points, codes = (
            pd.Series(levels.labels, dtype=levels.dtype),
            np.arange(len(levels), dtype=float),
        )
    else:
        first_code = int(levels is not None)
        observed = x.values[:, column] + first_code
        if point_count is None:
            point_count = min(len(np.unique(observed)), _DEFAULT_MAX_POINT_COUNT)
        grid = make_even_sequence(
            observed.min(), observed.max(), validate_integer(point_count, "n_pt", low=1)
        )
        points, codes = pd.Series(grid), grid - first_code
    values, means = x.values.copy(), []
    for code in codes:
        values[:, column] = code
        means.append(
            np.average(_score_rows(forest, x.with_rows(values), class_index), weights=weights)
        )
    return pd.DataFrame({"x": points, "y": means})


def _score_rows(forest: Any, x: Predictors, class_index: int) -> FloatArray:
    """Return the predictions or, for a class, its log-probability minus the classes' mean one."""
    averages = forest.average_tree_predictions(x)
    if not forest.levels:
        return averages[:, 0]
    forest.predict_classes(x, get_current_stream())  # R breaks ties even for probabilities
    logarithms = np.log(np.where(averages > 0, averages, MACHINE_EPSILON))
    return logarithms[:, class_index] - logarithms.mean(axis=1)
