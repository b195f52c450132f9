"""Inputs and calls shared by the storage fixtures and their tests. Only public names are used."""

import json
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import caretpy as cp

FIXTURES = Path(__file__).parents[1] / "unit" / "fixtures"
ERROR_QUANTILE = 0.9


def build_table():
    """Return 50 rows of iris: predictors a to d, factor f, and outcomes multi, binary, numeric."""
    iris = cp.data("iris").iloc[::3].reset_index(drop=True)
    table = iris.set_axis([*"abcd", "multi"], axis=1)
    index = np.arange(len(table))
    return table.assign(
        f=pd.Categorical(np.array([*"pqrs"])[(index * 7 // 5) % 4]),
        binary=pd.Categorical(np.where((table["b"] > 3) ^ (index % 7 == 0), "yes", "no")),
        numeric=table["a"] * table["b"] + index % 5,
        incomplete=table["c"].mask(index % 9 == 4),
    )


def capture_outputs(saved):
    """Return the printouts and predictions of a loaded object, as JSON values."""
    observed = {"text": str(saved)}
    for name in ("finalModel", "preProcess"):
        if type(part := getattr(saved, name, None)).__str__ is not object.__str__:
            observed[name] = str(part)
    if not hasattr(saved, "predict") or getattr(saved, "unusable", None):
        return observed
    newdata = build_table().iloc[::6]
    if hasattr(saved, "fudge") and hasattr(saved, "skewness"):
        newdata = newdata["a"]
    cp.set_seed(1)
    observed["predictions"] = _to_columns(saved.predict(newdata))
    if getattr(getattr(saved, "control", None), "classProbs", False):
        observed["probabilities"] = _to_columns(saved.predict(newdata, type="prob"))
    return observed


def _to_columns(values):
    return {str(name): column.tolist() for name, column in pd.DataFrame(values).items()}


def read_expected(version):
    return json.loads((FIXTURES / version / "expected.json").read_bytes())


def _score_errors(rows, lev=None, model=None):
    """Its source is in the key of a fixture, so never edit it."""
    return {"RMSE": np.quantile(abs(rows["obs"] - rows["pred"]), ERROR_QUANTILE)}


def run_checkpoint_case(name, directory=None):
    """Run the nested call of the checkpoint fixture `name`, with `directory` as its checkpoint."""
    table = build_table()
    x, cv = table[[*"abcd"]], cp.trainControl("cv", 2)
    by_roc = cp.trainControl(
        "cv", 2, classProbs=True, summaryFunction=cp.twoClassSummary, sampling="down"
    )
    variant = replace(cp.getModelInfo("knn")["knn"], method="mine", label="Mine")
    elimination = cp.rfeControl(cp.lmFuncs, method="cv", number=2)
    selector = partial(cp.rfe, sizes=[2], rfeControl=elimination)
    common = {"outerControl": cv, "trControl": cv, "seed": 1, "checkpoint": directory}
    nested = partial(cp.nestedTrain, **common)
    bootstrap = cp.trainControl("boot", 2)
    calls = {
        "knn": partial(nested, x, table["multi"], "knn"),
        "formula": partial(nested, "numeric ~ a + b + f", table, "lm", weights=table["d"]),
        "roc": partial(
            nested,
            x,
            table["binary"],
            "pls",
            trControl=by_roc,
            metric="ROC",
            preProcess=["center", "scale"],
            tuneGrid={"ncomp": [1, 2]},
        ),
        "study": partial(
            cp.nestedStudy,
            {"first": x[["a", "b"]], "all": x},
            table["numeric"],
            ["knn", "lm"],
            scrambles=1,
            **common,
        ),
        "variant": partial(nested, x, table["multi"], variant),
        "selector": partial(nested, x, table["numeric"], selector),
        "own-function": partial(
            nested, x, table["numeric"], "lm", trControl=replace(cv, summaryFunction=_score_errors)
        ),
        "bootstrap": partial(nested, x, table["multi"], "knn", outerControl=bootstrap),
        "emulated": partial(nested, x, table["multi"], "knn", outerControl=bootstrap),
    }
    with cp.emulate(caret="7.0-1") if name == "emulated" else nullcontext():
        return calls[name]()
