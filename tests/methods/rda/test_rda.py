import numpy as np
import pytest
from numpy.testing import assert_allclose

from caretpy import train, trainControl, twoClassSummary
from caretpy.methods.rda.methods import SINGLE_ROW, SINGULAR, UNDERFLOW
from tests.support.cases import Case, build_parity_test, load_xy
from tests.support.corrections import NO_RESAMPLING
from tests.support.final_models import train_in_both

pytestmark = [pytest.mark.r_packages("klaR"), pytest.mark.filterwarnings("ignore::UserWarning")]

PROBABILITIES = {"classProbs": True, "savePredictions": "all"}
ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
GRID = {"gamma": 0.2, "lambda": 0.5}

test_train = build_parity_test(
    [
        Case("iris", "rda", control=PROBABILITIES | {"method": "boot"}, prior=[0.5, 0.2, 0.3]),
        Case("Sonar", "rda", metric="ROC", control=ROC | {"search": "random"}),
        Case("Vehicle", "rda", tuneLength=2, prior=1, estimate_error=False),
        Case("Glass:singular", "rda", emulated=True),
        Case("oil:rare", "rda", tuneGrid=GRID, emulated=True),
        Case(
            "iris:underflow",
            "rda",
            tuneGrid=GRID,
            emulated=True,
            prepare=lambda frame: frame.assign(**frame.iloc[:, :4] * 1e50),
        ),
    ]
)


def test_final_model_matches_klar(r, assert_matches_r, tmp_path):
    x, y = load_xy("iris")
    fields = """list(
      means = unname(model$means), covpooled = unname(model$covpooled),
      covariance = unname(model$covariances[, , 2]), text = capture.output(print(model)))"""
    fits, expected = train_in_both(r, assert_matches_r, tmp_path, fields, x, y, "rda", GRID)
    for model in (fit.finalModel for fit in fits):
        assert_matches_r("rda", "means", model.means.to_numpy(), expected["means"])
        assert_matches_r("rda", "covpooled", model.covpooled.to_numpy(), expected["covpooled"])
        assert_matches_r("rda", "covariances", model.covariances[:, :, 1], expected["covariance"])
        assert str(model).split("\n") == list(expected["text"])


@pytest.mark.parametrize("factor", [1e-50, 1e50])
def test_predictions_do_not_depend_on_the_unit(factor):
    x, y = load_xy("iris")
    expected, actual = (
        train(frame, y, "rda", trControl=trainControl("cv", 3), seed=1) for frame in (x, x * factor)
    )
    assert not expected.differences
    assert list(actual.differences) == [UNDERFLOW]
    assert_allclose(actual.results["Accuracy"], expected.results["Accuracy"])
    assert_allclose(actual.predict(x * factor, "prob"), expected.predict(x, "prob"), atol=1e-10)


def test_class_of_one_row_uses_the_pooled_covariance():
    x, y = load_xy("iris")
    fit = train(x[:101], y[:101], "rda", tuneGrid=GRID, trControl=NO_RESAMPLING)
    assert list(fit.differences) == [SINGLE_ROW]
    assert np.mean(fit.predict(x[:101]) == y[:101]) == 1


def test_singular_covariance_error_names_the_remedy():
    x, y = load_xy("iris")
    with pytest.raises(ValueError, match="Increase `gamma`"):
        train(x.assign(flag=1.0), y, "rda", tuneGrid=GRID | {"gamma": 0}, trControl=NO_RESAMPLING)


@pytest.mark.filterwarnings("ignore:.*fits failed")
def test_singular_candidate_with_probabilities_is_a_recorded_deviation():
    x, y = load_xy("iris")
    grid, control = GRID | {"gamma": [0, 0.5]}, trainControl("cv", 2, classProbs=True)
    fit = train(x.assign(flag=1.0), y, "rda", tuneGrid=grid, trControl=control, seed=1)
    assert (fit.bestTune["gamma"], fit.differences) == (0.5, [SINGULAR])
