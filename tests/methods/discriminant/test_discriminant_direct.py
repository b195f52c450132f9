"""`lda` and `qda` called directly, and their bare objects from R."""

import numpy as np
import pytest

import caretpy
from caretpy import coef, data, lda, predict, runif, set_seed, train, trainControl
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load


def load_flowers():
    flowers = data("iris").iloc[7:].reset_index(drop=True)
    flowers.loc[[3, 60], "Sepal.Width"] = np.nan
    return flowers.assign(site=np.where(flowers.index % 3, "north", "south"))


@pytest.mark.parametrize("function", ["lda", "qda"])
@pytest.mark.parametrize("prior", [None, [0.2, 0.5, 0.3]])
def test_model_matches_r(function, prior, r, assert_matches_r, tmp_path):
    flowers = load_flowers()
    newdata = flowers.iloc[::6]
    expected = r(
        SERIALIZE_IN_R
        + f"""
        fit <- function(...) MASS::{function}(Species ~ ., data, ...)
        arguments <- if (length(prior)) list(prior = prior) else list()
        model <- do.call(fit, arguments)
        model$call <- quote(fit(x))
        set.seed(2)
        predicted <- predict(model, newdata)
        held_out <- do.call(fit, c(arguments, CV = TRUE))
        list(bytes = serialize_bytes(model), printout = capture.output(model), draw = runif(1),
             classes = predicted$class, posterior = unname(predicted$posterior),
             x = unname(predicted$x), held_out = unname(held_out$posterior),
             held_out_classes = held_out$class,
             reweighted = unname(predict(model, newdata, c(0.6, 0.3, 0.1), dimen = 1)$posterior))
        """,
        data=flowers,
        newdata=newdata,
        prior=prior,
    )
    fit = getattr(caretpy, function)
    model = fit("Species ~ .", flowers, prior)
    from_r = read_serialized(expected["bytes"], tmp_path)
    for actual in (model, save_and_load(model, tmp_path), from_r):
        set_seed(2)
        predicted = predict(actual, newdata)
        held_out = fit("Species ~ .", flowers, prior, CV=True)
        assert_matches_r(function, "next draw", runif(1), expected["draw"])
        assert_matches_r(function, "classes", predicted.class_, expected["classes"])
        assert_matches_r(
            function, "posterior", predicted.posterior.to_numpy(), expected["posterior"]
        )
        assert_matches_r(function, "CV", held_out.posterior.to_numpy(), expected["held_out"])
        assert_matches_r(function, "CV classes", held_out.class_, expected["held_out_classes"])
        options = {"dimen": 1} if function == "lda" else {}
        reweighted = predict(actual, newdata, [0.6, 0.3, 0.1], **options).posterior
        assert_matches_r(function, "new prior", reweighted.to_numpy(), expected["reweighted"])
        assert str(actual).split("\n")[2:] == list(expected["printout"][2:])
        if function == "lda":
            assert_matches_r(function, "discriminants", predicted.x.to_numpy(), expected["x"])


def test_final_model_works_as_a_direct_call_does():
    iris = data("iris")
    x, y = iris.iloc[:, :4], iris["Species"]
    final = train(x, y, "lda", trControl=trainControl("none")).finalModel
    assert predict(final).posterior.equals(predict(lda(x, y), x).posterior)
    assert coef(final).equals(coef(lda(x, y.cat.codes)))
    with pytest.raises(ValueError, match="`method` must be one of 'moment'"):
        lda(x, y, method="mve")
