"""caret's simulators. Sums keep caret's order of terms, since that decides their last bits."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.grids import make_even_sequence
from caretpy.inputs.tables import build_frame
from caretpy.rcompat import sums
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.formats import make_numbered_names
from caretpy.rcompat.session import get_current_stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import (
    validate_bool,
    validate_choice,
    validate_float,
    validate_integer,
)

type Columns = dict[str, Any]

_TWO_CLASSES = Levels(("Class1", "Class2"))
_ORDERED_CLASSES = Levels(("low", "med", "high"), ordered=True)
_BINARY_LEVELS = Levels(("val0", "val1"))


def twoClassSim(
    n: int = 100,
    intercept: float = -5,
    linearVars: int = 10,
    noiseVars: int = 0,
    corrVars: int = 0,
    corrType: str = "AR1",
    corrValue: float = 0,
    mislabel: float = 0,
    ordinal: bool = False,
) -> pd.DataFrame:
    """Simulate `n` rows whose `Class` has interacting, linear and nonlinear effects.

    Args:
        intercept: The intercept of the log-odds of ``"Class2"``, which sets the class balance.
        linearVars: The number of standard normal predictors with alternating coefficients.
        noiseVars, corrVars: The numbers of independent and of correlated irrelevant predictors.
        corrType, corrValue: The structure, ``"AR1"`` or ``"exch"``, and size of their correlation.
        mislabel: The fraction of the rows whose class probabilities are swapped.
        ordinal: Return the ordered classes ``"low"``, ``"med"`` and ``"high"`` instead.

    >>> from caretpy import set_seed
    >>> set_seed(1)
    >>> twoClassSim(4)["Class"].tolist()
    ['Class2', 'Class1', 'Class1', 'Class2']
    """
    noise = _Noise.from_arguments(n, noiseVars, corrVars, corrType, corrValue)
    intercept = validate_float(intercept, "intercept")
    linear_count = validate_integer(linearVars, "linearVars", low=0)
    mislabel = validate_float(mislabel, "mislabel", low=0, high=1)
    ordinal, n, stream = validate_bool(ordinal, "ordinal"), noise.row_count, get_current_stream()

    a, b = _draw_correlated(n, _compute_square_root(np.array([[2, 1.3], [1.3, 2]])))
    linear = _draw_columns(n, linear_count)
    u, v, w = stream.runif(n, -1, 1), stream.runif(n), stream.runif(n)
    columns = _name_columns("TwoFactor", [a, b]) | _name_columns("Linear", linear)
    columns |= _name_columns("Nonlinear", [u, v, w]) | noise.draw_columns()

    log_odds = intercept - 4 * a + 4 * b + 2 * a * b + u * u * u
    log_odds += 2 * np.exp(-6 * (u - 0.3) ** 2) + 2 * np.sin(np.pi * v * w)
    # As in caret, the coefficients start one column late: at the second linear predictor.
    for j, size in enumerate(make_even_sequence(10, 1, linear_count) / 4):
        log_odds += (size if j % 2 else -size) * (linear[j + 1] if j + 1 < linear_count else u)
    if ordinal:
        probabilities = _compute_probabilities(log_odds + _draw_columns(n, 1, sd=2)[0])
        classes = _ORDERED_CLASSES.decode(np.searchsorted([0.2, 0.75], probabilities))
    else:
        probabilities = _compute_probabilities(log_odds)
        if 0 < mislabel < 1:
            rows = stream.sample_int(n, math.floor(n * mislabel))
            probabilities[rows] = 1 - probabilities[rows]
        classes = _TWO_CLASSES.decode(probabilities > stream.runif(n))
    return build_frame(columns | {"Class": classes})


def SLC14_1(
    n: int = 100, noiseVars: int = 0, corrVars: int = 0, corrType: str = "AR1", corrValue: float = 0
) -> pd.DataFrame:
    """Simulate the regression on 20 predictors of Sapp et al. (2014). See `twoClassSim`.

    >>> SLC14_1(5, noiseVars=2).shape
    (5, 23)
    """

    def compute_signal(x: dict[int, FloatArray]) -> FloatArray:
        terms = (
            *(x[1], _map_values(math.sin, x[2]), _compute_logs(x[3]), x[4] * x[4], x[5] * x[6]),
            *(x[7] * x[8] * x[9] < 0, x[10] > 0, x[11] * (x[11] > 0), np.sqrt(np.abs(x[12]))),
            *(_map_values(math.cos, x[13]), 2 * x[14], np.abs(x[15]), x[16] < -1),
            *(x[17] * (x[17] < -1), -2 * x[18], -x[19] * x[20]),
        )
        return sum(terms[1:], terms[0])

    noise = _Noise.from_arguments(n, noiseVars, corrVars, corrType, corrValue)
    x, columns = _draw_predictors(noise, 20, sd=3)
    y = compute_signal(dict(enumerate(x, 1))) + _draw_columns(noise.row_count, 1, sd=3)[0]
    return build_frame(columns | {"y": y})


def SLC14_2(
    n: int = 100, noiseVars: int = 0, corrVars: int = 0, corrType: str = "AR1", corrValue: float = 0
) -> pd.DataFrame:
    """Simulate the regression on 200 predictors of Sapp et al. (2014). See `twoClassSim`.

    >>> SLC14_2(5).shape
    (5, 201)
    """
    noise = _Noise.from_arguments(n, noiseVars, corrVars, corrType, corrValue)
    x, columns = _draw_predictors(noise, 200, sd=4)
    y = sums.compute_sum(_compute_logs(x)) + _draw_columns(noise.row_count, 1, sd=5)[0] - 1
    return build_frame(columns | {"y": y})


def LPH07_1(
    n: int = 100,
    noiseVars: int = 0,
    corrVars: int = 0,
    corrType: str = "AR1",
    corrValue: float = 0,
    factors: bool = False,
    class_: bool = False,
) -> pd.DataFrame:
    """Simulate the regression on 10 binary predictors of van der Laan et al. (2007).

    The irrelevant predictors are those of `twoClassSim`, made binary.

    Args:
        factors: Return all but the correlated predictors as factors.
        class_: Return a `Class` whose log-odds are the signal, instead of a numeric `y`.

    >>> LPH07_1(5, class_=True).columns[-2:].tolist()
    ['Var10', 'Class']
    """
    noise = _Noise.from_arguments(n, noiseVars, corrVars, corrType, corrValue)
    factors, class_ = validate_bool(factors, "factors"), validate_bool(class_, "class_")
    n, stream = noise.row_count, get_current_stream()
    x = (stream.runif(10 * n).reshape(10, n) >= 1 - 0.4).astype(np.int64)  # R's rbinom(, 1, 0.4)
    columns = _name_columns("Var", x)
    columns |= {name: (values > 0) * 1.0 for name, values in noise.draw_columns().items()}
    w = dict(enumerate(x, 1))
    signal = 2 * w[1] * w[10] + 4 * w[2] * w[7] + 3 * w[4] * w[5] - 5 * w[6] * w[10]
    signal += 3 * w[8] * w[9] + w[1] * w[2] * w[4] - 2 * w[7] * (1 - w[6]) * w[2] * w[9]
    signal -= 4 * (1 - w[10]) * w[1] * (1 - w[4])
    if factors:
        for name in [name for name in columns if not name.startswith("Corr")]:
            columns[name] = _build_factor(columns[name], _BINARY_LEVELS)
    if class_:
        classes = _build_factor(stream.runif(n) > _compute_probabilities(signal), _TWO_CLASSES)
        return build_frame(columns | {"Class": classes})
    return build_frame(columns | {"y": signal + _draw_columns(n, 1)[0]})


def LPH07_2(
    n: int = 100, noiseVars: int = 0, corrVars: int = 0, corrType: str = "AR1", corrValue: float = 0
) -> pd.DataFrame:
    """Simulate the regression on 20 predictors of van der Laan et al. (2007). See `twoClassSim`.

    >>> LPH07_2(5, corrVars=2).columns[-3:].tolist()
    ['Corr1', 'Corr2', 'y']
    """
    noise = _Noise.from_arguments(n, noiseVars, corrVars, corrType, corrValue)
    predictors, columns = _draw_predictors(noise, 20, sd=4)
    x = dict(enumerate(predictors, 1))
    signal = x[1] * x[2] + x[10] * x[10] - x[3] * x[17] - x[15] * x[4] + x[9] * x[5]
    signal = signal + x[19] - x[20] * x[20] + x[9] * x[8]
    return build_frame(columns | {"y": signal + _draw_columns(noise.row_count, 1, sd=4)[0]})


@dataclass(frozen=True, eq=False)
class _Noise:
    """The irrelevant predictors. `root` is a square root of the correlated ones' covariance."""

    row_count: int
    independent_count: int
    root: FloatArray | None

    @classmethod
    def from_arguments(
        cls, n: int, noiseVars: int, corrVars: int, corrType: str, corrValue: float
    ) -> _Noise:
        n, noiseVars = validate_integer(n, "n", low=1), validate_integer(noiseVars, "noiseVars", 0)
        count = validate_integer(corrVars, "corrVars", low=0)
        is_autoregressive = validate_choice(corrType, "corrType", ("AR1", "exch")) == "AR1"
        lowest = -1 if is_autoregressive else -1 / max(count - 1, 1)
        correlation = validate_float(corrValue, "corrValue", low=lowest, high=1)
        if not count:
            return cls(n, noiseVars, None)
        by_lag = [
            correlation ** (lag if is_autoregressive else min(lag, 1)) for lag in range(count)
        ]
        lags = np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
        return cls(n, noiseVars, _compute_square_root(np.array(by_lag)[lags]))

    def draw_columns(self) -> Columns:
        columns = _name_columns("Noise", _draw_columns(self.row_count, self.independent_count))
        if self.root is not None:
            columns |= _name_columns("Corr", _draw_correlated(self.row_count, self.root))
        return columns


def _draw_predictors(noise: _Noise, count: int, sd: float) -> tuple[FloatArray, Columns]:
    """Return the relevant predictors as rows of a matrix, and all predictors by name."""
    x = _draw_columns(noise.row_count, count, sd)
    return x, _name_columns("Var", x) | noise.draw_columns()


def _draw_columns(row_count: int, column_count: int, sd: float = 1) -> FloatArray:
    """Return normal variables, one in each row of the matrix."""
    samples = get_current_stream().rnorm(row_count * column_count)
    samples *= sd
    return samples.reshape(column_count, row_count)


def _compute_square_root(covariance: FloatArray) -> FloatArray:
    """Return the factor that MASS's ``mvrnorm`` uses. R's LAPACK routine decides the signs."""
    from scipy.linalg.lapack import dsyevr, dsyevr_lwork

    workspace_size = int(dsyevr_lwork(len(covariance), lower=1)[0])
    eigenvalues, vectors, *_ = dsyevr(covariance, lower=1, lwork=workspace_size)
    return vectors[:, ::-1] * np.sqrt(np.maximum(eigenvalues[::-1], 0))


def _draw_correlated(row_count: int, root: FloatArray) -> FloatArray:
    samples = _draw_columns(row_count, len(root))
    # R's memory layout makes BLAS sum in the same order.
    return (np.ascontiguousarray(samples.T) @ np.ascontiguousarray(root.T)).T


def _name_columns(prefix: str, columns: Any) -> Columns:
    return dict(zip(make_numbered_names(prefix, range(1, len(columns) + 1)), columns, strict=True))


def _compute_probabilities(log_odds: Any) -> FloatArray:
    return 1 / (1 + np.exp(-np.maximum(log_odds, -30)))


def _compute_logs(values: FloatArray) -> FloatArray:
    """Return ``log(abs(values))`` from the C library. NumPy's own differs in the last bit."""
    from scipy.special import xlogy

    return xlogy(1.0, np.abs(values))


def _map_values(function: Callable[[float], float], values: FloatArray) -> FloatArray:
    return np.fromiter(map(function, values.tolist()), float, len(values))


def _build_factor(codes: Any, levels: Levels) -> pd.Categorical:
    """Return a factor of two `levels`, or of one if all `codes` are equal."""
    factor = levels.decode(codes)
    return factor.remove_unused_categories() if codes.min() == codes.max() else factor
