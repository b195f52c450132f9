"""Each correction against an equivalent explicit call in R, and caret's number under `emulate`."""

import numpy as np
import pandas as pd
import pytest

from caretpy import (
    BoxCoxTrans,
    class2ind,
    emulate,
    findLinearCombos,
    load,
    nearZeroVar,
    preProcess,
    runif,
    save,
    set_seed,
    train,
    trainControl,
)
from caretpy.inputs.formula import fit_design
from tests.support.cases import load_cached_data, load_xy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

AIR = load_cached_data("airquality")
CARS = load_cached_data("mtcars")
SPARSE_CARS = CARS[["wt", "hp", "disp"]].assign(
    wt=CARS["wt"].mask(np.arange(32) % 8 == 1),
    note=pd.Categorical(np.where(np.arange(32) % 3 == 0, "checked", None)),
)
APPLY = "run <- function(x, ...) predict(preProcess(x, ...), x); set.seed(3)\n"

# The table, the steps, their options, and R code that gives the correct result another way.
CORRECTIONS = {
    "median-pca": (AIR, ["medianImpute", "pca"], {}, 'run(run(x, "medianImpute"), "pca")'),
    "knn-pca": (AIR, ["knnImpute", "pca"], {}, 'run(run(x, "knnImpute"), "pca")'),
    "bag-pca": (
        AIR,
        ["bagImpute", "pca"],
        {},
        'run(run(x, c("center", "scale", "bagImpute")), "pca")',
    ),
    "median-ica": (
        AIR,
        ["medianImpute", "ica"],
        {"n_comp": 3},
        'run(run(x, "medianImpute"), "ica", n.comp = 3)',
    ),
    "range-median-ica": (
        AIR,
        ["range", "medianImpute", "ica"],
        {"n_comp": 3},
        'run(run(x, "medianImpute"), c("range", "ica"), n.comp = 3)',
    ),
    "pca-without-imputer": (AIR, ["pca"], {}, 'predict(preProcess(na.omit(x), "pca"), x)'),
    "pca-beside-sparse-factor": (
        SPARSE_CARS.drop(columns="wt"),
        ["pca"],
        {},
        'cbind(x[3], run(x[1:2], "pca"))',
    ),
    "range-pca": (CARS, ["range", "pca"], {}, 'run(run(x, "range"), "pca")'),
    "pca-spatialSign": (CARS, ["pca", "spatialSign"], {}, 'data.frame(spatialSign(run(x, "pca")))'),
    "knn-beside-sparse-factor": (
        SPARSE_CARS,
        ["knnImpute"],
        {},
        'cbind(run(x[1:3], "knnImpute"), x[4])',
    ),
    "knn-ignored": (
        AIR,
        {"knnImpute": list(AIR.columns.drop("Day")), "ignore": ["Day"]},
        {},
        'cbind(run(x[names(x) != "Day"], "knnImpute"), x["Day"])[names(x)]',
    ),
    "listed-filter": (
        CARS,
        {"corr": ["mpg", "wt"]},
        {"cutoff": 0.8},
        'x[setdiff(names(x), preProcess(x[c("wt", "mpg")], "corr", cutoff = 0.8)$method$remove)]',
    ),
    "removed-factor": (SPARSE_CARS, {"remove": ["note", "wt"]}, {}, "x[2:3]"),
    "expoTrans-missing": (
        CARS[["hp", "wt"]].assign(hp=CARS["hp"].mask(np.arange(32) == 3)),
        ["expoTrans"],
        {},
        'cbind(predict(preProcess(na.omit(x[1]), "expoTrans"), x[1]), run(x[2], "expoTrans"))',
    ),
    "BoxCox-collapse": (
        pd.DataFrame({"time": 1e9 + CARS["hp"], "wt": CARS["wt"]}),
        ["BoxCox"],
        {},
        'cbind(x[1], run(x[2], "BoxCox"))',
    ),
    "asinh-negative": (CARS[["wt", "hp"]] * -1e5, ["invHyperbolicSine"], {}, "asinh(x)"),
}


@pytest.mark.parametrize("name", CORRECTIONS)
def test_correction(name, r, assert_matches_r, tmp_path):
    x, steps, options, code = CORRECTIONS[name]
    expected, expected_emulated = r(
        f"{APPLY}correct <- {code}; set.seed(3)\n"
        "list(correct, do.call(run, c(list(x, steps), options)))",
        x=x,
        steps=steps,
        options={key.replace("_", "."): value for key, value in options.items()},
    )
    set_seed(3)
    fitted = preProcess(x, steps, **options)
    save(fitted, tmp_path / "steps.caretpy")
    for result in (fitted, load(tmp_path / "steps.caretpy")):
        assert_matches_r("preProcess", "corrected", result.predict(x), expected)
        assert f"Note: {result.differences[0]}" in str(result)
    set_seed(3)
    with emulate(caret="7.0-1"):
        emulated = preProcess(x, steps, **options)
    assert_matches_r("preProcess", "emulated", emulated.predict(x), expected_emulated)
    assert emulated.differences == ()


def test_exponential_transform_maximizes_the_likelihood_where_caret_overflows(r, assert_matches_r):
    """Lambda scales inversely with the column, and caret's search works on the rescaled one."""
    x = AIR[["Solar.R"]].dropna()
    expected, expected_emulated = r(
        "c(expoTrans(x[[1]] / 100)$lambda / 100, expoTrans(x[[1]])$lambda)", x=x
    )
    fitted = preProcess(x, "expoTrans")
    assert_matches_r("preProcess", "corrected", fitted.et.to_numpy(), [expected])
    assert "maximized the likelihood" in fitted.differences[0]
    with emulate(caret="7.0-1"):
        emulated = preProcess(x, "expoTrans")
    assert_matches_r("preProcess", "emulated", emulated.et.to_numpy(), [expected_emulated], 0)


def test_BoxCoxTrans_rejects_a_lambda_that_merges_the_values(r, assert_matches_r):
    y = 1e9 + CARS["hp"]
    with pytest.raises(ValueError, match="merge most distinct values"):
        BoxCoxTrans(y)
    with emulate(caret="7.0-1"):
        actual = BoxCoxTrans(y).predict(y)
    assert_matches_r(
        "BoxCoxTrans", "emulated", actual, r("predict(BoxCoxTrans(y), y)", y=y.to_numpy())
    )


def test_conditional_filter_ignores_missing_values(r):
    x = pd.DataFrame({"a": [1, 1, np.nan, 2, 3, 4], "b": [1.0, 2, 3, 4, 5, 6]})
    y = pd.Series(list("uuuvvv"), dtype="category")
    expected, emulated_count = r(
        """list(preProcess(x[-3, ], "conditionalX", outcome = y[-3])$method$remove,
                length(preProcess(x, "conditionalX", outcome = y)$method$remove))""",
        x=x,
        y=y,
    )
    assert preProcess(x, "conditionalX", outcome=y).method["remove"] == tuple(expected) == ("a",)
    with emulate(caret="7.0-1"):
        emulated = preProcess(x, "conditionalX", outcome=y)
    assert [len(emulated.method.get("remove", ()))] == list(emulated_count)


@pytest.mark.caret("7.1-0")
@pytest.mark.parametrize("columns", [["wt"], list(CARS.columns)], ids=["one-left", "several-left"])
def test_correlation_filter_adds_the_zero_variance_filter(columns, r, assert_matches_r):
    x = CARS[columns].assign(constant=1.0)
    method, printout = r(
        'p <- preProcess(x, c("corr", "center"), cutoff = 0.8); list(p$method, capture.output(p))',
        x=x,
    )
    fitted = preProcess(x, ["corr", "center"], cutoff=0.8)
    assert_matches_r("preProcess", "columns of each step", fitted.method, method, 0)
    assert str(fitted).split("\n") == list(printout)


def is_emulated_failure(x, steps, **options):
    try:
        with emulate(caret="7.0-1"):
            preProcess(x, steps, **options)
    except ValueError:
        return True
    return False


def test_undefined_correlations_are_a_difference_exactly_where_caret_fails(r):
    set_seed(1)
    tables = [
        pd.DataFrame(np.floor(runif(50, 0, 4)).reshape(10, 5), columns=list("abcde")).mask(
            runif(50).reshape(10, 5) < 0.35
        )
        for _ in range(40)
    ]
    code = """vapply(tables, function(x) inherits(
      try(suppressWarnings(preProcess(x, c("zv", "corr"))), silent = TRUE), "try-error"), TRUE)"""
    expected = list(r(code, tables={f"t{index}": x for index, x in enumerate(tables)}))
    assert 5 < sum(expected) < 35
    assert [is_emulated_failure(x, ["zv", "corr"]) for x in tables] == expected
    assert [bool(preProcess(x, "corr").differences) for x in tables] == expected


@pytest.mark.parametrize(
    ("x", "step"), [(CARS.assign(constant=1.0), "pca"), (AIR[:6], "knnImpute")], ids=["pca", "knn"]
)
def test_a_step_that_fails_in_caret_is_a_difference(x, step, r):
    code = 'inherits(try(predict(preProcess(x, step), x), silent = TRUE), "try-error")'
    assert list(r(code, x=x, step=step)) == [is_emulated_failure(x, step)] == [True]
    assert "caret fails" in preProcess(x, step).differences[0]


def test_linear_combinations_do_not_depend_on_units(r, assert_matches_r):
    x = CARS[["wt", "hp", "qsec"]].assign(total=CARS["wt"] + CARS["qsec"])
    rescaled = x.assign(wt=x["wt"] * 1e8)
    code = "lapply(list(x, rescaled), function(x) findLinearCombos(x)$linearCombos[[1]] - 1)"
    expected, expected_emulated = r(code, x=x, rescaled=rescaled)
    assert_matches_r(
        "findLinearCombos", "corrected", findLinearCombos(rescaled)["linearCombos"][0], expected
    )
    with emulate(caret="7.0-1"):
        (emulated,) = findLinearCombos(rescaled)["linearCombos"]
    assert_matches_r("findLinearCombos", "emulated", emulated, expected_emulated)


def test_nearZeroVar_rounds_beside_a_factor_only_under_emulation(r, assert_matches_r):
    x = pd.DataFrame({"close": 1 + np.arange(30) * 1e-9, "label": pd.Categorical(["a", "b"] * 15)})
    expected, expected_emulated = r("lapply(list(x[1], x), nearZeroVar, saveMetrics = TRUE)", x=x)
    assert_matches_r("nearZeroVar", "corrected", nearZeroVar(x, saveMetrics=True)[:1], expected, 0)
    with emulate(caret="7.0-1"):
        assert_matches_r(
            "nearZeroVar", "emulated", nearZeroVar(x, saveMetrics=True), expected_emulated, 0
        )


def test_class2ind_drops_missing_labels_under_emulation(r, assert_matches_r):
    labels = pd.Series(["a", None, "b"], dtype="category")
    with emulate(caret="7.0-1"):
        actual = class2ind(labels).to_numpy()
    assert_matches_r("class2ind", "emulated", actual, r("unname(class2ind(x))", x=labels), 0)


def test_train_preprocesses_logical_predictors_as_numbers(r, assert_matches_r):
    numeric, y = load_xy("mtcars")
    x = numeric.assign(am=numeric["am"] == 1)
    expected, expected_emulated = r(
        """lapply(list(numeric, x), function(x) {
          set.seed(1)
          train(x, y, "knn", preProcess = "scale", trControl = trainControl("cv", 3))$results
        })""",
        numeric=numeric,
        x=x,
        y=y,
    )
    arguments = {"preProcess": "scale", "trControl": trainControl("cv", 3), "seed": 1}
    fit = train(x, y, "knn", **arguments)
    assert_matches_r("preProcess", "logical predictors", fit.results, expected)
    assert ["Logical predictors" in sentence for sentence in fit.differences] == [True]
    with emulate(caret="7.0-1"):
        emulated = train(x, y, "knn", **arguments)
    assert_matches_r(
        "preProcess", "logical predictors, emulated", emulated.results, expected_emulated
    )
    assert emulated.differences == []


def test_train_estimates_pca_from_the_imputed_rows_of_each_resample(r, assert_matches_r):
    x, y = AIR.drop(columns="Temp"), AIR["Temp"]
    steps = ["medianImpute", "pca"]
    fit = train(x, y, "lm", preProcess=steps, trControl=trainControl("cv", 3), seed=1)
    expected = r(
        """vapply(index, function(rows) {
          imputed <- predict(preProcess(x[rows, ], "medianImpute"), x)
          scores <- cbind(predict(preProcess(imputed[rows, ], "pca", thresh = 0.95), imputed), y)
          RMSE(predict(lm(y ~ ., scores[rows, ]), scores[-rows, ]), y[-rows])
        }, 1)""",
        x=x,
        y=y,
        index={name: rows + 1 for name, rows in fit.control.index.items()},
    )
    assert_matches_r(
        "preProcess", "resampled RMSE", fit.resample["RMSE"].to_numpy(), np.asarray(expected)
    )
    assert "PCA was estimated from every row" in fit.differences[0]


@pytest.mark.parametrize(
    ("formula", "equivalent"),
    [
        ("mpg ~ hp + 1 * wt", "mpg ~ hp + wt"),
        ("mpg ~ I(scale(wt)^2) + scale(hp)", "mpg ~ I(((wt - wt_mean) / wt_sd)^2) + scale(hp)"),
        ("mpg ~ poly(as.numeric(factor(cyl)), 2)", "mpg ~ poly(cyl, 2)"),
    ],
    ids=["empty-operand", "nested-scale", "nested-factor"],
)
def test_formula_correction(formula, equivalent, r, assert_matches_r):
    new = CARS[CARS["cyl"] > 4].head(6)
    expected, expected_emulated = r(
        """wt_mean <- mean(cars$wt); wt_sd <- sd(cars$wt)
        lapply(formulas, function(text) unname(predict(lm(as.formula(text), cars), new)))""",
        formulas=[equivalent, formula],
        cars=CARS,
        new=new,
    )
    fit = train(formula, CARS, "lm", trControl=trainControl("none"))
    assert_matches_r("formula", "corrected", fit.predict(new).to_numpy(), expected)
    assert len(fit.differences) == 1
    with emulate(caret="7.0-1"):
        emulated = train(formula, CARS, "lm", trControl=trainControl("none"))
    assert_matches_r("formula", "emulated", emulated.predict(new).to_numpy(), expected_emulated)
    assert emulated.differences == []


def test_decimal_literals_in_a_formula_are_parsed_as_in_r(r, assert_matches_r):
    x = pd.DataFrame({"a": [1.0, 2.0]})
    actual = fit_design("~ I(a * 1.280806)", x, drop_unused=False).build_predictors(x).values[:, 0]
    assert_matches_r("formula", "literal", actual, r("x$a * 1.280806", x=x), 0)
    x = pd.DataFrame({"a": ["1.280806", " 2 ", "none", None]})
    actual = fit_design("~ as.numeric(a)", x, drop_unused=False).build_predictors(x).values[:, 0]
    assert_matches_r(
        "formula", "text", actual, r("suppressWarnings(as.numeric(as.character(x$a)))", x=x), 0
    )
