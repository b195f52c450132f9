"""A parity case for `train` is declared once, and run from the seed alone and on given folds."""

import warnings
from contextlib import nullcontext
from functools import cache

import numpy as np
import pytest

from caretpy import createFolds, data, emulate, set_seed, train, trainControl
from caretpy.parity.comparison import TOLERANCE, compare, compare_fits, list_failed_stages
from caretpy.parity.request import build_train_request, read_r_script
from caretpy.rcompat.emulation import REFERENCE_CARET
from caretpy.rcompat.session import activate_stream
from tests.support.reference import PINNED_CARET

HOLDOUT_INTERVAL = 8  # every eighth row is held out for comparing the final model's predictions

load_cached_data = cache(data)


def load_xy(name, outcome=None, complete=True):
    """Return a data set's predictors and one of its outcomes (by default the last)."""
    frame = load_cached_data(name)
    outcomes = frame.attrs["outcomes"]
    frame = frame.dropna() if complete else frame
    return frame.drop(columns=outcomes), frame[outcome or outcomes[-1]]


def load_sonar_task(task):
    """Return six predictors of Sonar, and its classes or a numeric outcome, according to `task`."""
    x, y = load_xy("Sonar")
    return x.iloc[:, 8:14], y if task == "classification" else x["V15"]


class Case:
    """One call of `train` on a real data set.

    Args:
        name: The data set, with an optional tag after a colon to tell cases apart.
        outcome, formula: Which outcome; and a formula in place of x and y, or True for ``y ~ .``.
        prepare: Changes the frame of predictors and outcome first.
        control: Arguments of `trainControl`, over 4-fold CV that saves the final predictions.
        weighted: Give the rows case weights.
        emulated: Emulate the caret version that answers, because a correction applies by default.
        tolerance, cause: A tolerance above 1e-8, and why it is needed.
        **arguments: For `train`.
    """

    def __init__(
        self, name, method, *, outcome=None, formula=None, prepare=None, control=None,
        weighted=False, emulated=False, tolerance=TOLERANCE, cause=None, seed=1, **arguments,
    ):  # fmt: skip
        self.name, self.method, self.outcome, self.formula = name, method, outcome, formula
        self.prepare, self.weighted, self.emulated = prepare, weighted, emulated
        self.control = {"method": "cv", "number": 4, "savePredictions": "final", **(control or {})}
        self.tolerance, self.cause, self.seed, self.arguments = tolerance, cause, seed, arguments

    def fit(self, given_folds, caret_version=None):
        """Return the fit, emulating any `caret_version`, and rows that it has not seen."""
        caret_version = caret_version or (PINNED_CARET if self.emulated else None)
        x, y = load_xy(self.name.partition(":")[0], self.outcome, complete=False)
        frame = x.join(y).dropna(subset=y.name)
        frame = self.prepare(frame) if self.prepare else frame
        unseen = np.arange(len(frame)) % HOLDOUT_INTERVAL == HOLDOUT_INTERVAL - 1
        frame, newdata = frame[~unseen], frame[unseen].drop(columns=y.name).head(40)
        control, arguments = dict(self.control), dict(self.arguments)
        if given_folds:
            set_seed(self.seed + 100)
            control["index"] = createFolds(frame[y.name], k=3, returnTrain=True)
        if self.weighted:
            arguments["weights"] = 0.5 + np.arange(len(frame)) % 4
        if self.formula:
            arguments |= {
                "form": f"{y.name} ~ ." if self.formula is True else self.formula,
                "data": frame,
            }
        else:
            arguments |= {"x": frame.drop(columns=y.name), "y": frame[y.name]}
        emulation = emulate(caret=caret_version) if caret_version else nullcontext()
        with emulation, warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            set_seed(self.seed)
            return train(
                method=self.method, trControl=trainControl(**control), **arguments
            ), newdata

    def check(self, given_folds, r, record_parity):
        fit, newdata = self.fit(given_folds, r.caret_version if self.emulated else None)
        answer = run_in_caret(fit, newdata, r)
        is_other_version = not self.emulated and r.caret_version != REFERENCE_CARET
        if is_other_version and list_failed_stages(compare(fit, answer, newdata, self.tolerance)):
            # Only a change between the two caret versions may explain the mismatch.
            assert_same_fit(fit, self.fit(given_folds, REFERENCE_CARET)[0], newdata)
            fit, _ = self.fit(given_folds, r.caret_version)
        check_answer(fit, newdata, answer, record_parity, self.tolerance, self.cause)


def assert_same_fit(actual, expected, newdata):
    failed_stages = list_failed_stages(compare_fits(actual, expected, newdata))
    assert not failed_stages, f"{failed_stages}\n{actual}\nExpected:\n{expected}"


def run_in_caret(fit, newdata, r):
    """Return R's answer to the call of `fit`, in the collation locale that `fit` emulates."""
    with activate_stream(fit.start.copy()):
        return r(read_r_script("train.R", fit.modelInfo), request=build_train_request(fit, newdata))


def check_fit(fit, newdata, r, record_parity, tolerance=TOLERANCE, cause=None):
    """Repeat `fit` in R, and assert that every stage agrees, earliest first."""
    check_answer(fit, newdata, run_in_caret(fit, newdata, r), record_parity, tolerance, cause)


def check_answer(fit, newdata, answer, record_parity, tolerance, cause):
    for check in compare(fit, answer, newdata, tolerance):
        record_parity(fit.method, check.stage, check.difference, check.tolerance, cause)
        assert check.passed, f"{check}\n{fit.results}\nR:\n{answer['results']}"
    if tolerance <= TOLERANCE:  # otherwise the seventh digit may differ
        printed = "\n".join(answer["printout"])
        assert str(fit) == printed, f"{fit}\nR:\n{printed}"


def build_parity_test(cases):
    """Return the test that runs `cases` from the seed and on given folds. Name it ``test_*``."""
    variants = [
        pytest.param(case, given, id=f"{case.method}-{case.name}-{'folds' if given else 'seed'}")
        for case in cases
        for given in (False, True)
        if not given or case.control["method"] not in ("oob", "none", "LOOCV", "timeslice")
    ]

    @pytest.mark.parametrize(("case", "given_folds"), variants)
    def test(case, given_folds, r, record_parity):
        case.check(given_folds, r, record_parity)

    return test
