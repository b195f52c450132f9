"""`r_model` beside caret. Both run the same R code, so the target is only to be no slower."""

from functools import partial

import pandas as pd

from benchmarks.operations import Operation
from caretpy import r_model, train, trainControl


def build_training_call(method: str, x: pd.DataFrame, y: pd.Series) -> partial:
    return partial(train, x, y, r_model(method), trControl=trainControl("cv"), seed=1)


OPERATIONS = [
    Operation(
        f"r_model({method})",
        ["small classes", "vehicles classes"],
        partial(build_training_call, method),
        f'set.seed(1); train(x, y, "{method}", trControl = trainControl("cv"))',
        r_setup=f'loadNamespace("{package}")',
        target=1,
    )
    for method, package in {"ctree": "party", "mda": "mda"}.items()
]
