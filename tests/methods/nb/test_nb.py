import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from caretpy import emulate, train, trainControl, twoClassSummary
from caretpy.methods.nb.methods import MISSING_VALUES, POOLED_DISTRIBUTION, UNDERFLOW
from tests.parity.test_selection import check_selection, load_subset
from tests.support.cases import Case, build_parity_test, load_xy
from tests.support.corrections import NO_RESAMPLING, THREE_FOLDS
from tests.support.final_models import train_in_both

pytestmark = [pytest.mark.r_packages("klaR"), pytest.mark.filterwarnings("ignore::UserWarning")]

PROBABILITIES = {"classProbs": True, "savePredictions": "all"}
ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
GAUSSIAN = {"fL": 0, "usekernel": False, "adjust": 1}

test_train = build_parity_test(
    [
        Case("iris", "nb", control=PROBABILITIES | {"method": "boot"}, prior=[5, 2, 3]),
        Case("Sonar", "nb", metric="ROC", control=ROC, prepare=lambda frame: frame.iloc[:, 40:]),
        Case("HouseVotes84", "nb", tuneGrid=GAUSSIAN | {"fL": [0, 2]}, control=PROBABILITIES),
        # Candidates with `adjust` = 0, or with a zero variance, fail in both.
        Case("Glass", "nb", tuneGrid={"usekernel": [True, False], "fL": 0, "adjust": [0, 0.5, 2]}),
        Case("scat", "nb", prepare=lambda frame: frame.dropna(), control=PROBABILITIES),
    ]
)


@pytest.mark.parametrize("usekernel", [False, True])
def test_final_model_matches_klar(usekernel, r, assert_matches_r, tmp_path):
    x, y = load_xy("scat")
    x, grid = x[["Site", "Length", "Month", "d13C"]], GAUSSIAN | {"fL": 1, "usekernel": usekernel}
    fields = """list(
      apriori = as.vector(model$apriori), factor = unname(unclass(model$tables$Month)),
      numeric = if (model$usekernel) model$tables$Length[[2]]$y else unname(model$tables$Length))"""
    fits, expected = train_in_both(r, assert_matches_r, tmp_path, fields, x, y, "nb", grid)
    for model in (fit.finalModel for fit in fits):
        table = model.tables["Length"]
        numeric = table[model.levels[1]].y if usekernel else table.to_numpy()
        assert_matches_r("nb", "apriori", model.apriori.to_numpy(), expected["apriori"])
        assert_matches_r("nb", "tables", numeric, expected["numeric"])
        assert_matches_r("nb", "tables", model.tables["Month"].to_numpy(), expected["factor"])
        assert model.varnames == list(x)
        assert "$tables$Month" in str(model)


def test_probabilities_do_not_underflow():
    x, y = load_xy("iris")
    x = pd.concat([x * 1e6] * 20, axis=1, ignore_index=True)
    arguments = {"tuneGrid": GAUSSIAN, "trControl": trainControl("cv", 3, classProbs=True)}
    fit, unscaled = train(x, y, "nb", **arguments), train(x.iloc[:, :4] / 1e6, y, "nb", **arguments)
    assert UNDERFLOW in fit.differences
    assert not unscaled.differences
    assert_allclose(fit.predict(x, "prob").sum(axis=1), 1)
    with emulate(caret="7.1-0"):
        emulated = train(x, y, "nb", tuneGrid=GAUSSIAN, trControl=NO_RESAMPLING)
        assert emulated.predict(x, "prob").isna().all(axis=None)


def test_missing_numeric_values_are_skipped():
    x, y = load_xy("iris")
    x = x.mask(np.eye(*x.shape, dtype=bool))
    fit = train(x, y, "nb", tuneGrid=GAUSSIAN, trControl=NO_RESAMPLING)
    assert list(fit.differences) == [MISSING_VALUES]
    assert_allclose(
        fit.finalModel.tables["Sepal.Width"]["mean"], x["Sepal.Width"].groupby(y).mean()
    )


def test_class_of_one_row_uses_the_pooled_distribution():
    x, y = load_xy("iris")
    fit = train(x[:101], y[:101], "nb", tuneGrid=GAUSSIAN, trControl=NO_RESAMPLING)
    assert list(fit.differences) == [POOLED_DISTRIBUTION]


def test_zero_variance_error_names_the_column():
    x, y = load_xy("iris")
    with pytest.raises(Exception, match="'flag' have zero variance"):
        train(x.assign(flag=1.0), y, "nb", tuneGrid=GAUSSIAN, trControl=THREE_FOLDS)


@pytest.mark.parametrize(
    ("selector", "name", "control", "arguments"),
    [
        ("rfe", "Sonar", {"saveDetails": True}, {"sizes": [1, 3]}),
        ("rfe", "iris", {"rerank": True, "method": "boot"}, {"sizes": [2, 3], "adjust": 2}),
        ("sbf", "Vehicle", {"saveDetails": True}, {}),
        ("sbf", "Sonar", {"method": "LGOCV"}, {}),
    ],
    ids=["rfe-Sonar", "rfe-iris", "sbf-Vehicle", "sbf-Sonar"],
)
def test_function_set_matches_caret(selector, name, control, arguments, r, assert_matches_r):
    functions, (x, y) = "nbFuncs" if selector == "rfe" else "nbSBF", load_subset(name, step=2)
    check_selection(r, assert_matches_r, selector, functions, x, y, control, **arguments)
