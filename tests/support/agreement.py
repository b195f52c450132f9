"""Fixtures that assert agreement with R, and record it for the parity report."""

import pytest

from caretpy.parity.comparison import TOLERANCE, compute_max_difference
from tests.support.reference import get_answer_caret_version
from tests.support.report import write_report

_measurements = []


def pytest_addoption(parser):
    parser.addoption("--parity-report", action="store_true", help="rewrite parity_reports/")


@pytest.fixture
def record_parity(request):
    def record(subject, stage, difference, tolerance, cause):
        assert tolerance <= TOLERANCE or cause, "a tolerance above 1e-8 needs a stated cause"
        measurement = {
            "subject": subject,
            "stage": stage,
            "case": request.node.name,
            "caret": get_answer_caret_version(request.node),
            "difference": difference,
            "tolerance": tolerance,
            "cause": cause if tolerance > TOLERANCE else None,
        }
        request.node.user_properties.append(("agreement", measurement))

    return record


@pytest.fixture
def assert_matches_r(record_parity):
    """Return ``assert_matches_r(subject, stage, actual, expected, tolerance=1e-8, cause=None)``.

    The subject is a method or a function. See `compute_max_difference` for what can be compared.
    """

    def check(subject, stage, actual, expected, tolerance=TOLERANCE, cause=None):
        difference = compute_max_difference(actual, expected)
        record_parity(subject, stage, difference, tolerance, cause)
        assert difference <= tolerance, (
            f"{stage} differs by {difference}:\n{actual}\nR:\n{expected}"
        )

    return check


def pytest_runtest_logreport(report):
    if report.when == "call":
        _measurements.extend(value for key, value in report.user_properties if key == "agreement")


def pytest_sessionfinish(session):
    if session.config.getoption("parity_report") and not hasattr(session.config, "workerinput"):
        write_report(_measurements)
