"""The saved classes of this package."""

import numpy as np

from caretpy.engine.evaluation import Evaluation
from caretpy.serialization.declarations import declare_class
from caretpy.serialization.validation import require, require_array


def _validate_evaluation(evaluation: Evaluation) -> None:
    candidate_count = len(evaluation.candidate_indices)
    for held_out, scores in zip(evaluation.held_out, evaluation.scores, strict=True):
        require(len(held_out.pred) == candidate_count, "`held_out` must have each candidate")
        for name, values in scores.items():
            require_array(name, values, np.float64, (candidate_count,))


declare_class(
    "train.evaluation",
    Evaluation,
    "places held_out scores failures kept log",
    renamed={"places": "candidate_indices", "kept": "extracts"},
    validate=_validate_evaluation,
)
