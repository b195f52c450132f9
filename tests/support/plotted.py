"""Fits and data for the tests of plots."""

from functools import cache

import matplotlib

import caretpy as cp
from caretpy import data, train, trainControl

matplotlib.use("Agg")
IRIS, CARS, VOWEL = data("iris"), data("mtcars"), data("Vowel")
MARKUP_NAMES = ["_first", r"$\nonsense$", "a$b$ " + "long " * 20]


def build_cv_control(**options):
    return trainControl("cv", number=3, savePredictions="final", **options)


@cache
def fit_cars(method="pls"):
    return train("mpg ~ .", data=CARS, method=method, trControl=build_cv_control(), seed=1)


@cache
def fit_sonar():
    control = build_cv_control(classProbs=True, summaryFunction=cp.twoClassSummary)
    options = {"tuneGrid": {"k": [3, 9, 27]}, "metric": "ROC", "trControl": control, "seed": 1}
    return train("Class ~ .", data=data("Sonar"), method="knn", **options)


@cache
def fit_vowel():
    return train(
        "Class ~ V2 + V3",
        data=VOWEL,
        method="lda",
        trControl=build_cv_control(classProbs=True),
        seed=1,
    )


@cache
def run_nested_cars(repeats=2):
    outer = trainControl("repeatedcv", number=3, repeats=repeats)
    return cp.nestedTrain(
        "mpg ~ .", CARS, "pls", trControl=build_cv_control(), outerControl=outer, seed=1
    )


@cache
def fit_with_markup_names(method):
    """A fit whose classes and predictors have names that Matplotlib would read as markup."""
    x, y = (
        IRIS.iloc[:, 1:4].set_axis(MARKUP_NAMES, axis=1),
        IRIS["Species"].cat.rename_categories(MARKUP_NAMES),
    )
    return train(x, y, method, trControl=build_cv_control(classProbs=True), seed=1)


def fit_tree(table, outcome, cp):
    control = trainControl("none")
    fit = train(
        f"{outcome} ~ .", data=table, method="rpart", tuneGrid={"cp": cp}, trControl=control
    )
    return fit.finalModel
