"""The `Model` record of ranger, and its grid."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.forest.methods import build_mtry_grid
from caretpy.methods.ranger.arguments import ARGUMENTS, SPLIT_RULES, check_arguments
from caretpy.methods.ranger.fitted import RangerForest
from caretpy.methods.ranger.fitting import fit_ranger
from caretpy.methods.spec import Candidate, FormerGrid, Model, OrderByFirstColumn, Parameter
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_argument_names, validate_float

_MAX_RANDOM_NODE_SIZE = 20


@dataclass(frozen=True)
class _TruncatedParameter(Parameter):
    """An integer parameter that the fit truncates, so that a grid may contain ``sqrt(p)``."""

    def checked(self, value: Any) -> Any:
        number = validate_float(value, self.name, self.low, self.high)
        return int(number) if number.is_integer() else number


def build_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    """Return caret's default or random candidates."""
    rules, feature_count = SPLIT_RULES[y.task], len(x.names)
    if search == "random":
        counts = min(_MAX_RANDOM_NODE_SIZE, len(y)), feature_count, len(rules)
        draws = [stream.sample_int(count, length, replace=True).tolist() for count in counts]
        return [
            {"min.node.size": size + 1, "mtry": mtry + 1, "splitrule": rules[rule]}
            for size, mtry, rule in zip(*draws, strict=True)
        ]
    node_size = 1 if y.levels else 5
    return [
        {"mtry": min(row["mtry"], feature_count), "min.node.size": node_size, "splitrule": rule}
        for rule in rules[: min(length, 2)]
        for row in build_mtry_grid(x, y, length, search, stream)
    ]


def _predict_outcomes(
    fitted: RangerForest, x: Predictors, candidate: Candidate, stream: Stream
) -> NDArray[Any]:
    return fitted.predict_outcomes(x, stream)


def _predict_probabilities(
    fitted: RangerForest, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    if not fitted.probability:
        raise ValueError(
            "ranger grows a probability forest only with `classProbs`=True. Train again with it."
        )
    return fitted.predict_probabilities(x, stream)


def get_importance(fitted: RangerForest, **options: Any) -> pd.DataFrame:
    validate_argument_names(options, (), "ranger's `varImp`")
    return fitted.get_importance().to_frame("Overall")


MODELS = [
    Model(
        method="ranger",
        label="Random Forest",
        library="ranger",
        former_grids=[
            FormerGrid("6.0-76", {"splitrule": lambda y: SPLIT_RULES[y.task][0]}),
            FormerGrid("6.0-77", {"min.node.size": 0}),
        ],
        parameters=[
            _TruncatedParameter("mtry", int, "#Randomly Selected Predictors", low=1),
            Parameter("splitrule", str, "Splitting Rule"),
            _TruncatedParameter("min.node.size", int, "Minimal Node Size", low=0, high=2**31 - 1),
        ],
        grid=build_grid,
        fit=fit_ranger,
        predict=_predict_outcomes,
        prob=_predict_probabilities,
        sort=OrderByFirstColumn(),
        arguments=ARGUMENTS,
        check=check_arguments,
        oob=RangerForest.compute_oob_scores,
        varImp=get_importance,
        predictors=RangerForest.list_used_predictors,
        factors="kept",
        takes_weights=True,
        takes_missing=True,
    )
]
