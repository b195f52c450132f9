"""Collation in both locales, and decimal conversion, against R."""

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from caretpy import data, emulate, load, nestedTrain, save, train, trainControl
from caretpy.rcompat.decimals import parse_numbers
from caretpy.rcompat.factors import collation_key, sort_levels
from tests.support.text_samples import EDGE_DECIMALS, generate_decimals, generate_strings

LOCALES = {"C": "ASCII", "en_US": "en_US"}  # the names that icuSetCollate takes


def set_r_locale(locale, code):
    return f"""icuSetCollate(locale = "{LOCALES[locale]}")
        tryCatch({{ {code} }}, finally = icuSetCollate(locale = "en_US"))"""


@pytest.mark.parametrize("locale", LOCALES)
def test_text_sorts_as_in_r(locale, r, assert_matches_r):
    samples = generate_strings(250, seed=1)
    code_points = [[list(map(ord, text)) for text in texts] for texts in samples.values()]
    code = """Map(function(codes, sizes) {
        order(vapply(split(codes, rep(seq_along(sizes), sizes)), intToUtf8, "")) - 1L
    }, codes, sizes)"""
    orders = r(
        set_r_locale(locale, code),
        codes=[np.concatenate(texts) for texts in code_points],
        sizes=[np.array(list(map(len, texts))) for texts in code_points],
    )
    with emulate(locale=locale):
        for texts, order in zip(samples.values(), orders, strict=True):
            actual = sort_levels(texts)
            assert_matches_r(
                "base R", f"sort in {locale}", list(map(texts.index, actual)), order, 0
            )
            assert sorted(texts, key=collation_key) == actual


def test_decimals_have_the_bits_of_read_csv(r, assert_matches_r):
    texts = generate_decimals(300, seed=1) + EDGE_DECIMALS
    code = 'sprintf("%a", read.csv(text = texts, header = FALSE)[[1]])'
    expected = [float.fromhex(text).hex() for text in r(code, texts=texts)]
    for mark in ".,":
        actual = parse_numbers(pa.array([text.replace(".", mark) for text in texts]), mark)
        assert_matches_r(
            "base R", "read.csv", [value.hex() for value in actual.tolist()], expected, 0
        )


def test_text_that_is_not_a_decimal_is_nan():
    texts = ["1", "", ".", "-", "e5", "1e", "1e+", "1e5x", "1.2.3", "1,5", "--1", "1 2", "é", None]
    assert np.isnan(parse_numbers(pa.array(texts)[1:])).all()
    assert parse_numbers(pa.array([], pa.string())).size == 0


def build_mixed_case_table():
    """The labels of `y` and `site` sort differently in the two locales."""
    iris = data("iris").iloc[50::2].reset_index(drop=True)
    return pd.DataFrame(
        {
            "length": iris["Sepal.Length"],
            "site": (["Zug", "bern", "Ölten", "Chur"] * 13)[:50],
            "y": ["no"] * 18 + ["Yes"] * 32,
        }
    )


@pytest.mark.parametrize("locale", LOCALES)
@pytest.mark.parametrize("sampling", ["down", "up"])
def test_train_follows_the_locale(locale, sampling, r, assert_matches_r, tmp_path):
    table = build_mixed_case_table()
    code = """table[] <- lapply(table, function(x) if (is.factor(x)) as.character(x) else x)
        set.seed(1)
        fit <- train(y ~ length + factor(site), table, method = "glm",
                     trControl = trainControl("cv", 3, sampling = sampling))
        list(rows = fit$control$index[[1]] - 1L, accuracy = fit$results$Accuracy,
             levels = as.character(fit$levels), prob = predict(fit, table, "prob")[[1]])"""
    expected = r(set_r_locale(locale, code), table=table, sampling=sampling)
    control = trainControl("cv", 3, sampling=sampling)
    with emulate(locale=locale):
        fit = train("y ~ length + factor(site)", table, method="glm", trControl=control, seed=1)
    save(fit, tmp_path / "fit.zip")
    fit = load(tmp_path / "fit.zip")
    assert fit.levels == list(expected["levels"])
    assert_matches_r("locale", "folds", next(iter(fit.control.index.values())), expected["rows"], 0)
    assert_matches_r("locale", "accuracy", fit.results["Accuracy"], expected["accuracy"], 1e-8)
    assert_matches_r(
        "locale", "prediction", fit.predict(table, "prob").iloc[:, 0], expected["prob"], 1e-8
    )


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_locale_is_propagated_to_workers(backend):
    """Renaming the labels so that en_US gives their C order must give the same results."""
    table = build_mixed_case_table()
    renamed = table.replace({"no": "z", "bern": "zz", "Ölten": "zzz"})

    def run_nested(frame):
        controls = dict.fromkeys(("trControl", "outerControl"), trainControl("cv", 3))
        return nestedTrain("y ~ .", frame, method="knn", seed=1, **controls).resample

    with emulate(locale="C"), joblib.parallel_config(backend, n_jobs=2):
        actual = run_nested(table)
    assert actual.equals(run_nested(renamed))
    assert not actual.equals(run_nested(table))
