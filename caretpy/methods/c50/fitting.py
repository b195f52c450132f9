"""One fit: encoding, sampling, winnowing and boosting."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from caretpy.methods.c50 import report
from caretpy.methods.c50.boosting import boost
from caretpy.methods.c50.control import SEED_RANGE, get_effective_costs, read_control, read_costs
from caretpy.methods.c50.encoding import Encoding, build_encoding, build_table
from caretpy.methods.c50.fitted import C50
from caretpy.methods.c50.problem import Problem
from caretpy.methods.c50.sampling import sample_test_rows, sample_training_rows
from caretpy.methods.c50.winnowing import Winnowing, winnow_features
from caretpy.methods.deviations import fail_if_emulating, should_reproduce_bug
from caretpy.methods.spec import FitContext, Table
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.lazy import make_lazy

ZERO_WEIGHTS = "C5.0 left out the rows whose weight is 0; R's C50 gives them the mean weight."
SINGLE_LEVEL = "C5.0 was fitted with a factor that has one level, where R's C50 fails."
WINNOWING_WEIGHTS = (
    "C5.0 winnowed with weights of mean 1; R's C50 divides them by the mean of its previous fit."
)
_NO_CELLS: dict[str, Any] = dict.fromkeys(("cells", "cell_values", "cell_classes"), np.empty(0))


@dataclass(frozen=True, eq=False)
class _Data:
    """What all the candidates of a resample share. `rows` are those of `table` in the sample."""

    table: Table
    encoding: Encoding
    rows: IntArray
    problem: Problem

    @cached_property
    def winnowing(self) -> Winnowing:
        return winnow_features(self.problem)


def _prepare_data(training: FitContext, control: dict[str, Any], stream: Stream) -> _Data:
    x, y, weights = training.x, training.y, training.weights
    has_zeros = weights is not None and not weights.all()
    if (
        weights is not None
        and has_zeros
        and not should_reproduce_bug(ZERO_WEIGHTS, training, stream)
    ):
        x, y, weights = x.take(weights > 0), y.take(weights > 0), weights[weights > 0]
    assert y.levels is not None
    if not len(x):
        raise ValueError("C5.0 needs a training row with a positive weight.")
    encoding = build_encoding(x, y.levels)
    if any(len(levels) < 2 for levels in encoding.declared_levels.values()):
        fail_if_emulating(SINGLE_LEVEL, training, stream, "C50")
    values = encoding.encode(x.values)
    rows = sample_training_rows(len(x), control["sample"], control["seed"])
    problem = Problem(
        table=build_table(encoding, values, y.values, rows),
        case_weights=None if weights is None else weights[rows].astype(np.float32),
        costs=get_effective_costs(read_costs(training)),
        control=control,
    )
    return _Data(Table(x, y), encoding, rows, problem)


def fit_c50(
    training: FitContext, stream: Stream, trial_count: int, uses_rules: bool,
    call: str, winnow: bool | None = None,
) -> C50:  # fmt: skip
    """Fit the model. `winnow` overrides the setting in the `control` argument."""
    control = read_control(training.options["control"])
    key = training.y, id(training.weights), control, id(training.options["costs"])
    data = training.x.shared("C5.0 data", lambda: _prepare_data(training, key[2], stream), key)
    control = control | {"winnow": control["winnow"] if winnow is None else winnow}
    if training.options["control"] is None:  # R's default control draws its unused seed
        control["seed"] = int(stream.sample_int(SEED_RANGE, 1)[0])
    if control["bands"] > 2 and not uses_rules:
        training.log.warn(
            f"`bands`={control['bands']} needs rules, so C5.0 fitted rules, not a tree."
        )
        uses_rules = True
    problem, winnowing = data.problem, data.winnowing if control["winnow"] else None
    if winnowing and training.weights is not None and not problem.has_multipliers:
        training.log.record_deviation(WINNOWING_WEIGHTS)
    features = winnowing.features if winnowing else np.arange(len(training.x.names))
    boosting = boost(problem, features, trial_count, uses_rules, sorts_rules=training.last)
    test = None
    if control["sample"]:
        test_rows = sample_test_rows(len(data.table.x), data.rows, control["sample"], stream)
        test = Table(data.table.x.take(test_rows), data.table.y.take(test_rows))
    texts = report.Report(
        # A model keeps this until its summary is read, so it omits the sorted cells.
        problem=replace(problem, table=problem.table._replace(**_NO_CELLS), control=control),
        encoding=data.encoding,
        winnowing=winnowing,
        boosting=boosting,
        trial_count=trial_count,
        test=test,
    )
    return C50(
        members=tuple(member.round_as_text() for member in boosting.members),
        encoding=data.encoding,
        requested_trials=trial_count,
        control=control,
        cost_values=read_costs(training),
        dims=(len(training.x), len(training.x.names)),
        caseWeights=training.weights is not None,
        usage=make_lazy(texts.compute_usage),
        text=make_lazy(texts.format_model),
        output=make_lazy(texts.format_output),
        call=call,
    )
