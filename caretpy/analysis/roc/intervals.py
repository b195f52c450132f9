"""Confidence intervals of a curve's area and of its coordinates."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from caretpy.analysis.roc.building import get_curve, read_curve, require_curve
from caretpy.analysis.roc.coordinates import DEFAULT_COLUMNS, CoordinateQuery, read_query
from caretpy.analysis.roc.curve import Roc, format_rate, round_for_printing
from caretpy.analysis.roc.points import RocPoints, compute_area
from caretpy.analysis.roc.sampling import Bootstrap, compute_delong_variance, compute_placements
from caretpy.rcompat.formats import as_text, format_number
from caretpy.rcompat.printing import RPrintMixin, format_frame
from caretpy.rcompat.session import get_current_stream, stream_transaction
from caretpy.rcompat.summaries import compute_quantiles
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_float

_BOUND_NAMES = ("low", "median", "high")


@dataclass(frozen=True, eq=False, repr=False)
class AreaInterval(RPrintMixin):
    """A sequence of three numbers: the lower bound, the estimate or median, and the upper bound."""

    values: list[float]
    conf_level: float
    percent: bool
    bootstrap: Bootstrap | None

    @property
    def method(self) -> str:
        return "bootstrap" if self.bootstrap else "delong"

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        return self.values[index]

    def __iter__(self) -> Iterator[float]:
        return iter(self.values)

    def __str__(self) -> str:
        bounds = "-".join(format_rate(bound, self.percent) for bound in self.values[::2])
        return (
            f"{format_number(100 * self.conf_level)}% CI: {bounds} ({self.bootstrap or 'DeLong'})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class CoordinateIntervals(RPrintMixin):
    """Bootstrap intervals at the values `x` of `input`.

    ``result["sensitivity"]`` or ``result.sensitivity`` is a frame of the lower bound, the median
    and the upper bound at each of `x`. A band, from `ci_se` or `ci_sp`, converts to that matrix.
    """

    tables: dict[str, pd.DataFrame]
    x: list[Any]
    input: str
    conf_level: float
    bootstrap: Bootstrap
    roc: Roc
    is_band: bool

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in (tables := self.__dict__.get("tables", {})):
            raise AttributeError(f"The intervals are of {list(tables)}, not {name!r}.")
        return tables[name]

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.hstack(list(self.tables.values()), dtype=dtype)

    def __str__(self) -> str:
        length = 2 if self.is_band else None  # a band prints "se" and "sp"
        columns: dict[str, Any] = {self.input[:length]: self.x}
        for name, table in self.tables.items():
            for bound, (_, values) in zip(_BOUND_NAMES, table.items(), strict=True):
                columns[f"{name[:length]}.{bound}"] = list(map(round_for_printing, values))
        frame = pd.DataFrame(columns, [as_text(value) for value in self.x])
        heading = f"{format_number(100 * self.conf_level)}% CI ({self.bootstrap}):"
        return f"{heading}\n{format_frame(frame, row_names=len(self.tables) > 1)}"


def ci_auc(
    response: Any,
    predictor: Any = None,
    *,
    conf_level: float = 0.95,
    method: str | None = None,
    boot_n: int = 2000,
    boot_stratified: bool = True,
    progress: Any = None,
    parallel: bool = False,
    **options: Any,
) -> AreaInterval:
    """Return the interval of a curve's area. The curve may be given by the arguments of `roc`.

    `method` is "delong", or "bootstrap", which a partial area needs. As in pROC 1.19, `progress`
    and `parallel` have no effect.

    >>> from caretpy import data
    >>> print(ci_auc("am ~ wt", data("mtcars"), quiet=True))
    95% CI: 0.8389-1 (DeLong)
    """
    if get_curve(response) and isinstance(predictor, float):  # R's second argument for a curve
        conf_level, predictor = predictor, None
    curve = read_curve("ci_auc", response, predictor, options)
    if select_method(method, [curve], ("delong", "bootstrap")) == "bootstrap":
        bootstrap = Bootstrap(boot_n, boot_stratified)
        statistic = partial(compute_area, settings=curve.area_settings)
        bounds = _compute_bootstrap_bounds(curve, statistic, conf_level, bootstrap)
        return AreaInterval(bounds.tolist(), conf_level, curve.percent, bootstrap)
    _warn_if_perfect(curve)
    scale = curve.points.scale
    error = scale * compute_delong_variance(compute_placements(curve.ranked)) ** 0.5
    bounds = (curve.auc + compute_margin(error, conf_level) * np.arange(-1, 2)).clip(0, scale)
    return AreaInterval(bounds.tolist(), conf_level, curve.percent, None)


def ci_coords(
    roc: Any,
    x: Any,
    input: str = "threshold",
    ret: Any = None,
    *,
    best_method: str = "youden",
    best_weights: Sequence[float] = (1, 0.5),
    best_policy: str = "stop",
    conf_level: float = 0.95,
    boot_n: int = 2000,
    boot_stratified: bool = True,
    progress: Any = None,
) -> CoordinateIntervals:
    """Return bootstrap intervals of `coords`, at the numbers `x` or at "best".

    Where a resample has several best points, `best_policy` is to "stop", to "omit" the resample, or
    to draw one at "random".

    >>> from caretpy import data, roc, set_seed
    >>> set_seed(1)
    >>> curve = roc("am ~ wt", data("mtcars"), quiet=True)
    >>> list(ci_coords(curve, 3, boot_n=200).sensitivity.columns)
    ['2.5%', '50%', '97.5%']
    """
    curve = require_curve(roc)
    query = read_query(
        curve.area_settings, x, input, ret or DEFAULT_COLUMNS, best_method, best_weights
    )
    if ret is None and query.input != "threshold":
        query.ret.remove("threshold")
    if isinstance(query.x, str) and query.x != "best":
        raise ValueError(f'`x` must be numbers or "best", not {x!r}.')
    if "threshold" in query.ret and query.input != "threshold" and not isinstance(x, str):
        raise ValueError(f'`ret` cannot have "threshold", which an interpolated {input} lacks.')
    policy = match_choice(best_policy, "best_policy", ("stop", "omit", "random"))
    return _compute_intervals(curve, query, conf_level, Bootstrap(boot_n, boot_stratified), policy)


def ci_se(roc: Any, specificities: Any = None, **options: Any) -> CoordinateIntervals:
    """Return intervals of the sensitivity at `specificities`, by default every tenth, for `plot`.

    The options are `conf_level`, `boot_n` and `boot_stratified`.

    >>> from caretpy import data, roc
    >>> ci_se(roc("am ~ wt", data("mtcars"), quiet=True), boot_n=50).sensitivity.shape
    (11, 3)
    """
    return _compute_band(roc, specificities, "specificity", "sensitivity", **options)


def ci_sp(roc: Any, sensitivities: Any = None, **options: Any) -> CoordinateIntervals:
    """Return intervals of the specificity at `sensitivities`, as `ci_se` does the reverse.

    >>> from caretpy import data, roc
    >>> ci_sp(roc("am ~ wt", data("mtcars"), quiet=True), [0.9], boot_n=50).specificity.shape
    (1, 3)
    """
    return _compute_band(roc, sensitivities, "sensitivity", "specificity", **options)


def ci(*arguments: Any, of: str = "auc", **options: Any) -> AreaInterval | CoordinateIntervals:
    """Call `ci_auc`, `ci_se`, `ci_sp` or `ci_coords`, as `of` is "auc", "se", "sp" or "coords".

    >>> from caretpy import data, roc
    >>> ci(roc("am ~ wt", data("mtcars"), quiet=True))
    95% CI: 0.8389-1 (DeLong)
    """
    functions: dict[str, Any] = {"auc": ci_auc, "se": ci_se, "sp": ci_sp, "coords": ci_coords}
    return functions[match_choice(of, "of", functions)](*arguments, **options)


def select_method(method: str | None, curves: Sequence[Roc], allowed: Sequence[str]) -> str:
    """Return `method` or, by default, DeLong's where it applies."""
    is_partial = any(curve.area_settings.limits for curve in curves)
    if method is None:
        return "bootstrap" if is_partial or len({c.direction for c in curves}) > 1 else "delong"
    if (method := match_choice(method, "method", allowed)) == "delong" and is_partial:
        raise ValueError('method="delong" does not apply to a partial area. Use "bootstrap".')
    return method


def compute_margin(standard_error: float, conf_level: float) -> float:
    level = validate_float(conf_level, "conf_level", 0, 1)
    return standard_error * (NormalDist().inv_cdf((1 + level) / 2) if level < 1 else np.inf)


def _compute_band(
    roc: Any,
    x: Any,
    input: str,
    output: str,
    conf_level: float = 0.95,
    boot_n: int = 2000,
    boot_stratified: bool = True,
    progress: Any = None,
) -> CoordinateIntervals:
    curve = require_curve(roc)
    x = np.arange(11) * 0.1 * curve.points.scale if x is None else x
    query = read_query(curve.area_settings, np.asarray(x, float), input, output)
    return _compute_intervals(curve, query, conf_level, Bootstrap(boot_n, boot_stratified), None)


def _compute_intervals(
    curve: Roc, query: CoordinateQuery, conf_level: float, bootstrap: Bootstrap, policy: str | None
) -> CoordinateIntervals:
    """Bootstrap `query`. A band has no `policy`."""

    def evaluate_query(points: RocPoints) -> FloatArray:
        rows = query.evaluate(points)
        if not isinstance(query.x, str) or len(rows) == 1:
            return rows
        if policy == "omit" or not len(rows):
            return np.full((1, len(query.ret)), np.nan)
        if policy == "random":
            return rows[get_current_stream().sample_int(len(rows), 1)]
        raise ValueError(
            f'A bootstrap resample has {len(rows)} best thresholds. Pass best_policy="random" or '
            '"omit".'
        )

    bounds = _compute_bootstrap_bounds(curve, evaluate_query, conf_level, bootstrap)
    x = [query.x] if isinstance(query.x, str) else query.x.tolist()
    columns = [f"{format_number(100 * p)}%" for p in _get_probabilities(conf_level)]
    tables = {n: pd.DataFrame(bounds[:, :, j].T, x, columns) for j, n in enumerate(query.ret)}
    return CoordinateIntervals(tables, x, query.input, conf_level, bootstrap, curve, not policy)


def _compute_bootstrap_bounds(
    curve: Roc, statistic: Callable[[RocPoints], ArrayLike], conf_level: float, bootstrap: Bootstrap
) -> FloatArray:
    probabilities = _get_probabilities(conf_level)
    _warn_if_perfect(curve)
    with stream_transaction(get_current_stream()) as stream:
        values = bootstrap.compute_statistics([[curve.ranked]], statistic, stream)
    with np.errstate(invalid="ignore"):  # thresholds and likelihood ratios can be infinite
        return compute_quantiles(values, probabilities)


def _get_probabilities(conf_level: float) -> list[float]:
    tail = (1 - validate_float(conf_level, "conf_level", 0, 1)) / 2
    return [tail, 0.5, 1 - tail]


def _warn_if_perfect(curve: Roc) -> None:
    if (curve.sensitivities + curve.specificities).max() == 2 * curve.points.scale:
        message = (
            "The classes are perfectly separated, so this interval has a misleading width of 0."
        )
        warnings.warn(message, stacklevel=3)
