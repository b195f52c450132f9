import numpy as np
import pandas as pd
import pytest

from caretpy import rnorm, runif, train, trainControl, twoClassSummary
from caretpy.methods.bayes.fitted import FAST_PATH_VALUE_COUNT
from caretpy.rcompat import sums
from caretpy.rcompat.density import compute_bandwidths, estimate_densities
from tests.support.cases import Case, build_parity_test, load_cached_data, load_xy

ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
PROBS = {"classProbs": True}
GRID = {"usekernel": [True, False], "adjust": [2, 0.5], "laplace": [1, 0]}


def select_binary_columns(frame):
    return frame.iloc[:300, [*range(16), -1]]


test_train = build_parity_test(
    [
        Case("Sonar", "naive_bayes", metric="ROC", control=ROC),
        Case("iris", "naive_bayes", tuneGrid=GRID, prior=[1, 2, 5], control={"method": "boot"}),
        Case("HouseVotes84:missing", "naive_bayes", tuneGrid=GRID, control=PROBS),
        Case("scat:mixed", "naive_bayes", control=PROBS),
        Case("GermanCredit:binary", "naive_bayes", prepare=select_binary_columns, control=PROBS),
        Case("Glass:constant", "naive_bayes", control={"search": "random"}),
        Case("oil:rare", "naive_bayes", emulated=True),
    ]
)


def train_once(x, y, usekernel=False, laplace=0, **arguments):
    grid = {"usekernel": usekernel, "laplace": laplace, "adjust": 1}
    return train(x, y, "naive_bayes", tuneGrid=grid, trControl=trainControl("none"), **arguments)


def test_density_matches_r_bit_for_bit(r, assert_matches_r):
    columns = [rnorm(60), runif(60) > 0.9, np.full(60, -3), np.zeros(60), rnorm(60) / rnorm(60)]
    x = np.column_stack(columns)
    x[:5, 0] = np.nan
    expected = r("apply(x, 2, function(column) density(column, na.rm = TRUE)$y)", x=x)
    densities = estimate_densities(x, compute_bandwidths(x, sums.compute_sd(x)))[1].T
    assert_matches_r("naive_bayes", "density", densities, expected, 0)


@pytest.mark.parametrize("usekernel", [False, True])
def test_final_model_with_boolean_text_and_missing_values(usekernel, r, assert_matches_r):
    x, y = load_xy("scat", complete=False)
    x = x[["Month", "Diameter", "Site", "ropey", "Mass", "d13C", "Age"]]
    x = x.assign(ropey=x["ropey"] == 1, Site=x["Site"].astype(str))
    expected = r(
        """grid <- data.frame(laplace = 0.5, usekernel = usekernel, adjust = 1)
        fit <- train(x, y, "naive_bayes", tuneGrid = grid, trControl = trainControl("none"))
        list(prob = unname(as.matrix(predict(fit, x, type = "prob"))),
             text = capture.output(print(fit$finalModel)))""",
        x=x,
        y=y,
        usekernel=usekernel,
    )
    fit = train_once(x, y, usekernel, laplace=0.5)
    assert_matches_r("naive_bayes", "probabilities", fit.predict(x, type="prob"), expected["prob"])
    assert str(fit.finalModel).split("\n") == list(expected["text"])
    assert list(fit.finalModel.tables) == list(x)


@pytest.mark.live
def test_fast_path_matches_r_on_constant_offset_missing_and_outlying_values(r, assert_matches_r):
    generator = np.random.default_rng(1)
    y = pd.Series(pd.Categorical(np.resize(["a", "b", "c"], 9000)))
    x = pd.DataFrame(generator.normal(size=(9000, 7)) + y.cat.codes.to_numpy()[:, None] / 3)
    x[0], x[1], x[2] = 0.1, x[1] + 1e9, x[2].mask(x[3] > 2)
    x[3], x[4] = x[3].mask(y == "a", 0.3), 1.0 * (x[4] > 0)
    x = x.add_prefix("x").assign(kind=pd.Categorical(generator.choice(["u", "v"], 9000)))
    new = x[:200].assign(x5=np.linspace(30, 45, 200), x3=np.resize([0.3, 0.33, 1], 200))
    new = pd.concat([new, x[:200]], ignore_index=True)
    expected = r(
        """grid <- data.frame(laplace = 0, usekernel = FALSE, adjust = 1)
        fit <- train(x, y, "naive_bayes", tuneGrid = grid, trControl = trainControl("none"))
        unname(as.matrix(predict(fit, new, type = "prob")))""",
        x=x,
        y=y,
        new=new,
    )
    fit = train_once(x, y)
    assert fit.finalModel.gaussians.n.sum() >= FAST_PATH_VALUE_COUNT
    assert_matches_r("naive_bayes", "probabilities", fit.predict(new, type="prob"), expected)


@pytest.mark.parametrize("usekernel", [False, True])
def test_class_with_too_few_values_uses_pooled_distribution(usekernel):
    x, y = load_xy("iris")
    x = x.assign(half=np.where(y == "setosa", np.nan, x.iloc[:, 0]), empty=np.nan)
    fit = train_once(x, y, usekernel)
    assert (fit.predict(x) == y).mean() > 0.9
    assert np.allclose(fit.predict(x.fillna(5.0), type="prob").sum(axis=1), 1)
    assert "too few values" in fit.differences[0]


def test_class_with_all_missing_factor_is_predicted():
    soybean = load_cached_data("Soybean")
    fit = train_once(soybean.drop(columns="Class"), soybean["Class"])
    assert (fit.predict(soybean) == soybean["Class"]).mean() > 0.9


def test_all_missing_row_predicts_prior():
    x, y = load_xy("iris")
    missing_row = pd.DataFrame(np.nan, [0], x.columns)
    probabilities = train_once(x, y, prior=[0, 1, 3]).predict(missing_row, type="prob")
    assert np.allclose(probabilities, [[0, 0.25, 0.75]])


def test_zero_bandwidth_raises():
    with pytest.raises(ValueError, match="`adjust`"):
        train(*load_xy("iris"), "naive_bayes", tuneGrid=GRID | {"adjust": 0})
