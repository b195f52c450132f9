"""`r_model` beside caret's own `train`, from the seed alone."""

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from caretpy import predictors, r_model, set_seed, varImp
from caretpy.parity.request import build_train_request, read_r_script
from caretpy.runtime.blas_limit import single_threaded_blas
from tests.support.cases import Case

pytestmark = pytest.mark.live

PROBABILITIES = {"classProbs": True, "savePredictions": "all"}
RANDOM = {"search": "random"}


def keep_columns(*names):
    return lambda frame: frame[[*names, frame.columns[-1]]]


def build_case(name, method, control=None, **arguments):
    return Case(name, method, control={"number": 2, **(control or {})}, **arguments)


SONAR = keep_columns("V9", "V11", "V36")
CARS = {"outcome": "mpg", "prepare": keep_columns("wt", "hp", "qsec")}
CASES = [
    build_case("iris", "ctree", PROBABILITIES),
    build_case("iris:ties", "ctree2", formula=True),
    build_case("iris:factor", "ctree", seed=2,
               prepare=lambda frame: frame.assign(size=np.where(frame.index % 3, "b", "a"))),
    build_case("mtcars", "cforest", tuneLength=2, **CARS),
    build_case("mtcars:oob", "cforest", {"method": "oob", "number": None, "savePredictions": False},
               tuneGrid={"mtry": [2]}, **CARS),
    build_case("Sonar", "gam", PROBABILITIES, prepare=keep_columns("V11"), formula=True),
    build_case("mtcars", "gamSpline", **CARS),
    build_case("mtcars:after_gamSpline", "gam", outcome="mpg", prepare=keep_columns("wt")),
    build_case("iris", "mda", PROBABILITIES, tuneLength=2, iter=3),
    build_case("iris", "pda", RANDOM, preProcess=["center", "scale"]),
    build_case("iris", "pam", PROBABILITIES),
    build_case("iris", "lda2", PROBABILITIES,
               prior={"setosa": 0.2, "versicolor": 0.2, "virginica": 0.6}),
    build_case("mtcars", "enet", formula=True, **CARS),
    build_case("mtcars", "rlm", RANDOM, tuneLength=4, weighted=True, wt_method="case", **CARS),
    build_case("mtcars", "glm.nb", outcome="mpg", formula="hp ~ wt", tuneLength=3),
    build_case("mtcars", "ppr", {"selectionFunction": "oneSE"}, **CARS),
    build_case("Sonar", "svmLinearWeights", PROBABILITIES, prepare=SONAR, tuneLength=2),
    build_case("Sonar", "C5.0", {"sampling": "down"}, prepare=SONAR, tuneLength=2),
    build_case("Sonar", "rpartCost", prepare=SONAR, tuneLength=2),
]  # fmt: skip


@pytest.fixture(autouse=True)
def _run_serially():
    with joblib.parallel_config(n_jobs=1), single_threaded_blas:  # in caret's run too
        yield


def bind_r_model(case):
    bound = Case(case.name, None)
    vars(bound).update(vars(case), method=r_model(case.method))
    return bound


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.method}-{case.name}")
def test_every_stage_matches_caret(case, r):
    bind_r_model(case).check(False, r, lambda *_: None)


@pytest.mark.parametrize(
    "case",
    [
        build_case("mtcars", "cforest", tuneLength=1, **CARS),
        build_case("iris", "pam", tuneLength=6),
    ],
    ids=lambda case: case.method,
)
def test_importance_and_predictors_match_caret(case, r):
    fit, newdata = bind_r_model(case).fit(False)
    code = """
    set.seed(5)
    list(scores = as.matrix(varImp(fit, scale = FALSE)$importance), predictors = predictors(fit))
    """
    script = read_r_script("train.R", fit.modelInfo) + code
    expected = r(script, request=build_train_request(fit, newdata))
    set_seed(5)
    actual = varImp(fit, scale=False).importance
    assert_array_equal(actual, expected["scores"])
    assert actual.index.tolist() == expected["scores"].index.tolist()
    assert actual.columns.tolist() == expected["scores"].columns.tolist()
    assert predictors(fit) == list(expected["predictors"])
