import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from caretpy import (
    BoxCoxTrans,
    data,
    findCorrelation,
    findLinearCombos,
    nearZeroVar,
    predict,
    preProcess,
    spatialSign,
    train,
    trainControl,
)
from caretpy.inputs.frames import read_predictors
from caretpy.preprocess.registry import COLUMN_TRANSFORMS, FILTERS, IMPUTERS, PROJECTIONS

CARS = data("mtcars")
AIR = data("airquality")
FAST_CONTROL = trainControl("cv", number=3, savePredictions="final")


def test_other_columns_and_the_index_pass_through():
    frame = CARS[["wt", "hp"]].assign(
        label="a", when=pd.Timestamp("2020-01-01"), heavy=CARS["wt"] > 3, constant=1
    )
    fitted = preProcess(frame, ["zv", "center"])
    new = frame.head(3).assign(label="unseen", extra=[1, 2, 3]).set_axis(["x", "x", "y"])
    new = new[["extra", "hp", "label", "when", "heavy", "wt"]]
    expected = new.assign(hp=new["hp"] - CARS["hp"].mean(), wt=new["wt"] - CARS["wt"].mean())
    assert_frame_equal(predict(fitted, new), expected)
    assert fitted.method["ignore"] == ("label", "when", "heavy")
    assert fitted.predict(new.head(0)).shape == (0, 6)


def test_any_names_and_dtypes_give_the_same_numbers():
    plain = AIR.iloc[:, :3]
    expected = preProcess(plain, ["knnImpute", "pca"]).predict(plain).to_numpy()
    for variant in (plain.set_axis([0, "PC1", "<b> (16:0)"], axis=1), plain.convert_dtypes()):
        fitted = preProcess(variant, ["knnImpute", "pca"])
        np.testing.assert_array_equal(fitted.predict(variant), expected)
        np.testing.assert_array_equal(fitted.predict(plain.to_numpy()), expected)
    assert "<td>5 nearest neighbor imputation</td>" in fitted._repr_html_()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("step", [*COLUMN_TRANSFORMS, *IMPUTERS, *PROJECTIONS, "spatialSign"])
def test_step_does_not_mutate_its_input_and_pickles(step):
    fitted = preProcess(AIR, step, n_comp=2)
    x = read_predictors(AIR)
    before, result = x.values.copy(), fitted.transform(x)
    np.testing.assert_array_equal(x.values, before)
    assert result.values.flags.c_contiguous
    assert np.isnan(result.values).any() == (step not in IMPUTERS)
    assert fitted.predict(AIR.head(0)).shape == (0, len(result.names))
    assert_frame_equal(pickle.loads(pickle.dumps(fitted)).predict(AIR), fitted.predict(AIR))


def test_mean_imputation_uses_the_training_rows():
    fitted = preProcess(AIR[:100], "meanImpute")
    assert_frame_equal(fitted.predict(AIR), AIR.fillna(AIR[:100].mean()).astype(float))


def test_all_missing_row_gets_the_donor_mean():
    fitted = preProcess(AIR, "knnImpute")
    np.testing.assert_allclose(fitted.predict(AIR.head(1) * np.nan).iloc[0], fitted.data.mean())


@pytest.mark.parametrize("copies", [1, 10])
def test_constant_column_does_not_affect_the_correlation_filter(copies):
    frame = pd.concat([CARS.add_suffix(str(copy)) for copy in range(copies)], axis=1)
    constant = frame.copy()
    constant.insert(0, "constant", 0.1)
    removed = preProcess(frame, "corr", cutoff=0.8).method["remove"]
    assert preProcess(constant, "corr", cutoff=0.8).method["remove"] == ("constant", *removed)
    with pytest.warns(UserWarning, match="'constant' have undefined correlations"):
        assert findCorrelation(constant.corr(), 0.8, names=True) == list(removed)


def test_constant_column_does_not_affect_pca():
    with pytest.warns(UserWarning, match="'constant' have zero variance"):
        fitted = preProcess(CARS.assign(constant=3), "pca")
    scores = fitted.predict(CARS.assign(constant=4))
    assert_frame_equal(scores.abs(), preProcess(CARS, "pca").predict(CARS).abs())


def test_yeo_johnson_is_applied_after_a_formula_too():
    common = {"method": "knn", "preProcess": "YeoJohnson", "trControl": FAST_CONTROL, "seed": 1}
    by_formula = train("mpg ~ .", data=CARS, **common)
    by_table = train(CARS.drop(columns="mpg"), CARS["mpg"], **common)
    assert_frame_equal(by_formula.results, by_table.results)
    assert "caret skips it" in str(by_formula)
    assert "caret skips it" not in str(by_table)


def test_a_row_outside_box_coxs_domain_gets_a_missing_prediction():
    fit = train(CARS[["hp", "wt"]], CARS["mpg"], "knn", preProcess="BoxCox", trControl=FAST_CONTROL)
    assert fit.predict({"hp": [0, -1, 90], "wt": [3, 3, 3]}).isna().tolist() == [True, True, False]


def test_train_raises_on_unimputed_missing_values():
    with pytest.raises(ValueError, match="Solar"):
        train(AIR[["Ozone", "Solar.R"]], AIR["Wind"], "knn", preProcess={"medianImpute": "Ozone"})


@pytest.mark.parametrize("factor", [1e160, 1e-170])
def test_extreme_magnitudes_give_the_right_result_or_name_the_column(factor):
    moderate = CARS[["wt", "disp", "hp"]]
    extreme = moderate.assign(hp=moderate["hp"] * factor)
    for step in [*FILTERS, *COLUMN_TRANSFORMS, *IMPUTERS, *PROJECTIONS, "spatialSign"]:
        if step in ("zv", "nzv", "center", "medianImpute", "meanImpute"):
            expected = preProcess(moderate, step).predict(moderate)
            actual = preProcess(extreme, step).predict(extreme)
            np.testing.assert_allclose(actual["hp"] / factor, expected["hp"])
        elif step not in ("range", "conditionalX"):
            with pytest.raises(ValueError, match="'hp' have values of magnitude"):
                preProcess(extreme, step)
    assert_frame_equal(
        preProcess(extreme, ["range", "spatialSign"]).predict(extreme),
        preProcess(moderate, ["range", "spatialSign"]).predict(moderate),
    )
    assert_frame_equal(*(nearZeroVar(x, saveMetrics=True) for x in (extreme, moderate)))
    for function in (findLinearCombos, spatialSign, lambda x: BoxCoxTrans(x["hp"])):
        with pytest.raises(ValueError, match="'hp' have values of magnitude"):
            function(extreme)
    with pytest.raises(ValueError, match="'hp' have undefined correlations"):
        findCorrelation((extreme if factor > 1 else moderate * factor).corr())
    with pytest.raises(ValueError, match="'hp' have values of magnitude"):
        train(extreme, CARS["mpg"], "rpart", preProcess="scale", trControl=FAST_CONTROL)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("imputer", IMPUTERS)
@pytest.mark.parametrize("transform", COLUMN_TRANSFORMS)
def test_principal_components_are_uncorrelated_after_any_steps(transform, imputer):
    scores = preProcess(AIR, [transform, imputer, "pca"], pcaComp=6).predict(AIR)
    np.testing.assert_allclose(scores.corr(), np.eye(6), atol=1e-10)
    assert scores.var().sum() == pytest.approx(6)


def test_kernel_pca_is_estimated_from_the_imputed_rows():
    imputed = AIR.fillna(AIR.median())
    actual = preProcess(AIR, ["medianImpute", "kpca"], features=3)
    expected = preProcess(imputed, "kpca", features=3)
    assert_frame_equal(actual.predict(AIR).abs(), expected.predict(imputed).abs())
    assert actual.differences == ()  # caret has no such step


def test_bagged_imputation_warns_when_its_trees_cannot_split():
    with pytest.warns(UserWarning, match="fewer than 20 complete rows"):
        preProcess(AIR[25:65], "bagImpute")


def test_verbose_prints_each_step(capsys):
    preProcess(CARS, "center", verbose=True)
    findCorrelation(CARS.corr(), verbose=True)
    assert capsys.readouterr().out.splitlines() == [
        "center: 11 columns",
        "Flagging cyl: correlation 0.902 with disp",
    ]


def test_inapplicable_steps_are_skipped_with_a_warning():
    with pytest.warns(UserWarning, match="'pca' combines columns"):
        assert preProcess(CARS[["wt"]], "pca").rotation is None
    with pytest.warns(UserWarning, match="outcome"):
        assert "remove" not in preProcess(CARS, "conditionalX").method


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: preProcess(CARS, "centre"), "Did you mean 'center'"),
        (lambda: preProcess(CARS, 3), "must be names"),
        (lambda: preProcess(CARS, tresh=0.9), "Did you mean 'thresh'"),
        (lambda: preProcess(CARS, {"center": ["hpp"]}), "Did you mean 'hp'"),
        (lambda: preProcess(CARS, "pca", thresh=95), "`thresh` must be at most 1"),
        (lambda: preProcess(CARS, ["range", "scale"]), "cannot be combined"),
        (lambda: preProcess(CARS, "range", rangeBounds=(1, 0)), "lower bound first"),
        (lambda: preProcess(CARS, ["knnImpute", "medianImpute"]), "Choose one of"),
        (lambda: preProcess(CARS, "kpca", kpar={"degree": 2}), "rbfdot has no argument"),
        (lambda: preProcess(CARS, "conditionalX", outcome=["a", "b"]), "same length"),
        (lambda: preProcess(AIR, na_remove=False), "have missing values"),
        (lambda: preProcess(CARS.head(0)), "empty"),
        (lambda: preProcess(CARS * 0, "zv"), "every column"),
        (lambda: preProcess(CARS.assign(empty=np.nan), "knnImpute"), "needs complete rows"),
        (lambda: preProcess(CARS.assign(empty=np.nan), "pca"), "no missing value"),
        (lambda: preProcess({"a": [1, 2, 4], "b": [2, 4, 8]}, "ica"), "only 1 dimensions"),
        (lambda: preProcess(CARS).predict(CARS[["wt"]]), "lacks the columns 'cyl'"),
        (lambda: preProcess(CARS, "pca").predict(CARS.assign(PC1=1)), "'PC1'"),
        (lambda: findCorrelation(CARS), "symmetric matrix"),
        (lambda: findLinearCombos(AIR), "missing values"),
        (lambda: nearZeroVar(CARS, freqCut="19"), "`freqCut` must be a number"),
        (lambda: spatialSign(data("iris")), "'Species'"),
        (lambda: BoxCoxTrans(AIR["Ozone"]), "na_rm=True"),
        (lambda: train("mpg ~ .", data=CARS, method="knn", preProcess=["nvz"]), "'nzv'"),
        (
            lambda: train(
                "mpg ~ .",
                data=CARS,
                method="knn",
                preProcess="ica",
                trControl=trainControl(preProcOptions={"icacomp": 2}),
            ),
            "Did you mean 'ICAcomp'",
        ),
    ],
)
def test_invalid_input_raises(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
