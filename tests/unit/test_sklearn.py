import numpy as np
import pytest
from lightgbm import LGBMClassifier
from pandas.testing import assert_frame_equal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, Perceptron, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from xgboost import XGBClassifier

from caretpy import set_seed, train, trainControl, varImp
from caretpy.sklearn import TrainClassifier, TrainRegressor
from tests.support.cases import load_xy

X, Y = load_xy("iris")
CV = trainControl("cv", number=3)


def test_pipeline_tuning_matches_grid_search():
    x, y = load_xy("Sacramento")
    columns = make_column_transformer(
        (OneHotEncoder(), ["type"]), (StandardScaler(), ["sqft", "beds"])
    )
    pipeline, grid = make_pipeline(columns, Ridge()), {"ridge__alpha": [1, 300]}
    fit = train(x, y, pipeline, tuneGrid=grid, trControl=CV)
    search = GridSearchCV(
        pipeline, grid, cv=fit.control, scoring="neg_root_mean_squared_error"
    ).fit(x, y)
    np.testing.assert_allclose(fit.results["RMSE"], -search.cv_results_["mean_test_score"])
    np.testing.assert_allclose(fit.predict(x), search.predict(x))


def test_control_as_cv_splitter_matches_train():
    estimator = LogisticRegression(max_iter=500)
    set_seed(3)
    scores = cross_val_score(estimator, X, Y, cv=CV)
    assert train(X, Y, estimator, trControl=CV, seed=3).resample["Accuracy"].tolist() == list(
        scores
    )


@pytest.mark.parametrize(
    "estimator",
    [
        ExtraTreesClassifier(10),
        XGBClassifier(n_estimators=8, subsample=0.7, n_jobs=1),
        LGBMClassifier(n_estimators=8, verbose=-1, n_jobs=1),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_random_estimators_are_reproducible_from_the_seed(estimator):
    control = trainControl("cv", number=3, classProbs=True, savePredictions=True)
    fits = [
        train(X, Y, estimator, tuneGrid={"max_depth": [1, 3]}, trControl=control, seed=1)
        for _ in "ab"
    ]
    assert_frame_equal(fits[0].pred, fits[1].pred)
    assert (fits[0].predict(X) == Y).mean() > 0.9
    assert varImp(fits[0]).importance["Overall"].idxmax().startswith("Petal")


def test_class_weights_are_keyed_by_label():
    estimator = LogisticRegression(class_weight={"virginica": 1e4}, max_iter=999)
    fit = train(X, Y, estimator, trControl=trainControl("none"))
    assert fit.predict(X).tolist() == estimator.fit(X, Y).predict(X).tolist()


def test_misspelt_parameter_raises():
    with pytest.raises(TypeError, match="Did you mean 'alpha'"):
        train(X.iloc[:, 1:], X.iloc[:, 0], Ridge(), tuneGrid={"alpah": [1]})


@pytest.mark.parametrize("rows", [slice(None), slice(50, None)])
def test_elementary_methods_match_scikit_learn(rows):
    x, y, no_resampling = X[rows], Y[rows], trainControl("none")
    bayes = train(x, y, "multinomial_nb", tuneGrid={"alpha": 0.5}, trControl=no_resampling)
    np.testing.assert_allclose(
        bayes.predict(x, "prob"), MultinomialNB(alpha=0.5).fit(x, y).predict_proba(x)
    )
    fit = train(x, y, "perceptron", tuneGrid={"epochs": 9}, shuffle=False, trControl=no_resampling)
    reference = Perceptron(max_iter=9, tol=None, shuffle=False).fit(x, y)
    assert fit.predict(x).tolist() == reference.predict(x).tolist()


@parametrize_with_checks(
    [
        TrainClassifier("multinom", trControl=CV, tuneLength=1, random_state=1),
        TrainRegressor("pls", trControl=CV, tuneLength=9, random_state=1),
    ]
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_estimator_checks(estimator, check):
    check(estimator)
