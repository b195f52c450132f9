"""R's sums, sort order and number formats."""

import numpy as np
import pytest

from caretpy import data, rnorm, runif, sample
from caretpy.rcompat import sums
from caretpy.rcompat.factors import sort_levels
from caretpy.rcompat.formats import format_numbers
from caretpy.rcompat.summaries import compute_quantiles


def test_sums_match_r_bit_for_bit(r, assert_matches_r):
    x = (rnorm(6000, mean=3) * 10 ** np.round(runif(6000, -3, 3))).reshape(-1, 60)
    x[sample(100, 9), sample(60, 9)] = np.nan
    expected = r(
        """by_column <- function(f) apply(x, 2, f, na.rm = TRUE)
        list(total = by_column(sum), col_means = colMeans(x, na.rm = TRUE), mean = by_column(mean),
             variance = by_column(var), sd = by_column(sd))""",
        x=x,
    )
    functions = {
        "total": sums.compute_sum,
        "col_means": sums.compute_column_means,
        "mean": sums.compute_mean,
        "variance": sums.compute_variance,
        "sd": sums.compute_sd,
    }
    for name, compute in functions.items():
        assert_matches_r("base R", "sums, means and variances", compute(x), expected[name], 0)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant != 63, reason="needs 80-bit hardware")
def test_totals_match_the_hardware_across_cancellations_and_ties():
    x = np.round(runif(200_000, -8, 8)) * 2.0 ** np.round(runif(200_000, -70, 0))
    x = x.reshape(10, -1)
    assert np.array_equal(
        sums.compute_sum(x), np.cumsum(x.astype(np.longdouble), axis=0)[-1].astype(float)
    )


def test_quantiles(r, assert_matches_r):
    x, probabilities = np.round(rnorm(37), 1), runif(50)
    assert_matches_r(
        "base R",
        "quantile",
        compute_quantiles(x, probabilities),
        r("quantile(x, p, names = FALSE)", x=x, p=probabilities),
        0,
    )


def test_text_sorts_as_in_an_english_locale(r, assert_matches_r):
    alphabet = list("aAbBzZéÉeEñ019 _-.,:()[]+<=/%")
    words = list({"".join(sample(alphabet, 1 + i % 4, replace=True)): 0 for i in range(300)})
    assert_matches_r("base R", "sort", sort_levels(words), r("sort(words)", words=words), 0)


@pytest.mark.parametrize("digits", [3, 7, 15])
def test_number_formats(digits, r, assert_matches_r):
    vectors = [np.round(rnorm(3), i % 9) * 10.0 ** (i % 23 - 9) for i in range(150)]
    vectors += [
        [0.0],
        [1e5],
        [123456.0, np.nan],
        [0.0001],
        [np.inf, -1.5],
        [0.99999999],
        [1e-300, 1],
    ]
    expected = r("lapply(vectors, format, digits = digits)", vectors=vectors, digits=digits)
    actual = [text for vector in vectors for text in format_numbers(vector, digits)]
    assert_matches_r("base R", "format", actual, np.concatenate(expected), 0)


@pytest.mark.live
@pytest.mark.parametrize("name", ["iris", "Sonar", "Vehicle", "GermanCredit", "scat", "Soybean"])
def test_data_sets_match_r(name, r, assert_matches_r):
    actual = data(name)
    expected = r(
        "get(data(list = name, package = package))", name=name, package=actual.attrs["package"]
    )
    assert_matches_r("base R", "data", actual, expected[list(actual)], 0)
