"""Calls of the forest family that caretpy corrects or rejects, where R would be wrong."""

import numpy as np
import pytest

from caretpy import emulate, train
from caretpy.methods.forest.fitting import TEXT_COLUMN
from tests.support.cases import load_sonar_task, load_xy
from tests.support.corrections import NO_RESAMPLING, THREE_FOLDS, TRAIN, assert_matches_call


@pytest.mark.parametrize("outcome", ["Sepal.Width", "wide"])
def test_forest_reads_text_as_factor_unless_emulating(outcome, r, assert_matches_r):
    x, species = load_xy("iris")
    y = x.pop("Sepal.Width")
    y = (y > 3).map({False: "no", True: "yes"}).astype("category") if outcome == "wide" else y
    labels = species.astype(str).mask(np.arange(len(x)) == 0, "rare")  # absent from some folds
    x, grid = x.assign(label=labels), {"mtry": 2}
    as_factor, as_text = (
        r(
            f"x$label <- {convert}(x$label)\n{TRAIN}",
            x=x,
            y=y,
            method="rf",
            grid=grid,
            arguments={"ntree": 21},
        )
        for convert in ("factor", "as.character")
    )
    call = {"tuneGrid": grid, "trControl": THREE_FOLDS, "ntree": 21, "seed": 1}
    fit = train(x, y, "rf", **call)
    assert_matches_call(fit, x, as_factor, assert_matches_r, "text column")
    assert fit.differences == [TEXT_COLUMN]
    assert train(x.astype({"label": "category"}), y, "rf", **call).differences == []
    with emulate(caret="7.0-1"):
        emulated = train(x, y, "rf", **call)
    assert_matches_call(emulated, x, as_text, assert_matches_r, "text column")


@pytest.mark.parametrize(
    ("task", "arguments"),
    [
        ("regression", {"classwt": [1, 2]}),
        ("regression", {"cutoff": [0.4, 0.6]}),
        ("regression", {"strata": np.arange(208) % 2}),
        ("classification", {"strata": np.arange(208) % 2}),
    ],
)
def test_forest_rejects_arguments_that_it_cannot_apply(task, arguments):
    call = {"trControl": NO_RESAMPLING, "ntree": 3, **arguments}
    message = f"`{next(iter(arguments))}` has no effect"
    with pytest.raises(ValueError, match=message):
        train(*load_sonar_task(task), "rf", **call)
    with emulate(caret="7.1-0"), pytest.warns(UserWarning, match=message):
        train(*load_sonar_task(task), "rf", **call)
