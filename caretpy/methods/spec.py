"""A model is a record of functions, with caret's field names."""

import math
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.rcompat.emulation import OLDEST_CARET, Emulation
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.lazy import is_unevaluated
from caretpy.runtime.validation import (
    validate_argument_names,
    validate_bool,
    validate_float,
    validate_integer,
)

Candidate = dict[str, Any]
"""One value for each tuning parameter, by its R name."""

BOTH_TASKS = ("classification", "regression")


class RankedText(str):
    """A candidate's text value that sorts by `rank` in the results, as a factor's level does."""

    rank: int

    def __new__(cls, text: str, rank: int = 0) -> Self:
        value = super().__new__(cls, text)
        value.rank = rank
        return value


def order_text_values(values: list[Any]) -> Any:
    """Make text categorical, in order of rank or else of occurrence. Return others unchanged."""
    if not all(isinstance(value, str) for value in values):
        return values
    levels = sorted(dict.fromkeys(values), key=lambda value: getattr(value, "rank", 0))
    return pd.Categorical(values, levels)


@dataclass(frozen=True)
class Parameter:
    """A tuning parameter. Its `type` is int, float, bool, str, or object for anything else.

    >>> Parameter("k", int, "#Neighbors", low=1).checked(5.0)
    5
    """

    name: str
    type: type
    label: str = ""
    low: float = -math.inf
    high: float = math.inf

    def checked(self, value: Any) -> Any:
        """Return `value` as this parameter's type, or raise if it is invalid."""
        if self.type is int:
            return validate_integer(value, self.name, self.low, self.high)
        if self.type is float:
            return validate_float(value, self.name, self.low, self.high)
        return validate_bool(value, self.name) if self.type is bool else value


NO_PARAMETERS = (Parameter("parameter", str, "parameter"),)
"""The placeholder that caret declares for a model with nothing to tune."""


@dataclass(frozen=True)
class FormerGrid:
    """How the grid differed in the caret versions from `first_caret` to `last_caret`.

    Attributes:
        lacking: The parameters that were added later, each with the value that the R package then
            used, or a function of the outcome that returns it.
        surplus: The columns that have since been removed. They did not affect the fit.
    """

    last_caret: str
    lacking: Mapping[str, Any] = field(default_factory=dict)
    surplus: Collection[str] = ()
    first_caret: str = OLDEST_CARET

    def applies_to(self, emulation: Emulation) -> bool:
        first = Emulation(caret=self.first_caret)
        return emulation.is_caret_up_to(self.last_caret) and first.is_caret_up_to(
            str(emulation.caret)
        )


@dataclass
class FitDiagnostics:
    """Warnings and deviations from caret, without duplicates. Workers return them as data."""

    warnings: dict[str, None] = field(default_factory=dict)
    differences: dict[str, None] = field(default_factory=dict)

    def warn(self, message: str) -> None:
        self.warnings[message] = None

    def record_deviation(self, sentence: str) -> None:
        """Record that caretpy deliberately gave another result than caret would have."""
        self.differences[sentence] = None

    def emit_warnings(self) -> None:
        """Issue the warnings, attributed to the caller of the calling public function."""
        for message in self.warnings:
            warnings.warn(message, stacklevel=3)

    def merge(self, other: FitDiagnostics) -> None:
        self.warnings |= other.warnings
        self.differences |= other.differences


class Table(NamedTuple):
    x: Predictors
    y: Outcome


@dataclass(frozen=True, eq=False)
class FitContext:
    """What a model is fitted on: one resample's rows after preprocessing, or all rows.

    Attributes:
        x, y, weights: The data. `y` keeps all its levels, even those these rows lack.
        rows: Each row's index in the data given to `train`; None after a user's own sampling.
        options: The model's `arguments`, with the user's values in place of the defaults.
        grid: Every candidate that will be fitted or scored on this same `x`.
        class_probs: Whether probabilities were asked for.
        last: Whether this is the final model. Others are discarded after predicting.
        log: Collects warnings and deliberate differences from caret.
        out_of_bag: Whether `Model.oob` may be asked for its scores, even if it is not `last`.
        cut: The full data, and the subset that was taken from them. See `whole`.
        folds: Under cross-validation, the rows of `whole` that each resample holds out.
        source_rows: In a feature selection, each row's index in the user's table, if any repeats.
        worker_count: How many threads the fit may use. Results must not depend on it.
        from_formula: For `Model.check` only: whether `x` is the design matrix of a formula.
    """

    x: Predictors
    y: Outcome
    weights: FloatArray | None = None
    rows: IntArray | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    grid: Sequence[Candidate] = ()
    class_probs: bool = False
    last: bool = True
    log: FitDiagnostics = field(default_factory=FitDiagnostics)
    out_of_bag: bool = True
    cut: tuple[Table, Table] | None = None
    folds: Sequence[IntArray] = ()
    source_rows: IntArray | None = None
    worker_count: int = 1
    from_formula: bool = False

    @property
    def whole(self) -> Table | None:
        """The data of which `x` and `y` are `rows`, unless a step has changed them since.

        The resamples and the final fit have the same, and can share work in ``whole.x.shared``.
        """
        return self.cut[0] if self.cut and self.cut[1] == (self.x, self.y) else None

    @property
    def whole_if_unread(self) -> Table | None:
        """`whole`, unless a wrapping model has read the rows, and so may have changed them."""
        return (
            self.whole
            if is_unevaluated(self.x, "values") and is_unevaluated(self.y, "values")
            else None
        )


def build_empty_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    return [{"parameter": "none"}]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Model:
    """Everything `train` needs to know about a method.

    Attributes:
        method, label: The name given to `train`, and the heading of the printout.
        library: The R package that it reproduces; None if R has no equivalent.
        tasks: Which of "classification" and "regression" it supports.
        parameters: The tuning parameters, in caret's order.
        grid: ``(x, y, length, search, stream)`` gives the default or the random candidates.
        fit: ``(training, candidate, stream)`` gives the fitted model.
        predict: ``(fitted, x, candidate, stream)`` gives a class code or a number for each row.
            `candidate` is the one that was fitted, or one of its submodels.
        prob: The same arguments give a column of probabilities for each level.
        loop: Groups the candidates so that one fit, of a group's first, serves the whole group.
        sort: A key that puts simpler candidates first, as they win ties.
        defaults: Values for the tuning parameters that a grid may leave out.
        former_grids: The grids of older caret versions, which `emulate` accepts as a `tuneGrid`.
        share: Parameters that shared work depends on. Candidates equal in them run consecutively.
        arguments: What may be passed through `train`, with defaults; None accepts any.
        check: ``(training)`` validates the data and arguments, once, before any fitting. It
            may return values for arguments whose default depends on all the rows.
        oob: ``(fitted)`` gives the out-of-bag scores by name.
        varImp: ``(fitted, **options)`` gives a frame of importances, indexed by predictor. Its
            ``attrs["differences"]`` may hold sentences on how they deliberately differ from R's.
        predictors: ``(fitted)`` gives the predictors in use, where that may not be all of them.
        trim: ``(fitted)`` gives a smaller final model that predicts the same, for ``trim=True``.
        factors: Whether factor columns are "kept" as codes, "expanded" to contrasts, or "refused".
        takes_weights, takes_missing: Whether it uses case weights, and accepts missing predictors.
        logicals_as_factors: Whether a boolean column of `x` is a factor, rather than 0 and 1.
        max_classes: The maximum number of classes, if there is a limit.
        reversed_classes: What caret's definition does when ROSE reverses the two levels: it fits
            to that order or ignores it, and may swap the labels of what `predict` or `prob` gives.
        is_rank_based: Whether only the order of a predictor's values matters, as in a tree, so
            that they may have any magnitude.
        has_signed_importance: Whether `varImp` has signs, so that its magnitudes are the scores.
        lists_submodels_in_grid_order: Whether caret scores a fit's submodels in the grid's order,
            not in that of `loop`. The order breaks ties in adaptive resampling.
        sorts_grid_text: Whether the results list the default grid's text alphabetically, as R does
            when it is not a factor.
        needs_processes: Whether parallel resamples run in worker processes instead of threads,
            because its code holds the GIL or is not thread-safe.
        min_process_cell_count: With fewer predictor values in all its resamples together, `train`
            uses threads after all, as starting processes would take longer than the fits.

    >>> import numpy as np
    >>> from caretpy import Model, data, train
    >>> median = Model(
    ...     method="median", tasks=["regression"],
    ...     fit=lambda training, candidate, stream: np.median(training.y.values),
    ...     predict=lambda fitted, x, candidate, stream: np.full(len(x), fitted),
    ... )
    >>> float(train("mpg ~ .", data=data("mtcars"), method=median, seed=1).finalModel)
    19.2
    """

    method: str
    label: str = ""
    library: str | None = None
    tasks: Collection[str] = BOTH_TASKS
    parameters: Sequence[Parameter] = NO_PARAMETERS
    grid: Callable[[Predictors, Outcome, int, str, Stream], list[Candidate]] = build_empty_grid
    fit: Callable[[FitContext, Candidate, Stream], Any]
    predict: Callable[[Any, Predictors, Candidate, Stream], NDArray[Any]]
    prob: Callable[[Any, Predictors, Candidate, Stream], FloatArray] | None = None
    loop: Callable[[list[Candidate]], list[list[Candidate]]] | None = None
    sort: Callable[[Candidate], Any] | None = None
    defaults: Mapping[str, Any] = field(default_factory=dict)
    former_grids: Sequence[FormerGrid] = ()
    share: Sequence[str] = ()
    arguments: Mapping[str, Any] | None = field(default_factory=dict)
    check: Callable[[FitContext], Mapping[str, Any] | None] | None = None
    oob: Callable[[Any], dict[str, float]] | None = None
    varImp: Callable[..., pd.DataFrame] | None = None
    predictors: Callable[[Any], list[Any]] | None = None
    trim: Callable[[Any], Any] | None = None
    factors: Literal["kept", "expanded", "refused"] = "refused"
    takes_weights: bool = False
    takes_missing: bool = False
    logicals_as_factors: bool = False
    max_classes: int | None = None
    reversed_classes: Literal[
        "followed", "ignored", "swaps_predict", "swaps_prob", "swaps_both"
    ] = "followed"
    is_rank_based: bool = False
    has_signed_importance: bool = False
    sorts_grid_text: bool = False
    lists_submodels_in_grid_order: bool = False
    needs_processes: bool = False
    min_process_cell_count: int = 0

    def __post_init__(self) -> None:
        if self.arguments is not None:  # or editing a variant's would change the original's
            object.__setattr__(self, "arguments", dict(self.arguments))
        validate_argument_names(self.defaults, self.parameter_names, "A model's `defaults`")

    @property
    def parameter_names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    @property
    def is_exact(self) -> bool:
        """Whether its predictions may be R's to the last bit."""
        return not isinstance(self.predict, AllAtOnce) or self.predict.exact

    def drop_parameters(self, names: Collection[str]) -> Model:
        """Return the record as it was before caret added the tuning parameters `names`."""
        if not names:
            return self
        return replace(
            self,
            parameters=[parameter for parameter in self.parameters if parameter.name not in names],
            defaults={name: value for name, value in self.defaults.items() if name not in names},
        )

    def __repr__(self) -> str:
        return f"<Model {self.method!r}: {', '.join(self.parameter_names)}>"


@dataclass(frozen=True)
class GridFromTraining:
    """A `Model.grid` that reads the call's arguments or writes to its log."""

    build: Callable[[FitContext, int, str, Stream], list[Candidate]]

    def __call__(
        self, x: Predictors, y: Outcome, length: int, search: str, stream: Stream
    ) -> list[Candidate]:
        return self.build(FitContext(x, y), length, search, stream)


@dataclass(frozen=True)
class OrderBy:
    """A `Model.sort` key: by these parameters in turn, descending where a name starts with "-"."""

    names: Sequence[str]

    def __call__(self, candidate: Candidate) -> list[Any]:
        return [-candidate[n[1:]] if n.startswith("-") else candidate[n] for n in self.names]


@dataclass(frozen=True)
class OrderByFirstColumn:
    """A `Model.sort` key: by the first column of the results, as caret's ``x[order(x[, 1]), ]``.

    That is the grid's first parameter, so a tie depends on the order of the grid's columns.
    """

    def __call__(self, candidate: Candidate) -> Any:
        return next(iter(candidate.values()))


@dataclass(frozen=True)
class OrderByTable:
    """A `Model.sort` that gets the results in caret's row order, and returns them simplest first.

    Text parameters are categorical. The table is shown in the order of the returned categories.
    """

    sort: Callable[[pd.DataFrame], pd.DataFrame]

    def __call__(self, results: Any) -> pd.DataFrame:
        return self.sort(results)


@dataclass(frozen=True)
class SubmodelGrouping:
    """A `Model.loop` for a `parameter` whose largest (or smallest) value contains all the others.

    There is one fit for each combination of the parameters `by`, in their sorted order, which
    decides the seed that each fit gets. The results table shows `by` first, as caret's does.
    """

    parameter: str
    by: Sequence[str] = ()
    largest: bool = True

    def __call__(self, grid: list[Candidate]) -> list[list[Candidate]]:
        groups: dict[tuple[Any, ...], list[Candidate]] = {}
        for candidate in sorted(grid, key=lambda c: c[self.parameter], reverse=self.largest):
            reordered = {name: candidate[name] for name in (*self.by, self.parameter)}
            groups.setdefault(tuple(candidate[name] for name in self.by), []).append(reordered)
        return [groups[key] for key in sorted(groups)]


@dataclass(frozen=True)
class AllAtOnce:
    """A `Model.predict` or `prob` that predicts for all the candidates of one fit in a single call.

    ``each(fitted, x, candidates, stream)`` gives a row for each candidate. Unless its
    predictions are `exact` to R's last bit, their scores need not be either, which is faster.
    """

    each: Callable[[Any, Predictors, Sequence[Candidate], Stream], NDArray[Any]]
    exact: bool = True

    def __call__(self, fitted: Any, x: Predictors, candidate: Candidate, stream: Stream) -> Any:
        return self.each(fitted, x, [candidate], stream)[0]
