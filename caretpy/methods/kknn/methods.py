"""The `Model` record of kknn: its grid, fitting and prediction."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.deviations import should_reproduce_bug
from caretpy.methods.kknn.fitted import Kknn
from caretpy.methods.kknn.leave_one_out import LeaveOneOut
from caretpy.methods.kknn.search import Space
from caretpy.methods.kknn.voting import (
    KERNELS,
    MIN_VALUE,
    VotingRule,
    accumulate_probabilities,
    break_ties_by_rank,
)
from caretpy.methods.knn.methods import draw_neighbor_counts
from caretpy.methods.spec import Candidate, FitContext, Model, Parameter
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_bool, validate_choice, validate_integer

IGNORED_ARGUMENTS = "kknn predicted with the given `scale` and `ykernel`; R's uses the defaults."
CUMULATIVE_PROBABILITIES = "kknn gave the probabilities of ordered classes; R's are cumulative."
SMALL_WEIGHTS = (
    "kknn predicted the neighbours' weighted mean; R's shrinks towards 0 where the weights sum to "
    "less than 1e-6."
)
_RANDOM_KERNELS = KERNELS[:8]
_MIN_ROW_COUNT = 3


def _build_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    if search == "grid":
        return [{"kmax": 5 + 2 * i, "distance": 2.0, "kernel": "optimal"} for i in range(length)]
    columns = (
        draw_neighbor_counts(x, y, length, stream),
        stream.runif(length, 0, 3),
        stream.sample_int(len(_RANDOM_KERNELS), length, replace=True),
    )
    return [
        {"kmax": kmax, "distance": distance, "kernel": _RANDOM_KERNELS[kernel_index]}
        for kmax, distance, kernel_index in zip(*columns, strict=True)
    ]


def _get_sort_key(candidate: Candidate) -> float:
    """caret sorts by the grid's first column, descending; text leaves the order unchanged."""
    value = next(iter(candidate.values()))
    return 0 if isinstance(value, str) else -value


def _read_ks(training: FitContext) -> list[int] | None:
    if training.options["ks"] is None:
        return None
    ks = [validate_integer(k, "ks", 1) for k in np.ravel(training.options["ks"]).tolist()]
    if not ks or max(ks) >= len(training.y):
        raise ValueError(f"`ks` needs values below the {len(training.y)} training rows, not {ks}.")
    return sorted(ks)


def _validate_arguments(training: FitContext) -> None:
    options, levels = training.options, training.y.levels
    validate_bool(options["scale"], "scale")
    _read_ks(training)
    if options["ykernel"] is not None:
        ykernel = validate_integer(options["ykernel"], "ykernel", 0)
        if ykernel and not (levels and levels.ordered):
            training.log.warn(
                f"`ykernel`={ykernel} has no effect unless `y` is ordered. Remove it."
            )
    for candidate in training.grid:
        validate_choice(candidate["kernel"], "kernel", KERNELS)
        if candidate["distance"] == 0:
            raise ValueError("`distance` is the Minkowski exponent, so it must be above 0.")


def _list_ks(training: FitContext, candidate: Candidate) -> list[int]:
    return _read_ks(training) or [*range(1, min(candidate["kmax"], len(training.y) - 1) + 1)]


def _get_list_size(training: FitContext, candidate: Candidate) -> int:
    """A row's list has the row itself, its neighbours, and one more for the bandwidth."""
    return min(_list_ks(training, candidate)[-1] + 2, len(training.y))


def _get_space(training: FitContext, scale: bool) -> Space:
    x = training.x
    return x.shared(f"kknn space {scale}", lambda: Space.from_training(x, training.y, scale))


def _get_leave_one_out(training: FitContext, candidate: Candidate) -> LeaveOneOut:
    """Search once for all the candidates that have this `distance`."""
    distance = candidate["distance"]
    sharing = [] if training.last else [c for c in training.grid if c["distance"] == distance]
    sizes = sorted({_get_list_size(training, each) for each in (candidate, *sharing)})

    def search() -> LeaveOneOut:
        space = _get_space(training, bool(training.options["scale"]))
        return LeaveOneOut(space, space.find_neighbors(space.rows, distance, sizes))

    return training.x.shared("kknn leave one out", search, key=(distance, sizes))


def _fit_kknn(training: FitContext, candidate: Candidate, stream: Stream) -> Kknn:
    x, levels, options = training.x, training.y.levels, training.options
    if len(x) < _MIN_ROW_COUNT:
        raise ValueError(f"kknn needs at least {_MIN_ROW_COUNT} training rows, not {len(x)}.")
    if candidate["kmax"] >= len(x):
        training.log.warn(f"kmax = {candidate['kmax']} was reduced to the training rows less one.")
    is_ordinal = bool(levels and levels.ordered)
    ykernel = int(options["ykernel"] or 0) if is_ordinal else 0

    def count_votes(rule: VotingRule, weights: FloatArray, outcomes: FloatArray) -> NDArray[Any]:
        if levels:
            return rule.choose_classes(rule.compute_probabilities(weights, outcomes))
        sums, totals = rule.sum_votes(weights, outcomes)
        if totals.min() < MIN_VALUE and should_reproduce_bug(SMALL_WEIGHTS, training, stream):
            totals = np.maximum(totals, MIN_VALUE)
        return (sums / totals)[:, 0]

    ks, leave_one_out = _list_ks(training, candidate), _get_leave_one_out(training, candidate)
    rule = VotingRule(candidate["kernel"], len(x.names), levels, ykernel)
    errors = leave_one_out.compute_errors(
        rule, _get_list_size(training, candidate), ks, count_votes
    )
    criterion = errors[:, 1 if is_ordinal else 0 if levels else 2]
    space, has_arguments = leave_one_out.space, ykernel or not options["scale"]
    if has_arguments and should_reproduce_bug(IGNORED_ARGUMENTS, training, stream):
        space, ykernel = _get_space(training, True), 0
    if is_ordinal and training.class_probs:
        should_reproduce_bug(CUMULATIVE_PROBABILITIES, training, stream)
    return Kknn(
        space=space,
        names=x.names,
        factors=x.factors,
        distance=candidate["distance"],
        kernel=rule.kernel,
        ykernel=ykernel,
        k=ks[criterion.argmin()],
        ks=np.array(ks, np.int64),
        errors=errors,
    ).attach_log(training.log)


def _predict(fitted: Kknn, x: Predictors, candidate: Candidate, stream: Stream) -> NDArray[Any]:
    rule, (weights, outcomes) = fitted.voting_rule, fitted.find_votes(x)
    if rule.levels is None:
        sums, totals = rule.sum_votes(weights, outcomes)
        r_means = sums / np.maximum(totals, MIN_VALUE)
        return fitted.correct_values(r_means, sums / totals, SMALL_WEIGHTS, stream)[:, 0]
    probabilities = rule.compute_probabilities(weights, outcomes)
    if rule.kernel == "rectangular" and not rule.levels.ordered:
        return break_ties_by_rank(probabilities, outcomes)
    return rule.choose_classes(probabilities)


def _predict_probabilities(
    fitted: Kknn, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    probabilities = fitted.voting_rule.compute_probabilities(*fitted.find_votes(x))
    if fitted.response == "ordinal" and stream.emulation.reproduces_caret_bugs:
        return accumulate_probabilities(probabilities)
    return probabilities


MODELS = [
    Model(
        method="kknn",
        label="k-Nearest Neighbors",
        library="kknn",
        parameters=[
            Parameter("kmax", int, "Max. #Neighbors", low=1),
            Parameter("distance", float, "Distance", low=0),
            Parameter("kernel", str, "Kernel"),
        ],
        grid=_build_grid,
        fit=_fit_kknn,
        predict=_predict,
        prob=_predict_probabilities,
        sort=_get_sort_key,
        share=["distance"],
        arguments={"ks": None, "ykernel": None, "scale": True},
        check=_validate_arguments,
        factors="kept",
    )
]
