import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from caretpy import train, trainControl, twoClassSummary
from caretpy.methods.kknn.kernels import approximate_minkowski
from caretpy.methods.kknn.methods import CUMULATIVE_PROBABILITIES, IGNORED_ARGUMENTS, SMALL_WEIGHTS
from caretpy.methods.kknn.voting import KERNELS
from tests.support.cases import Case, build_parity_test, load_xy
from tests.support.corrections import NO_RESAMPLING
from tests.support.final_models import train_in_both

pytestmark = [pytest.mark.r_packages("kknn"), pytest.mark.filterwarnings("ignore::UserWarning")]

ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
ALL_KERNELS = {"kmax": [4, 13], "distance": [1, 2], "kernel": list(KERNELS)}
GRID = {"kmax": 8, "distance": 2, "kernel": "triangular"}


def round_predictors(frame):
    return frame.round()


def order_species(frame):
    return frame.assign(Species=frame["Species"].cat.as_ordered())


test_train = build_parity_test(
    [
        Case("Sonar", "kknn", metric="ROC", control=ROC),
        Case("Glass", "kknn", tuneLength=4, control={"search": "random"}),
        Case("iris:ties", "kknn", tuneGrid=ALL_KERNELS, prepare=round_predictors),
        Case(
            "iris:bootstrap", "kknn", control={"method": "boot", "classProbs": True}, ks=[6, 2, 4]
        ),
        Case(
            "iris:ordinal",
            "kknn",
            prepare=order_species,
            control={"classProbs": True},
            ykernel=1,
            emulated=True,
        ),
        Case("BloodBrain", "kknn", tuneLength=4, control={"method": "boot"}),
        Case("Servo", "kknn", tuneGrid=ALL_KERNELS, emulated=True),
        Case("esoph", "kknn", tuneLength=2),
        Case(
            "mtcars",
            "kknn",
            outcome="mpg",
            tuneGrid=GRID | {"kmax": [3, 40]},
            scale=False,
            emulated=True,
        ),
    ]
)


@pytest.mark.parametrize(("name", "field"), [("Servo", "MEAN.SQU"), ("scat", "MISCLASS")])
def test_final_model_matches_kknn(name, field, r, assert_matches_r, tmp_path):
    x, y = load_xy(name)
    fields = f"list(errors = unname(model${field}), text = capture.output(print(model)))"
    fits, expected = train_in_both(r, assert_matches_r, tmp_path, fields, x, y, "kknn", GRID)
    for model in (fit.finalModel for fit in fits):
        errors = getattr(model, field.replace(".", "_")).to_numpy()
        assert_matches_r("kknn", "leave-one-out errors", errors, expected["errors"])
        assert str(model).split("\n") == list(expected["text"])


@pytest.mark.parametrize("power", [0.01, 0.5, 1.0, 2.9, 12.0])
def test_approximate_distances_are_within_their_error_bound(power):
    generator = np.random.default_rng(1)
    columns = generator.normal(size=(1, 5000)) * 10.0 ** generator.integers(-9, 9, 5000)
    columns[0, 0] = 0
    actual = approximate_minkowski(columns, np.ones(1), power, np.zeros((1, 1)))
    assert_allclose(actual, np.abs(columns) ** power, rtol=4e-6 * (1 + power))


def test_small_weights_give_the_weighted_mean():
    # The indicators are equidistant, so every neighbour is at the edge of the kernel.
    x, y = pd.DataFrame(np.eye(8)), np.r_[np.full(7, 5.0), 5.001]
    fit = train(
        x, y, "kknn", tuneGrid=GRID | {"kernel": "triweight", "kmax": 2}, trControl=NO_RESAMPLING
    )
    assert list(fit.differences) == [SMALL_WEIGHTS]
    assert_allclose(fit.predict(x * 0), 5, atol=0.002)


def test_predictions_honor_scale():
    x, y = load_xy("mtcars", "mpg")
    x, newdata = x[["disp", "wt"]], x[["disp", "wt"]] + [3.1, 1]
    grid = GRID | {"kmax": 1}
    fit = train(x, y, "kknn", tuneGrid=grid, scale=False, trControl=NO_RESAMPLING)
    distances = np.linalg.norm(newdata.to_numpy()[:, None] - x.to_numpy(), axis=2)
    assert list(fit.differences) == [IGNORED_ARGUMENTS]
    assert_allclose(fit.predict(newdata), y.iloc[distances.argmin(axis=1)])


def test_probabilities_of_ordered_classes_sum_to_one():
    x, y = load_xy("iris")
    control = trainControl("none", classProbs=True)
    fit = train(x, y.cat.as_ordered(), "kknn", tuneGrid=GRID, trControl=control)
    assert list(fit.differences) == [CUMULATIVE_PROBABILITIES]
    assert_allclose(fit.predict(x, "prob").sum(axis=1), 1)


@pytest.mark.parametrize("candidate", [{"kernel": "normal"}, {"distance": 0}, {"kmax": 0}])
def test_invalid_candidate_is_named(candidate):
    with pytest.raises(ValueError, match=next(iter(candidate))):
        train(*load_xy("iris"), "kknn", tuneGrid=GRID | candidate)
