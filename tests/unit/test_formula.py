import pickle

import numpy as np
import pandas as pd
import pytest

from caretpy import class2ind, data, dummyVars, train, trainControl
from caretpy.inputs.formula import fit_design


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "y": [1.0, 2, 4, 8],
            "dose": [0, 1, 2, 5],
            "arm": ["b", "a", "b", "c"],
            "day": pd.date_range("2020-01-01", periods=4),
            "typed": ["1.5", "2", "3", "n/a"],
        }
    )


def build_matrix(formula, frame, new=None):
    return (
        fit_design(formula, frame, True).build_predictors(frame if new is None else new).to_frame()
    )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ dos", "'dos', which is not a column.*Did you mean 'dose'"),
        ("y ~ np.log(dose)", "cannot call 'np.log'.*log2, log10"),
        ("y ~ eval('1')", "cannot call 'eval'"),
        ("y ~ dose.__class__", "not a column"),
        ("y ~ dose[0]", "needs an operator after 'y ~ dose'"),
        ("y ~ dose +", "needs a name or a number"),
        ("y ~ (dose", r"needs '\)'"),
        ("y ~ `dose", "backticks"),
        ("y = dose", "needs '~'"),
        ("", "needs a name"),
        ("y ~ dose ~ arm", "needs an operator"),
        ("y ~ 2 * dose", r"inside I\(\)"),
        ("y ~ dose > 1", r"inside I\(\)"),
        ("y ~ dose^arm", r"inside I\(\)"),
        ("y ~ I(dose:y)", "joins terms"),
        ("y ~ I(2)", "does not depend"),
        ("y ~ log(.)", "dot"),
        ("y ~ log(arm)", "needs numbers where it has 'arm'"),
        ("y ~ log(dose)", r"'log\(dose\)' have infinite values"),
        ("y ~ log(dose, 2, 3)", "must have the form"),
        ("y ~ poly(dose, y)", "must have the form"),
        ("y ~ poly(dose, degre = 2)", "Did you mean 'degree'"),
        ("y ~ poly(dose, 4)", "more than 4 of them distinct"),
        ("y ~ poly(dose, 1e9, raw = TRUE)", "at most"),
        ("y ~ log(poly(dose, 2))", "inside another"),
        ("y ~ day", "'day' holds dates"),
        ("y ~ typed", "'typed' holds numbers stored as text"),
        ("y ~ " + "(" * 500 + "dose" + ")" * 500, "nested"),
    ],
    ids=lambda text: text[:24],
)
def test_invalid_formula_raises(formula, message, frame):
    with pytest.raises((ValueError, TypeError), match=message):
        build_matrix(formula, frame)


def test_unusable_columns_can_be_subtracted_or_converted(frame):
    assert list(build_matrix("y ~ . - day - typed", frame, frame[["arm", "dose"]])) == [
        "dose", "armb", "armc",
    ]  # fmt: skip
    np.testing.assert_equal(
        build_matrix("y ~ as.numeric(typed)", frame).values.T, [[1.5, 2, 3, np.nan]]
    )


@pytest.mark.parametrize(
    ("formula", "new", "message"),
    [
        ("y ~ arm", {"arm": ["z"]}, "'arm' has levels the model was not trained on: 'z'"),
        ("y ~ factor(dose)", {"dose": [3]}, r"'factor\(dose\)' has levels the model was not"),
        ("y ~ dose", {"dose": ["low"]}, "held numbers in training"),
        ("y ~ I(dose)", {"dose": ["low"]}, "gave numbers in training"),
        ("y ~ sqrt(dose) + arm", {"arm": ["a"]}, "lacks the columns 'dose'"),
    ],
)
def test_invalid_new_data_raises(formula, new, message, frame):
    with pytest.raises((ValueError, TypeError), match=message):
        build_matrix(formula, frame, pd.DataFrame(new))


def test_one_new_row_is_coded_as_in_training(frame):
    formula = "y ~ I(scale(dose)^2) + as.numeric(factor(arm)) + poly(dose, 2) + factor(dose) * arm"
    design = pickle.loads(pickle.dumps(fit_design(formula, frame, True)))
    single_row = design.build_predictors(frame.iloc[[3], [2, 1]].astype({"dose": float}))
    np.testing.assert_equal(single_row.values, design.build_predictors(frame).values[[3]])
    assert design.build_predictors(frame[:0]).values.shape == (0, len(single_row.names))


def test_missing_value_affects_only_its_own_columns(frame):
    frame.loc[0, "dose"] = frame.loc[1, "arm"] = None
    missing = build_matrix("y ~ poly(dose, 2) + I(dose > 1) + arm + I(arm == 'b')", frame).isna()
    assert missing.to_numpy(int).tolist() == [[1, 1, 1, 0, 0], [0, 0, 0, 1, 1], [0] * 5, [0] * 5]


def test_column_names_are_preserved():
    names = ["PC(16:0)", "a b", "β-酸", 7, ("x", 1), "TRUE", "a`b", "log(y)", "", "."]
    frame = pd.DataFrame(np.eye(11), columns=["y", *names])
    assert list(build_matrix("y ~ .", frame)) == names
    named = build_matrix(r"y ~ `PC(16:0)` * `7` + `a\`b` + sqrt(`a b`) + `TRUE`", frame)
    assert list(named) == ["PC(16:0)", 7, "a`b", "sqrt(`a b`)", "TRUE", "PC(16:0):7"]


def test_dummy_name_that_collides_with_a_column_gets_a_suffix():
    frame = pd.DataFrame({"y": [1, 2], "X1": pd.Categorical([0, 1]), "X11": [5, 6]})
    assert build_matrix("y ~ .", frame).to_dict("list") == {"X11.1": [0, 1], "X11": [5, 6]}


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_other_dtypes_give_the_same_matrix(backend, frame):
    frame = frame.assign(flag=[True, False, True, True])
    formula = "y ~ dose * flag + arm + factor(dose) + I(arm == 'a' | flag) + log1p(dose)"
    converted = frame.convert_dtypes(dtype_backend=backend).set_axis([3, 3, 1, 0])
    pd.testing.assert_frame_equal(build_matrix(formula, converted), build_matrix(formula, frame))


def test_wide_formulas():
    wide = pd.DataFrame(np.ones((3, 2001)), columns=["y", *(f"x{j}" for j in range(2000))])
    all_terms = " + ".join(wide.columns[1:])
    assert list(build_matrix(f"y ~ {all_terms}", wide)) == list(wide.columns[1:])
    assert build_matrix(f"y ~ I({all_terms})", wide).iloc[0, 0] == 2000
    assert build_matrix("y ~ (x1 + x2)^1e15", wide).shape == (3, 3)
    for formula in ("y ~ .^5", "y ~ " + " * ".join(wide.columns[1:40])):
        with pytest.raises(ValueError, match="too many terms"):
            build_matrix(formula, wide)


def test_interaction_of_huge_factors_raises():
    labels = [f"id{i}" for i in range(1000)]
    with pytest.raises(ValueError, match=r"largest factors \('a', 'b'\)"):
        build_matrix("y ~ a:b", pd.DataFrame({"y": 1.0, "a": labels, "b": labels}))


def test_train_needs_an_outcome_and_reports_missing_values():
    air = data("airquality")
    with pytest.raises(ValueError, match="needs an outcome"):
        train("~ Wind", air, "knn")
    with pytest.raises(ValueError, match=r"'Solar\.R' have missing values"):
        train("Temp ~ Solar.R", air, "null", na_action="fail", trControl=trainControl("none"))


def test_dummy_vars_keeps_the_index_and_rejects_shared_levels(frame):
    encoded = dummyVars("y ~ arm", frame).predict(frame[["arm"]].iloc[[3, 1]])
    assert encoded.to_dict() == {
        "arm.a": {3: 0, 1: 1}, "arm.b": {3: 0, 1: 0}, "arm.c": {3: 1, 1: 0},
    }  # fmt: skip
    with pytest.raises(ValueError, match="several factors have 'a'"):
        dummyVars("~ arm + again", frame.assign(again=frame["arm"]), levelsOnly=True)


def test_class2ind_keeps_missing_rows_and_rejects_numbers():
    np.testing.assert_equal(class2ind(["a", None, "b"]).values, [[1, 0], [np.nan] * 2, [0, 1]])
    with pytest.raises(TypeError, match="category"):
        class2ind([1, 2])


def test_inputs_of_some_model_matrix_columns():
    frame = pd.DataFrame({"y": [1, 2, 4], "dose": [1, 10, 100], "arm": list("aba"), "age": 3})
    design = fit_design("y ~ age + arm * log(dose)", frame, drop_unused=True)
    assert design.get_input_columns(["log(dose)", "age"]) == ["age", "dose"]
    assert design.get_input_columns(["armb:log(dose)"]) == ["arm", "dose"]
