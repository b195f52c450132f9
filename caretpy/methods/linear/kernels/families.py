"""R's link functions and families for generalised linear models, including R's clipping."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from caretpy.numerics.exponentials import compute_exponentials, compute_logarithms
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.jit import jit_kernel


@dataclass(frozen=True)
class Link:
    """A link function: `apply` maps mu to eta, and `invert` maps eta to ``(mu, dmu/deta)``."""

    apply: Callable[[FloatArray], FloatArray]
    invert: Callable[[FloatArray], tuple[FloatArray, FloatArray]]
    is_valid_eta: Callable[[FloatArray], bool] = lambda eta: True


@jit_kernel
def _invert_logit(eta: FloatArray) -> tuple[FloatArray, FloatArray]:
    """For ``abs(eta) > 30``, R sets the odds to `MACHINE_EPSILON` or its reciprocal."""
    mu, mu_eta = compute_exponentials(eta), np.empty(len(eta))
    for i in range(len(eta)):
        odds = MACHINE_EPSILON if eta[i] < -30 else 1 / MACHINE_EPSILON if eta[i] > 30 else mu[i]
        mu[i] = odds / (1 + odds)
        mu_eta[i] = MACHINE_EPSILON if abs(eta[i]) > 30 else odds / ((1 + odds) * (1 + odds))
    return mu, mu_eta


def _invert_probit(eta: FloatArray) -> tuple[FloatArray, FloatArray]:
    max_eta = -special.ndtri(MACHINE_EPSILON)
    density = np.exp(-eta * eta / 2) / math.sqrt(2 * math.pi)
    return special.ndtr(np.clip(eta, -max_eta, max_eta)), np.maximum(density, MACHINE_EPSILON)


def _invert_cauchit(eta: FloatArray) -> tuple[FloatArray, FloatArray]:
    mu = np.clip(np.arctan2(1, -eta) / math.pi, MACHINE_EPSILON, 1 - MACHINE_EPSILON)
    return mu, np.maximum(1 / (math.pi * (1 + eta * eta)), MACHINE_EPSILON)


def _invert_cloglog(eta: FloatArray) -> tuple[FloatArray, FloatArray]:
    rate = np.exp(np.minimum(eta, 700))
    mu = np.clip(-np.expm1(-rate), MACHINE_EPSILON, 1 - MACHINE_EPSILON)
    return mu, np.maximum(rate * np.exp(-rate), MACHINE_EPSILON)


def _invert_log(eta: FloatArray) -> tuple[FloatArray, FloatArray]:
    mu = np.maximum(np.exp(eta), MACHINE_EPSILON)
    return mu, mu


LINKS = {
    "logit": Link(lambda mu: np.log(mu / (1 - mu)), _invert_logit),
    "probit": Link(special.ndtri, _invert_probit),
    "cauchit": Link(lambda mu: np.tan(math.pi * (mu - 0.5)), _invert_cauchit),
    "cloglog": Link(lambda mu: np.log(-np.log(1 - mu)), _invert_cloglog),
    "identity": Link(lambda mu: mu, lambda eta: (eta, np.ones_like(eta))),
    "log": Link(np.log, _invert_log),
    "sqrt": Link(np.sqrt, lambda eta: (eta * eta, 2 * eta), lambda eta: bool(eta.min() > 0)),
    "inverse": Link(lambda mu: 1 / mu, lambda eta: (1 / eta, -1 / (eta * eta))),
    "1/mu^2": Link(
        lambda mu: 1 / (mu * mu),
        lambda eta: (1 / np.sqrt(eta), -1 / (2 * eta**1.5)),
        lambda eta: bool(eta.min() > 0),
    ),
}


@dataclass(frozen=True, kw_only=True)
class Family:
    """An error distribution, as R's ``family`` object.

    Attributes:
        links: The supported links, with the default first.
        mean_bounds: The open interval of valid means.
        initialize_means: Maps ``(y, weights)`` to the starting means.
        compute_deviances: Maps ``(y, mu)`` to the unit deviances.
        compute_base_aic: Maps ``(y, mu, weights, deviance)`` to the AIC minus twice the rank.
        estimates_dispersion: Whether the dispersion is estimated; otherwise it is 1.
    """

    links: tuple[str, ...]
    mean_bounds: tuple[float, float]
    initialize_means: Callable[[FloatArray, FloatArray], FloatArray]
    variance: Callable[[FloatArray], FloatArray]
    compute_deviances: Callable[[FloatArray, FloatArray], FloatArray]
    compute_base_aic: Callable[[FloatArray, FloatArray, FloatArray, float], float]
    estimates_dispersion: bool


@jit_kernel
def _compute_binomial_deviances(y: FloatArray, mu: FloatArray) -> FloatArray:
    """An outcome of 0 or 1 has only one of the two terms."""
    ratios = np.empty(len(y))
    for i in range(len(y)):
        ratios[i] = (y[i] if y[i] > 0 else 1.0) / (mu[i] if y[i] > 0 else 1 - mu[i])
    deviances = compute_logarithms(ratios)
    for i in range(len(y)):
        deviances[i] *= 2
        if y[i] * (1 - y[i]) > 0:
            failure_term = 2 * (1 - y[i]) * math.log((1 - y[i]) / (1 - mu[i]))
            deviances[i] = y[i] * deviances[i] + failure_term
    return deviances


def _compute_binomial_aic(
    y: FloatArray, mu: FloatArray, weights: FloatArray, deviance: float
) -> float:
    """The rounded `weights` are the numbers of trials."""
    successes, trials = np.rint(weights * y), np.rint(weights)
    log_binomial_coefficients = -np.log1p(trials) - special.betaln(
        successes + 1, trials - successes + 1
    )
    return -2 * float(
        (
            log_binomial_coefficients
            + special.xlogy(successes, mu)
            + special.xlog1py(trials - successes, -mu)
        ).sum()
    )


def _compute_gaussian_aic(
    y: FloatArray, mu: FloatArray, weights: FloatArray, deviance: float
) -> float:
    return len(y) * (np.log(deviance / len(y) * 2 * math.pi) + 1) + 2 - np.log(weights).sum()


def _compute_poisson_aic(
    y: FloatArray, mu: FloatArray, weights: FloatArray, deviance: float
) -> float:
    if (np.abs(y - np.rint(y)) > 1e-9 * np.maximum(y, 1)).any():
        return math.inf
    return -2 * float(weights @ (special.xlogy(y, mu) - mu - special.gammaln(y + 1)))


def _compute_gamma_aic(
    y: FloatArray, mu: FloatArray, weights: FloatArray, deviance: float
) -> float:
    shape = np.divide(weights.sum(), deviance)
    z = y * shape / mu
    return 2 - 2 * float(weights @ (shape * np.log(z) - z - np.log(y) - special.gammaln(shape)))


def _compute_inverse_gaussian_aic(
    y: FloatArray, mu: FloatArray, weights: FloatArray, deviance: float
) -> float:
    total = weights.sum()
    return total * (1 + np.log(deviance / total * 2 * math.pi)) + 3 * (weights @ np.log(y)) + 2


def _make_quasi_family(family: Family) -> Family:
    return replace(family, compute_base_aic=lambda *_: math.nan, estimates_dispersion=True)


_BINOMIAL = Family(
    links=("logit", "probit", "cloglog", "cauchit", "log"),
    mean_bounds=(0, 1),
    initialize_means=lambda y, weights: (weights * y + 0.5) / (weights + 1),
    variance=lambda mu: mu * (1 - mu),
    compute_deviances=_compute_binomial_deviances,
    compute_base_aic=_compute_binomial_aic,
    estimates_dispersion=False,
)
_POISSON = Family(
    links=("log", "identity", "sqrt"),
    mean_bounds=(0, math.inf),
    initialize_means=lambda y, weights: y + 0.1,
    variance=lambda mu: mu,
    compute_deviances=lambda y, mu: 2 * (special.xlogy(y, y / mu) - (y - mu)),
    compute_base_aic=_compute_poisson_aic,
    estimates_dispersion=False,
)
FAMILIES = {
    "binomial": _BINOMIAL,
    "quasibinomial": _make_quasi_family(_BINOMIAL),
    "poisson": _POISSON,
    "quasipoisson": _make_quasi_family(_POISSON),
    "gaussian": Family(
        links=("identity", "log", "inverse"),
        mean_bounds=(-math.inf, math.inf),
        initialize_means=lambda y, weights: y,
        variance=np.ones_like,
        compute_deviances=lambda y, mu: (y - mu) ** 2,
        compute_base_aic=_compute_gaussian_aic,
        estimates_dispersion=True,
    ),
    "Gamma": Family(
        links=("inverse", "log", "identity"),
        mean_bounds=(0, math.inf),
        initialize_means=lambda y, weights: y,
        variance=lambda mu: mu * mu,
        compute_deviances=lambda y, mu: -2 * (np.log(y / mu) - (y - mu) / mu),
        compute_base_aic=_compute_gamma_aic,
        estimates_dispersion=True,
    ),
    "inverse.gaussian": Family(
        links=("1/mu^2", "inverse", "identity", "log"),
        mean_bounds=(0, math.inf),
        initialize_means=lambda y, weights: y,
        variance=lambda mu: mu**3,
        compute_deviances=lambda y, mu: (y - mu) ** 2 / (y * mu * mu),
        compute_base_aic=_compute_inverse_gaussian_aic,
        estimates_dispersion=True,
    ),
}
