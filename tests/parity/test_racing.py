"""Adaptive resampling against caret, from the seed."""

import pytest

from caretpy import twoClassSummary, verify
from caretpy.tuning.race import REPEATED_RESAMPLE
from tests.support.cases import Case, check_fit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CV = {"method": "adaptive_cv", "number": 4, "repeats": 2}
BOOT = {"method": "adaptive_boot", "number": 9}
LGOCV = {"method": "adaptive_LGOCV", "number": 9}
ALL_DETAILS = {"returnResamp": "all", "savePredictions": "all"}
ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
# As text, which orders the fits and so their draws, 16 precedes 4 and 0.1 precedes 1e-04.
SVM_GRID = {"sigma": [0.1, 1e-4], "C": [0.5, 4, 16]}


def take_last_columns(frame):
    return frame.iloc[:, -9:]


def build_case(name, method, scheme, adaptive, control=None, **arguments):
    prepare = take_last_columns if name.startswith("Sonar") else None
    control = scheme | {"adaptive": {"min": 3} | adaptive} | (control or {})
    return Case(name, method, control=control, prepare=prepare, **arguments)


def parametrize_cases(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: f"{case.method}-{case.name}")


GLS_CASES = [
    build_case("Sonar", "svmRadial", CV, {}, ROC, metric="ROC", tuneGrid=SVM_GRID),
    build_case("Sonar", "knn", BOOT, {"alpha": 0.2}, ALL_DETAILS | {"sampling": "down"}),
    build_case("mtcars", "rf", LGOCV, {"complete": False}, ntree=10, formula=True),
    build_case("mtcars", "knn", CV, {}, {"search": "random"}, preProcess="scale", tuneLength=6),
]
SUBMODEL_CASES = [
    build_case("mtcars", "pls", BOOT, {"alpha": 0.3}, ALL_DETAILS, tuneLength=6),
    build_case("Sonar", "rpart", CV, {"alpha": 0.2}, ALL_DETAILS, tuneLength=6, weighted=True),
]
BRADLEY_TERRY_CASES = [
    build_case("Sonar", "svmRadial", CV, {"method": "BT"}, ROC, metric="ROC", tuneGrid=SVM_GRID),
    build_case("mtcars", "pls", LGOCV, {"method": "BT", "min": 5}, ALL_DETAILS, tuneLength=6),
]
# Pruning changes none of these trees, so one candidate is left for caret's test.
EQUAL_TREES = {"tuneGrid": {"cp": [0.001, 0.002, 0.003]}}
FAILING_CASES = [
    build_case("iris:gls", "rpart", BOOT, {}, ALL_DETAILS, **EQUAL_TREES),
    build_case("iris:BT", "rpart", BOOT, {"method": "BT"}, ALL_DETAILS, **EQUAL_TREES),
]


@parametrize_cases(GLS_CASES)
def test_gls_race(case, r, record_parity):
    case.check(False, r, record_parity)


@pytest.mark.caret("7.1-0")
@parametrize_cases(SUBMODEL_CASES)
def test_race_of_submodels(case, r, record_parity):
    case.check(False, r, record_parity)


@pytest.mark.caret("7.1-0")
@pytest.mark.r_packages("BradleyTerry2")
@parametrize_cases(BRADLEY_TERRY_CASES)
def test_bradley_terry_race(case, r, record_parity):
    case.check(False, r, record_parity)


@pytest.mark.caret("7.1-0")
@pytest.mark.r_packages("BradleyTerry2")
@parametrize_cases(FAILING_CASES)
def test_only_emulation_counts_a_resample_twice(case, r, record_parity):
    (emulated, newdata), corrected = case.fit(False, "7.1-0"), case.fit(False)[0]
    check_fit(emulated, newdata, r, record_parity)
    keys = ["cp", "Resample"]
    assert emulated.resample.duplicated(keys).any()
    assert not corrected.resample.duplicated(keys).any()
    assert corrected.results[".B"].tolist() == corrected.resample.groupby("cp").size().tolist()
    assert corrected.results[".B"].max() == BOOT["number"]
    assert corrected.differences == [REPEATED_RESAMPLE]


@pytest.mark.live
def test_verify_repeats_a_race():
    verification = verify(GLS_CASES[-1].fit(False)[0])
    assert verification.passed, verification
