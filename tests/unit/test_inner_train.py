"""A model that itself calls `train` must keep the copies of a row on one side of each split."""

import numpy as np
import pandas as pd
import pytest

from caretpy import createFolds, nestedTrain, train, trainControl
from caretpy.sklearn import TrainClassifier
from caretpy.tuning.splitting import COPIES_GROUPED

GENERATOR = np.random.default_rng(1)
X = pd.DataFrame(GENERATOR.normal(size=(60, 3)), columns=list("abc"))
Y = pd.Series(["p"] * 45 + ["q"] * 15)
INNER = {"method": "knn", "tuneGrid": {"k": [1]}, "trControl": trainControl("cv", 3)}
BOOTSTRAP = trainControl("boot", 2)


def duplicate_rows(x, y):
    return pd.concat([x, x]), pd.concat([y, y])


@pytest.mark.parametrize(
    "run",
    [
        lambda model: train(X, Y, model, trControl=BOOTSTRAP),
        lambda model: train(X, Y, model, trControl=trainControl("cv", 2, sampling="up")),
        lambda model: train(X, Y, model, trControl=trainControl("none", sampling=duplicate_rows)),
        lambda model: train(X, Y, model, subset=[*range(60)] * 2, trControl=trainControl("cv", 2)),
        lambda model: nestedTrain(
            X, Y, model, outerControl=BOOTSTRAP, trControl=trainControl("none")
        ),
    ],
    ids=["boot", "up", "custom sampler", "subset", "nested"],
)
def test_custom_model_does_not_leak_copies(run):
    inner_fits = []

    def fit_inner(x, y, *_):
        inner_fits.append(fit := train(x, y, **INNER))
        return fit

    result = run({"fit": fit_inner, "predict": lambda fit, x: fit.predict(x)})
    assert COPIES_GROUPED in result.differences
    assert any(fit.trainingData["a"].duplicated().any() for fit in inner_fits)
    for fit in inner_fits:
        row_ids, control = fit.trainingData["a"].to_numpy(), fit.control
        for training, test in zip(control.index.values(), control.indexOut.values(), strict=True):
            assert set(row_ids[training]).isdisjoint(row_ids[test])


def test_sklearn_estimator_groups_copies_only_if_rows_repeat():
    estimator = TrainClassifier(**INNER)
    assert train(X, Y, estimator, trControl=BOOTSTRAP).differences == [COPIES_GROUPED]
    assert train(X, Y, estimator, trControl=trainControl("cv", 2)).differences == []


def test_index_that_splits_copies_raises_with_remedy():
    def fit_inner(x, y):
        return train(x, y, "knn", trControl=trainControl(index=createFolds(y, 3, returnTrain=True)))

    with pytest.raises(RuntimeError, match=r'outer bootstrap.*Omit `index`.*outer "cv"'):
        nestedTrain(X, Y, fit_inner, outerControl=BOOTSTRAP, seed=1)
