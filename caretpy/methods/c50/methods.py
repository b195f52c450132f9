"""The `Model` records of C5.0, C5.0Tree and C5.0Rules."""

from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.c50.control import get_effective_costs, read_control, read_costs
from caretpy.methods.c50.encoding import MAX_LEVEL_COUNT, MAX_MAGNITUDE
from caretpy.methods.c50.fitted import C50, NO_PROBABILITIES
from caretpy.methods.c50.fitting import fit_c50
from caretpy.methods.spec import (
    Candidate,
    FitContext,
    Model,
    Parameter,
    RankedText,
    SubmodelGrouping,
)
from caretpy.rcompat.formats import as_text
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import format_quoted_list, validate_bool, validate_choice

_TRIALS = Parameter("trials", int, "# Boosting Iterations", low=1, high=100)
_MODEL_TYPES = ("tree", "rules")


class _ResampleFit(NamedTuple):
    """A model whose first classifiers serve each of `trial_counts`."""

    model: C50
    trial_counts: list[int]


def _build_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    if search == "grid":
        return [
            {"trials": max(10 * step, 1), "model": model, "winnow": winnow}
            for winnow in (True, False)
            for model in _MODEL_TYPES
            for step in range(min(length, 11))
        ]
    draws = [stream.sample_int(count, length, replace=True).tolist() for count in (100, 2, 2)]
    grid = [
        {"trials": trials + 1, "model": _MODEL_TYPES[model], "winnow": not winnow}
        for trials, model, winnow in zip(*draws, strict=True)
    ]
    return sorted(grid, key=itemgetter("model"))  # here R has text, which it fits alphabetically


def _group_by_fit(grid: list[Candidate]) -> list[list[Candidate]]:
    """Order the fits, and so their seeds, by the first occurrence of their `model`.

    caret's results list the rules first in any case.
    """
    model_types = list(dict.fromkeys(candidate["model"] for candidate in grid))
    ranked = [
        each | {"model": RankedText(each["model"], int(each["model"] == "tree"))} for each in grid
    ]
    groups = SubmodelGrouping("trials", by=["model", "winnow"])(ranked)
    return sorted(groups, key=lambda group: model_types.index(group[0]["model"]))


def _get_sort_key(candidate: Candidate) -> tuple[int, bool, bool]:
    return candidate["trials"], candidate["model"] == "tree", not candidate["winnow"]


def _check_arguments(training: FitContext) -> None:
    x, options = training.x, training.options
    control = read_control(options["control"])
    if get_effective_costs(read_costs(training)) is not None and training.class_probs:
        raise ValueError(f"{NO_PROBABILITIES} Use classProbs=False, or drop `costs`.")
    _TRIALS.checked(options.get("trials", 1))
    validate_bool(options.get("rules", False), "rules")
    for candidate in training.grid:
        validate_choice(candidate.get("model", "tree"), "model", _MODEL_TYPES)
    if control["winnow"] and "trials" not in options:
        training.log.warn("`winnow` in `control` has no effect, as C5.0 tunes it. Use `tuneGrid`.")
    magnitudes = np.fmax.reduce(np.abs(x.values), axis=0, initial=0)
    if names := [x.names[j] for j in np.flatnonzero(magnitudes > MAX_MAGNITUDE)]:
        raise ValueError(
            f"C5.0 computes in single precision, and needs magnitudes up to {MAX_MAGNITUDE:g}. "
            f"Rescale the columns {format_quoted_list(names)}."
        )
    if names := [x.names[j] for j, levels in x.factors.items() if len(levels) > MAX_LEVEL_COUNT]:
        raise ValueError(
            f"The factors {format_quoted_list(names)} have more than {MAX_LEVEL_COUNT} levels. "
            "Drop them, or merge their rare levels."
        )
    weights = np.ones(1) if training.weights is None else training.weights
    if ((weights > MAX_MAGNITUDE) | ((weights > 0) & (weights < 1 / MAX_MAGNITUDE))).any():
        raise ValueError(
            f"C5.0 needs `weights` from {1 / MAX_MAGNITUDE:g} to {MAX_MAGNITUDE:g}. Rescale them."
        )


def _fit_tuned(training: FitContext, candidate: Candidate, stream: Stream) -> C50 | _ResampleFit:
    uses_rules = validate_choice(candidate["model"], "model", _MODEL_TYPES) == "rules"
    trial_count = candidate["trials"]
    call = f"C5.0.default(x = x, y = y, trials = {trial_count}, rules = {as_text(uses_rules)})"
    model = fit_c50(training, stream, trial_count, uses_rules, call, candidate["winnow"])
    if training.last:
        return model
    return _ResampleFit(model, sorted({item["trials"] for item in training.grid}))


def _fit_untuned(training: FitContext, candidate: Candidate, stream: Stream) -> C50:
    uses_rules = bool(training.options.get("rules", True))  # C5.0Rules has no such argument
    call = f"C50:::C5.0.default(x = x, y = y, {'rules = TRUE, ' * uses_rules}weights = wts)"
    return fit_c50(training, stream, int(training.options["trials"]), uses_rules, call)


def _predict_stage(
    fitted: C50 | _ResampleFit, x: Predictors, candidate: Candidate
) -> tuple[IntArray, FloatArray]:
    if isinstance(fitted, C50):
        count = candidate.get("trials", len(fitted.members))
        return fitted.predict_stages(x, [count])[count]
    counts = [*fitted.trial_counts, candidate["trials"]]
    stages = x.shared(
        "C5.0 stages", lambda: fitted.model.predict_stages(x, counts), (fitted.model, set(counts))
    )
    return stages[candidate["trials"]]


def _predict_classes(
    fitted: C50 | _ResampleFit, x: Predictors, candidate: Candidate, stream: Stream
) -> IntArray:
    return _predict_stage(fitted, x, candidate)[0]


def _predict_probabilities(
    fitted: C50 | _ResampleFit, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    (fitted if isinstance(fitted, C50) else fitted.model).require_probabilities()
    return _predict_stage(fitted, x, candidate)[1]


def _list_predictors(fitted: C50) -> list[Any]:
    return [fitted.encoding.names[j] for j in fitted.count_tests()]


_ARGUMENTS = {"control": None, "costs": None}
_build_model = partial(
    Model,
    library="C50",
    tasks=["classification"],
    predict=_predict_classes,
    prob=_predict_probabilities,
    check=_check_arguments,
    varImp=C50.compute_importance,
    predictors=_list_predictors,
    trim=partial(replace, output=""),
    factors="kept",
    takes_weights=True,
    takes_missing=True,
)

SINGLE_TREE = _build_model(
    method="C5.0Tree",
    label="Single C5.0 Tree",
    fit=_fit_untuned,
    arguments={**_ARGUMENTS, "trials": 1, "rules": False},
)
MODELS = [
    _build_model(
        method="C5.0",
        label="C5.0",
        parameters=[
            _TRIALS,
            Parameter("model", str, "Model Type"),
            Parameter("winnow", bool, "Winnow"),
        ],
        grid=_build_grid,
        fit=_fit_tuned,
        loop=_group_by_fit,
        lists_submodels_in_grid_order=True,
        sort=_get_sort_key,
        arguments=_ARGUMENTS,
    ),
    _build_model(
        method="C5.0Rules",
        label="Single C5.0 Ruleset",
        fit=_fit_untuned,
        arguments={**_ARGUMENTS, "trials": 1},
    ),
    SINGLE_TREE,
]
