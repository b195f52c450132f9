from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caretpy import (
    BoxCoxTrans,
    emulate,
    findCorrelation,
    findLinearCombos,
    nearZeroVar,
    preProcess,
    runif,
    set_seed,
    spatialSign,
)
from caretpy.inputs.frames import read_predictors
from caretpy.parity.bridge import run_r
from caretpy.preprocess.from_r import read_preprocessing
from caretpy.rcompat.objects import RObject, to_python
from tests.support.cases import Case, build_parity_test, load_xy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def select_numeric(frame):
    return frame.iloc[:, :-1].select_dtypes("number").join(frame.iloc[:, -1])


def build_control(**settings):
    return {"preProcOptions": settings}


test_train = build_parity_test(
    [
        Case("Sonar:scaled", "knn", preProcess=["center", "scale"]),
        Case("iris:range", "knn", preProcess="range", control={"method": "boot"}),
        Case("Sonar:pca", "knn", preProcess="pca", control=build_control(thresh=0.8)),
        Case("iris:ica", "knn", preProcess="ica", control=build_control(ICAcomp=2), emulated=True),
        Case("Glass:powers", "pls", preProcess=["YeoJohnson", "BoxCox", "spatialSign"]),
        Case("Glass:conditional", "knn", preProcess=["conditionalX", "expoTrans"], emulated=True),
        Case(
            "BloodBrain",
            "pls",
            preProcess=["nzv", "corr", "scale"],
            control=build_control(cutoff=0.7),
        ),
        Case("mtcars:corr", "knn", preProcess=["corr", "zv"], control=build_control(cutoff=0.8)),
        Case("mtcars:lists", "knn", preProcess={"pca": ["disp", "hp", "wt"], "scale": ["qsec"]}),
        Case(
            "scat",
            "knn",
            prepare=select_numeric,
            preProcess="knnImpute",
            control=build_control(k=3),
        ),
        Case("scat:formula", "pls", formula=True, preProcess=["zv", "medianImpute", "scale"]),
        Case("airquality", "pls", preProcess=["medianImpute", "BoxCox", "pca"], emulated=True),
        Case("mtcars:skipped", "knn", formula=True, preProcess="YeoJohnson", emulated=True),
    ]
)

MEASURES = ["Length", "Diameter", "Mass"]

# The data set, the steps, their settings, and whether every bit must agree.
STANDALONE_CASES = {
    "center": ("scat", ["scale", "center"], {}, True),
    "range": ("Sacramento", "range", {"rangeBounds": [-1.0, 2.5]}, True),
    "filters": ("BloodBrain", ["corr", "zv", "nzv"], {"cutoff": 0.75, "freqCut": 10}, True),
    "filters_wide": ("BloodBrain", ["corr", "center"], {}, True),
    "corr_missing": ("scat", "corr", {"cutoff": 0.4}, True),
    "conditionalX": ("Glass", "conditionalX", {}, True),
    "BoxCox": ("scat", "BoxCox", {"fudge": 0.1}, True),
    "BoxCox_many": ("Vehicle", ["BoxCox", "center"], {}, True),
    "YeoJohnson": ("airquality", "YeoJohnson", {}, True),
    "YeoJohnson_many": ("BloodBrain", "YeoJohnson", {"numUnique": 5}, True),
    "expoTrans": ("scat", "expoTrans", {}, True),
    "invHyperbolicSine": ("scat", "invHyperbolicSine", {}, True),
    "medianImpute": ("scat", ["medianImpute", "scale"], {}, True),
    "knnImpute": ("scat", "knnImpute", {"k": 4}, True),
    "spatialSign": ("scat", "spatialSign", {}, True),
    "pca": ("airquality", ["pca", "knnImpute"], {"thresh": 0.9}, False),
    "pca_one": ("mtcars", "pca", {"pcaComp": 1}, False),
    "pca_wide": ("gasoline", "pca", {"thresh": 0.999}, False),
    "pca_signed": ("Glass", ["pca", "spatialSign", "range"], {}, False),
    "ica": ("Glass", "ica", {"n_comp": 3, "alpha": 1.5}, False),
    "ica_in_turn": ("Glass", "ica", {"n_comp": 3, "alg_typ": "deflation", "fun": "exp"}, False),
    "lists": (
        "scat",
        {"pca": MEASURES, "keep": ["Mass"], "remove": ["Age"], "BoxCox": ["Site", "CN"]},
        {"pcaComp": 2},
        False,
    ),
    "wildcard": ("scat", {"pca": MEASURES, "spatialSign": ["_PC_", "CN"]}, {"pcaComp": 2}, False),
}
CORRECTED = {
    "expoTrans",
    "pca",
    "pca_signed",
    "lists",
    "wildcard",
}  # see test_preprocess_corrections
FIT = "set.seed(3); fitted <- do.call(preProcess, c(list(x, steps, outcome = y), settings))\n"


def build_r_variables(name):
    """Return R's variables for one of the cases above."""
    table, steps, settings, _ = STANDALONE_CASES[name]
    x, y = load_xy(table, complete=False)
    x = x.drop(columns=["city", "zip"], errors="ignore")
    settings = {key.replace("_", "."): value for key, value in settings.items()}
    return {"x": x[8:], "y": y[8:], "new": x[:16], "steps": steps, "settings": settings}


@pytest.mark.parametrize("name", STANDALONE_CASES)
def test_standalone_preProcess_matches_r(name, r, assert_matches_r):
    given = build_r_variables(name)
    expected = r(
        FIT + "list(fitted$method, predict(fitted, new), capture.output(fitted), runif(1))", **given
    )
    _, steps, settings, exact = STANDALONE_CASES[name]
    set_seed(3)
    with emulate(caret="7.0-1") if name in CORRECTED else nullcontext():
        fitted = preProcess(given["x"], steps, outcome=given["y"], **settings)
    assert_matches_r("preProcess", "columns of each step", fitted.method, expected[0], 0)
    assert_matches_r(
        "preProcess", "new rows", fitted.predict(given["new"]), expected[1], 0 if exact else 1e-8
    )
    assert_matches_r("preProcess", "generator", runif(1), expected[3], 0)
    assert str(fitted).split("\n") == list(expected[2])


def test_fields(r, assert_matches_r):
    x = load_xy("airquality", complete=False)[0]
    expected = r(
        """a <- preProcess(x, c("BoxCox", "YeoJohnson", "medianImpute", "pca"))
        b <- preProcess(x, c("range", "knnImpute"))
        c(a[c("dim", "mean", "std", "yj", "median", "rotation", "numComp")], b[c("ranges", "data")],
          list(bc = sapply(a$bc, `[[`, "lambda")))""",
        x=x,
    )
    with emulate(caret="7.0-1"):
        a = preProcess(x, ["BoxCox", "YeoJohnson", "medianImpute", "pca"])
    b = preProcess(x, ["range", "knnImpute"])
    assert_matches_r(
        "preProcess", "bc", [fit.lambda_ for fit in a.bc.values()], expected.pop("bc"), 0
    )
    for field, value in expected.items():
        assert_matches_r(
            "preProcess", field, getattr(b if field in ("ranges", "data") else a, field), value
        )


@pytest.mark.parametrize(("k", "summary"), [(1, "mean"), (4, "median"), (5, "mean")])
def test_tied_neighbors_match_rann(k, summary, r, assert_matches_r):
    set_seed(k)
    x = pd.DataFrame(np.floor(runif(320, 0, 3)).reshape(-1, 4), columns=list("abcd"))
    x = x.mask((runif(320).reshape(-1, 4) < 0.2) & (x.columns != "a"))
    code = 'predict(preProcess(x, "knnImpute", k = k, knnSummary = get(summary)), x)'
    actual = preProcess(x, "knnImpute", k=k, knnSummary=summary).predict(x)
    assert_matches_r(
        "preProcess", "tied neighbours", actual, r(code, x=x, k=k, summary=summary), 1e-15
    )


@pytest.mark.parametrize(
    ("kernel", "kpar", "features"),
    [
        ("rbfdot", {"sigma": 0.2}, 0),
        ("laplacedot", {"sigma": 0.1}, 4),
        ("polydot", {"degree": 2, "scale": 0.5, "offset": 1}, 3),
        ("vanilladot", {}, 2),
    ],
)
def test_kernel_pca_matches_kernlab(kernel, kpar, features, r, assert_matches_r):
    x = load_xy("mtcars")[0]
    settings = {"kernel": kernel, "kpar": kpar, "features": features, "th": 0.01}
    scores, eigenvalues = r(
        """z <- as.matrix(predict(preProcess(x[-(1:5), ]), x))
        fitted <- do.call(kernlab::kpca, c(list(z[-(1:5), ]), settings))
        list(unname(kernlab::predict(fitted, z[1:5, ])), kernlab::eig(fitted))""",
        x=x,
        settings=settings,
    )
    fitted = preProcess(x[5:], "kpca", **settings)
    assert_matches_r("preProcess", "kernel PCA: eigenvalues", fitted.kpca["eig"], eigenvalues)
    actual = fitted.predict(x[:5]).to_numpy()
    signs = np.sign(actual[0] * scores[0])  # R's `eigen` leaves them to rounding errors
    assert_matches_r("preProcess", "kernel PCA: new rows, up to sign", actual * signs, scores)


def test_old_yeo_johnson_has_no_limits(r, assert_matches_r):
    """The car package did this: `optimize` from -3 to 3, and then `optim` from there."""
    x = load_xy("Glass")[0].drop(columns=["RI", "Si"])
    expected = r(
        """sapply(x, function(v) {
          cost <- function(l) length(v) / 2 * log(var(recipes::yj_transform(v, l, eps = 1e-6))) -
            (l - 1) * sum(log1p(v))
          optim(optimize(cost, c(-3, 3))$minimum, cost, method = "L-BFGS-B")$par
        })""",
        x=x,
    )
    with emulate(caret="6.0-76"):
        actual = preProcess(x, "YeoJohnson").yj
    assert actual.abs().max() > 3
    cause = "The old estimate is wherever L-BFGS-B stops, and SciPy's stops elsewhere than R's."
    assert_matches_r("preProcess", "Yeo-Johnson up to 6.0-76", actual, expected, 1e-5, cause)


@pytest.mark.parametrize("name", ["scat", "GermanCredit", "Soybean"])
def test_nearZeroVar(name, r, assert_matches_r):
    x = load_xy(name, complete=False)[0].assign(empty=np.nan)
    expected = r("list(nearZeroVar(x, 5, 20) - 1, nearZeroVar(x, saveMetrics = TRUE))", x=x)
    assert_matches_r("nearZeroVar", "columns", nearZeroVar(x, 5, 20), expected[0], 0)
    assert_matches_r("nearZeroVar", "metrics", nearZeroVar(x, saveMetrics=True), expected[1], 0)


def test_nearZeroVar_counts_by_fifteen_digits(r, assert_matches_r):
    x = pd.DataFrame({"sums": [0.3] * 30 + [0.1 + 0.2] * 29 + [1]})
    expected = r("nearZeroVar(x, saveMetrics = TRUE)", x=x)
    assert_matches_r("nearZeroVar", "metrics", nearZeroVar(x, saveMetrics=True), expected, 0)


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(("name", "cutoff"), [("BloodBrain", 0.75), ("Sonar", 0.5)])
def test_findCorrelation(name, cutoff, exact, r, assert_matches_r):
    """Three pairs of BloodBrain's columns tie. The exact algorithm then needs the same matrix."""
    x = load_xy(name)[0]
    code = "findCorrelation(if (exact) given else cor(x), cutoff, exact = exact) - 1"
    expected = r(code, x=x, given=x.corr().to_numpy(), cutoff=cutoff, exact=exact)
    assert_matches_r(
        "findCorrelation", "columns", findCorrelation(x.corr(), cutoff, exact=exact), expected, 0
    )


def test_old_findCorrelation_keeps_its_first_averages(r, assert_matches_r):
    matrix = load_xy("Sonar")[0].corr()
    expected = r(
        """diag(x) <- NA
        ranked <- order(colMeans(abs(x), na.rm = TRUE), decreasing = TRUE)
        too_close_to_a_later <- function(i) any(abs(x[ranked[i], ranked[-(1:i)]]) > 0.6)
        Filter(too_close_to_a_later, seq_along(ranked)) |> (\\(i) ranked[i] - 1)()""",
        x=matrix.to_numpy(),
    )
    with emulate(caret="6.0-47"):
        assert_matches_r(
            "findCorrelation", "up to 6.0-47", findCorrelation(matrix, 0.6), expected, 0
        )


@pytest.mark.parametrize("rows", [300, 20])
def test_findLinearCombos(rows, r, assert_matches_r):
    x = load_xy("GermanCredit")[0][:rows]
    with emulate(caret="7.0-1") if rows == 20 else nullcontext():  # some weights are below 1e-6
        expected, actual = r("findLinearCombos(x)", x=x), findLinearCombos(x)
    assert_matches_r("findLinearCombos", "remove", actual["remove"], expected["remove"] - 1, 0)
    for actual_combo, expected_combo in zip(
        actual["linearCombos"], expected["linearCombos"], strict=True
    ):
        assert_matches_r("findLinearCombos", "combinations", actual_combo, expected_combo - 1, 0)


@pytest.mark.parametrize(
    ("column", "given"),
    [("Mass", None), ("CN", None), ("d13C", None), ("Length", None), ("Taper", ["Site", "Mass"])],
)
def test_BoxCoxTrans(column, given, r, assert_matches_r):
    x = load_xy("scat", complete=False)[0]
    x = x.dropna(subset=given or [])
    expected = r(
        """design <- model.matrix(~., data.frame(ones = 1, x[given]))
        known <- !is.na(x[[column]])
        fitted <- BoxCoxTrans(x[[column]][known], design[known, ])
        list(predict(fitted, head(x[[column]], 20)), capture.output(fitted))""",
        x=x,
        column=column,
        given=given,
    )
    actual = BoxCoxTrans(x[column], given and x[given], na_rm=True)
    assert_matches_r(
        "BoxCoxTrans", "new values", actual.predict(x[column].head(20)), expected[0], 0
    )
    assert str(actual).split("\n") == list(expected[1])


def test_spatialSign(r, assert_matches_r):
    x = load_xy("airquality", complete=False)[0].head(12).mul(np.arange(12), axis=0)
    assert_matches_r(
        "spatialSign", "rows", spatialSign(x), r("as.data.frame(spatialSign(x))", x=x), 0
    )


@pytest.mark.live
@settings(max_examples=25)
@given(
    seed=st.integers(0, 10**6), cutoff=st.sampled_from([0.25, 0.5, 0.9]), has_missing=st.booleans()
)
def test_correlation_filter_breaks_ties_as_r_does(seed, cutoff, has_missing):
    draw = np.random.default_rng(seed)
    base = draw.integers(0, 4, (16, 4)) + np.eye(16, 4) / 2
    base[draw.random(base.shape) < 0.1 * has_missing] = np.nan
    x = pd.DataFrame(np.hstack([base, base * 2.54 + 0.1, 1 - base])).add_prefix("v")
    code = 'preProcess(x, "corr", cutoff = cutoff)$method$remove'
    expected = to_python(run_r(code, x=x, cutoff=cutoff))
    assert preProcess(x, "corr", cutoff=cutoff).method["remove"] == tuple(expected)


@pytest.mark.live
@pytest.mark.parametrize("name", STANDALONE_CASES)
def test_object_saved_by_r_matches_r(name, assert_matches_r):
    given = build_r_variables(name)
    answer = run_r(FIT + "list(fitted, predict(fitted, new), capture.output(fitted))", **given)
    saved, (predicted, printout) = answer.values[0], map(to_python, answer.values[1:])
    x = read_predictors(given["x"])
    fitted = read_preprocessing(saved, x.names, x.factors)
    assert_matches_r("preProcess", "read from R", fitted.predict(given["new"]), predicted)
    assert str(fitted).split("\n") == list(printout)


@pytest.mark.live
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("fitted$yj <- fitted$yj[-1]", "size"),
        ("fitted$data[1, 1] <- NA", "not finite"),
        ("fitted$k <- -1", "`k`"),
        ("fitted$method$center[1] <- 'other'", "unknown columns 'other'"),
        ("fitted$method$remove <- 'wt'", "damaged"),
        ("fitted$std <- NULL", "damaged"),
        ("fitted$method$bagImpute <- 'wt'", "bagImpute"),
    ],
)
def test_invalid_saved_objects_raise(damage, message):
    x = load_xy("mtcars")[0]
    code = f'fitted <- preProcess(x, c("YeoJohnson", "knnImpute")); {damage}; fitted'
    with pytest.raises(ValueError, match=message):
        read_preprocessing(run_r(code, x=x), tuple(x.columns), {})
    with pytest.raises(ValueError, match="not the result of preProcess"):
        read_preprocessing(RObject("NULL"), (), {})
