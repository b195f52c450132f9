"""R's t test, exact binomial test, McNemar's test, and adjustments for multiple comparisons."""

import math
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from caretpy.rcompat import sums
from caretpy.rcompat.formats import format_number, format_numbers, format_p_values
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.rcompat.printing import RPrintMixin, format_html_report, format_vector
from caretpy.rcompat.rescaling import rescale_extremes
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_choice, validate_float

_STATSMODELS_METHODS = {
    "holm": "holm",
    "hochberg": "simes-hochberg",
    "hommel": "hommel",
    "bonferroni": "bonferroni",
    "BH": "fdr_bh",
    "BY": "fdr_by",
    "fdr": "fdr_bh",
}
_WRAP_WIDTH = 71
ADJUSTMENTS = (*_STATSMODELS_METHODS, "none")
ALTERNATIVES = {"two.sided": "not equal to", "less": "less than", "greater": "greater than"}


@dataclass(frozen=True, eq=False, repr=False)
class TTest(RPrintMixin):
    """The result of R's ``t.test`` of one sample. `parameter` is the degrees of freedom."""

    statistic: float
    parameter: int
    p_value: float
    conf_int: tuple[float, float]
    conf_level: float
    estimate: float
    null_value: float
    stderr: float
    alternative: str
    method: str = "One Sample t-test"
    data_name: str = "x"

    def with_conf_level(self, conf_level: float) -> TTest:
        """Return this test with its confidence interval at `conf_level`."""
        from scipy.special import stdtrit

        level = validate_float(conf_level, "conf_level", 0, 1)
        tail = (1 + level) / 2 if self.alternative == "two.sided" else level
        is_defined = not math.isnan(self.statistic)
        margin = float(stdtrit(self.parameter, tail)) * self.stderr if is_defined else math.nan
        lower = -math.inf if self.alternative == "less" else self.estimate - margin
        upper = math.inf if self.alternative == "greater" else self.estimate + margin
        return replace(self, conf_int=(lower, upper), conf_level=level)

    def __str__(self) -> str:
        return format_hypothesis_test(
            self,
            self.data_name,
            {"t": self.statistic, "df": self.parameter},
            f"mean is {ALTERNATIVES[self.alternative]} {format_number(self.null_value)}",
            {"mean of x": self.estimate},
        )

    def _repr_html_(self) -> str:
        return format_html_report(str(self))


def format_hypothesis_test(
    test: Any,
    data_name: str,
    statistics: Mapping[str, float],
    hypothesis: str,
    estimates: Mapping[str, float],
) -> str:
    """R's printout of a `test` that has `method`, `p_value`, `conf_int` and `conf_level`."""
    parts = [
        f"{name} = {format_numbers([value], 5, undefined='NaN')[0]}"
        for name, value in statistics.items()
    ]
    p = format_p_values([test.p_value], 4)[0]
    parts.append(f"p-value {p if p.startswith('<') else '= ' + p}")
    lines = [
        f"\n\t{test.method}\n",
        f"data:  {data_name}",
        textwrap.fill(", ".join(parts), _WRAP_WIDTH, break_on_hyphens=False),
        f"alternative hypothesis: true {hypothesis}",
    ]
    if test.conf_int is not None:
        lines.append(f"{format_number(100 * test.conf_level)} percent confidence interval:")
        lines.append(" " + " ".join(format_numbers(test.conf_int, undefined="NaN")))
    cells = dict(zip(estimates, format_numbers(estimates.values()), strict=True))
    return "\n".join([*lines, "sample estimates:", format_vector(cells), ""])


def compute_p_value(
    statistic: float, distribution: Callable[[float], float], alternative: str
) -> float:
    """Return the tail probability of `statistic` under a symmetric `distribution` function."""
    if alternative == "two.sided":
        return float(2 * distribution(-abs(statistic)))
    return float(distribution(statistic if alternative == "less" else -statistic))


def run_t_test(
    x: ArrayLike,
    *,
    conf_level: float = 0.95,
    alternative: str = "two.sided",
    mu: float = 0.0,
    correction: float = 0.0,
) -> TTest:
    """Test whether the mean of `x`, such as paired differences, is `mu`. NaN is ignored.

    The variance of the mean is ``var(x) * (1 / n + correction)``. For overlapping resamples,
    Nadeau and Bengio's `correction` is the ratio of held-out rows to training rows.
    Values that do not vary, or fewer than two, give an estimate and an undefined test.

    >>> round(run_t_test([0.02, 0.05, 0.01, 0.04]).p_value, 4)
    0.0462
    """
    from scipy.special import stdtr

    mu = validate_float(mu, "mu")
    validate_choice(alternative, "alternative", ALTERNATIVES)
    values = np.asarray(x, float)
    n, estimate = int(np.count_nonzero(~np.isnan(values))), sums.compute_mean(values)
    scaled, exponent = rescale_extremes(values)
    variance = sums.compute_variance(scaled) * (1 + n * correction) / max(n, 1)
    stderr = math.ldexp(math.sqrt(variance), int(exponent))
    varies = stderr > 10 * MACHINE_EPSILON * abs(estimate)
    t, df = (estimate - mu) / stderr if varies else math.nan, max(n - 1, 0)
    p, unbounded = compute_p_value(t, partial(stdtr, df), alternative), (-math.inf, math.inf)
    return TTest(t, df, p, unbounded, 1.0, estimate, mu, stderr, alternative).with_conf_level(
        conf_level
    )


def adjust_p_values(p: ArrayLike, method: str = "holm") -> FloatArray:
    """R's ``p.adjust``. Missing p-values stay missing, and do not count as comparisons.

    >>> adjust_p_values([0.01, 0.04, 0.03], "holm").tolist()
    [0.03, 0.06, 0.06]
    """
    validate_choice(method, "adjustment", ADJUSTMENTS)
    adjusted = np.array(p, float)
    is_present = ~np.isnan(adjusted)
    if method != "none" and is_present.sum() > 1:
        from statsmodels.stats.multitest import multipletests

        statsmodels_method = _STATSMODELS_METHODS[method]
        adjusted[is_present] = multipletests(adjusted[is_present], method=statsmodels_method)[1]
    return adjusted


def compute_binomial_interval(successes: int, n: int) -> tuple[float, float]:
    """The exact (Clopper and Pearson) 95% interval of ``binom.test``."""
    from scipy.special import betaincinv

    lower = betaincinv(successes, n - successes + 1, 0.025) if successes else 0.0
    upper = betaincinv(successes + 1, n - successes, 0.975) if successes < n else 1.0
    return float(lower), float(upper)


def compute_binomial_upper_tail(successes: int, n: int, rate: float) -> float:
    """Return the probability of at least `successes` successes in `n` trials."""
    from scipy.special import betainc

    return float(betainc(successes, n - successes + 1, rate)) if successes else 1.0


def compute_mcnemar_p_value(table: FloatArray) -> float:
    """Return the p-value of ``mcnemar.test``; NaN if a symmetric pair of cells is all zero."""
    from scipy.special import chdtrc

    above = np.triu_indices(len(table), 1)
    differences, totals = np.abs(table - table.T)[above], (table + table.T)[above]
    continuity = len(table) == 2 and differences.any()
    with np.errstate(invalid="ignore"):
        return float(chdtrc(len(differences), ((differences - continuity) ** 2 / totals).sum()))
