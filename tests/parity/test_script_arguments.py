"""Arguments as R scripts pass them, compared with caret."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import caretpy
from caretpy import data, emulate, rfeControl, train, trainControl
from caretpy.methods.arguments import EXECUTION_ARGUMENTS
from caretpy.methods.registry import METHODS, find_model
from caretpy.methods.spec import FitDiagnostics
from caretpy.tuning.dataset import read_dataset
from caretpy.tuning.validation import TrainArguments, validate_arguments
from tests.support.cases import Case, assert_same_fit, build_parity_test, load_sonar_task
from tests.support.direct import SERIALIZE_IN_R, read_serialized, save_and_load

CV = trainControl("cv", 3)

test_train = build_parity_test(
    [
        Case("Sonar:timing", "knn", tuneGrid={"k": 2}, control={"timingSamps": 50}),
        Case("mtcars:timing", "lm", formula=True, control={"timingSamps": 40}),
        Case("mtcars:trim", "glm", control={"trim": True}),
        Case("iris:trim", "rpart", control={"trim": True}),
        Case("iris:trim", "treebag", nbagg=3, control={"trim": True}),
        Case("mtcars:ignored", "pls", weighted=True, metric="rmse", emulated=True),
        Case("iris:ignored", "treebag", nbagg=3, weighted=True, emulated=True),
        Case("iris:ignored", "rf", ntree=5, weighted=True, emulated=True),
    ]
)


def train_mtcars(method, control=CV, **arguments):
    return train("mpg ~ .", data("mtcars"), method, trControl=control, seed=1, **arguments)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "arguments",
    [
        {"method": "CV"},
        {"method": "repeatedCV", "number": 3, "repeats": 2},
        {"method": "lgocv"},
        {"method": "Lgocv"},
        {"method": "Loocv"},
        {"method": "BOOT"},
        {"method": "Boot632"},
        {"method": "TimeSlice", "initialWindow": 25},
        {"method": "apparent"},
        {"method": "cv", "seeds": math.nan, "verbose": False},
    ],
    ids=[
        *("folds", "repeated", "splits", "mixed-case-splits", "rows", "boot", "boot632"),
        *("slices", "apparent", "seeds"),
    ],
)
def test_control_matches_caret(arguments, r):
    expected = r(
        """
        if (!is.null(arguments$seeds)) arguments$seeds <- NA
        control <- suppressWarnings(do.call(trainControl, arguments))
        set.seed(1)
        fit <- suppressWarnings(train(mpg ~ ., mtcars, method = "knn", trControl = control))
        list(rmse = fit$results$RMSE, names = as.list(names(fit$control$index)),
             printout = capture.output(print(fit)))
        """,
        arguments=arguments,
    )
    with emulate(caret=r.caret_version):
        fit = train_mtcars("knn", trainControl(**arguments))

    assert list(fit.control.index) == list(expected["names"])
    np.testing.assert_allclose(fit.results["RMSE"], expected["rmse"], rtol=1e-12)
    assert str(fit) == "\n".join(expected["printout"])


def test_corrected_bootstrap_applies_in_any_letter_case():
    fit, expected = (train_mtcars("knn", trainControl(name, 3)) for name in ("Boot632", "boot632"))

    pd.testing.assert_frame_equal(fit.results, expected.results)
    assert "lower case" in fit.differences[0]


def test_selection_control_takes_any_letter_case():
    control = rfeControl(method="CV")

    assert (control.method, control.number) == ("cv", 25)


def test_apparent_is_refused_where_rows_must_be_held_out():
    x, y = load_sonar_task("regression")
    with pytest.raises(ValueError, match="must hold rows out"):
        caretpy.nestedTrain(x, y, "knn", outerControl=trainControl("apparent"))
    with pytest.raises(ValueError, match="needs a standard deviation"):
        train(x, y, "knn", trControl=trainControl("apparent", selectionFunction="oneSE"))


def test_timing_samples_are_timed():
    assert train_mtcars("lm", trainControl("none", timingSamps=5)).times["prediction"] > 0


@pytest.mark.parametrize("method", ["glm", "rpart", "treebag", "C5.0Tree"])
def test_trim_shrinks_the_model_and_keeps_its_predictions(method, tmp_path):
    x, y = load_sonar_task("classification")
    full, trimmed = (
        train(x, y, method, trControl=trainControl("none", returnData=False, trim=trim), seed=1)
        for trim in (False, True)
    )
    caretpy.save(trimmed, tmp_path / "fit.caretpy")

    assert len(pickle.dumps(trimmed.finalModel)) < 0.95 * len(pickle.dumps(full.finalModel))
    pd.testing.assert_frame_equal(
        caretpy.load(tmp_path / "fit.caretpy").predict(x, "prob"), full.predict(x, "prob")
    )


def test_trim_calls_the_function_of_a_custom_model():
    functions = {
        "fit": lambda x, y, *_: {"mean": y.mean(), "rows": x},
        "predict": lambda model, x: np.full(len(x), model["mean"]),
        "trim": lambda model: {"mean": model["mean"]},
    }

    assert list(train_mtcars(functions, trainControl("none", trim=True)).finalModel.model) == [
        "mean"
    ]


@pytest.mark.parametrize("method", ["pls", "rf", "treebag", "knn", "lm"])
def test_execution_arguments_leave_the_results_as_in_caret(method, r):
    expected = r(
        """
        set.seed(1)
        suppressWarnings(train(mpg ~ ., mtcars, method = method, trControl = trainControl("cv", 3),
          tuneLength = 2, verbose = FALSE, trace = FALSE, allowParallel = TRUE, nthread = 2
        ))$results$RMSE
        """,
        method=method,
    )
    fit = train_mtcars(
        method, tuneLength=2, verbose=False, trace=False, allowParallel=True, nthread=2
    )

    np.testing.assert_allclose(fit.results["RMSE"], expected, rtol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_accepts_every_execution_argument(method):
    model = find_model(method)
    x, y = load_sonar_task("regression" if "regression" in model.tasks else "classification")
    y = (
        y.where(x["V9"] < 0.2, y.iloc[0]).astype(str).mask(x["V10"] > 0.3, "third")
        if method == "polr"
        else y
    )
    dots = {name: 1 if "thread" in name or "core" in name else 0 for name in EXECUTION_ARGUMENTS}
    call = TrainArguments(method, dots=dots)

    validated = validate_arguments(read_dataset(x, y), call, FitDiagnostics())

    assert validated.dots.keys() == dots.keys() & model.arguments.keys()


def test_selectors_and_direct_calls_accept_execution_arguments():
    x, y = load_sonar_task("regression")
    control = rfeControl(caretpy.lmFuncs, method="cv", number=2)
    plain, verbose = (
        caretpy.rfe(x, y, [2], rfeControl=control, seed=1, **dots) for dots in ({}, {"verbose": 0})
    )

    pd.testing.assert_frame_equal(verbose.results, plain.results)
    assert caretpy.randomForest(x, y, ntree=3, verbose=False, do_trace=False).ntree == 3


def test_emulated_selection_ignores_the_arguments_of_train(r):
    expected = r(
        """
        set.seed(1)
        rfe(mtcars[2:5], mtcars$mpg, 2, method = "knn", trControl = trainControl(), ntree = 10,
            rfeControl = rfeControl(rfFuncs, method = "cv", number = 2))$results$RMSE
        """
    )
    cars, control = data("mtcars"), rfeControl(caretpy.rfFuncs, method="cv", number=2)
    arguments = {"method": "knn", "trControl": trainControl(), "ntree": 10, "seed": 1}
    with emulate(caret=r.caret_version), pytest.warns(UserWarning, match="always fit|ignored"):
        result = caretpy.rfe(
            cars[["cyl", "disp", "hp", "drat"]], cars["mpg"], [2], rfeControl=control, **arguments
        )

    np.testing.assert_allclose(result.results["RMSE"], expected, rtol=1e-10)


def test_emulation_ignores_what_r_ignores(r):
    expected = r(
        """
        set.seed(1)
        train(mpg ~ ., mtcars, method = "rf", trControl = trainControl("cv", 2), tuneLength = 1,
              ntree = 20, ntrees = 5, tunegrid = data.frame(mtry = 9))$results$RMSE
        """
    )
    arguments = {"tuneLength": 1, "ntree": 20, "ntrees": 5, "tunegrid": {"mtry": 9}}
    with pytest.raises(TypeError, match="no argument 'ntrees'"):
        train_mtcars("rf", trainControl("cv", 2), **arguments)
    with emulate(caret=r.caret_version), pytest.warns(UserWarning, match="ignored") as warnings:
        fit = train_mtcars("rf", trainControl("cv", 2), **arguments)

    np.testing.assert_allclose(fit.results["RMSE"], expected, rtol=1e-12)
    assert "Did you mean 'tuneGrid'?" in str(warnings[1].message)
    assert fit.update({"mtry": 2}).dots == {"ntree": 20}


@pytest.mark.parametrize(
    ("method", "name"),
    [("rf", "ntr"), ("rf", "mtry"), ("glmnet", "relax"), ("rpart", "unknown"), ("lm", "preP")],
)
def test_emulation_refuses_what_r_uses_or_refuses(method, name):
    with emulate(caret="7.0-1"), pytest.raises(TypeError, match=name):
        train_mtcars(method, **{name: 3})


GBM_GRID = {"n.trees": [5, 10], "interaction.depth": 1, "shrinkage": 0.1}


@pytest.mark.parametrize(
    ("method", "version", "grid", "dots", "current_grid"),
    [
        ("gbm", "6.0-41", GBM_GRID, {"n_minobsinnode": 2}, GBM_GRID | {"n.minobsinnode": 2}),
        ("lm", "6.0-70", {"parameter": "none"}, {}, {"intercept": True}),
        ("svmLinear2", "6.0-64", {"cost": 1, "gamma": 2}, {}, {"cost": 1}),
        (
            "ranger",
            "6.0-76",
            {".mtry": 2},
            {},
            {"mtry": 2, "splitrule": "variance", "min.node.size": 0},
        ),
    ],
)
def test_emulation_accepts_the_grid_of_its_version(method, version, grid, dots, current_grid):
    with emulate(caret=version):
        fit = train_mtcars(method, tuneGrid=grid, **dots)
        assert_same_fit(fit, train_mtcars(method, tuneGrid=current_grid), data("mtcars"))
    with emulate(caret="6.0-80"), pytest.raises(ValueError, match="tuneGrid"):
        train_mtcars(method, tuneGrid=grid)


LINEAR = [[-1.0], [0.0], [1.0]]


@pytest.mark.parametrize(
    ("code", "contrasts"),
    [
        *((repr(name), name) for name in ("contr.sum", "contr.helmert", "contr.SAS", "contr.poly")),
        ("cbind(c(-1, 0, 1))", LINEAR),
        ("cbind(slope = c(-1, 0, 1))", pd.DataFrame(LINEAR, columns=["slope"])),
    ],
    ids=["sum", "helmert", "SAS", "poly", "matrix", "named"],
)
def test_contrasts_match_r(code, contrasts, r, tmp_path):
    frame, formula = data("warpbreaks"), "breaks ~ wool * tension"
    expected = r(
        SERIALIZE_IN_R
        + f"""
        contrasts <- list(tension = {code})
        set.seed(1)
        fit <- train({formula}, d, method = "pls", tuneLength = 2, contrasts = contrasts,
                     trControl = trainControl("cv", 3))
        model <- lm({formula}, d, contrasts = contrasts)
        list(names = fit$coefnames, rmse = fit$results$RMSE, predicted = unname(predict(fit, d)),
             coefficients = unname(coef(model)), bytes = serialize_bytes(model))
        """,
        d=frame,
    )
    arguments = {"data": frame, "contrasts": {"tension": contrasts}}
    fit = train(formula, method="pls", tuneLength=2, trControl=CV, seed=1, **arguments)
    model = caretpy.lm(formula, **arguments)

    assert fit.coefnames == list(expected["names"])
    np.testing.assert_allclose(fit.results["RMSE"], expected["rmse"], rtol=1e-9)
    np.testing.assert_allclose(
        save_and_load(fit, tmp_path).predict(frame), expected["predicted"], rtol=1e-9
    )
    np.testing.assert_allclose(model.coef(), expected["coefficients"], atol=1e-9)
    np.testing.assert_allclose(
        read_serialized(expected["bytes"], tmp_path).predict(frame), model.predict(frame), rtol=1e-9
    )


def test_nested_folds_and_selections_keep_the_contrasts():
    arguments = {"data": data("warpbreaks"), "contrasts": {"tension": LINEAR}, "seed": 1}
    nested = caretpy.nestedTrain(
        "breaks ~ .", method="lm", outerControl=CV, trControl=CV, **arguments
    )
    control = rfeControl(caretpy.lmFuncs, method="cv", number=2)
    selection = caretpy.rfe("breaks ~ .", sizes=[1], rfeControl=control, **arguments)

    assert nested.finalModel.coefnames == ["woolB", "tension1"]
    assert "tension1" in selection.optVariables


@pytest.mark.parametrize(
    ("contrasts", "message"),
    [
        ("contr.sum", "must be a dict"),
        ({"tension": "sum"}, "must be one of"),
        ({"tensoin": "contr.sum"}, "Did you mean 'tension'"),
        ({"tension": [1, 2, 3]}, "matrix of finite numbers"),
        ({"wool": LINEAR}, "a row for each of the 2 levels"),
    ],
)
def test_invalid_contrasts_raise(contrasts, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train("breaks ~ .", data("warpbreaks"), "lm", contrasts=contrasts)
