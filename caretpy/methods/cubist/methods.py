"""The `Model` record of cubist: its grid, fitting, prediction and importance."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.cubist.control import draw_default_control, validate_control
from caretpy.methods.cubist.encoding import MAX_MAGNITUDE, UNUSED_LEVEL, build_encoding
from caretpy.methods.cubist.fitted import Cubist
from caretpy.methods.cubist.library import require_core, run_fit
from caretpy.methods.cubist.model_text import MAX_COMMITTEE_COUNT, parse_model
from caretpy.methods.cubist.report import format_report
from caretpy.methods.deviations import fail_if_emulating, should_reproduce_bug
from caretpy.methods.spec import Candidate, FitContext, Model, OrderBy, Parameter, SubmodelGrouping
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import format_quoted_list

CASE_WEIGHTS = "cubist used the case weights, which caret does not pass to it."
CONSTANT_COLUMN = "cubist ignored a constant column, for which R's Cubist finds no neighbours."
SINGLE_LEVEL = "cubist was fitted with a factor that has one level, where R's Cubist fails."
LAST_USAGE = "The last predictor of cubist's usage table has its importance; R sets it to 0."
_MAX_NEIGHBOR_COUNT = 9


def _build_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    if search == "grid":  # caret ignores `tuneLength`
        return [{"neighbors": k, "committees": size} for size in (1, 10, 20) for k in (0, 5, 9)]
    neighbor_counts = stream.sample_int(_MAX_NEIGHBOR_COUNT + 1, length, replace=True)
    committee_counts = stream.sample_int(MAX_COMMITTEE_COUNT, length, replace=True) + 1
    return [
        {"neighbors": k, "committees": size}
        for k, size in zip(neighbor_counts, committee_counts, strict=True)
    ]


def _check_arguments(training: FitContext) -> None:
    require_core()
    control = training.options["control"]
    if control is not None and validate_control(control)["seed"]:
        training.log.warn(f"`seed`={control['seed']!r} has no effect in cubistControl. Remove it.")


def _validate_rows(x: Predictors, y: FloatArray) -> None:
    """Reject the rows on which the core would loop forever or overflow."""
    if len(y) < 2:
        raise ValueError(f"cubist needs at least 2 training rows, not {len(y)}.")
    is_too_large = (np.abs(x.values) > MAX_MAGNITUDE).any(axis=0)
    names = [x.names[j] for j in np.flatnonzero(is_too_large)]
    magnitude = np.abs(y).max()
    if names or not (magnitude == 0 or 1 / MAX_MAGNITUDE <= magnitude <= MAX_MAGNITUDE):
        subject = f"the columns {format_quoted_list(names)}" if names else "the outcome"
        raise ValueError(
            "cubist computes in single precision, and needs magnitudes from "
            f"{1 / MAX_MAGNITUDE:g} to {MAX_MAGNITUDE:g}. Rescale {subject}."
        )


def _fit(training: FitContext, candidate: Candidate, stream: Stream) -> Cubist:
    control = training.options["control"]
    control = draw_default_control(stream) if control is None else validate_control(control)
    uses_weights = training.weights is not None and not should_reproduce_bug(
        CASE_WEIGHTS, training, stream
    )
    # One fit of the largest committee serves the whole grid of a resample.
    candidates = [candidate] if training.last else [candidate, *training.grid]
    committee_count = max(item["committees"] for item in candidates)
    needs_distance = training.last or any(item["neighbors"] for item in candidates)

    def fit_once(ignored_columns: tuple[int, ...] = ()) -> Cubist:
        settings = committee_count, needs_distance, uses_weights, ignored_columns
        return training.x.shared(
            f"cubist model {bool(ignored_columns)}",
            lambda: _fit_committee(training, control, *settings),
            key=(training.y, id(training.weights), training.last, control | {"seed": 0}, settings),
        )

    fitted = fit_once()
    if any(codes[1:] == (UNUSED_LEVEL,) for codes in _list_factor_codes(fitted)):
        fail_if_emulating(SINGLE_LEVEL, training, stream, "Cubist")
    if (
        candidate["neighbors"]
        and math.isnan(fitted.maxd)
        and not should_reproduce_bug(CONSTANT_COLUMN, training, stream)
    ):
        fitted = fit_once(_find_constant_columns(fitted))
    return _complete_final_model(fitted, training, stream) if training.last else fitted


def _list_factor_codes(fitted: Cubist) -> list[tuple[int, ...]]:
    """Return the declared codes of each factor, except where R also declares NA as a level."""
    return [
        codes
        for column, codes in fitted.encoding.level_codes.items()
        if not (fitted.var_levels[column].from_text and np.isnan(fitted.x[:, column]).any())
    ]


def _fit_committee(
    training: FitContext,
    control: dict[str, Any],
    committee_count: int,
    needs_distance: bool,
    uses_weights: bool,
    ignored_columns: tuple[int, ...],
) -> Cubist:
    x, y = training.x, np.asarray(training.y.values, np.float64)
    weights = training.weights if uses_weights else None
    if weights is not None:  # the core would replace a weight of 0 by the mean weight
        weights = weights / weights.max(initial=np.finfo(float).tiny)
        is_used = weights >= np.finfo(np.float32).tiny
        x, y, weights = x.take(is_used), y[is_used], weights[is_used]
    _validate_rows(x, y)
    encoding = replace(build_encoding(x), ignored_columns=ignored_columns)
    schema, rows = encoding.format_schema(uses_weights), encoding.format_rows(x.values, y, weights)
    model, report = run_fit(schema, rows, committee_count, control, needs_distance)
    model = model.partition("\n")[2]  # the first line has the date
    parsed = parse_model(model, encoding)
    fitted = Cubist(
        model=model,
        maxd=parsed.max_distance,
        encoding=encoding,
        x=x.values,
        y=y,
        var_names=x.names,
        var_levels=x.factors,
        control=control,
        output=report if training.last else "",
        caseWeights=uses_weights,
    )
    vars(fitted)["parsed"] = parsed
    return fitted


def _find_constant_columns(fitted: Cubist) -> tuple[int, ...]:
    """Return the columns whose variance was rounded below 0, which makes every distance NaN."""
    columns = [
        int(alias[1:])
        for alias, statistics in fitted.parsed.statistics.items()
        if alias != "y" and math.isnan(statistics["sd"])
    ]
    values = fitted.x.astype(np.float32)
    if varying := [j for j in columns if np.nanmin(values[:, j]) < np.nanmax(values[:, j])]:
        raise ValueError(
            "cubist cannot find neighbours: in single precision, the variance of the columns "
            f"{format_quoted_list(fitted.var_names[j] for j in varying)} is lost to rounding. "
            'Use preProcess=["center", "scale"].'
        )
    return tuple(columns)


def _complete_final_model(fitted: Cubist, training: FitContext, stream: Stream) -> Cubist:
    """Add the call, and replace the aliases in the report."""
    labels = {"y": fitted.control["label"]}
    labels |= {f"x{j}": str(name) for j, name in enumerate(fitted.var_names)}
    for column, aliases in fitted.encoding.level_aliases.items():
        labels |= zip(aliases, fitted.list_level_texts(column), strict=True)
    strips_time_stamps = fitted.control["strip_time_stamps"]
    dots = "" if training.options["control"] is None else ", control = ..1"
    return replace(
        fitted,
        call=f"cubist.default(x = x, y = y, committees = param$committees{dots})",
        output=format_report(fitted.output, labels, strips_time_stamps),
        # R skips the report's last line, which is the time stamp only if that is not stripped.
        omits_last_usage=strips_time_stamps and stream.emulation.reproduces_caret_bugs,
    )


def _predict(fitted: Cubist, x: Predictors, candidate: Candidate, stream: Stream) -> FloatArray:
    # `checked` keeps the count of a modified `bestTune` within the core's arrays.
    return fitted.predict_rows(x, *(item.checked(candidate[item.name]) for item in _PARAMETERS))


def _compute_importance(fitted: Cubist, weights: Any = (0.5, 0.5)) -> pd.DataFrame:
    """Return the weighted mean of each predictor's usage in conditions and in linear models."""
    pair = np.asarray(weights)
    is_pair = pair.shape == (2,) and pair.dtype.kind in "iuf"
    if not (is_pair and np.isfinite(pair).all() and pair.min() >= 0 and pair.any()):
        raise ValueError(f"`weights` must be two non-negative numbers, not both 0: {weights!r}.")
    usage, fractions = fitted.usage, pair / pair.sum()
    overall = usage["Conditions"] * fractions[0] + usage["Model"] * fractions[1]
    table = pd.DataFrame({"Overall": overall.to_numpy()}, index=usage["Variable"].tolist())
    if fitted.control["strip_time_stamps"] and not fitted.omits_last_usage:
        listed = overall[usage["Conditions"] + usage["Model"] > 0]
        table.attrs["differences"] = (LAST_USAGE,) if listed.iloc[-1:].any() else ()
    return table


def _list_predictors(fitted: Cubist) -> list[Any]:
    usage = fitted.usage
    return usage["Variable"][usage["Conditions"] + usage["Model"] > 0].tolist()


_PARAMETERS = [
    Parameter("committees", int, "#Committees", low=1, high=MAX_COMMITTEE_COUNT),
    Parameter("neighbors", int, "#Instances", low=0, high=_MAX_NEIGHBOR_COUNT),
]

MODELS = [
    Model(
        method="cubist",
        label="Cubist",
        library="Cubist",
        tasks=["regression"],
        parameters=_PARAMETERS,
        grid=_build_grid,
        fit=_fit,
        predict=_predict,
        loop=SubmodelGrouping("neighbors", by=["committees"]),
        sort=OrderBy(["committees", "neighbors"]),
        arguments={"control": None},
        check=_check_arguments,
        varImp=_compute_importance,
        predictors=_list_predictors,
        factors="kept",
        takes_weights=True,
        takes_missing=True,
        needs_processes=True,  # the core holds the GIL
        min_process_cell_count=100_000,
    )
]
