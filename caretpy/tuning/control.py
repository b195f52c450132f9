"""`trainControl`: the settings for resampling, scoring and candidate selection."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

from caretpy.metrics.summaries import defaultSummary
from caretpy.rcompat.session import get_current_stream, validate_seed
from caretpy.resampling.rows import read_row_indices
from caretpy.resampling.schemes import Splits, name_splits
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.messages import Argument, Message
from caretpy.runtime.validation import (
    validate_argument_names,
    validate_bool,
    validate_choice,
    validate_float,
    validate_integer,
)
from caretpy.tuning.bounds import resolve_bounds
from caretpy.tuning.method_names import BOOTSTRAPS, read_method_name
from caretpy.tuning.race_settings import (
    ADAPTIVE_METHODS,
    DEFAULT_RACE_SETTINGS,
    read_race_settings,
    require_resamples_to_race,
)
from caretpy.tuning.splitting import list_splits

METHODS = (
    *(*BOOTSTRAPS, "cv", "repeatedcv", "LOOCV", "LGOCV", "timeslice"),
    *("oob", "apparent", "none", *ADAPTIVE_METHODS),
)


@dataclass(frozen=True)
class Sampling:
    """Subsampling of the training rows, before (`first`) or after preprocessing."""

    name: str
    func: Callable[..., Any] | None = None
    first: bool = True


@dataclass(eq=False, slots=True)
class TrainControl:
    """The arguments of `trainControl`. A fit's copy has `index` and `seeds` filled in.

    As in R, a field can be changed afterwards (``control.sampling = "up"``).
    """

    method: str = "boot"
    number: int = 25
    repeats: int | None = None
    p: float = 0.75
    search: str = "grid"
    initialWindow: int | None = None
    horizon: int = 1
    fixedWindow: bool = True
    skip: int = 0
    verboseIter: bool = False
    returnData: bool = True
    returnResamp: str = "final"
    savePredictions: str = "none"
    classProbs: bool = False
    summaryFunction: Callable[..., Any] = defaultSummary
    selectionFunction: str | Callable[..., int] = "best"
    preProcOptions: dict[str, Any] = field(default_factory=dict)
    sampling: Sampling | None = None
    index: Splits | None = field(default=None, repr=False)
    indexOut: Splits | None = field(default=None, repr=False)
    indexFinal: np.ndarray | None = field(default=None, repr=False)
    predictionBounds: tuple[Any, Any] = (False, False)
    seeds: list[list[int]] | None = field(default=None, repr=False)
    allowParallel: bool = True
    timingSamps: int = field(default=0, repr=False)
    trim: bool = field(default=False, repr=False)
    adaptive: dict[str, Any] = field(default_factory=DEFAULT_RACE_SETTINGS.copy, repr=False)

    @property
    def is_adaptive(self) -> bool:
        """Whether the candidates race, so that some may be scored on only the first resamples."""
        return self.method.startswith("adaptive")

    @property
    def fits_all_rows(self) -> bool:
        """Whether the estimate also needs the apparent score, of a fit to all the rows."""
        return self.method in BOOTSTRAPS[1:]

    @property
    def scores_each_resample(self) -> bool:
        return self.method not in ("LOOCV", "oob", "none")

    @property
    def measures_optimism(self) -> bool:
        return self.method in ("optimism_boot", "boot_all")

    @property
    def folds(self) -> list[IntArray]:
        """The `indexOut` arrays under cross-validation; otherwise an empty list."""
        return list(self.indexOut.values()) if self.indexOut and self.method.endswith("cv") else []

    def get_bounds(self, limits: tuple[float, float] | None) -> list[float | None]:
        """Return `predictionBounds` as numbers or None. True selects the value in `limits`."""
        return resolve_bounds(self.predictionBounds, limits)

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield training and held-out rows, so that a control can be scikit-learn's ``cv=``.

        Without an `index`, they are the resamples that `train` would draw from the current stream.
        """
        return iter(list_splits(self, X, y, get_current_stream()))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return how many resamples `split` will yield."""
        user_splits = self.index or self.indexOut
        return len(user_splits or list_splits(self, X, y, get_current_stream().copy()))

    def description(self) -> str:
        """Name the scheme as caret's printouts do, such as "Cross-Validated (10 fold)"."""
        resample_count = len(self.index) if self.index else self.number
        if self.method.lower() in BOOTSTRAPS:
            return f"Bootstrapped ({resample_count} reps)"
        window = f"{self.horizon} held-out with {'a' if self.fixedWindow else 'no'} fixed window"
        return {
            "cv": f"Cross-Validated ({self.number} fold)",
            "repeatedcv": f"Cross-Validated ({self.number} fold, repeated {self.repeats} times)",
            "loocv": "Leave-One-Out Cross-Validation",
            "lgocv": f"Repeated Train/Test Splits Estimated ({resample_count} reps, "
            f"{round(self.p * 100, 1):g}%)",
            "timeslice": f"Rolling Forecasting Origin Resampling ({window})",
            "oob": "Out of Bag Resampling",
            "none": "None",
            "apparent": "Apparent",
            "adaptive_boot": f"Adaptively Bootstrapped ({resample_count} reps)",
            "adaptive_cv": f"Adaptively Cross-Validated ({self.number} fold, repeated "
            f"{self.repeats or 'NA'} times)",
            "adaptive_lgocv": f"Adaptive Repeated Train/Test Splits Estimated "
            f"({resample_count} reps, {round(self.p, 2):g}%)",
        }[self.method.lower()]


def trainControl(
    method: str = "boot",
    number: int | None = None,
    repeats: int | None = None,
    p: float = 0.75,
    search: str = "grid",
    initialWindow: int | None = None,
    horizon: int = 1,
    fixedWindow: bool = True,
    skip: int = 0,
    verboseIter: bool = False,
    returnData: bool = True,
    returnResamp: str = "final",
    savePredictions: bool | str = False,
    classProbs: bool = False,
    summaryFunction: Callable[..., Any] = defaultSummary,
    selectionFunction: str | Callable[..., int] = "best",
    preProcOptions: Mapping[str, Any] | None = None,
    sampling: Any = None,
    index: Any = None,
    indexOut: Any = None,
    indexFinal: Any = None,
    timingSamps: int = 0,
    predictionBounds: Sequence[Any] = (False, False),
    seeds: Any = None,
    trim: bool = False,
    allowParallel: bool = True,
    adaptive: Mapping[str, Any] | None = None,
    **unknown: Any,
) -> TrainControl:
    """Configure resampling, scoring and selection in `train`, with caret's arguments and defaults.

    Args:
        method: "boot", "boot632", "optimism_boot", "boot_all", "cv", "repeatedcv", "LOOCV",
            "LGOCV", "timeslice", "oob", "apparent" or "none", in any letter case. To race the
            candidates: "adaptive_cv", "adaptive_boot" or "adaptive_LGOCV".
        number, repeats: The count of folds (10) or other resamples (25), and of repeats (1). As
            in R, `number` defaults to 10 only if `method` contains "cv" in lower case.
        p: The fraction of the rows that "LGOCV" trains on.
        search: "grid" or "random", when there is no `tuneGrid`.
        initialWindow, horizon, fixedWindow, skip: See `createTimeSlices`.
        verboseIter: Print a line as each fit starts and ends. Also as `verbose`.
        returnData: Keep the training data in the fit.
        returnResamp: Keep each resample's scores for "all" candidates, the "final" one or "none".
        savePredictions: The same options for held-out predictions; True means "all".
        classProbs: Also predict class probabilities.
        summaryFunction: ``f(data, lev, model)`` returning named scores. `data` has ``obs``,
            ``pred``, ``rowIndex``, any ``weights``, and with `classProbs` a column for each class.
        selectionFunction: "best", "oneSE", "tolerance", or ``f(x, metric, maximize)`` returning
            a row index of the results `x`, which are sorted by increasing complexity.
        preProcOptions: Arguments for `preProcess`, such as ``{"thresh": 0.9}``.
        sampling: "down", "up", "smote", "rose", ``f(x, y)`` returning ``{"x":, "y":}`` or a pair,
            or ``{"name":, "func":, "first":}`` to set whether it precedes preprocessing.
        index, indexOut: Each resample's training and held-out row indices (0-based), as a dict
            or a list. Given one, the other is its complement. They must not overlap.
        indexFinal: The rows of the final model.
        timingSamps: Time the prediction of this many random rows, as ``times["prediction"]``.
        predictionBounds: A lower and an upper limit for numeric predictions, resampled ones
            included. Each is a number, True (the training outcome's range, widened by 5%), or
            False or None (no limit).
        seeds: A list of seeds for each resample, one for each fit, and a last for the final model.
            None or NaN (R's ``NA``) draws them.
        trim: Drop from the final model what prediction does not need, such as its residuals.
        allowParallel: Use every core, or whatever ``joblib.parallel_config`` selects.
        adaptive: For a race, any of: "min", the resample count at the first test (5); "alpha", its
            one-sided significance level (0.05); "method", "gls" or "BT"; and "complete", whether
            a sole survivor is scored on the remaining resamples (True).

    >>> trainControl("repeatedcv", number=5, repeats=3).description()
    'Cross-Validated (5 fold, repeated 3 times)'
    """
    verboseIter = unknown.pop("verbose", verboseIter)  # R matches the prefix, which scripts use
    validate_argument_names(unknown, TrainControl.__dataclass_fields__, "trainControl")
    default_number = 10 if "cv" in str(method) else 25
    method = read_method_name(method, METHODS)
    is_repeated = method in ("repeatedcv", "adaptive_cv")
    is_k_fold = is_repeated or method == "cv"
    if repeats is not None and not is_repeated:
        warnings.warn(
            Message(
                t"{Argument('repeats')} is ignored unless "
                t"{Argument('method', 'repeatedcv', 'trainControl')}."
            ),
            stacklevel=2,
        )
    if method == "timeslice" and initialWindow is None and index is None:
        raise ValueError('method="timeslice" needs `initialWindow`, the training row count.')
    if method == "oob" and summaryFunction is not defaultSummary:
        raise ValueError(
            Message(
                t"{Argument('method', 'oob', 'trainControl')} uses the model's out-of-bag scores. "
                t"Remove {Argument('summaryFunction')}."
            )
        )
    if not callable(summaryFunction):
        raise TypeError(f"`summaryFunction` must be a function, not {summaryFunction!r}.")
    if not callable(selectionFunction):
        validate_choice(selectionFunction, "selectionFunction", ("best", "oneSE", "tolerance"))
    if isinstance(savePredictions, bool | np.bool_):
        savePredictions = "all" if savePredictions else "none"
    if not isinstance(preProcOptions, Mapping | None):
        raise TypeError("`preProcOptions` must be a dict, such as {'thresh': 0.9}.")
    if indexFinal is not None and not np.size(indexFinal):
        raise ValueError("`indexFinal` holds no rows.")
    control = TrainControl(
        method=method,
        number=_validate_count(number, "number", default_number, low=2 if is_k_fold else 1),
        repeats=_validate_count(repeats, "repeats", 1) if is_repeated else None,
        p=_validate_fraction(p),
        search=validate_choice(search, "search", ("grid", "random")),
        initialWindow=_validate_count(initialWindow, "initialWindow", None),
        horizon=validate_integer(horizon, "horizon", low=1),
        fixedWindow=validate_bool(fixedWindow, "fixedWindow"),
        skip=validate_integer(skip, "skip", low=0),
        verboseIter=validate_bool(verboseIter, "verboseIter"),
        returnData=validate_bool(returnData, "returnData"),
        returnResamp=validate_choice(returnResamp, "returnResamp", ("all", "final", "none")),
        savePredictions=validate_choice(
            savePredictions, "savePredictions", ("all", "final", "none")
        ),
        classProbs=validate_bool(classProbs, "classProbs"),
        summaryFunction=summaryFunction,
        selectionFunction=selectionFunction,
        preProcOptions=dict(preProcOptions or {}),
        sampling=_read_sampling(sampling),
        index=_read_splits(index, "index"),
        indexOut=_read_splits(indexOut, "indexOut"),
        indexFinal=None if indexFinal is None else read_row_indices(indexFinal, "indexFinal"),
        predictionBounds=_read_bounds(predictionBounds),
        seeds=_read_seeds(seeds),
        allowParallel=validate_bool(allowParallel, "allowParallel"),
        timingSamps=validate_integer(timingSamps, "timingSamps", low=0),
        trim=validate_bool(trim, "trim"),
        adaptive=read_race_settings(adaptive),
    )
    if control.is_adaptive:
        given_count = len(control.index or control.indexOut or ())
        resample_count = given_count or control.number * (control.repeats or 1)
        require_resamples_to_race(control.adaptive, resample_count)
    return control


def validate_control(control: Any, name: str) -> TrainControl:
    """Return a validated copy of `control`, whose fields may have changed since construction."""
    if not isinstance(control, TrainControl):
        raise TypeError(f"`{name}` must come from trainControl(), not be {control!r}.")
    return trainControl(**{field.name: getattr(control, field.name) for field in fields(control)})


def _validate_count(value: Any, name: str, default: Any, low: int = 1) -> Any:
    return default if value is None else validate_integer(value, name, low)


def _validate_fraction(p: Any) -> float:
    if not 0 < validate_float(p, "p") < 1:
        raise ValueError(Message(t"{Argument('p')} must be between 0 and 1, not {p}."))
    return float(p)


def _read_sampling(sampling: Any) -> Sampling | None:
    if sampling is None or isinstance(sampling, Sampling):
        return sampling
    if isinstance(sampling, Mapping):
        validate_argument_names(sampling, Sampling.__dataclass_fields__, "`sampling`")
        parsed = Sampling(**{"name": "custom", **sampling})
        return (
            parsed
            if parsed.func
            else Sampling(_validate_sampler_name(parsed.name), None, parsed.first)
        )
    return (
        Sampling("custom", sampling)
        if callable(sampling)
        else Sampling(_validate_sampler_name(sampling))
    )


def _validate_sampler_name(name: Any) -> str:
    return validate_choice(name, "sampling", ("down", "up", "smote", "rose"))


def _read_splits(splits: Any, name: str) -> Splits | None:
    if splits is None:
        return None
    if isinstance(splits, Mapping):
        validated = {str(key): read_row_indices(rows, name) for key, rows in splits.items()}
    elif np.iterable(splits) and not _is_table(splits):
        validated = name_splits("Resample", [read_row_indices(rows, name) for rows in splits])
    else:
        raise TypeError(
            f"`{name}` must be a dict or a list, with the rows of each resample. For the array "
            "that list=False returns, write `[rows]`, or `list(rows.T)` if it has several columns."
        )
    if not validated:
        raise ValueError(f"`{name}` must contain at least one resample.")
    return validated


def _is_table(splits: Any) -> bool:
    """Detect a numeric array or frame, which is ambiguous: resamples could be rows or columns."""
    is_numeric_array = isinstance(splits, np.ndarray) and splits.dtype != object
    return is_numeric_array or isinstance(splits, pd.DataFrame)


def _read_bounds(bounds: Any) -> tuple[Any, Any]:
    if np.ndim(bounds) != 1 or len(bounds) != 2 or any(isinstance(b, str) for b in bounds):
        raise ValueError(f"`predictionBounds` must be a pair (lower, upper), not {bounds!r}.")
    low, high = (
        False
        if pd.isna(bound)
        else bool(bound)
        if np.asarray(bound).dtype == bool
        else float(bound)
        for bound in bounds
    )
    if isinstance(low, float) and isinstance(high, float) and low > high:
        raise ValueError(f"`predictionBounds` has its lower limit, {low}, above its upper, {high}.")
    return low, high


def _read_seeds(seeds: Any) -> list[list[int]] | None:
    if pd.api.types.is_scalar(seeds) and pd.isna(seeds):
        return None
    if not np.iterable(seeds):
        raise TypeError(
            "`seeds` must be a list with seeds for each resample. For a single seed, use `seed=`."
        )
    rows = list(seeds.values() if isinstance(seeds, Mapping) else seeds)
    if rows and all(pd.api.types.is_scalar(row) and pd.isna(row) for row in rows):
        return None
    return [[validate_seed(seed, "seeds") for seed in np.ravel(row).tolist()] for row in rows]
