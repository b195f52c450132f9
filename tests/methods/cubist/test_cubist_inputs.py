"""The C core's global state, and the inputs that must not reach it."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from caretpy import cubistControl, load, save, summary, train, trainControl
from caretpy.inputs.tables import Predictors
from caretpy.methods.cubist.methods import SINGLE_LEVEL
from caretpy.serialization.validation import validate_recursively
from tests.support.cases import load_xy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def fit_candidate(x, y, committees=2, neighbors=9, **arguments):
    grid = {"committees": committees, "neighbors": neighbors}
    return train(x, y, "cubist", tuneGrid=grid, trControl=trainControl("none"), **arguments)


def test_fit_does_not_depend_on_earlier_or_concurrent_fits():
    x, y = load_xy("mtcars")
    with ThreadPoolExecutor(4) as pool:
        fits = list(pool.map(lambda _: fit_candidate(x, y), range(8)))
    for fit in fits:
        assert fit.finalModel.maxd == fits[0].finalModel.maxd
        assert_array_equal(fit.predict(x), fits[0].predict(x))


def test_names_and_labels_are_never_syntax(tmp_path):
    x, y = load_xy("Servo")
    labels = ["N/A", "?", 'a,b: c.|"\\\n', "x0v1 %s", "é" * 2000]
    renamed = x.assign(Motor=x["Motor"].cat.rename_categories(labels))
    renamed = renamed.set_axis(["case weight", "y", "sample: ignore.\n", "x0"], axis=1)
    fit = fit_candidate(renamed, y, control=cubistControl(label="x1\0|"))
    save(fit, tmp_path / "fit")
    assert_array_equal(load(tmp_path / "fit").predict(renamed), fit_candidate(x, y).predict(x))
    assert all(text in summary(fit) for text in (*labels[2:], "case weight", "x1\0| ="))


def test_degenerate_columns_are_accepted():
    x, y = load_xy("mtcars")
    padded = x.assign(
        one_level=pd.Categorical(["a"] * len(x)),
        no_level=pd.Categorical([None] * len(x), ["a", "b"]),
        flag=x["am"] > 0,
    )
    fit = fit_candidate(padded, y)
    assert SINGLE_LEVEL in fit.differences
    assert fit.predict(padded).notna().all()
    assert_array_equal(fit_candidate(x.head(2), y.head(2)).predict(x), y.head(2).mean().astype("f"))


def test_text_level_absent_from_the_training_rows_is_missing():
    x, y = load_xy("Servo")
    x = x.astype({"Motor": object})
    rows = np.flatnonzero(x["Motor"] != "A")
    control = trainControl("cv", index=[rows], indexFinal=rows)
    fit = train(x, y, "cubist", tuneGrid={"committees": 1, "neighbors": 3}, trControl=control)
    assert_array_equal(fit.predict(x), fit.predict(x.assign(Motor=x["Motor"].replace("A", None))))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('entries="2"', 'entries="3"'),
        ('entries="2"', 'entries="1"'),
        ('entries="2"', 'entries="-1"'),
        ('rules="', 'rules="9'),
        ('rules="', 'rules="-'),
        ('conds="', 'conds="9'),
        ('conds="', 'conds="-'),
        ('att="x1"', 'att="x9"'),
        ('mode="x0v', 'mode="x1v'),
        ('elts="x', 'elts="z'),
        ('type="3"', 'type="7"'),
        ('coeff="', 'coeff="x'),
        ("\n", ""),
    ],
)
def test_damaged_model_text_raises(old, new):
    model = fit_candidate(*load_xy("Servo")).finalModel
    damaged = replace(model, model=model.model.replace(old, new))
    with pytest.raises(ValueError, match="`model` is"):
        validate_recursively(damaged)
    with pytest.raises(ValueError, match="`model` is"):  # an unpickled model is not validated
        damaged.predict_rows(Predictors(model.x, model.var_names), 2, 5)


def test_damaged_numbers_do_not_crash_the_core():
    model = fit_candidate(*load_xy("airquality")).finalModel
    x, pieces = Predictors(model.x, model.var_names), model.model.split('"')
    generator = np.random.default_rng(1)
    for number in ["nan", "inf", "-inf", "0", "-1", "1e-45", "1e300"] * 20:
        edited = list(pieces)
        for index in generator.choice(range(1, 60, 2), 2):
            edited[index] = number
        rows = np.where(generator.random(model.x.shape) < 0.1, float(number), model.x)
        damaged = replace(model, model='"'.join(edited), maxd=abs(float(number)), x=rows)
        try:
            validate_recursively(damaged)
        except ValueError:
            continue
        assert len(damaged.predict_rows(x, 2, 5)) == len(x)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"committees": 101}, ValueError, "committees"),
        ({"neighbors": 10}, ValueError, "neighbors"),
        ({"control": {"rules": 5}}, TypeError, "cubistControl"),
        ({"control": cubistControl() | {"rules": 0}}, ValueError, "rules"),
        ({"weights": np.eye(32)[0]}, ValueError, "2 training rows"),
    ],
)
def test_invalid_argument_raises(arguments, error, message):
    with pytest.raises(error, match=message):
        fit_candidate(*load_xy("mtcars"), **arguments)


def test_sample_is_rejected_and_seed_is_reported():
    with pytest.raises(ValueError, match="`sample`=50 is not available"):
        cubistControl(sample=50)
    with pytest.warns(UserWarning, match="`seed`=3 has no effect"):
        fit_candidate(*load_xy("mtcars"), control=cubistControl(seed=3))


def test_values_beyond_single_precision_raise():
    x, y = load_xy("mtcars")
    with pytest.raises(ValueError, match="Rescale the columns 'wt'"):
        fit_candidate(x.assign(wt=x["wt"] * 1e30), y)
    for factor in (1e30, 1e-40):
        with pytest.raises(ValueError, match="Rescale the outcome"):
            fit_candidate(x, y * factor)
    with pytest.raises(ValueError, match=r"'year'.*center"):
        fit_candidate(x.assign(year=2020.7 + x["wt"] / 1e4), y)


def test_missing_extra_raises_only_when_the_method_is_used():
    code = """if True:
        import sys
        sys.modules["cubist"] = sys.modules["_cubist"] = None
        import caretpy
        assert caretpy.getModelInfo("cubist") and caretpy.cubistControl()
        caretpy.train("mpg ~ .", data=caretpy.data("mtcars"), method="cubist")"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stderr.strip().endswith('pip install "cubist~=1.2.2"')
