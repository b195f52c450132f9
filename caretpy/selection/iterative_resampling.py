"""Outer resampling of an iterative search, and the final search: shared by `gafs` and `safs`."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.engine import tables
from caretpy.engine.checkpoint import StrPath
from caretpy.methods.enclosing import enclose_calls
from caretpy.methods.spec import FitDiagnostics
from caretpy.metrics.scoring import pool_predictions
from caretpy.rcompat.session import activate_stream
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.sums import compute_mean, compute_sd
from caretpy.runtime.memory import require_memory
from caretpy.runtime.validation import validate_integer
from caretpy.selection import outer
from caretpy.selection.control import SelectionControl
from caretpy.selection.fitness import (
    BuiltInFitness,
    compute_external_fitness,
    fit_columns,
    split_holdout,
)
from caretpy.selection.iterative_learner import IterativeSearch, SearchLearner
from caretpy.selection.iterative_objectives import resolve_objectives, validate_internal_fitness
from caretpy.selection.iterative_result import (
    build_resample_table,
)
from caretpy.selection.variable_differences import average_t_statistics
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.search import TrainingError
from caretpy.tuning.seeds import plan_resamples

FINAL_HOLDOUT = (
    "The final search passed the `holdout` rows to `fitness_intern`; caret passes the fitted rows."
)
LOOCV_POOLED = (
    'With "LOOCV", the held-out predictions were pooled; caret averages scores of single rows.'
)
_SEED_RANGE = 100_000
_BYTES_PER_ITERATION = 200  # of one search's tables and subset indices, at least


def require_search_memory(
    search: IterativeSearch, data: Dataset, control: SelectionControl, population_size: int = 0
) -> None:
    """Reject a search whose populations, tables and held-out predictions exceed the memory."""
    row_count, feature_count = len(data.y), len(data.x.names)
    resample_count = len(control.index or control.indexOut or ()) or (
        row_count if control.method == "LOOCV" else control.number * (control.repeats or 1)
    )
    iteration_bytes = _BYTES_PER_ITERATION * resample_count + feature_count
    individuals = f" of {population_size:,} individuals" if population_size else ""
    require_memory(
        search.iteration_count * iteration_bytes + 2 * 8 * population_size * feature_count,
        f"{search.iteration_count:,} iterations{individuals} on {feature_count:,} predictors and "
        f"{resample_count:,} resamples",
        f"Lower `iters`{' or `popSize`' * bool(population_size)}, or use fewer resamples.",
    )


def resample_search(
    search: IterativeSearch,
    data: Dataset,
    control: SelectionControl,
    dots: dict[str, Any],
    computes_differences: bool,
    stream: Stream,
    log: FitDiagnostics,
    checkpoint_directory: StrPath | None,
) -> dict[str, Any]:
    """Run `search` in each resample and on all rows. Return the fields of the result."""
    control = _assign_seeds(outer.assign_outer_splits(data, control, dots, stream, log), stream)
    dummy = outer.draw_dummy_predictions(data.y, stream)
    names = list(compute_external_fitness(control.summaryFunction, dummy, len(data.x.names)))
    control = resolve_objectives(control, names, data, stream, log)
    validate_internal_fitness(control, data, dots, stream)
    grid = [{"Iter": number} for number in range(1, search.iteration_count + 1)]
    learner = SearchLearner(
        search.name, data, control, dots, search, computes_differences, grid=grid
    )
    settings = [*vars(search).values(), computes_differences]
    checkpoint = outer.open_selection_checkpoint(checkpoint_directory, learner, settings)
    resamples = plan_resamples(control, len(data.y), 1)
    evaluations = outer.evaluate_selection(learner, resamples, log, checkpoint)
    histories = {name: evaluation.extracts[0] for name, evaluation in evaluations.items()}
    internal, external = (
        pd.concat(
            [getattr(history, table).assign(Resample=name) for name, history in histories.items()],
            ignore_index=True,
        )
        for table in ("internal", "external")
    )
    results = _build_results_table(evaluations, control, names, stream, log)
    final_fields = _run_final_search(learner, results[["Iter", *names]], stream, log)
    assert control.metric is not None
    assert control.maximize is not None
    return final_fields | {
        "method": search.name,
        "results": results,
        "resample": build_resample_table(external, control, final_fields["optIter"]),
        "resampledCM": outer.build_confusion_table(evaluations, grid, range(len(grid)), data.y)
        if control.scores_each_resample
        else None,
        "pred": None,
        "internal": internal,
        "external": external,
        "resampled_vars": {name: history.final for name, history in histories.items()},
        "variable_differences": average_t_statistics(
            [history.diffs for history in histories.values()], data.x.names
        ),
        "metric": control.metric["external"],
        "maximize": control.maximize["external"],
        "perfNames": names,
        "control": control,
        "data": data,
        "dots": dots,
        "differences": list(log.differences),
    }


def _assign_seeds(control: SelectionControl, stream: Stream) -> SelectionControl:
    """Draw or validate a seed for each resample. The last seed is that of the final search."""
    count = len(control.index or ()) + 1
    if control.seeds is None:
        seeds = stream.sample_int(_SEED_RANGE, count) + 1
        return replace(control, seeds=seeds[:, None].tolist())
    if len(control.seeds) < count or any(len(seeds) != 1 for seeds in control.seeds):
        raise ValueError(
            f"`seeds` must be at least {count} integers: one for each resample, and one more."
        )
    return control


def _build_results_table(
    evaluations: tables.Evaluations,
    control: SelectionControl,
    names: list[str],
    stream: Stream,
    log: FitDiagnostics,
) -> pd.DataFrame:
    """Return each iteration's mean and SD. As in caret, one NaN score makes them NaN."""
    externals = [evaluation.extracts[0].external for evaluation in evaluations.values()]
    iterations = externals[0][["Iter"]]
    scores = np.array([table.reindex(columns=names).to_numpy().ravel() for table in externals])
    scores[:, np.isnan(scores).any(axis=0)] = np.nan
    means, sds = (
        pd.DataFrame(statistic(scores).reshape(-1, len(names)), columns=names)
        for statistic in (compute_mean, compute_sd)
    )
    if control.scores_each_resample:
        return iterations.join([means, sds.add_suffix("SD")])
    if stream.emulation.reproduces_caret_bugs:
        return iterations.join(means)
    log.record_deviation(LOOCV_POOLED)
    return iterations.join(_score_pooled_predictions(evaluations, control, stream)[names])


def _score_pooled_predictions(
    evaluations: tables.Evaluations, control: SelectionControl, stream: Stream
) -> pd.DataFrame:
    parts = [evaluation.held_out[0] for evaluation in evaluations.values()]
    pooled = replace(pool_predictions(parts), rows=None)
    sizes = np.repeat(
        [evaluation.extracts[0].internal["Size"] for evaluation in evaluations.values()],
        [len(part.obs) for part in parts],
        axis=0,
    )
    with activate_stream(stream.copy()):
        return pd.DataFrame(
            compute_external_fitness(
                control.summaryFunction, pooled.select_candidates([index]), size
            )
            for index, size in enumerate(sizes.T)
        )


def _run_final_search(
    learner: SearchLearner, averages: pd.DataFrame, stream: Stream, log: FitDiagnostics
) -> dict[str, Any]:
    """Search all rows, and fit the subset of the iteration that `averages` selects."""
    control, data = learner.control, learner.data
    assert control.metric is not None
    assert control.maximize is not None
    assert control.seeds is not None
    metric, functions = control.metric["external"], control.functions
    if averages[metric].isna().all():
        raise TrainingError(
            f"The external {metric} is undefined for every iteration, as when a resample's "
            "held-out outcomes or predictions are constant. Choose another `metric`, or hold out "
            "more rows."
        )
    if control.verbose:
        print(f"+ final {learner.search.abbreviation}")
    all_rows = outer.build_final_fit_context(data, learner.dots, log)
    training, holdout, test = all_rows, None, None
    if control.holdout:
        training, test = split_holdout(all_rows, control.holdout)
        is_custom = not isinstance(functions["fitness_intern"], BuiltInFitness)
        if is_custom and not stream.emulation.reproduces_caret_bugs:
            log.record_deviation(FINAL_HOLDOUT)
            holdout = test
    stream.reseed(control.seeds[-1][0])
    history, _ = learner.run_search("", training, holdout, test)
    if history.diffs is not None:
        history = replace(history, diffs=history.diffs.rename(index=data.x.names.__getitem__))
    with enclose_calls(log):
        index = functions["selectIter"](
            averages.copy(), metric=metric, maximize=control.maximize["external"]
        )
    index = validate_integer(index, "selectIter()", 0, len(averages) - 1)
    if control.verbose:
        print("+ final model")
    start_time, columns = time.perf_counter(), history.subsets[index]
    return {
        "fit": fit_columns(functions["fit"], all_rows, columns, last=True),
        "times": {"final": time.perf_counter() - start_time},
        "optVariables": [data.x.names[j] for j in columns],
        "optIter": index + 1,
        "final_search": history,
    }
