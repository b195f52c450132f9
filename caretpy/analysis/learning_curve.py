"""How a model's scores change with the number of rows that it is trained on."""

import math
from typing import Any

import numpy as np
import pandas as pd

from caretpy.analysis.extraction import extractPrediction, extractProb
from caretpy.inputs.frames import as_frame, read_complete_outcome
from caretpy.inputs.tables import Outcome
from caretpy.metrics.resampled import select_best_rows
from caretpy.metrics.scoring import Summary
from caretpy.rcompat.formats import as_text, round_to_digits
from caretpy.rcompat.session import activate_stream, select_stream
from caretpy.rcompat.stream import Stream
from caretpy.resampling.schemes import draw_partitions, get_complement
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.validation import validate_bool, validate_choice, validate_float
from caretpy.tuning.control import TrainControl
from caretpy.tuning.result import Train
from caretpy.tuning.row_subsetting import refers_to_rows
from caretpy.tuning.training import train
from caretpy.tuning.validation import parse_train_arguments

_DEFAULT_PROPORTIONS = tuple(tenth / 10 for tenth in range(1, 11))


def learning_curve_dat(
    dat: Any,
    outcome: Any = None,
    proportion: Any = _DEFAULT_PROPORTIONS,
    test_prop: float = 0,
    verbose: bool = True,
    *,
    test_only: bool | None = None,
    seed: int | None = None,
    **dots: Any,
) -> pd.DataFrame:
    """Train on growing samples of `dat`, and return their scores by ``Training_Size``.

    The column ``Data`` says whether a score is of one resample ("Resampling"), of the rows that
    were fitted ("Training"), or of the test set ("Testing").

    Args:
        dat, outcome: A table, and the name of its outcome. All other columns are predictors.
        proportion: The fractions of the rows to train on.
        test_prop: The fraction of the rows to hold out first, as a test set.
        verbose: Print a line for each size.
        test_only: Whether "Testing" scores the test rows alone, which is the default. False pools
            them with the training rows, as caret does; so does the default inside `emulate`.
        seed, **dots: As for `train`.

    >>> from caretpy import data
    >>> curve = learning_curve_dat(data("iris"), "Species", [0.5, 1], method="lda", seed=1)
    Training for 50% (n = 75)
    Training for 100% (n = 150)
    >>> curve.columns.tolist()
    ['Accuracy', 'Kappa', 'Training_Size', 'Data']
    """
    frame = as_frame(dat, "dat")
    x = frame.drop(columns=[validate_choice(outcome, "outcome", frame.columns)])
    y = read_complete_outcome(frame[outcome], "outcome", drop_unused=True)
    verbose = validate_bool(verbose, "verbose")
    _check_arguments(dots)
    stream = select_stream(seed)
    pooled = (
        stream.emulation.reproduces_caret_bugs
        if test_only is None
        else not validate_bool(test_only, "test_only")
    )
    pool = _draw_training_rows(y, test_prop, stream)
    test, fractions = get_complement(pool, len(y)), _validate_proportions(proportion, len(pool))
    call, corrects = parse_train_arguments(dots), not stream.emulation.reproduces_caret_bugs
    if corrects and refers_to_rows(call) and (len(test) or fractions != [1]):
        raise ValueError(
            "`index`, `indexOut`, `indexFinal` and `strata` refer to the rows of `dat`, but each "
            "sample has other rows. Remove them, or call `train` on each sample yourself."
        )
    keeps_order = corrects and call.trControl is not None and call.trControl.method == "timeslice"
    parts: dict[str, list[pd.DataFrame]] = {"Resampling": [], "Training": [], "Testing": []}
    for fraction in fractions:
        size = math.floor(len(pool) * fraction)
        if verbose:
            print(
                f"Training for {as_text(round_to_digits(fraction * 100, 1))}% (n = {size})",
                flush=True,
            )
        rows = pool[stream.sample_int(len(pool), size)] if fraction < 1 else pool
        rows = np.sort(rows) if keeps_order else rows  # caret slices the shuffled rows
        with activate_stream(stream):
            fit = train(x.iloc[rows], y.take(rows).to_series(x.index[rows]), **dots)
            scores_by_type = {"Resampling": select_best_rows(fit.resample, fit)[fit.perfNames]}
            if len(test):
                scores_by_type["Testing"] = _score_rows(fit, x, y, rows, test, pooled)
            # caret predicts the training rows twice and scores both copies. That only averages
            # random ties in a built-in score, but would double a user's total.
            is_built_in = isinstance(fit.control.summaryFunction, Summary)
            scores_by_type["Training"] = _score_rows(fit, x, y, rows, rows, pooled or is_built_in)
        for data_type, scores in scores_by_type.items():
            parts[data_type].append(scores.assign(Training_Size=size, Data=data_type))
    return pd.concat([table for tables in parts.values() for table in tables], ignore_index=True)


def _check_arguments(dots: dict[str, Any]) -> None:
    control = dots.get("trControl")
    if isinstance(control, TrainControl) and (
        not control.scores_each_resample or control.returnResamp == "none"
    ):
        raise ValueError(
            "A learning curve needs each resample's scores, which this `trControl` does not keep. "
            'Use a method such as "cv" or "boot", and returnResamp="final".'
        )
    for name in ("weights", "subset", "na_action"):
        if name in dots:
            raise TypeError(
                f"`{name}` is not supported, because each sample has different rows. "
                "Subset or clean `dat` first."
            )


def _validate_proportions(proportion: Any, n: int) -> list[float]:
    fractions = sorted(
        {validate_float(value, "proportion", 0, 1) for value in np.ravel(proportion).tolist()}
    )
    if not fractions or n * fractions[0] < 2:
        raise ValueError(f"Each `proportion` must leave at least 2 of the {n} rows to train on.")
    return fractions


def _draw_training_rows(y: Outcome, test_prop: Any, stream: Stream) -> IntArray:
    if not validate_float(test_prop, "test_prop", low=0):
        return np.arange(len(y))
    if test_prop >= 1:
        raise ValueError(f"`test_prop` must be below 1, not {test_prop}.")
    (rows,) = draw_partitions(y, 1, 1 - test_prop, min(5, len(y)), stream).values()
    if len(rows) == len(y):
        raise ValueError(
            f"`test_prop` = {test_prop} holds out no row. Increase it, or set it to 0."
        )
    return rows


def _score_rows(
    fit: Train, x: pd.DataFrame, y: Outcome, training_rows: IntArray, rows: IntArray, pooled: bool
) -> pd.DataFrame:
    """Score the predictions of `rows`; if `pooled`, together with those of `training_rows`."""
    extract = extractProb if fit.control.classProbs else extractPrediction
    table = extract([fit], unkX=x.iloc[rows], unkOnly=False)
    table["obs"] = y.take(np.append(training_rows, rows)).to_series()
    labels = list(y.levels.labels) if y.levels else None
    if y.levels:  # a small sample may lack a class
        table["pred"] = table["pred"].astype(y.levels.dtype)
        for label in labels if fit.control.classProbs and labels else ():
            table[label] = table.get(label, 0.0)
    scored = table if pooled else table.iloc[len(training_rows) :]
    return pd.DataFrame([dict(fit.control.summaryFunction(scored, labels, fit.method))])
