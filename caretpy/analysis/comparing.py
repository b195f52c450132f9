"""Compare the scores of several fits on the same resamples."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from caretpy.analysis.arguments import split_names_and_fits, validate_choices
from caretpy.analysis.differences import Differences, format_call, join_names
from caretpy.metrics.resampled import select_best_rows
from caretpy.metrics.result_interface import ResampledResult
from caretpy.metrics.versions import reproduces_caret_bugs, uses_yardstick
from caretpy.rcompat.factors import sort_levels
from caretpy.rcompat.formats import as_text, format_numbers, make_numbered_names
from caretpy.rcompat.inference import ADJUSTMENTS, TTest, run_t_test
from caretpy.rcompat.printing import RPrintMixin, format_html_report, format_matrix
from caretpy.rcompat.rescaling import rescale_extremes
from caretpy.rcompat.summaries import SUMMARY_NAMES, compute_summaries
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import format_quoted_list, validate_choice, validate_float

_STATISTICS = (*SUMMARY_NAMES, "NA's")
_TIMES = {"everything": "Everything", "final": "FinalModel", "prediction": "Prediction"}


@dataclass(frozen=True, eq=False, repr=False)
class ResamplesSummary(RPrintMixin):
    """For each metric, `statistics` has a row of quartiles and the mean for each model."""

    values: pd.DataFrame
    statistics: dict[str, pd.DataFrame]
    models: list[Any]
    metrics: list[str]
    methods: dict[Any, str | None]

    def __str__(self) -> str:
        heading = format_call("summary.resamples(object = resamps)")
        heading += (
            f"Models: {join_names(self.models)} \nNumber of resamples: {len(self.values)} \n\n"
        )
        return heading + "\n".join(
            f"{metric} \n{_format_statistics(table)}\n" for metric, table in self.statistics.items()
        )

    def _repr_html_(self) -> str:
        tables = (part for metric, t in self.statistics.items() for part in (str(metric), t))
        return format_html_report(f"Number of resamples: {len(self.values)}", *tables)


def _format_statistics(table: pd.DataFrame) -> str:
    columns = [
        (name, format_numbers(values, undefined="NaN" if name == "Mean" else "NA"))
        for name, values in table.items()
    ]
    return format_matrix(columns, [as_text(model) for model in table.index])


@dataclass(frozen=True, eq=False, repr=False)
class Resamples(RPrintMixin):
    """`values` has a row for each resample, and a column ``model~metric`` for each score."""

    values: pd.DataFrame
    models: list[Any]
    metrics: list[str]
    timings: pd.DataFrame
    methods: dict[Any, str | None]

    def scores(self, metric: str) -> pd.DataFrame:
        """Return one metric, with a row for each resample and a column for each model."""
        validate_choice(metric, "metric", self.metrics)
        columns = self.values[[_format_column_name(model, metric) for model in self.models]]
        return columns.set_axis(self.models, axis=1).set_index(self.values["Resample"])

    def summary(self, metric: str | Sequence[str] | None = None) -> ResamplesSummary:
        """Summarize the distribution of each `metric`, by default of all."""
        metrics = validate_choices(metric, "metric", self.metrics)
        statistics = {
            name: pd.DataFrame(
                map(_compute_statistics, self.scores(name).to_numpy().T),
                self.models,
                list(_STATISTICS),
            )
            for name in metrics
        }
        values = self.values.drop(columns="Resample")
        return ResamplesSummary(values, statistics, self.models, metrics, self.methods)

    def diff(
        self,
        models: Sequence[Any] | None = None,
        metric: str | Sequence[str] | None = None,
        test: Callable[..., Any] = run_t_test,
        confLevel: float = 0.95,
        adjustment: str = "bonferroni",
        **options: Any,
    ) -> Differences:
        """Test the paired differences of each pair of `models`.

        Args:
            test: ``(differences, conf_level=, **options)`` gives a result with an ``estimate``
                and a ``p_value``. R's t test, the default, takes ``alternative`` and ``mu``.
            confLevel: The level of the intervals. "bonferroni" makes them simultaneous.
            adjustment: How the summary adjusts the p-values: any method of R's ``p.adjust``.
        """
        selected, metrics = (
            validate_choices(models, "models", self.models),
            validate_choices(metric, "metric", self.metrics),
        )
        if len(selected) < 2 or len(self.values) < 2:
            raise ValueError("Differences need at least two `models`, and at least two resamples.")
        pairs = {f"{as_text(a)}.diff.{as_text(b)}": (a, b) for a, b in combinations(selected, 2)}
        level = validate_float(confLevel, "confLevel", 0, 1)
        if validate_choice(adjustment, "adjustment", ADJUSTMENTS) == "bonferroni":
            level = 1 - (1 - level) / len(pairs)
        difs, tests = {}, {}
        for name in metrics:
            scores = self.scores(name)
            differences = {
                pair: (scores[a] - scores[b]).to_numpy() for pair, (a, b) in pairs.items()
            }
            difs[name] = pd.DataFrame(differences)
            tests[name] = {
                pair: test(x, conf_level=level, **options) for pair, x in differences.items()
            }
        return Differences(difs, level, adjustment, tests, selected, metrics)

    def __str__(self) -> str:
        lines = [
            f"Models: {join_names(self.models)} ",
            f"Number of resamples: {len(self.values)} ",
            f"Performance metrics: {join_names(self.metrics)} ",
        ]
        timed = self.timings.rename(columns={"FinalModel": "final model fit"}).notna().any()
        if timed.any():
            lines.append(f"Time estimates for: {join_names(timed.index[timed]).lower()} ")
        return format_call("resamples.default(x = models)") + "\n".join(lines)

    def _repr_html_(self) -> str:
        return format_html_report(f"Models: {join_names(self.models)}", self.values)


def _format_column_name(model: Any, metric: str) -> str:
    return f"{as_text(model)}~{metric}"


def _compute_statistics(values: FloatArray) -> list[float]:
    return [*compute_summaries(values), np.isnan(values).sum()]


def resamples(x: Any, modelNames: Sequence[Any] | None = None) -> Resamples:
    """Collect the scores of a dict or list of fits that were made on the same resamples.

    Results of `rfe` and `sbf` count as fits. Only the metrics that all of them have are kept.

    >>> from caretpy import data, train
    >>> fits = {m: train("mpg ~ .", data=data("mtcars"), method=m, seed=1) for m in ("knn", "pls")}
    >>> resamples(fits).values.columns[:3].tolist()
    ['Resample', 'knn~MAE', 'knn~RMSE']
    """
    keys, fit_list = split_names_and_fits(x, "x")
    if len(fit_list) < 2:
        raise ValueError(f"`x` must hold at least two fits, but has {len(fit_list)}.")
    names = keys or make_numbered_names("Model", range(1, len(fit_list) + 1))
    names = names if modelNames is None else list(modelNames)
    if isinstance(modelNames, str) or not len(fit_list) == len(names) == len(
        {*map(as_text, names)}
    ):
        raise ValueError(
            f"`modelNames` must be {len(fit_list)} different names, not {modelNames!r}."
        )
    fits = dict(zip(names, fit_list, strict=True))
    tables = {name: _select_final_scores(name, fit) for name, fit in fits.items()}
    _check_same_resamples(fits)
    metrics, labels = _find_shared_metrics(fit_list), tables[names[0]].index
    rows = sort_levels(labels)
    values = {
        _format_column_name(name, metric): table[metric].to_numpy(float)[labels.get_indexer(rows)]
        for name, table in tables.items()
        for metric in metrics
    }
    times = pd.DataFrame([fit.times for fit in fit_list], names, list(_TIMES), float)
    return Resamples(
        values=pd.DataFrame({"Resample": rows} | values),
        models=names,
        metrics=metrics,
        timings=times.rename(columns=_TIMES),
        methods={name: fit.method for name, fit in fits.items()},
    )


def _select_final_scores(name: Any, fit: Any) -> pd.DataFrame:
    if not isinstance(fit, ResampledResult):
        raise TypeError(f"{name!r} is a {type(fit).__name__}, not a result of train, rfe or sbf.")
    if not fit.control.scores_each_resample:
        raise ValueError(
            f"{name!r} was fitted with method={fit.control.method!r}, which gives no score for "
            'each resample. Use "cv", "repeatedcv", "boot" or "LGOCV".'
        )
    if fit.resample is None:
        raise ValueError(f'{name!r} kept no scores by resample. Use returnResamp="final".')
    return (
        select_best_rows(fit.resample, fit).set_index("Resample").reindex(list(fit.control.index))
    )


def _check_same_resamples(fits: dict[Any, Any]) -> None:
    if reproduces_caret_bugs() and _passes_caret_check(
        [fit.control.index for fit in fits.values()]
    ):
        return
    (first_name, first), *others = fits.items()
    for name, fit in others:
        for field in ("index", "indexOut"):
            first_splits, other_splits = (getattr(item.control, field) for item in (first, fit))
            if first_splits and other_splits and not _are_same_splits(first_splits, other_splits):
                raise ValueError(
                    f"{first_name!r} and {name!r} were fitted on different resamples, so their "
                    "scores cannot be paired. Set the same seed before each fit, or give each "
                    "the same `index` in trainControl."
                )


def _passes_caret_check(indices: list[dict[str, Any]]) -> bool:
    """caret 7.0-1 only counts the resamples; 7.1-0 also requires equally frequent rows in each."""
    if len({len(index) for index in indices}) > 1:
        return False
    return not uses_yardstick() or all(
        np.ptp(np.unique_counts(np.concatenate(rows)).counts) == 0
        for rows in zip(*(index.values() for index in indices), strict=True)
    )


def _are_same_splits(a: dict[str, Any], b: dict[str, Any]) -> bool:
    return len(a) == len(b) and all(
        np.array_equal(np.sort(a_rows), np.sort(b_rows))
        for a_rows, b_rows in zip(a.values(), b.values(), strict=True)
    )


def _find_shared_metrics(fits: list[Any]) -> list[str]:
    all_metrics = sort_levels({name for fit in fits for name in fit.perfNames})
    shared = [name for name in all_metrics if all(name in fit.perfNames for fit in fits)]
    if not shared:
        raise ValueError("The fits have no metric in common. Give them the same summaryFunction.")
    if dropped := [name for name in all_metrics if name not in shared]:
        names = format_quoted_list(dropped)
        warnings.warn(
            f"Some metrics were not computed for each model, so are left out: {names}.",
            stacklevel=3,
        )
    return shared


def compare_models(a: Any, b: Any, metric: str | None = None) -> TTest:
    """Test the paired differences `a` minus `b`, by default of the metric that tuned `a`.

    >>> from caretpy import data, train
    >>> a, b = (train("mpg ~ .", data=data("mtcars"), method=m, seed=1) for m in ("knn", "pls"))
    >>> compare_models(a, b).parameter
    24
    """
    collected = resamples({"a": a, "b": b})
    selected = validate_choice(metric or a.metric, "metric", collected.metrics)
    return collected.diff(metric=selected).statistics[selected]["a.diff.b"]


def modelCor(
    x: Resamples, metric: str | None = None, *, use: str = "everything", method: str = "pearson"
) -> pd.DataFrame:
    """Correlate the models' scores over the resamples. `use` and `method` are those of R's ``cor``.

    >>> from caretpy import data, train
    >>> fits = {m: train("mpg ~ .", data=data("mtcars"), method=m, seed=1) for m in ("knn", "pls")}
    >>> modelCor(resamples(fits)).shape
    (2, 2)
    """
    if not isinstance(x, Resamples):
        raise TypeError(f"`x` must be a result of resamples, not a {type(x).__name__}.")
    validate_choice(use, "use", ("everything", "complete.obs", "pairwise.complete.obs"))
    validate_choice(method, "method", ("pearson", "kendall", "spearman"))
    scores = x.scores(metric or x.metrics[0])
    scores = pd.DataFrame(rescale_extremes(scores.to_numpy())[0], columns=scores.columns)
    if use == "pairwise.complete.obs":
        return scores.corr(method)
    scores = scores.dropna() if use == "complete.obs" else scores
    correlations = scores.corr(method, min_periods=len(scores))
    return correlations.mask(np.eye(len(x.models), dtype=bool), 1.0)
