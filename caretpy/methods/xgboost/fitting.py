"""Training with the library. A resample's matrices are built once, for its whole grid."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from caretpy.inputs.tables import Predictors
from caretpy.methods.deviations import should_reproduce_bug
from caretpy.methods.spec import Candidate, FitContext
from caretpy.methods.xgboost.arguments import (
    LAST_CARET_FOR_XGBOOST_1,
    MAX_INTEGER,
    read_options,
    validate_constraints,
)
from caretpy.methods.xgboost.conversion import read_booster
from caretpy.methods.xgboost.fitted import XgbBooster, to_float32
from caretpy.methods.xgboost.library import get_dropout_booster, import_xgboost
from caretpy.rcompat.formats import format_number
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.cancellation import raise_if_cancelled

DART_SUBMODELS = (
    "Each smaller `nrounds` was scored with the tree weights of its own round; caret uses the "
    "weights of the largest `nrounds`, which later dropouts have reduced."
)
ETA_APPLIED = "`eta` was passed to xgboost; caret's xgbLinear reports it, but ignores it."
LOGIT_THRESHOLD = (
    'With objective="binary:logitraw", classes were split at probability 0.5; caret splits them '
    "at log-odds 0.5."
)
_DEFAULT_ETA = {"gbtree": 0.3, "gblinear": 0.5}
_SAMPLING_FRACTIONS = ("subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode")


@dataclass(frozen=True, eq=False)
class ResampleBooster:
    """A resample's model. It stays in the library, as converting it can take longer than fitting.

    `snapshots` has the library's model at each round whose trees were reweighted afterwards.
    """

    handle: Any
    snapshots: Mapping[int, Any]
    objective: str
    class_count: int
    is_linear: bool

    def predict_response(self, x: Predictors, round_count: int) -> FloatArray:
        """Return the predictions after `round_count` rounds, by (row, output)."""
        matrix = x.shared("xgboost test matrix", partial(_build_matrix, x))
        response = self.snapshots.get(round_count, self.handle).predict(
            matrix,
            iteration_range=(0, 0 if self.is_linear else round_count),
            validate_features=False,
            strict_shape=True,
        )
        return response.astype(np.float64)


type Fitted = XgbBooster | ResampleBooster


def fit_tree(training: FitContext, candidate: Candidate, stream: Stream) -> Fitted:
    params = _build_params(training, _drop_round_count(candidate), stream)
    return _fit_booster(training, params, candidate["nrounds"])


def fit_dart(training: FitContext, candidate: Candidate, stream: Stream) -> Fitted:
    tuned = _drop_round_count(candidate) | {"booster": get_dropout_booster()}
    params = _build_params(training, tuned, stream)
    round_count = candidate["nrounds"]
    snapshot_rounds = {n for n in _list_round_counts(training, candidate) if n < round_count}
    has_dropout = params["skip_drop"] < 1 and (params["rate_drop"] > 0 or params.get("one_drop"))
    if (
        training.last
        or not (snapshot_rounds and has_dropout)
        or should_reproduce_bug(DART_SUBMODELS, training, stream)
    ):
        snapshot_rounds = set()
    return _fit_booster(training, params, round_count, snapshot_rounds)


def fit_linear(training: FitContext, candidate: Candidate, stream: Stream) -> Fitted:
    """Fit caret's xgbLinear, which boosts trees unless `booster` is "gblinear"."""
    tuned, booster = _drop_round_count(candidate), training.options["booster"] or "gbtree"
    if tuned["eta"] != _DEFAULT_ETA[booster] and should_reproduce_bug(
        ETA_APPLIED, training, stream
    ):
        tuned["eta"] = _DEFAULT_ETA[booster]
    if training.options["booster"]:
        tuned["booster"] = booster
    params = _build_params(training, tuned, stream)
    uses_seed = any(params.get(name, 1) < 1 for name in _SAMPLING_FRACTIONS)
    if training.last or uses_seed or booster == "gblinear":
        return _fit_booster(training, params, candidate["nrounds"])
    # caret seeds each `nrounds` separately, but without sampling the longest fit contains them all.
    round_count = max(_list_round_counts(training, candidate))
    return training.x.shared(
        "xgboost longest fit",
        partial(_fit_booster, training, params, round_count),
        (training.y, params | {"seed": None}, round_count),
    )


def _drop_round_count(candidate: Candidate) -> Candidate:
    return {name: value for name, value in candidate.items() if name != "nrounds"}


def _list_round_counts(training: FitContext, candidate: Candidate) -> list[int]:
    """Return `nrounds` of the candidates that equal `candidate` in every other parameter."""
    tuned = _drop_round_count(candidate).items()
    return [other["nrounds"] for other in (candidate, *training.grid) if tuned <= other.items()]


def _build_params(training: FitContext, tuned: Candidate, stream: Stream) -> dict[str, Any]:
    params = tuned | read_options(training.options, training.y.n_classes)
    # More threads than the engine's share would only compete with the other resamples.
    params["nthread"] = min(params["nthread"] or training.worker_count, training.worker_count)
    validate_constraints(params, training.x.names)
    if params["objective"] == "binary:logitraw":
        should_reproduce_bug(LOGIT_THRESHOLD, training, stream)
    seed_source = stream
    if stream.emulation.is_caret_up_to(LAST_CARET_FOR_XGBOOST_1):
        seed_source = stream.copy()  # xgboost 1.x drew no seed
        params.setdefault("base_score", 0.5)
        if params.get("booster") != "gblinear":
            params.setdefault("tree_method", "exact")
    return params | {"seed": int(seed_source.sample_int(MAX_INTEGER, 1)[0]) + 1}


def _format_parameter(name: str, value: Any) -> str:
    """Format as R does. xgboost parses this text, and further digits can change its rounding."""
    if name == "monotone_constraints":
        return f"({','.join(map(str, value))})"
    return format_number(value, 15) if isinstance(value, float) else str(value)


def _build_matrix(x: Predictors, **row_data: Any) -> Any:
    return import_xgboost().DMatrix(to_float32(x.values), nthread=1, **row_data)


def _build_training_matrix(training: FitContext) -> Any:
    y = training.y
    labels = y.values == 0 if y.n_classes == 2 else y.values
    return _build_matrix(training.x, label=labels.astype(np.float32), weight=training.weights)


def _fit_booster(
    training: FitContext,
    params: dict[str, Any],
    round_count: int,
    snapshot_rounds: Collection[int] = (),
) -> Fitted:
    xgboost, class_count = import_xgboost(), training.y.n_classes
    build_matrix = partial(_build_training_matrix, training)
    if training.last:  # a cached matrix would live as long as the fit's data
        matrix = build_matrix()
    else:  # the matrix keeps its histogram bins, so candidates share those too
        matrix = training.x.shared("xgboost training matrix", build_matrix, training.y)
    texts = {name: _format_parameter(name, value) for name, value in params.items()}
    handle, serialized = xgboost.Booster(cache=[matrix]), {}
    handle.set_param(texts)
    for round_index in range(round_count):
        raise_if_cancelled()
        handle.update(matrix, round_index)
        if round_index + 1 in snapshot_rounds:
            serialized[round_index + 1] = handle.save_raw()
    if training.last:
        raw = bytes(handle.save_raw())
        return read_booster(raw, training.x.names, class_count, round_count, params)
    # Loading a model reseeds the library's generator, so it must wait until training has ended.
    snapshots = {
        count: xgboost.Booster({"nthread": params["nthread"]}, model_file=raw)
        for count, raw in serialized.items()
    }
    is_linear = params.get("booster") == "gblinear"
    return ResampleBooster(handle, snapshots, params["objective"], class_count, is_linear)
