import numpy as np
import pytest

from caretpy import emulate, set_seed, train, trainControl, twoClassSummary
from caretpy.methods.gausspr import fitting
from caretpy.methods.gausspr.fitting import ABSENT_CLASS, COUPLING
from caretpy.methods.gausspr.methods import MANY_ROWS
from tests.support.cases import Case, build_parity_test, load_xy

pytestmark = pytest.mark.filterwarnings("ignore:As in kernlab")

PROBS = {"classProbs": True}
ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
RANDOM = {"search": "random"}

test_train = build_parity_test(
    [
        Case("Sonar", "gaussprRadial", metric="ROC", control=ROC),
        Case("iris", "gaussprRadial", tuneLength=2, control={"method": "boot", **PROBS, **RANDOM}),
        Case(
            "Vehicle",
            "gaussprRadial",
            prepare=lambda frame: frame.head(160),
            control=PROBS,
            emulated=True,
        ),
        Case("BloodBrain", "gaussprRadial", emulated=True),
        Case("Sonar", "gaussprPoly", tuneLength=2, control=PROBS),
        Case("iris", "gaussprPoly", control=PROBS),
        Case("Servo", "gaussprPoly", formula=True, tuneLength=2, var=0.1),
        Case("mtcars", "gaussprPoly", tuneLength=2, control=RANDOM),
    ]
)


@pytest.mark.parametrize("name", ["iris", "mtcars"])
def test_final_model_matches_r(name, r, assert_matches_r):
    x, y = load_xy(name)
    expected = r(
        """set.seed(3)
        model <- kernlab::gausspr(as.matrix(x), y, kpar = list(sigma = 0.1), cross = 3)
        list(alpha = as.vector(unlist(model@alpha)), printout = capture.output(model))""",
        x=x,
        y=y,
    )
    grid = {"sigma": 0.1}
    fit = train(x, y, "gaussprRadial", tuneGrid=grid, trControl=trainControl("none"), cross=3)
    set_seed(3)
    model = fit.update(grid).finalModel
    assert_matches_r("gaussprRadial", "alpha", np.hstack(model.alpha), expected["alpha"])
    assert str(model).split("\n") == list(expected["printout"])


def test_probabilities_of_many_classes_are_coupled_correctly():
    x, y = load_xy("oil")
    arguments = {"tuneGrid": {"sigma": 0.3}, "trControl": trainControl("none")}
    fit = train(x, y, "gaussprRadial", **arguments)
    with emulate(caret="7.0-1"):
        emulated = train(x, y, "gaussprRadial", **arguments)
    actual_rate, emulated_rate = (
        (each.predict(x, "prob").idxmax(axis=1) == each.predict(x)).mean()
        for each in (fit, emulated)
    )
    assert fit.differences == [COUPLING]
    assert actual_rate > max(0.95, emulated_rate)


def test_small_resample_without_a_class_is_scored():
    x, y = load_xy("iris")
    control = trainControl("cv", index={"Fold1": np.r_[0:20, 50:70]}, classProbs=True)
    fit = train(x, y, "gaussprRadial", trControl=control, seed=1)
    assert fit.differences == [ABSENT_CLASS, MANY_ROWS]
    assert fit.results["Accuracy"].item() > 0.5


def test_exact_steps_find_the_mode_when_approximate_ones_do_not_converge(monkeypatch):
    x, y = load_xy("iris")
    arguments = {"tuneGrid": {"sigma": 0.3}, "trControl": trainControl("none"), "tol": 1e-9}
    expected = train(x, y, "gaussprRadial", **arguments)
    monkeypatch.setattr(fitting, "_MAX_APPROXIMATE_STEPS", 1)
    actual = train(x, y, "gaussprRadial", **arguments)
    assert (actual.differences, expected.differences) == ([fitting.NO_CONVERGENCE], [])
    np.testing.assert_allclose(actual.predict(x, "prob"), expected.predict(x, "prob"), atol=1e-8)
