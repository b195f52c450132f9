import numpy as np
import pytest
from numba import njit

from caretpy.numerics.exponentials import LOG_ERROR, compute_exponentials, compute_logarithms

EDGE_CASES = [0.0, -0.0, 1.0, np.inf, -np.inf, np.nan, 1e-320, -745.1, -708.5, 709.7, 1e300, -1e300]


@njit
def _compute_with_libm(x):
    powers, logs = np.empty(len(x)), np.empty(len(x))
    for i in range(len(x)):
        powers[i] = np.exp(x[i])
        logs[i] = np.log(powers[i])
    return powers, logs


@pytest.mark.parametrize("sd", [1e-6, 0.5, 10, 400])
def test_exp_matches_libm_and_log_is_within_its_error_bound(sd):
    x = np.random.default_rng(1).normal(0, sd, 200_011)
    x[: len(EDGE_CASES)] = EDGE_CASES
    powers, logs = _compute_with_libm(x)
    assert np.array_equal(compute_exponentials(x), powers, equal_nan=True)
    np.testing.assert_allclose(compute_logarithms(powers), logs, rtol=LOG_ERROR / 2, atol=0)
