"""`ranger`, called directly."""

import math
from dataclasses import replace
from typing import Any

from caretpy.inputs.frames import as_frame
from caretpy.methods.direct import (
    convert_outcome_to_classes,
    fit_directly,
    format_call,
    read_direct_data,
)
from caretpy.methods.ranger.arguments import SPLIT_RULES
from caretpy.methods.ranger.fitted import RangerForest
from caretpy.methods.ranger.fitting import fit_ranger
from caretpy.methods.ranger.methods import MODELS
from caretpy.methods.spec import Candidate, FitContext
from caretpy.rcompat.stream import Stream
from caretpy.runtime.validation import validate_bool, validate_choice


def ranger(
    x: Any = None,
    y: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    mtry: float | None = None,
    min_node_size: int | None = None,
    splitrule: str | None = None,
    probability: bool = False,
    classification: bool = False,
    case_weights: Any = None,
    seed: int | None = None,
    na_action: str = "learn",
    dependent_variable_name: Any = None,
    write_forest: bool = True,
    **options: Any,
) -> RangerForest:
    """Grow a random forest, as R's ``ranger`` does.

    Args:
        x, y: The predictors and the outcome, or a formula and its `data`.
        mtry: The candidate columns per split; by default the square root of their number.
        min_node_size: By default 1 for classes, 10 for probabilities and 5 for regression.
        probability: Whether to estimate the classes' probabilities.
        classification: Whether a numeric outcome with two values holds classes.
        seed: ranger's own seed. By default it is drawn from the current stream.
        na_action: "learn" finds a direction for missing values at each split; "omit" or "fail".
        dependent_variable_name: The outcome's column in `data`, instead of a formula.
        write_forest: Accepted for R's scripts. The trees are always kept.
        **options: Those of the method "ranger", such as ``num_trees`` and ``importance``.

    >>> from caretpy import data, predict
    >>> iris = data("iris")
    >>> forest = ranger("Species ~ .", iris, num_trees=20, seed=1)
    >>> predict(forest, iris.iloc[[0, 149]]).predictions.tolist()
    ['setosa', 'virginica']
    """
    if dependent_variable_name is not None and x is None and formula is None:
        table = as_frame(data, "data")
        validate_choice(dependent_variable_name, "dependent_variable_name", table.columns)
        x, y, data = (
            table.drop(columns=dependent_variable_name),
            table[dependent_variable_name],
            None,
        )
    action = validate_choice(
        str(na_action).removeprefix("na."), "na_action", ("learn", "omit", "fail")
    )
    training = read_direct_data(
        x,
        y,
        data,
        formula=formula,
        weights=case_weights,
        na_action="pass" if action == "learn" else action,
        factors="kept",
    )
    validate_bool(write_forest, "write_forest")
    probability = validate_bool(probability, "probability")
    if (validate_bool(classification, "classification") or probability) and not training.y.levels:
        training = convert_outcome_to_classes(training)
        if training.y.n_classes > 2 and not probability:  # R's tie-break hashes the classes' values
            raise ValueError(
                f"`classification` found {training.y.n_classes} values in a numeric outcome. "
                'Convert it with .astype("category").'
            )

    def fit_forest(context: FitContext, candidate: Candidate, stream: Stream) -> RangerForest:
        return fit_ranger(replace(context, class_probs=probability), candidate, stream, seed)

    candidate = {
        "mtry": math.isqrt(len(training.x.names)) if mtry is None else mtry,
        "splitrule": SPLIT_RULES[training.y.task][0] if splitrule is None else splitrule,
        "min.node.size": 0 if min_node_size is None else min_node_size,
    }
    call = format_call("ranger", training, mtry=mtry, min_node_size=min_node_size, **options)
    return fit_directly(replace(MODELS[0], fit=fit_forest), training, candidate, options, call)
