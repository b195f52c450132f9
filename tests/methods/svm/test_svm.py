from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caretpy import emulate, runif, set_seed, sigest, train, trainControl, twoClassSummary
from caretpy.methods.svm.from_r import convert_final_model
from caretpy.parity.bridge import run_r
from caretpy.parity.comparison import compute_max_difference
from caretpy.rcompat.objects import RObject, to_python
from tests.support.cases import Case, build_parity_test, load_xy

pytestmark = pytest.mark.filterwarnings("ignore:As in kernlab")

PROBS = {"classProbs": True}
ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
RANDOM = {"search": "random"}
STANDARDISE = ["center", "scale"]


def make_row_limiter(n):
    return lambda frame: frame.head(n)


test_train = build_parity_test(
    [
        Case("Sonar", "svmRadial", preProcess=STANDARDISE, metric="ROC", control=ROC),
        Case(
            "GermanCredit", "svmRadial", prepare=make_row_limiter(400), tuneLength=2, emulated=True
        ),
        Case("iris:bootstrap", "svmRadial", control={"method": "boot", **PROBS, **RANDOM}),
        Case("BloodBrain", "svmRadial", tuneLength=2, emulated=True),
        Case(
            "Vehicle",
            "svmRadial",
            prepare=make_row_limiter(160),
            tuneLength=1,
            control=PROBS,
            emulated=True,
        ),
        Case("oil", "svmRadial", tuneLength=2, emulated=True),
        Case("Sonar", "svmPoly", tuneLength=2, class_weights={"R": 3, "M": 1}),
        Case("Glass", "svmPoly", tuneLength=2, control=RANDOM),
        Case("gasoline", "svmPoly", tuneGrid={"degree": [2, 3], "scale": 0.001, "C": 1}),
        Case("Vehicle", "svmLinear", prepare=make_row_limiter(400)),
        Case("Sonar", "svmLinear", tuneLength=2, control=PROBS | RANDOM),
        Case("Servo", "svmLinear", formula=True, tuneGrid={"C": [0.1, 10]}, epsilon=0.3, tol=0.01),
        Case("Sonar", "svmRadialCost", tuneLength=2, control=PROBS),
        Case("iris", "svmRadialCost", tuneLength=2, control=RANDOM),
        Case("mtcars", "svmRadialCost", formula=True, tuneLength=2),
        Case("iris", "svmRadialSigma", tuneLength=2),
        Case("Sonar", "svmRadialSigma", tuneLength=2, control=RANDOM),
        Case("mtcars", "svmRadialSigma", tuneLength=2, preProcess="range"),
        Case("Sonar", "svmRadialWeights", tuneLength=2, metric="ROC", control=ROC),
        Case(
            "GermanCredit",
            "svmRadialWeights",
            prepare=make_row_limiter(200),
            tuneLength=2,
            control=RANDOM,
            emulated=True,
        ),
        Case("iris", "svmRadialWeights", tuneLength=1, control=PROBS),
    ]
)

KSVM_SCRIPT = """
kernel <- switch(method,
  svmLinear = kernlab::vanilladot(),
  svmPoly = kernlab::polydot(grid$degree, grid$scale, 1),
  svmRadial = kernlab::rbfdot(grid$sigma))
set.seed(3)
fit <- do.call(kernlab::ksvm, c(list(as.matrix(x), y, kernel = kernel, C = grid$C), arguments))
new <- as.matrix(x[1:12, , drop = FALSE]) * 1.01
list(
  after = runif(1), text = capture.output(fit), b = fit@b, obj = fit@obj,
  SVindex = fit@SVindex - 1, coef = head(unlist(fit@coef), 60),
  decision = unname(kernlab::predict(fit, new, type = "decision")),
  prob = if (isTRUE(arguments$prob.model)) unname(kernlab::predict(fit, new, "probabilities"))
)"""


def train_emulated_svm(x, y, method, grid, **arguments):
    """Return a fit whose final model was fitted from seed 3, emulating kernlab's bugs."""
    with emulate(caret="7.0-1"):
        fit = train(x, y, method, tuneGrid=grid, trControl=trainControl("none"), **arguments)
        set_seed(3)
        return fit.update(grid)


def iterate_ksvm_stages(r, x, y, method, grid, **arguments):
    """Yield each stage's name, actual value and expected value."""
    r_arguments = {
        name.replace("_", "."): pd.Series(value) if isinstance(value, dict) else value
        for name, value in arguments.items()
    }
    expected = r(KSVM_SCRIPT, x=x, y=y, method=method, grid=grid, arguments=r_arguments)
    fit = train_emulated_svm(x, y, method, grid, **arguments)
    model, newdata = fit.finalModel, x.head(12) * 1.01
    yield "generator", runif(1), expected["after"]
    yield "support vectors", model.SVindex, expected["SVindex"]
    yield "coefficients", np.hstack(model.coef)[:60], expected["coef"]
    yield "b and obj", [model.b, model.obj], [expected["b"], expected["obj"]]
    yield "decision values", model.decision_values(newdata).to_numpy(), expected["decision"]
    if expected["prob"] is not None:
        probabilities = expected["prob"].clip(0)
        yield (
            "probabilities",
            fit.predict(newdata, "prob"),
            probabilities / probabilities.sum(axis=1)[:, None],
        )
    yield "printout", str(model).split("\n"), expected["text"]


RADIAL, POLY = {"sigma": 0.05, "C": 4.0}, {"degree": 4, "scale": 0.01, "C": 2.0}
UNORDERED_WEIGHTS = {"virginica": 4.0, "setosa": 0.5, "versicolor": 1.0}
KSVM_CASES = {
    "many classes": ("Vowel", "svmRadial", RADIAL, {}),
    "coupling": ("Glass", "svmRadial", RADIAL, {"prob_model": True}),
    "row cache": ("Vehicle", "svmPoly", POLY, {"cache": 0.1}),
    "row cache in regression": ("BloodBrain", "svmRadial", RADIAL, {"cache": 0}),
    "long path": ("Vehicle", "svmLinear", {"C": 20.0}, {}),
    "no shrinking": ("Sonar", "svmLinear", {"C": 5.0}, {"shrinking": False, "prob_model": True}),
    "unscaled": ("Sonar", "svmPoly", POLY, {"scaled": False, "fit": False}),
    "partly scaled": ("mtcars", "svmRadial", RADIAL, {"scaled": [True] * 6 + [False] * 4}),
    "cross": ("iris", "svmRadial", RADIAL, {"cross": 5, "prob_model": True}),
    "cross in regression": ("mtcars", "svmPoly", POLY, {"cross": 4, "epsilon": 0.2}),
    "misassigned weights": ("iris", "svmRadial", RADIAL, {"class_weights": UNORDERED_WEIGHTS}),
}


@pytest.mark.parametrize("case", KSVM_CASES)
def test_ksvm_matches_r(case, r, assert_matches_r):
    name, method, grid, arguments = KSVM_CASES[case]
    x, y = load_xy(name)
    for stage, *actual_and_expected in iterate_ksvm_stages(
        r, x.select_dtypes("number"), y, method, grid, **arguments
    ):
        assert_matches_r(method, f"ksvm: {stage}", *actual_and_expected)


def test_ksvm_inverts_weighted_probabilities_of_unsorted_levels(r, assert_matches_r):
    x, y = load_xy("Sonar")
    y, weights = y.cat.reorder_categories(["R", "M"]), {"R": 2.0, "M": 1.0}
    stages = iterate_ksvm_stages(
        r, x, y, "svmRadial", RADIAL, class_weights=weights, prob_model=True
    )
    for stage, *actual_and_expected in stages:
        assert_matches_r("svmRadial", f"ksvm: {stage}", *actual_and_expected)


@pytest.mark.parametrize("name", ["Sonar", "iris", "gasoline"])
def test_sigest_matches_r(name, r, assert_matches_r):
    x = load_xy(name)[0].to_numpy(float)
    set_seed(5)
    actual = sigest(x).to_numpy()
    assert_matches_r(
        "svmRadial", "sigest", actual, r("set.seed(5); unname(kernlab::sigest(x))", x=x), 0
    )


@pytest.mark.live
@settings(max_examples=20)
@given(
    seed=st.integers(0, 10_000),
    shape=st.tuples(st.integers(30, 120), st.sampled_from([1, 3, 15, 140])),
    class_count=st.sampled_from([0, 2, 3, 5]),
    model=st.sampled_from([("svmLinear", {"C": 0.7}), ("svmPoly", POLY), ("svmRadial", RADIAL)]),
    cache=st.sampled_from([0, 0.01, 40]),
    tied=st.booleans(),
)
def test_ksvm_on_random_data_matches_r(seed, shape, class_count, model, cache, tied, r):
    random = np.random.default_rng(seed)
    values = random.normal(size=shape)
    values = values.round()[random.integers(len(values), size=len(values))] if tied else values
    x, y = pd.DataFrame(values).add_prefix("x"), values[:, 0] + random.normal(size=len(values))
    y = pd.Series(pd.qcut(y, class_count, labels=list("abcde")[:class_count]) if class_count else y)
    for stage, *actual_and_expected in iterate_ksvm_stages(
        r, x, y, *model, cache=cache, prob_model=class_count > 0
    ):
        assert compute_max_difference(*actual_and_expected) <= 1e-8, stage


def train_in_r(name, method, grid, **arguments):
    """Return R's final model, its outputs, a caretpy fit that supplies the schema, and `x`."""
    x, y = load_xy(name)
    saved, *answers = run_r(
        """fit <- do.call(train, c(list(x, y, method, tuneGrid = as.data.frame(grid),
          trControl = trainControl("none")), arguments))
        list(fit$finalModel, predict(fit, x), capture.output(fit$finalModel),
          if (length(arguments$prob.model)) unname(as.matrix(predict(fit, x, type = "prob"))))""",
        x=x, y=y, method=method, grid=grid, arguments=arguments,
    ).values  # fmt: skip
    python_fit = train(x, y, method, tuneGrid=grid, trControl=trainControl("none"))
    return saved, [to_python(answer) for answer in answers], python_fit, x


def import_model(saved, python_fit):
    x, y = python_fit.data.x, python_fit.data.y
    return convert_final_model(saved, x.names, x.factors, y.levels, python_fit.bestTune)


@pytest.mark.live
@pytest.mark.parametrize(
    ("name", "method", "grid", "arguments"),
    [
        ("Glass", "svmRadial", RADIAL, {"prob.model": True}),
        ("iris", "svmLinear", {"C": 1.0}, {"scaled": [True, False, True, True], "fit": False}),
        ("Sonar", "svmPoly", POLY, {"scaled": False, "cross": 3}),
        ("mtcars", "svmRadialCost", {"C": 2.0}, {}),
    ],
)
def test_imported_model_matches_r(name, method, grid, arguments, assert_matches_r):
    saved, (predicted, printout, probabilities), python_fit, x = train_in_r(
        name, method, grid, **arguments
    )
    fit = replace(python_fit, finalModel=import_model(saved, python_fit))
    assert_matches_r(method, "saved in R: predictions", fit.predict(x), predicted)
    assert_matches_r(method, "saved in R: printout", str(fit.finalModel).split("\n"), printout)
    if probabilities is not None:
        assert_matches_r(method, "saved in R: probabilities", fit.predict(x, "prob"), probabilities)


@pytest.mark.live
def test_importing_a_damaged_model_raises():
    saved, _, python_fit, _ = train_in_r("iris", "svmRadial", RADIAL)
    damage = {
        "b": RObject("double", [1.0]),
        "nclass": RObject("integer", [4]),
        "coef": RObject("list", [RObject("double", [1.0])] * 3),
        "xmatrix": RObject("list", []),
        "kernelf": RObject("closure"),
        "type": RObject("character", ["nu-svc"]),
    }
    for slot, value in damage.items():
        with pytest.raises(ValueError, match="saved SVM"):
            import_model(replace(saved, attributes=saved.attributes | {slot: value}), python_fit)
