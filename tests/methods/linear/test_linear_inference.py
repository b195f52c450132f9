"""The inference of lm and glm matches statsmodels, which shares no code with R or caretpy.

statsmodels expands the factors from its own formula, so the contrasts are checked too.
"""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from caretpy import train, trainControl

ROW_COUNT = 240
FORMULA = "y ~ dose + age + site + C(grade, Poly)"
TERM_NAMES = {
    "Intercept": "(Intercept)",
    "site[T.b]": "siteb",
    "site[T.c]": "sitec",
    "C(grade, Poly).Linear": "grade.L",
    "C(grade, Poly).Quadratic": "grade.Q",
    "site[a]": "sitea",
    "site[b]": "siteb",
    "site[c]": "sitec",
}
FAMILIES = {
    "gaussian": sm.families.Gaussian,
    "binomial": sm.families.Binomial,
    "quasibinomial": sm.families.Binomial,
    "poisson": sm.families.Poisson,
    "quasipoisson": sm.families.Poisson,
    "Gamma": sm.families.Gamma,
}
LINKS = {
    "identity": sm.families.links.Identity,
    "log": sm.families.links.Log,
    "logit": sm.families.links.Logit,
    "probit": sm.families.links.Probit,
    "cloglog": sm.families.links.CLogLog,
    "inverse": sm.families.links.InversePower,
}
LM_TOLERANCE = 1e-9
GLM_TOLERANCE = 1e-5  # IRLS stops on the deviance, which is quadratic in the estimates' error


def simulate_data(family, is_weighted):
    """Return numeric, unordered and ordered predictors, an outcome of `family`, and weights."""
    rng = np.random.default_rng(1)
    x = pd.DataFrame(
        {
            "dose": rng.normal(size=ROW_COUNT),
            "age": rng.uniform(20, 70, ROW_COUNT),
            "site": pd.Categorical(rng.choice(["a", "b", "c"], ROW_COUNT)),
            "grade": pd.Categorical(rng.choice(["i", "ii", "iii"], ROW_COUNT), ordered=True),
        }
    )
    signal = 0.2 * x["dose"] + 0.3 * (x["site"] == "b") - 0.1 * x["grade"].cat.codes
    match family.removeprefix("quasi"):
        case "gaussian":
            y = rng.normal(5 + signal)
        case "binomial":
            y = rng.binomial(1, 1 / (1 + np.exp(-2 * signal)))
        case "poisson":
            y = rng.poisson(np.exp(1 + signal))
        case _:
            y = rng.gamma(4, np.exp(signal) / 4)
    weights = rng.integers(1, 5, ROW_COUNT).astype(float) if is_weighted else None
    return x, y.astype(float), weights


def assert_coefficient_table_matches(summary, expected, tolerance):
    """Compare the estimates, standard errors, test statistics and p-values by term name.

    An estimate can be near zero, so its tolerance is relative to its standard error.
    """
    terms = expected.params.rename(TERM_NAMES).index
    assert sorted(summary.coefficients.index) == sorted(terms)
    estimates, errors, statistics, p_values = summary.coefficients.loc[terms].to_numpy().T
    np.testing.assert_array_less(np.abs(estimates - expected.params), tolerance * expected.bse)
    np.testing.assert_allclose(errors, expected.bse, rtol=tolerance)
    np.testing.assert_allclose(statistics, expected.tvalues, rtol=0, atol=tolerance)
    np.testing.assert_allclose(p_values, expected.pvalues, rtol=tolerance)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
def test_lm_matches_statsmodels(intercept, is_weighted):
    x, y, weights = simulate_data("gaussian", is_weighted)
    formula = FORMULA if intercept else f"{FORMULA} - 1"
    expected = smf.wls(formula, x.assign(y=y), weights=weights if is_weighted else 1.0).fit()

    grid = {"intercept": intercept}
    fit = train(x, y, "lm", weights=weights, tuneGrid=grid, trControl=trainControl("none"))

    model, summary = fit.finalModel, fit.summary()
    assert_coefficient_table_matches(summary, expected, LM_TOLERANCE)
    assert model.df_residual == expected.df_resid
    np.testing.assert_allclose(
        [model.deviance, summary.sigma**2], [expected.ssr, expected.scale], rtol=LM_TOLERANCE
    )
    if intercept:  # otherwise R's R² is uncentred, but statsmodels detects the implicit constant
        np.testing.assert_allclose(
            [summary.r_squared, summary.adj_r_squared, *summary.fstatistic.values()],
            [expected.rsquared, expected.rsquared_adj, expected.fvalue, 6, expected.df_resid],
            rtol=LM_TOLERANCE,
        )


def compute_expected_aic(family, result, weights):
    """Return R's AIC from the log-likelihood of the statsmodels fit `result`.

    R counts an estimated dispersion as a parameter, and evaluates the likelihood at the deviance
    divided by the sample size. Its weights are precisions for gaussian, and otherwise frequencies.
    """
    if family.startswith("quasi"):
        return np.nan
    if family == "gaussian":
        arguments = {"var_weights": weights, "scale": result.deviance / ROW_COUNT}
    else:
        scale = result.deviance / weights.sum() if family == "Gamma" else 1.0
        arguments = {"freq_weights": weights, "scale": scale}
    log_likelihood = result.family.loglike(result.model.endog, result.mu, **arguments)
    return 2 * (len(result.params) + (family in ("gaussian", "Gamma")) - log_likelihood)


@pytest.mark.filterwarnings("ignore:The InversePower link function does not respect the domain")
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("family", "link"),
    [
        ("gaussian", "identity"),
        ("gaussian", "log"),
        ("binomial", "logit"),
        ("binomial", "probit"),
        ("binomial", "cloglog"),
        ("quasibinomial", "logit"),
        ("poisson", "log"),
        ("quasipoisson", "log"),
        ("Gamma", "inverse"),
        ("Gamma", "log"),
    ],
)
def test_glm_matches_statsmodels(family, link, is_weighted):
    x, y, weights = simulate_data(family, is_weighted)
    row_weights = weights if is_weighted else np.ones(ROW_COUNT)
    estimates_dispersion = family not in ("binomial", "poisson")
    expected = smf.glm(
        FORMULA, x.assign(y=y), family=FAMILIES[family](LINKS[link]()), var_weights=row_weights
    ).fit(
        tol=1e-12,
        tol_criterion="params",
        scale="X2" if estimates_dispersion else 1.0,
        use_t=estimates_dispersion,
    )

    outcome = pd.Categorical(np.where(y, "yes", "no")) if family.endswith("binomial") else y
    arguments = {"family": family, "link": link, "epsilon": 1e-14, "weights": weights}
    summary = train(x, outcome, "glm", trControl=trainControl("none"), **arguments).summary()

    assert_coefficient_table_matches(summary, expected, GLM_TOLERANCE)
    assert summary.df_residual == expected.df_resid
    assert summary.dispersion == pytest.approx(expected.scale, rel=GLM_TOLERANCE)
    np.testing.assert_allclose(
        [summary.deviance, summary.null_deviance, summary.aic],
        [
            expected.deviance,
            expected.null_deviance,
            compute_expected_aic(family, expected, row_weights),
        ],
        rtol=1e-9,
    )
