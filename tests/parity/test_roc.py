"""pROC's functions against pROC, on scores with ties, missing values and both directions."""

import numpy as np
import pandas as pd
import pytest

import caretpy
from caretpy import (
    auc,
    ci_auc,
    ci_coords,
    ci_se,
    ci_sp,
    coords,
    data,
    multiclass_roc,
    roc,
    roc_test,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def load_table():
    sonar = data("Sonar")
    table = pd.DataFrame({"y": sonar["Class"], "a": sonar["V11"].round(2), "b": sonar["V45"]})
    table["c"] = sonar["V36"].round(1)
    table["grade"] = pd.cut(sonar["V12"], 4, labels=list("wxyz"))
    table.loc[table.index[[3, 150]], "b"] = np.nan
    return table


def format_r_arguments(options):
    def format_value(value):
        if isinstance(value, list):
            return f"c({', '.join(map(format_value, value))})"
        return str(value).upper() if isinstance(value, bool) else repr(value)

    return "".join(f", {k.replace('_', '.')} = {format_value(v)}" for k, v in options.items())


def tokenize(text):
    return (text if isinstance(text, str) else "\n".join(np.atleast_1d(text))).split()


@pytest.fixture
def run_both(r, assert_matches_r):
    """Return a function that compares a call's numbers, draws and printout with R's."""

    def run(function, r_call, r_numbers, get_numbers, compares_text=True):
        expected = r(
            f"""suppressMessages(library(pROC)); set.seed(5)
            result <- suppressMessages(suppressWarnings({r_call}))
            list(numbers = as.numeric({r_numbers}), draw = runif(1),
                 text = capture.output(result))""",
            data=load_table(),
        )
        caretpy.set_seed(5)
        result = function(load_table())
        subject = r_call.split("(")[0]
        assert_matches_r("pROC", subject, np.ravel(get_numbers(result)), expected["numbers"])
        assert_matches_r("pROC", f"{subject}: next draw", caretpy.runif(1), expected["draw"])
        if compares_text:
            assert tokenize(str(result)) == tokenize(expected["text"])

    return run


def parametrize_options(*cases):
    return pytest.mark.parametrize("options", cases, ids=map(str, range(len(cases))))


@pytest.mark.parametrize("column", ["a", "b", "c", "grade"])
def test_curve_and_printout(column, run_both):
    run_both(
        lambda table: roc(f"y ~ {column}", table),
        f"roc(y ~ {column}, data)",
        "with(result, c(thresholds, sensitivities, specificities, auc))",
        lambda c: np.hstack([c.thresholds, c.sensitivities, c.specificities, c.auc]),
    )


@parametrize_options(
    {"levels": ["R", "M"], "direction": "<"},
    {"direction": "<", "percent": True},
    {"partial_auc": [0.63, 0.97]},
    {"partial_auc": [0.801, 0.802], "partial_auc_correct": True},
    {"partial_auc": [100, 75], "partial_auc_focus": "se", "percent": True},
    {"partial_auc": [100, 75], "partial_auc_correct": True, "percent": True},
    {"partial_auc": [1, 0.5], "partial_auc_correct": True, "direction": "<"},
)
def test_area(options, run_both):
    r_call = f"auc(data$y, data$a{format_r_arguments(options)})"
    run_both(lambda table: auc(table["y"], table["a"], **options), r_call, "result", float)


@parametrize_options(
    {},
    {"conf_level": 0.9, "percent": True},
    {"method": "bootstrap", "boot_n": 60},
    {"method": "b", "boot_n": 60, "boot_stratified": False},
    {"partial_auc": [1, 0.7], "partial_auc_correct": True, "boot_n": 60},
)
def test_area_interval(options, run_both):
    r_call = f"ci.auc(y ~ b, data{format_r_arguments(options)})"
    run_both(lambda table: ci_auc("y ~ b", table, **options), r_call, "result", np.asarray)


@pytest.mark.parametrize(
    "curve_options",
    [{}, {"percent": True}, {"partial_auc": [0.93, 0.4], "partial_auc_focus": "se"}],
    ids=["whole", "percent", "partial"],
)
@parametrize_options(
    {"x": "all", "ret": "all"},
    {"x": "local maximas"},
    {"x": "best", "best_weights": [3, 0.2], "ret": ["t", "acc", "ppv"]},
    {"x": "best", "best_method": "closest.topleft"},
    {"x": [0.3, 0.1, 0.205, 5], "ret": "all"},
    {"x": [0, 0.5, 0.9, 1], "input": "specificity"},
    {"x": [0, 0.35, 1], "input": "se"},
    {"x": [10, 20.5], "input": "fp", "ret": ["threshold", "tp"]},
)
def test_coordinates(options, curve_options, run_both):
    run_both(
        lambda table: coords(roc("y ~ a", table, **curve_options), **options),
        f"coords(roc(y ~ a, data{format_r_arguments(curve_options)}){format_r_arguments(options)})",
        "t(as.matrix(result))",
        np.asarray,
        compares_text=False,
    )


@parametrize_options(
    {"x": [0.1, 0.25]},
    {"x": 0.9, "input": "specificity", "ret": "sensitivity", "boot_stratified": False},
    {"x": [0.5, 0.8], "input": "sensitivity", "ret": ["sp", "npv"], "conf_level": 0.8},
    {"x": "best", "best_policy": "random"},
)
def test_coordinate_intervals(options, run_both):
    run_both(
        lambda table: ci_coords(roc("y ~ a", table), boot_n=50, **options),
        f"ci.coords(roc(y ~ a, data), boot.n = 50{format_r_arguments(options)})",
        "t(do.call(cbind, result))",
        np.asarray,
    )


@pytest.mark.parametrize("function", [ci_se, ci_sp])
def test_band(function, run_both):
    run_both(
        lambda table: function(roc("y ~ c", table, percent=True), boot_n=40),
        f"{function.__name__.replace('_', '.')}(roc(y ~ c, data, percent = TRUE), boot.n = 40)",
        "t(unclass(result))",
        np.asarray,
    )


def get_test_numbers(test):
    return [test.statistic, test.p_value, *test.parameter.values(), *(test.conf_int or ())]


R_TEST_NUMBERS = "with(result, c(statistic, p.value, result$parameter, result$conf.int))"


@pytest.mark.parametrize("rows", [208, 170], ids=["paired", "unpaired"])
@parametrize_options(
    {},
    {"alternative": "greater", "conf_level": 0.9},
    {"method": "bootstrap", "boot_n": 50},
    {"method": "bootstrap", "boot_n": 50, "boot_stratified": False, "alternative": "less"},
    {"method": "specificity", "specificity": 0.8, "boot_n": 50},
    {"method": "sensitivity", "sensitivity": 0.7, "boot_n": 50},
)
def test_two_curves(options, rows, run_both):
    run_both(
        lambda table: roc_test(roc("y ~ a", table), roc("y ~ b", table[:rows]), **options),
        f"""(function(roc1, roc2) roc.test(roc1, roc2{format_r_arguments(options)}))(
            roc(y ~ a, data), roc(y ~ b, data[1:{rows}, ]))""",
        R_TEST_NUMBERS,
        get_test_numbers,
    )


@parametrize_options({}, {"partial_auc": [1, 0.6]})
def test_opposite_directions_default_to_the_bootstrap(options, run_both):
    run_both(
        lambda table: roc_test("y ~ a + c", table, boot_n=50, **options),
        f"roc.test(y ~ a + c, data, boot.n = 50{format_r_arguments(options)})",
        R_TEST_NUMBERS,
        get_test_numbers,
    )


def test_multiclass_areas(r, assert_matches_r):
    glass = data("Glass")
    scores = glass.iloc[:, [2, 3, 1, 5, 6, 7]].set_axis(glass["Type"].cat.categories, axis=1)
    expected = r(
        """one <- suppressMessages(pROC::multiclass.roc(Type ~ Al, data))
        list(text = capture.output(one), areas = c(one$auc, pROC::auc(one, partial.auc = c(1, 0.5)),
             pROC::multiclass.roc(data$Type, predictor[6:1])$auc))""",
        data=glass,
        predictor=scores,
    )
    one = multiclass_roc("Type ~ Al", glass)
    several = multiclass_roc(glass["Type"], scores.iloc[:, ::-1])
    areas = np.array([one.auc, auc(one, partial_auc=[1, 0.5]), several.auc])
    assert_matches_r("pROC", "multiclass.roc", areas, expected["areas"])
    assert tokenize(str(one)) == tokenize(expected["text"])
