import numpy as np
import pytest

from caretpy import rnorm, runif, sample, set_seed

KINDS = ["Rejection", "Rounding"]


@pytest.mark.parametrize("seed", [0, 1, -7, 2**31 - 1])
def test_uniforms_and_normals(seed, r, assert_matches_r):
    expected = r(
        """set.seed(seed)
        list(runif(700)[690:700], runif(5, c(-1, 2, 3), 3), rnorm(40), rnorm(5, 1:2, c(0, 3)))""",
        seed=seed,
    )
    set_seed(seed)
    assert_matches_r("generator", "runif", runif(700)[689:], expected[0], 0)
    assert_matches_r("generator", "runif", runif(5, [-1, 2, 3], 3), expected[1], 0)
    assert_matches_r("generator", "rnorm", rnorm(40), expected[2], 0)
    assert_matches_r("generator", "rnorm", rnorm(5, [1, 2], [0, 3]), expected[3], 0)


@pytest.mark.parametrize("kind", KINDS)
def test_sample(kind, r, assert_matches_r):
    draws = [
        (1, 1),
        (2, 2),
        (50, 50),
        (65536, 20),
        (65537, 20),
        (10**6, 30),
        (10**7 + 1, 9),
        (2**31 - 1, 3),
    ]
    expected = r(
        """set.seed(3, sample.kind = kind)
        lapply(draws, function(d) c(sample.int(d[1], d[2]), sample.int(d[1], d[2], TRUE)))""",
        kind=kind,
        draws=draws,
    )
    set_seed(3, sample_kind=kind)
    for (n, size), expected_sample in zip(draws, expected, strict=True):
        actual = np.append(sample(n, size), sample(n, size, replace=True))
        assert_matches_r("generator", "sample", actual + 1, expected_sample, 0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [2, 13, 300])
def test_sample_with_probabilities(kind, n, r, assert_matches_r):
    weights = 1.0 + np.arange(n) * 7 % 5
    expected = r(
        """set.seed(4, sample.kind = kind)
        c(sample(n, 60, TRUE, weights), sample(n, prob = weights), sample(n, 1, prob = weights))""",
        kind=kind,
        n=n,
        weights=weights,
    )
    set_seed(4, sample_kind=kind)
    actual = [sample(n, 60, True, weights), sample(n, prob=weights), sample(n, 1, prob=weights)]
    assert_matches_r("generator", "sample with prob", np.concatenate(actual) + 1, expected, 0)
