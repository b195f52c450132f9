"""The tests of a race against caret's own, on random scores with ties, copies and gaps.

With more cases, about one in 250 of "gls" differs, where its likelihood has no maximum: see
docs/racing.md.
"""

import os

import numpy as np
import pytest

from caretpy.tuning.elimination import drop_equivalent, run_bradley_terry_test, run_gls_test

CASE_COUNT = int(os.environ.get("CARETPY_RANDOM_CASES", 40))

# Returns, for each case, the 0-based columns that `keep` keeps, or -1 if it raises an error.
APPLY_TO_CASES = """
lapply(cases, function(case) {
  scores <- case$scores
  table <- data.frame(
    score = c(scores),
    model_id = sprintf("m%02d", col(scores)),
    Resample = sprintf("R%02d", row(scores))
  )
  kept <- try(suppressWarnings(keep(table, case)), silent = TRUE)
  if (inherits(kept, "try-error")) -1 else sort(unique(as.integer(sub("m", "", kept)))) - 1
})
"""


def make_cases(has_missing):
    generator, cases = np.random.default_rng(1 + has_missing), {}
    for number in range(CASE_COUNT):
        shape = generator.integers(3, 13), generator.integers(2, 10)
        scores = generator.normal(size=shape) + generator.normal(size=(shape[0], 1))
        scores += generator.normal(size=shape[1]) * generator.choice([0.2, 1, 4])
        if generator.random() < 0.6:  # like accuracies
            scores = np.round(scores) / generator.integers(20, 22, (shape[0], 1))
        if generator.random() < 0.4:
            scores = scores[:, generator.integers(0, min(shape[1], 3), shape[1])]
        if has_missing:
            scores[2:][generator.random(shape)[2:] < 0.1] = np.nan
        alpha = float(generator.choice([0.01, 0.05, 0.2]))
        cases[str(number)] = {"scores": scores, "maximize": bool(number % 2), "alpha": alpha}
    return cases


def get_gains(case):
    return case["scores"] * (1 if case["maximize"] else -1)


def list_kept(is_kept, fails_in_caret=False):
    return [-1] if fails_in_caret else is_kept.nonzero()[0].tolist()


def assert_matches_r(r, cases, r_expression, keep):
    answers = r(f"keep <- function(table, case) {r_expression}\n{APPLY_TO_CASES}", cases=cases)
    expected = {name: np.ravel(kept).astype(int).tolist() for name, kept in answers.items()}
    assert {name: keep(case) for name, case in cases.items()} == expected


@pytest.mark.parametrize("has_missing", [False, True])
def test_gls_keeps_what_nlme_keeps(has_missing, r):
    def keep(case):
        repeat_counts = np.ones(len(case["scores"]), int)
        return list_kept(*run_gls_test(get_gains(case), repeat_counts, case["alpha"]))

    call = 'caret:::gls_eval(table, "score", case$maximize, case$alpha)'
    assert_matches_r(r, make_cases(has_missing), call, keep)


@pytest.mark.caret("7.1-0")
@pytest.mark.r_packages("BradleyTerry2")
@pytest.mark.parametrize("has_missing", [False, True])
def test_bradley_terry_keeps_what_bradleyterry2_keeps(has_missing, r):
    def keep(case):
        arguments = case["alpha"], case["maximize"], False
        return list_kept(*run_bradley_terry_test(get_gains(case), *arguments))

    call = 'caret:::bt_eval(table, "score", case$maximize, case$alpha)'
    assert_matches_r(r, make_cases(has_missing), call, keep)


@pytest.mark.parametrize(
    "version", [pytest.param(name, marks=pytest.mark.caret(name)) for name in ("7.0-1", "7.1-0")]
)
def test_equivalent_candidates_are_dropped_as_in_caret(version, r):
    def keep(case):
        return list_kept(drop_equivalent(get_gains(case), version == "7.0-1"))

    call = 'caret:::filter_on_diff(table, "score", 0.001, case$maximize)$model_id'
    assert_matches_r(r, make_cases(True), call, keep)
