"""The generics' defaults, for direct calls whose class lacks the method in R."""

import numpy as np
import pytest

import caretpy
from caretpy import data, fitted, predict, predictors, residuals, varImp
from tests.support.direct import save_and_load


@pytest.mark.parametrize("function", ["gbm", "knnreg", "cv_glmnet"])
def test_fitted_values_are_the_training_rows_predictions(function, tmp_path):
    air = data("airquality").dropna()
    x, y = air.drop(columns="Ozone"), air["Ozone"]
    model = save_and_load(getattr(caretpy, function)(x, y), tmp_path)
    assert np.allclose(fitted(model), predict(model, x))
    assert np.allclose(residuals(model), y - predict(model, x))


def test_residuals_of_a_forest_are_out_of_bag_and_padded():
    air = data("airquality")
    forest = caretpy.randomForest("Ozone ~ .", air, ntree=30, na_action="exclude")
    assert residuals(forest).equals((air["Ozone"] - forest.predicted).rename(None))
    assert (residuals(forest) ** 2).mean() == pytest.approx(forest.mse[-1])


def test_undefined_quantities_name_the_cause():
    iris = data("iris")
    model = caretpy.lda("Species ~ .", iris)
    assert (fitted(model) == predict(model).class_).all()
    with pytest.raises(ValueError, match="needs a numeric outcome"):
        residuals(model)
    components = caretpy.prcomp(iris.iloc[:, :4])
    assert predictors(components) == list(iris.columns[:4])
    with pytest.raises(TypeError, match="has no outcome"):
        fitted(components)
    with pytest.raises(TypeError, match="Use filterVarImp"):
        varImp(components)
