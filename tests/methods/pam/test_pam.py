import pytest

from caretpy import emulate, predictors, train, trainControl, twoClassSummary, varImp
from caretpy.methods.pam.methods import CLIPPED_SCORES, SINGLE_PREDICTOR
from tests.support.cases import Case, build_parity_test, load_xy
from tests.support.corrections import NO_RESAMPLING
from tests.support.final_models import train_in_both

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PROBABILITIES = {"classProbs": True, "savePredictions": "all"}
ROC = {"classProbs": True, "summaryFunction": twoClassSummary}

test_train = build_parity_test(
    [
        Case("Sonar", "pam", tuneLength=5, metric="ROC", control=ROC),
        Case("iris", "pam", control=PROBABILITIES | {"method": "boot"}, prior=[0.5, 0.2, 0.3]),
        Case("Glass", "pam", tuneLength=4, control={"search": "random"}, offset_percent=20),
        Case("GermanCredit", "pam", formula=True, sign_contrast="positive"),
        Case("oil", "pam", hetero="A", tuneGrid={"threshold": [1, 0, 2]}),
        Case("Vehicle", "pam", control=PROBABILITIES, scale_sd=False, emulated=True),
        Case("Vowel", "pam", formula=True, threshold_scale=[1, 2] * 5 + [1], se_scale=[0.1] * 11),
    ]
)


@pytest.mark.parametrize("name", ["Sonar", "Glass"])
def test_final_model_matches_pamr(name, r, assert_matches_r, tmp_path):
    x, y = load_xy(name)
    fields = """list(
      sd = unname(model$sd), centroids = unname(model$centroids[, ]), used = predictors(fit),
      scaled = varImp(fit)$importance, unscaled = varImp(fit, scale = FALSE)$importance,
      ranking = capture.output(print(varImp(fit, scale = FALSE), top = 4)),
      text = capture.output(pamr:::print.pamrtrained(model)))"""
    grid = {"threshold": 1.5}
    fits, expected = train_in_both(r, assert_matches_r, tmp_path, fields, x, y, "pam", grid)
    for fit in fits:
        model = fit.finalModel
        assert_matches_r("pam", "sd", model.sd, expected["sd"])
        assert_matches_r("pam", "centroids", model.centroids.to_numpy(), expected["centroids"])
        assert_matches_r("pam", "varImp", varImp(fit).importance, expected["scaled"])
        assert_matches_r("pam", "varImp", varImp(fit, scale=False).importance, expected["unscaled"])
        assert varImp(fit, scale=False).to_text(4).split("\n") == list(expected["ranking"])
        assert predictors(fit) == list(expected["used"])
        assert str(model).split("\n") == list(expected["text"])


def test_probabilities_are_not_clipped():
    x, y = load_xy("Vehicle")
    control = trainControl("cv", 3, classProbs=True)
    arguments = {"tuneGrid": {"threshold": 1}, "scale_sd": False, "trControl": control}
    fit = train(x, y, "pam", **arguments)
    assert list(fit.differences) == [CLIPPED_SCORES]
    assert (fit.predict(x, "prob").idxmax(axis=1) == fit.predict(x)).all()
    with emulate(caret="7.1-0"):
        fit = train(x, y, "pam", **arguments)
        assert (fit.predict(x, "prob").idxmax(axis=1) != fit.predict(x)).any()


def test_single_predictor_is_fitted():
    x, y = load_xy("iris")
    fit = train(x[["Petal.Width"]], y, "pam", trControl=NO_RESAMPLING)
    assert list(fit.differences) == [SINGLE_PREDICTOR]
    assert (fit.predict(x) == y).mean() > 0.9


@pytest.mark.parametrize(
    "arguments",
    [{"hetero": "rose"}, {"se_scale": [1, 0, 1]}, {"offset_percent": 101}, {"sign_contrast": "+"}],
)
def test_invalid_argument_is_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        train(*load_xy("iris"), "pam", **arguments)
