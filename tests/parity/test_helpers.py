"""`scale`, the splitters of other packages, and caret's small helpers and simulators, beside R."""

import numpy as np
import pandas as pd
import pytest

import caretpy
from caretpy import data, emulate, predict, runif, set_seed
from tests.support.cases import load_xy


def load_iris_with_missing_values():
    x = load_xy("iris")[0].copy()
    x.iloc[3::7, 0] = x.iloc[5::11, 2] = np.nan
    return x


@pytest.mark.parametrize("center", [True, False, [1, 2.5, 3, 4, 5]])
@pytest.mark.parametrize("scale", [True, False, [2, 3, 0.7, 1, 9]])
def test_scale_matches_to_the_last_bit(center, scale, r, assert_matches_r):
    x = load_iris_with_missing_values().assign(constant=0.1)
    code = """s <- scale(x, unlist(center), unlist(scale))
        list(unname(s[, ]), attr(s, "scaled:center"), attr(s, "scaled:scale"))"""
    expected, *attributes = r(code, x=x, center=center, scale=scale)
    actual = caretpy.scale(x, center, scale)
    assert_matches_r("scale", "values", actual.to_numpy(), expected, 0)
    for name, values in zip(("scaled:center", "scaled:scale"), attributes, strict=True):
        stored = list(actual.attrs[name].values()) if name in actual.attrs else None
        assert_matches_r("scale", name, stored, values, 0)


OUTCOMES = {
    "two classes": lambda: load_xy("Sonar")[1],
    "rare classes": lambda: load_xy("oil")[1],
    "distinct numbers": lambda: pd.Series(np.arange(100.0)),
    "tied numbers": lambda: load_xy("Servo")[1],
    "constant": lambda: pd.Series(["a"] * 30),
}


@pytest.mark.filterwarnings("ignore:The labels")
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_splitters_match(outcome, r, assert_matches_r):
    y = OUTCOMES[outcome]().reset_index(drop=True)
    group, incomplete = np.arange(len(y)) // 3, y.mask(y.index % 9 == 0)
    code = """set.seed(3); split <- caTools::sample.split; kfold <- dismo::kfold
        list(c(lapply(c(2/3, 0.5, 0.57, 0.001, 1, 13, 25), function(ratio) split(y, ratio)),
               list(split(y, 0.7, group), split(incomplete, 0.7))),
             list(kfold(data.frame(y)), kfold(length(y), 4), kfold(10, 4), kfold(7, 1),
                  suppressWarnings(kfold(data.frame(y), 6, y))), runif(1))"""
    splits, folds, next_draw = r(code, y=y, group=group, incomplete=incomplete)
    set_seed(3)
    actual = [caretpy.sample_split(y, ratio) for ratio in (2 / 3, 0.5, 0.57, 0.001, 1, 13, 25)]
    actual += [caretpy.sample_split(y, 0.7, group), caretpy.sample_split(incomplete, 0.7)]
    assert_matches_r("sample_split", "rows", actual, splits, 0)
    calls = [(y.to_frame(),), (len(y), 4), (10, 4), (7, 1), (y.to_frame(), 6, y)]
    for arguments, expected in zip(calls, folds, strict=True):
        assert_matches_r("kfold", "folds", caretpy.kfold(*arguments) + 1, expected, 0)
    assert runif(1) == next_draw


DISSIMILARITY_CASES = {
    "ties": (lambda: load_xy("iris")[0], None),
    "missing values": (load_iris_with_missing_values, None),
    "manhattan": (load_iris_with_missing_values, "Manhattan"),
    "maximum": (load_iris_with_missing_values, "maximum"),
    "cosine": (lambda: load_xy("Sonar")[0].iloc[:60, :9], "cosine"),
    "booleans": (lambda: load_xy("Sonar")[0].iloc[:80, 8:16] > 0.25, None),
    "mixed": (lambda: data("iris").iloc[::4].assign(wide=lambda d: d.iloc[:, 1] > 3), None),
}


@pytest.mark.parametrize("case", DISSIMILARITY_CASES)
def test_max_dissim_matches(case, r, assert_matches_r):
    load, method = DISSIMILARITY_CASES[case]
    x = load().reset_index(drop=True)
    code = """set.seed(2); select <- function(obj, fraction)
            maxDissim(x[1:3, ], x[-(1:3), ], 12, obj, randomFrac = fraction, method = method)
        list(c(lapply(c(minDiss, sumDiss, median), select, 1),
               lapply(c(minDiss, sumDiss), select, 0.3)), runif(1))"""
    expected, next_draw = r(code, x=x, method=method)
    set_seed(2)
    objectives = (caretpy.minDiss, caretpy.sumDiss, np.median, caretpy.minDiss, caretpy.sumDiss)
    actual = [
        caretpy.maxDissim(x[:3], x[3:], 12, obj, randomFrac=fraction, method=method) + 1
        for obj, fraction in zip(objectives, (1, 1, 1, 0.3, 0.3), strict=True)
    ]
    assert_matches_r("maxDissim", "rows", actual, expected, 0)
    assert runif(1) == next_draw


def test_max_dissim_prints_and_returns_names(r, capsys):
    x = load_xy("mtcars")[0]
    code = """printout <- capture.output(
        rows <- maxDissim(x[1:2, ], x[-(1:2), ], 3, useNames = TRUE, verbose = TRUE))
        list(rows, printout)"""
    x = x.set_axis([f"car{i}" for i in range(len(x))])
    rows, printout = r("rownames(x) <- paste0('car', 0:31)\n" + code, x=x)
    assert caretpy.maxDissim(x[:2], x[2:], 3, useNames=True, verbose=True) == list(rows)
    assert capsys.readouterr().out.splitlines() == list(printout)


def test_max_dissim_never_repeats_a_row_unless_emulating(r):
    x = load_xy("iris")[0][:12]
    code = "set.seed(1); list(maxDissim(x[1:2, ], x[-(1:2), ], 10, randomFrac = 0.5), runif(1))"
    expected, next_draw = r(code, x=x)
    set_seed(1)
    assert sorted(caretpy.maxDissim(x[:2], x[2:], 10, randomFrac=0.5)) == list(range(10))
    assert runif(1) == next_draw
    set_seed(1)
    with emulate(caret=r.caret_version):
        actual = caretpy.maxDissim(x[:2], x[2:], 10, randomFrac=0.5)
    assert len(set(expected)) == 9
    assert (actual + 1).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("name", "arguments", "r_arguments"),
    [
        ("iris", {}, ""),
        ("iris", {"pca": True}, ", pca = TRUE"),
        ("Sonar", {"pca": True, "keep": 7}, ", pca = TRUE, keep = 7"),
        ("BloodBrain", {"groups": 3, "pca": True, "keep": 4}, ", groups = 3, pca = TRUE, keep = 4"),
    ],
)
def test_class_dist_matches(name, arguments, r_arguments, r, assert_matches_r):
    x, y = load_xy(name)
    code = f"""fit <- classDist(x = x, y = y{r_arguments}); new <- x[1:20, ]
        list(as.data.frame(predict(fit, new)), as.data.frame(predict(fit, new, trans = NULL)),
             unname(fit$values[[2]]$A), capture.output(print(fit)))"""
    logs, distances, precision, printout = r(code, x=x, y=y)
    fit = caretpy.classDist(x, y, **arguments)
    assert_matches_r("classDist", "log distances", predict(fit, x[:20]), logs)
    assert_matches_r("classDist", "distances", predict(fit, x[:20], trans=None), distances)
    assert_matches_r("classDist", "A", list(fit.values.values())[1].A.to_numpy(), precision)
    assert str(fit).split("\n") == list(printout)


@pytest.mark.parametrize(
    ("load", "lim"),
    [
        (lambda: load_xy("BloodBrain")[1], [-4, 4]),
        (lambda: data("mtcars")["wt"], [-0.1, 2]),
        (lambda: load_iris_with_missing_values().iloc[:, 0], [-4, 4]),
        (lambda: data("mtcars")["am"], [-4, 4]),
        (lambda: data("mtcars")["disp"], [-4, 4]),
        (lambda: 3 * data("mtcars")["disp"] - 900, [-4, 4]),
    ],
    ids=["both signs", "bounded", "missing values", "two values", "underflow", "overflow"],
)
def test_expo_trans_matches(load, lim, r, assert_matches_r):
    y = load().astype(float)
    code = """fit <- expoTrans(as.vector(y), lim = unlist(lim))
        list(as.numeric(fit$lambda), fit$est, predict(fit, c(-1, 0.5)),
             capture.output(print(fit)))"""
    power, transformed, predicted, printout = r(code, y=y, lim=lim)
    with emulate(caret=r.caret_version):
        fit = caretpy.expoTrans(y, lim=lim)
    assert_matches_r("expoTrans", "lambda", fit.lambda_, power, 0)
    assert_matches_r("expoTrans", "training values", fit.est, transformed, 0)
    assert_matches_r("expoTrans", "predictions", predict(fit, [-1, 0.5]), predicted, 0)
    assert str(fit).split("\n") == list(printout)


def test_column_checks_match(r, assert_matches_r):
    x, y = load_xy("BloodBrain")
    x, y = x.iloc[:, :40], pd.qcut(y, 5, labels=list("edcba")).cat.as_unordered()
    x = x.assign(label=np.where(y == "c", "u", np.resize(["u", "v"], len(y))))
    code = """set.seed(1); index <- createResample(y, 5)
        list(checkConditionalX(x, y), checkResamples(index, x, y), nzv(x),
             nzv(x, saveMetrics = TRUE))"""
    conditional, resampled, indices, metrics = r(code, x=x, y=y)
    set_seed(1)
    actual = caretpy.checkResamples(caretpy.createResample(y, 5), x, y)
    assert_matches_r("checkResamples", "columns", actual + 1, resampled, 0)
    actual = caretpy.checkConditionalX(x, y)
    assert_matches_r("checkConditionalX", "columns", actual + 1, conditional, 0)
    assert_matches_r("nzv", "columns", caretpy.nzv(x) + 1, indices, 0)
    assert_matches_r("nzv", "metrics", caretpy.nzv(x, saveMetrics=True), metrics)


NOISE = {"noiseVars": 11, "corrVars": 5, "corrValue": 0.6}
SIMULATIONS = [
    *((name, {}) for name in ("twoClassSim", "SLC14_1", "SLC14_2", "LPH07_1", "LPH07_2")),
    *((name, NOISE) for name in ("twoClassSim", "SLC14_1", "LPH07_1", "LPH07_2")),
    ("twoClassSim", {"linearVars": 0, "intercept": 1, "corrVars": 3}),
    ("twoClassSim", {"linearVars": 1, "mislabel": 0.25}),
    ("twoClassSim", {"linearVars": 3, "ordinal": True}),
    ("twoClassSim", {"corrVars": 2, "corrType": "exch", "corrValue": -0.4}),
    ("LPH07_1", NOISE | {"factors": True, "class_": True}),
]


@pytest.mark.parametrize(("name", "arguments"), SIMULATIONS)
def test_simulator_matches(name, arguments, r, assert_matches_r):
    arguments = arguments | {"n": 5 if name == "SLC14_2" else 40}
    r_arguments = {key.removesuffix("_"): value for key, value in arguments.items()}
    code = "set.seed(7); list(do.call(name, arguments), runif(1))"
    expected, next_draw = r(code, name=name, arguments=r_arguments)
    set_seed(7)
    actual = getattr(caretpy, name)(**arguments)
    assert runif(1) == next_draw
    assert actual.dtypes.tolist() == expected.dtypes.tolist()
    assert_matches_r(name, "table", actual, expected, 1e-14)  # BLAS multiplies correlated columns
    is_independent = ~actual.columns.str.match("Corr|TwoFactor")
    assert_matches_r(
        name, "bits", actual.loc[:, is_independent], expected.loc[:, is_independent], 0
    )
