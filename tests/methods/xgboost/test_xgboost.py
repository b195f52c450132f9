"""Parity of the xgboost family with caret 7.1-0, as earlier versions cannot run xgboost 3."""

import numpy as np
import pandas as pd
import pytest
import xgboost

from caretpy import (
    emulate,
    mnLogLoss,
    predictors,
    train,
    trainControl,
    twoClassSummary,
    varImp,
)
from tests.methods.xgboost.settings import DART, LINEAR, TREE
from tests.support.cases import Case, check_fit, load_xy
from tests.support.corrections import NO_RESAMPLING

pytestmark = [pytest.mark.caret("7.1-0"), pytest.mark.filterwarnings("ignore::UserWarning")]

R_XGBOOST = "3.2.0"
requires_r_version = pytest.mark.skipif(
    xgboost.__version__ != R_XGBOOST,
    reason=f"the answers depend on the version: R has xgboost {R_XGBOOST}, and Python has "
    f"{xgboost.__version__}",
)

SAMPLED = {"nrounds": [4, 9], "subsample": 0.7, "colsample_bytree": 0.6}
TREE_GRID = TREE | SAMPLED | {"max_depth": [3, 1], "eta": [0.4, 0.1]}
DART_GRID = DART | SAMPLED | {"skip_drop": [0.6, 0.1]}
LINEAR_GRID = LINEAR | {"nrounds": [3, 7], "alpha": [0.5, 0]}
PROBABILITIES = {"classProbs": True, "savePredictions": "all"}
ROC = PROBABILITIES | {"summaryFunction": twoClassSummary}
LOG_LOSS = PROBABILITIES | {"summaryFunction": mnLogLoss}
TWO_FOLDS, RANDOM = {"number": 2}, {"number": 2, "search": "random"}


def build_case(name, method, grid=None, *, emulated=False, **arguments):
    """With `emulated`, caret's number is wrong for this call, and so is compared under emulate."""
    tuning = {} if grid is None else {"tuneGrid": grid}
    return Case(name, method, emulated=emulated, nthread=1, **tuning, **arguments)


def parametrize_cases(cases, fold_modes=("seed", "folds")):
    return pytest.mark.parametrize(
        ("case", "given_folds"),
        [
            pytest.param(case, mode == "folds", id=f"{case.method}-{case.name}-{mode}")
            for case in cases
            for mode in fold_modes
        ],
    )


DATA_SETS = {
    "Sonar": {"control": ROC},
    "iris": {"control": LOG_LOSS, "weighted": True},
    "Glass": {},  # six classes, some rare
    "Servo": {"formula": True},  # only factors, and so many ties
    "airquality": {"outcome": "Ozone"},  # missing values
    "gasoline": {"control": TWO_FOLDS},  # more columns than rows
}


@requires_r_version
@parametrize_cases(
    build_case(name, method, grid, emulated=method == "xgbDART", **arguments)
    for method, grid in [("xgbTree", TREE_GRID), ("xgbLinear", LINEAR_GRID), ("xgbDART", DART_GRID)]
    for name, arguments in DATA_SETS.items()
)
def test_real_data_match_caret(case, given_folds, r, record_parity):
    case.check(given_folds, r, record_parity)


@requires_r_version
@parametrize_cases(
    [
        build_case("mtcars:default", "xgbTree", tuneLength=2, control=TWO_FOLDS),
        build_case("mtcars:default", "xgbLinear", tuneLength=3, control=TWO_FOLDS),
        build_case("mtcars:default", "xgbDART", tuneLength=1, control=TWO_FOLDS),
        build_case("mtcars:random", "xgbTree", tuneLength=3, control=RANDOM),
        build_case("mtcars:random", "xgbLinear", tuneLength=3, control=RANDOM, emulated=True),
        build_case("mtcars:random", "xgbDART", tuneLength=2, control=RANDOM, seed=27),
        build_case("iris:ties", "xgbTree", TREE_GRID | {"gamma": [900, 800], "alpha": [1, 0]}),
        build_case("iris:ties", "xgbDART", DART_GRID | {"gamma": [900, 800]}, emulated=True),
        build_case("iris:ties", "xgbLinear", LINEAR_GRID | {"alpha": [900, 800], "lambda": [1, 0]}),
        build_case("iris:sampled", "xgbLinear", LINEAR_GRID, subsample=0.6, max_depth=2),
        build_case(
            "iris:gblinear", "xgbLinear", LINEAR | {"eta": 0.5}, booster="gblinear",
            control=PROBABILITIES,
        ),
        build_case("mtcars:gblinear", "xgbLinear", LINEAR_GRID, booster="gblinear", emulated=True),
        build_case(
            "Sonar:logitraw", "xgbTree", TREE_GRID, objective="binary:logitraw", control=ROC,
            emulated=True,
        ),
        build_case(
            "Sonar:options", "xgbTree", TREE_GRID, scale_pos_weight=2.5, max_delta_step=1,
            colsample_bylevel=0.8, colsample_bynode=0.7, num_parallel_tree=2, max_bin=16,
            grow_policy="lossguide", max_leaves=5, base_score=0.3, control=PROBABILITIES,
        ),
        build_case(
            "mtcars:constraints", "xgbTree", TREE_GRID, monotone_constraints=[-1, 1] * 5,
            interaction_constraints=[[0, 1], [2, 3, 4]], tree_method="exact",
        ),
        build_case(
            "mtcars:dropout", "xgbDART", DART, sample_type="weighted", normalize_type="forest",
            one_drop=True, tree_method="approx",
        ),
        *(
            build_case(f"mtcars:{objective[4:]}", "xgbTree", TREE, objective=objective, **arguments)
            for objective, arguments in {
                "reg:gamma": {},
                "reg:tweedie": {"tweedie_variance_power": 1.2},
                "reg:absoluteerror": {},
                "reg:squaredlogerror": {},
                "reg:quantileerror": {"quantile_alpha": 0.8},
                "reg:pseudohubererror": {"huber_slope": 20},
            }.items()
        ),
        build_case("mtcars:poisson", "xgbTree", TREE, objective="count:poisson"),
    ],
    fold_modes=["seed"],
)  # fmt: skip
def test_grids_and_arguments_match_caret(case, given_folds, r, record_parity):
    case.check(given_folds, r, record_parity)


def test_unsampled_fit_matches_caret_with_any_version(r, record_parity):
    x, y = load_xy("Sonar")
    control = trainControl("cv", 3, **PROBABILITIES)
    grid = TREE | {"nrounds": [3, 6]}
    fit = train(x, y, "xgbTree", trControl=control, tuneGrid=grid, nthread=1, seed=1)
    check_fit(fit, x.head(20), r, record_parity)


@requires_r_version
@pytest.mark.parametrize(
    ("method", "name", "grid", "arguments"),
    [
        ("xgbTree", "Sonar", TREE | {"nrounds": 30, "max_depth": 4, "subsample": 0.8}, {}),
        ("xgbDART", "iris", DART, {}),
        ("xgbLinear", "mtcars", LINEAR, {}),
        ("xgbLinear", "mtcars", LINEAR, {"booster": "gblinear"}),
    ],
    ids=["xgbTree", "xgbDART", "xgbLinear", "gblinear"],
)
def test_final_model_matches_r(method, name, grid, arguments, r, assert_matches_r):
    x, y = load_xy(name)
    code = """set.seed(1)
    fit <- do.call(train, c(list(x, y, method, tuneGrid = grid, nthread = 1,
                                 trControl = trainControl("none")), arguments))
    list(importance = varImp(fit, scale = FALSE)$importance, predictors = predictors(fit),
         table = as.data.frame(xgboost::xgb.importance(model = fit$finalModel)),
         printout = grep("^#", capture.output(print(fit$finalModel)), value = TRUE),
         seed = attr(fit$finalModel, "params")$seed)"""
    expected = r(code, x=x, y=y, method=method, grid=pd.DataFrame([grid]), arguments=arguments)
    with emulate(caret="7.1-0"):
        fit = train(x, y, method, tuneGrid=grid, trControl=NO_RESAMPLING, seed=1, **arguments)
        importance = varImp(fit, scale=False).importance
    assert list(importance.index) == list(expected["importance"].index)
    assert_matches_r(method, "importance", importance["Overall"], expected["importance"]["Overall"])
    assert list(predictors(fit)) == list(expected["predictors"])
    table = fit.finalModel.importance()
    assert list(table) == list(expected["table"])
    assert list(table["Feature"]) == list(expected["table"]["Feature"])
    np.testing.assert_allclose(table.iloc[:, 1:], expected["table"].iloc[:, 1:], rtol=1e-12)
    assert str(fit.finalModel).splitlines() == list(expected["printout"])
    assert fit.finalModel.params["seed"] == expected["seed"][0]
