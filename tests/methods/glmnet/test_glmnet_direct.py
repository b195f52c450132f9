"""`glmnet` and `cv_glmnet` called directly, and their bare objects from R."""

import numpy as np
import pytest

from caretpy import (
    coef,
    cv_glmnet,
    data,
    emulate,
    glmnet,
    plot,
    predict,
    runif,
    set_seed,
    train,
    trainControl,
    varImp,
)
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load


def load_table(name):
    if name == "cars":
        cars = data("mtcars")
        return cars.drop(columns="mpg"), cars["mpg"], "gaussian"
    if name == "iris":
        iris = data("iris")
        return iris.iloc[:, :2], iris["Species"], "multinomial"
    sonar = data("Sonar")
    x, y = sonar.iloc[:, 8:14], (sonar["Class"] == "M") * 1
    return (x > x.median()) * 1.0 if name == "ties" else x, y, "binomial"


def convert_arguments(arguments):
    return {name.removesuffix("_").replace("_", "."): value for name, value in arguments.items()}


def drop_call(lines):
    return "\n".join(lines).split("\n\n", 1)[1]


@pytest.mark.parametrize(
    ("table", "arguments"),
    [
        ("cars", {}),
        ("cars", {"type_measure": "mae", "alpha": 0, "nfolds": 32}),
        ("cars", {"lambda_": [0.1, 2, 0.5, 1], "foldid": np.arange(32) % 4 + 1}),
        ("cars", {"alignment": "fraction", "weights": 1.0 + np.arange(32) % 3}),
        ("sonar", {"alpha": 0.5}),
        ("sonar", {"type_measure": "class"}),
        ("sonar", {"type_measure": "mse", "grouped": False}),
        ("sonar", {"type_measure": "auc", "weights": 1.0 + np.arange(208) % 3}),
        ("sonar", {"type_measure": "auc", "nfolds": 30}),
        ("ties", {"type_measure": "auc", "nfolds": 7}),
        ("iris", {"nfolds": 5, "lambda_min_ratio": 0.01}),
        ("iris", {"type_measure": "class", "lambda_min_ratio": 0.01}),
        ("iris", {"type_measure": "mae", "nfolds": 3, "lambda_min_ratio": 0.01}),
    ],
)
@pytest.mark.filterwarnings("ignore:A fold has under", "ignore:`type_measure` 'auc' needs")
def test_cv_glmnet_matches_r(table, arguments, r, assert_matches_r, tmp_path):
    x, y, family = load_table(table)
    expected = r(
        SERIALIZE_IN_R
        + """
        library(glmnet)
        set.seed(3)
        x <- as.matrix(x)
        model <- do.call(cv.glmnet, c(list(x, y, family = family, keep = TRUE), arguments))
        model$call <- model$glmnet.fit$call <- quote(glmnet())
        held_out <- matrix(model$fit.preval, nrow(x))[7, ]
        list(scores = unname(with(model, cbind(lambda, cvm, cvsd, nzero))), draw = runif(1),
             chosen = c(model$lambda.min, model$lambda.1se), printout = capture.output(model),
             response = as.vector(predict(model, x, "lambda.min", type = "response")),
             link = as.vector(predict(model, x)), held_out = held_out, foldid = model$foldid,
             bytes = serialize_bytes(`[<-`(model, c("foldid", "fit.preval"), NULL)))
        """,
        x=x,
        y=y,
        family=family,
        arguments=convert_arguments(arguments),
    )
    set_seed(3)
    model = cv_glmnet(x, y, family=family, keep=True, **arguments)
    assert_matches_r("glmnet", "next draw", runif(1), expected["draw"])
    assert_matches_r("glmnet", "foldid", model.foldid + 1, expected["foldid"])
    assert_matches_r("glmnet", "held out", model.fit_preval[6].ravel("F"), expected["held_out"])
    from_r = read_serialized(expected["bytes"], tmp_path)
    for actual in (model, save_and_load(model, tmp_path), from_r):
        scores = np.column_stack([actual.lambda_, actual.cvm, actual.cvsd, actual.nzero])
        chosen = [actual.lambda_min, actual.lambda_1se]
        response = predict(actual, newx=x, s="lambda.min", type="response")
        assert_matches_r("glmnet", "cross-validation", scores, expected["scores"])
        assert_matches_r("glmnet", "chosen lambdas", chosen, expected["chosen"])
        assert_matches_r("glmnet", "response", np.ravel(response, "F"), expected["response"])
        assert_matches_r("glmnet", "link", np.ravel(predict(actual, x), "F"), expected["link"])
        assert drop_call([str(actual)]) == drop_call(expected["printout"])


@pytest.mark.parametrize("table", ["cars", "sonar", "iris"])
def test_glmnet_matches_r(table, r, assert_matches_r, tmp_path):
    x, y, family = load_table(table)
    x, s = x.assign(excluded=np.arange(len(x))), [0.02, 9, 0.1]
    expected = r(
        SERIALIZE_IN_R
        + """
        library(glmnet)
        x <- as.matrix(x)
        model <- glmnet(x, y, family, alpha = 0.7, nlambda = 20, lambda.min.ratio = 0.01,
                        exclude = ncol(x))
        get_last <- function(value) if (family == "multinomial") value[[3]] else value
        list(bytes = serialize_bytes(model), printout = capture.output(model),
             path = as.data.frame(as.matrix(get_last(coef(model)))),
             coef = as.data.frame(as.matrix(get_last(coef(model, s)))),
             nonzero = get_last(predict(model, s = 0.02, type = "nonzero"))[[1]],
             response = as.vector(predict(model, x[1:9, ], s, "response")),
             classes = if (family != "gaussian") as.vector(predict(model, x, s[-2], "class")),
             importance = varImp(model, lambda = 0.1))
        """,
        x=x,
        y=y,
        family=family,
        s=s,
    )

    def get_last_class(value):
        return value["virginica"] if family == "multinomial" else value

    model = glmnet(
        x, y, family, alpha=0.7, nlambda=20, lambda_min_ratio=0.01, exclude=x.shape[1] - 1
    )
    from_r = read_serialized(expected["bytes"], tmp_path)
    for actual in (model, save_and_load(model, tmp_path), from_r):
        response = predict(actual, x.to_numpy()[:9], s, "response")
        nonzero = get_last_class(predict(actual, s=0.02, type="nonzero"))
        assert_matches_r("glmnet", "path", get_last_class(coef(actual)), expected["path"])
        assert_matches_r("glmnet", "coef", get_last_class(coef(actual, s)), expected["coef"])
        assert_matches_r("glmnet", "nonzero", nonzero + 1, expected["nonzero"])
        assert_matches_r("glmnet", "response", np.ravel(response, "F"), expected["response"])
        assert_matches_r("glmnet", "varImp", varImp(actual, s=0.1), expected["importance"])
        assert drop_call([str(actual)]) == drop_call(expected["printout"])
        if family != "gaussian":
            classes = predict(actual, x, s[::2], "class").astype(str)
            assert np.ravel(classes, "F").tolist() == list(expected["classes"])


def test_importance_of_a_train_fit_takes_s():
    x, y, _ = load_table("cars")
    grid = {"alpha": 1, "lambda": 0.5}
    fit = train(x, y, "glmnet", tuneGrid=grid, trControl=trainControl("none"))
    assert varImp(fit, s=2).importance.equals(varImp(fit, lambda_=2).importance)
    assert varImp(fit, s=2).differences
    assert varImp(fit, s="lambda.min").importance.equals(varImp(fit).importance)
    with emulate(caret="7.0-1"), pytest.warns(UserWarning, match="caret ignores `s`"):
        assert varImp(fit, s=2).importance.equals(varImp(fit).importance)
    assert np.allclose(predict(fit.finalModel, x), fit.predict(x))


def test_plots_show_the_scores_and_the_path():
    result = cv_glmnet("mpg ~ wt + factor(cyl)", data("mtcars"))
    assert np.array_equal(plot(result).data["cvm"], result.cvm)
    drawn = plot(result.glmnet_fit, xvar="dev").data.query("variable == 'wt'")
    assert np.array_equal(drawn["Coefficients"], result.glmnet_fit.beta.loc["wt"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y: glmnet(x, y, "poisson"), "`family` must be one of"),
        (lambda x, y: glmnet(x, y.astype("category")), "`y` has classes"),
        (lambda x, y: glmnet(x, y, relax=True), "no argument 'relax'"),
        (lambda x, y: glmnet(x, y, alpha=2), "alpha"),
        (lambda x, y: glmnet(x, y).predict(x, type="class"), "`type` must be one of"),
        (lambda x, y: varImp(glmnet(x, y)), "Pass `lambda_`"),
        (lambda x, y: cv_glmnet(x, y, nfolds=2), "`nfolds` must be at least 3"),
        (lambda x, y: cv_glmnet(x, y, foldid=[1, 2, 3]), "each of the 32 rows"),
        (lambda x, y: cv_glmnet(x, y, lambda_=1), "at least two values"),
    ],
)
def test_invalid_call_names_the_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(*load_table("cars")[:2])
