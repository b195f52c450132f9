import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caretpy import calibration, emulate, lift, prCurve, prSummary, rocCurve, runif, set_seed

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def draw_scores(n=60, seed=1, digits=1):
    """Return an outcome, a model with ties (some on the edges of bins) and one without."""
    set_seed(seed)
    smooth = runif(n)
    events = np.append([True, False], runif(n - 2) < smooth[2:])
    return pd.DataFrame(
        {
            "obs": pd.Categorical(np.where(events, "yes", "no"), ["yes", "no"]),
            "tied": (0.6 * smooth + 0.4 * runif(n)).round(digits),
            "smooth": smooth,
            "site": pd.Categorical(np.resize(["west", "east"], n), ["west", "east"]),
        }
    )


def assert_same_result(assert_matches_r, subject, actual, expected):
    assert list(actual.data) == list(expected["data"])
    for name, column in actual.data.items():
        if column.dtype.kind in "if":
            assert_matches_r(subject, name, column.to_numpy(), expected["data"][name].to_numpy())
        else:
            assert column.tolist() == expected["data"][name].tolist()
    assert str(actual).split("\n\n", 1)[1].splitlines() == list(expected["text"])


def run_in_r(r, function, formula, table, arguments="", **variables):
    code = f"""x <- {function}({formula}, data = d{arguments})
        text <- capture.output(print(x))
        list(data = x$data, pct = x$pct, text = text[grep("^Models", text):length(text)])"""
    return r(code, d=table, **variables)


CALIBRATIONS = {
    "default": ("obs ~ smooth", {}, ""),
    "edges": ("obs ~ tied + smooth", {"cuts": 10}, ", cuts = 10"),
    "empty_bins": ("obs ~ tied", {"cuts": 40, "class_": "no"}, ", cuts = 40, class = 'no'"),
    "close_cuts": ("obs ~ tied", {"cuts": [0.25, 0.5, 0.5001]}, ", cuts = c(.25, .5, .5001)"),
    "groups": ("obs ~ tied + smooth | site", {"cuts": 4}, ", cuts = 4"),
    "subset": ("obs ~ I(1 - tied)", {"subset": np.arange(60) < 40}, ", subset = 1:60 <= 40"),
}


@pytest.mark.parametrize("case", CALIBRATIONS)
def test_calibration(case, r, assert_matches_r):
    formula, options, arguments = CALIBRATIONS[case]
    expected = run_in_r(r, "calibration", formula, draw_scores(), arguments)
    with emulate(caret="7.0-1"):
        assert_same_result(
            assert_matches_r,
            "calibration",
            calibration(formula, draw_scores(), **options),
            expected,
        )


LIFTS = {
    "default": ("obs ~ smooth", {}, ""),
    "ties": ("obs ~ tied", {"class_": "no"}, ", class = 'no'"),
    "count": ("obs ~ tied", {"cuts": 11}, ", cuts = 11"),
    "cuts": ("obs ~ tied", {"cuts": [0.7, 0.2, 1]}, ", cuts = c(.7, .2, 1)"),
    "groups": ("obs ~ tied + smooth | site", {}, ""),
    "labels": (
        "obs ~ tied + smooth",
        {"labels": {"smooth": "S", "tied": "T"}},
        ", labels = c(smooth = 'S', tied = 'T')",
    ),
}


@pytest.mark.parametrize("case", LIFTS)
def test_lift(case, r, assert_matches_r):
    formula, options, arguments = LIFTS[case]
    table = draw_scores()
    table.loc[5, "smooth"] = np.nan
    with emulate(caret="7.0-1"):
        actual = lift(formula, table, **options)
    expected = run_in_r(r, "lift", formula, table, arguments)
    assert_same_result(assert_matches_r, "lift", actual, expected)
    assert_matches_r("lift", "pct", actual.pct, expected["pct"])


def test_lift_counts_each_row_once_where_caret_counts_it_for_each_model(r, assert_matches_r):
    actual = lift("obs ~ tied + smooth", draw_scores()).data
    expected = run_in_r(r, "lift", "obs ~ tied + smooth", draw_scores())["data"]
    assert (actual["n"].max(), expected["n"].max()) == (60, 120)
    rates = ["Sn", "Sp", "EventPct", "CumEventPct", "lift", "CumTestedPct"]
    assert_matches_r("lift", "rates", actual[rates].to_numpy(), expected[rates].to_numpy())


CURVES = """curve <- pROC::roc(d$obs, d$score, levels = c("no", "yes"), direction = "<")
    ranked <- ROCR::performance(ROCR::prediction(d$score, d$obs == "yes"), "prec", "rec")
    list(roc = cbind(curve$thresholds, curve$specificities, curve$sensitivities),
         auc = as.numeric(curve$auc),
         pr = cbind(ranked@alpha.values[[1]], ranked@x.values[[1]], ranked@y.values[[1]]),
         prauc = MLmetrics::PRAUC(d$score, as.numeric(d$obs == "yes")))"""


def assert_same_curves(r, assert_matches_r, table, model):
    expected = r(CURVES, d=table.assign(score=table[model]))
    roc, pr = (curve(table[model], table["obs"]) for curve in (rocCurve, prCurve))
    points = roc[["threshold", "specificity", "sensitivity"]].to_numpy()
    assert_matches_r("rocCurve", "points", points[::-1], np.asarray(expected["roc"]))
    assert_matches_r("rocCurve", "AUC", roc["AUC"][0], expected["auc"])
    points = pr[["threshold", "recall", "precision"]].to_numpy()
    assert_matches_r("prCurve", "points", points, np.asarray(expected["pr"])[1:])
    if len(pr) > 1:
        summary = prSummary({"obs": table["obs"], "yes": table[model]})
    assert pr["AUC"][0] == summary["AUC"]
    with emulate(caret="7.0-1"):
        assert_matches_r(
            "prCurve", "AUC", prCurve(table[model], table["obs"])["AUC"][0], expected["prauc"]
        )


@pytest.mark.parametrize("model", ["tied", "smooth"])
def test_roc_and_precision_recall(model, r, assert_matches_r):
    assert_same_curves(r, assert_matches_r, draw_scores(), model)


@pytest.mark.live
def test_random_tables(r, assert_matches_r):
    @settings(max_examples=10)
    @given(st.integers(4, 80), st.integers(0, 10**6), st.integers(0, 2), st.integers(2, 25))
    def check(n, seed, digits, cuts):
        table = draw_scores(n, seed, digits)
        assert_same_curves(r, assert_matches_r, table, "tied")
        for function in (calibration, lift):
            expected = run_in_r(
                r, function.__name__, "obs ~ tied", table, ", cuts = cuts", cuts=cuts
            )
            with emulate(caret="7.0-1"):
                actual = function("obs ~ tied", table, cuts=cuts)
            assert_same_result(assert_matches_r, function.__name__, actual, expected)

    check()
