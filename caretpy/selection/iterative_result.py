"""The result of `gafs` or `safs`, and its printout."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from caretpy.methods.spec import Candidate, FitDiagnostics
from caretpy.metrics.scoring import MAXIMIZED_METRICS, MINIMIZED_METRICS
from caretpy.rcompat.formats import as_text, format_numbers, round_to_digits
from caretpy.rcompat.printing import format_html_report, format_vector
from caretpy.rcompat.session import activate_stream
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.validation import validate_bool, validate_choice, validate_integer
from caretpy.selection import outer
from caretpy.selection.control import SelectionControl
from caretpy.selection.fitness import fit_columns
from caretpy.selection.result import (
    Selection,
    count_selections,
    format_selection_rates,
    get_column_indices,
)
from caretpy.tuning.dataset import read_dataset

BOOKKEEPING_COLUMNS = (
    *("Iter", "Resample", "Size", "Similarity", "Similarity_M", "Similarity_B"),
    *("Best", "Note", "Random", "Prob", "Cycle", "SinceRestart"),
)


@dataclass(frozen=True, eq=False)
class SearchHistory:
    """One search, with an entry for each iteration in `internal`, `external` and `subsets`.

    Attributes:
        subsets: The 0-based column indices of each iteration's subset, or each generation's best.
        final, fit: The predictors with the best internal fitness, and a model of them.
        diffs: For each predictor, the t statistics that `varImp` averages.
    """

    internal: pd.DataFrame
    subsets: list[IntArray]
    external: pd.DataFrame | None
    final: list[Any]
    fit: Any
    diffs: pd.DataFrame | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IterativeSelection(Selection):
    """A `Selection` whose `results` have a row for each iteration. `Iter` counts from 1.

    Attributes:
        internal, external: The fitness by resample and iteration: within the search, and held out.
        optIter, auto: The selected iteration, and whether resampling selected it, not `update`.
        resampled_vars: The predictors with the best internal fitness in each resample.
        variable_differences: R's ``differences``: the table from which `varImp` is taken.
        final_search: The search on all rows, whose subset at `optIter` is `optVariables`.
    """

    internal: pd.DataFrame
    external: pd.DataFrame
    optIter: int
    auto: bool = True
    resampled_vars: dict[str, list[Any]]
    variable_differences: pd.DataFrame | None
    final_search: SearchHistory

    @property
    def iters(self) -> int:
        return len(self.results)

    @property
    def averages(self) -> pd.DataFrame:
        """The external fitness of each iteration over all resamples."""
        return self.results[["Iter", *self.perfNames]]

    @property
    def dims(self) -> tuple[int, int]:
        return len(self.data.y), len(self.data.x.names)

    @property
    def bestTune(self) -> Candidate:
        return {"Iter": self.optIter}

    @property
    def internal_metrics(self) -> list[str]:
        return [name for name in self.internal if name not in BOOKKEEPING_COLUMNS]

    def varImp(self, metric: str | None = None, maximize: bool | None = None) -> pd.DataFrame:
        """Rank the predictors by how much better the iterations that include them score.

        Each value is a t statistic of the external `metric`, averaged over the resamples. It is
        negated unless `maximize`, which defaults to the direction of `metric`.
        """
        if self.variable_differences is None:
            raise ValueError(
                "This search has no variable differences. They need `differences=True`, and "
                "enough `iters` that a predictor is in two subsets and absent from two."
            )
        metric = validate_choice(metric or self.metric, "metric", self.perfNames)
        if maximize is None:
            maximize = self._find_direction(metric)
        table = self.variable_differences
        values = table[metric].to_numpy() * (1 if validate_bool(maximize, "maximize") else -1)
        importances = pd.DataFrame({metric: values}, table["Variable"].tolist())
        return importances.iloc[np.argsort(-values, kind="stable")]

    def _find_direction(self, metric: str) -> bool:
        is_emulated = self.end is not None and self.end.emulation.reproduces_caret_bugs
        if (
            is_emulated
            or metric == self.metric
            or metric not in MAXIMIZED_METRICS | MINIMIZED_METRICS
        ):
            return self.maximize
        return metric in MAXIMIZED_METRICS

    def update(self, iter: int, x: Any = None, y: Any = None) -> Self:
        """Return a copy refitted to the subset of iteration `iter`: of `x` and `y`, if given."""
        iteration = validate_integer(iter, "iter", 1, self.iters)
        names = [self.data.x.names[j] for j in self.final_search.subsets[iteration - 1]]
        data, fit = (
            self.data if x is None and y is None else read_dataset(x, y),
            self.control.functions["fit"],
        )
        if data.x.names != self.data.x.names:
            raise ValueError("`x` must have the columns that the search had, in the same order.")
        data = outer.convert_logical_columns(data, fit, self.dots)
        stream, log = self._get_stream(), FitDiagnostics()
        outer.validate_model_arguments(data, self.control, self.dots, log)
        training = outer.build_final_fit_context(data, self.dots, log)
        with activate_stream(stream):
            model = fit_columns(fit, training, get_column_indices(names, data.x), last=True)
        log.emit_warnings()
        return replace(
            self,
            fit=model,
            optVariables=names,
            optIter=iteration,
            auto=False,
            resample=build_resample_table(self.external, self.control, iteration),
            data=data,
            end=stream.copy(),
            differences=list(dict.fromkeys([*self.differences, *log.differences])),
        )

    def _describe_search(self) -> tuple[str, list[str]]:
        """Return the printout's title, and its lines about the search's settings."""
        raise NotImplementedError

    def to_text(self, top: int = 5, digits: int = 4) -> str:
        """Return the printout, with the options of R's ``print``."""
        top, digits = validate_integer(top, "top", low=1), validate_integer(digits, "digits", 1, 15)
        title, settings = self._describe_search()
        counts = count_selections(self.resampled_vars.values())
        top = min(top, len(counts))
        paragraphs = [
            ["", title],
            self._describe_data(),
            settings,
            *self._describe_fitness(digits),
            self._describe_resampled_subsets(counts, top),
            self._describe_final_subset(top),
            [self._format_final_scores(digits), ""],
        ]
        return "\n\n".join(map("\n".join, paragraphs)) + self._format_notes()

    def _repr_html_(self) -> str:
        return format_html_report(self.to_text())

    def _describe_data(self) -> list[str]:
        row_count, feature_count = self.dims
        lines = [f"{row_count} samples", f"{feature_count} predictor{'s' * (feature_count > 1)}"]
        if self.levels:
            labels = ", ".join(f"'{as_text(label)}'" for label in self.levels)
            lines.append(f"{len(self.levels)} classes: {labels} ")
        return lines

    def _describe_fitness(self, digits: int) -> list[list[str]]:
        control = self.control
        assert control.metric is not None
        assert control.maximize is not None
        goal = "maximize" if control.maximize["internal"] else "minimize"
        internal = [
            _list_metrics("Internal", self.internal_metrics),
            f"Subset selection driven to {goal} internal {control.metric['internal']} ",
        ]
        goal = "maximizing" if self.maximize else "minimizing"
        choice = f"chose by {goal} external {self.metric} " if self.auto else "chosen manually"
        external = [
            _list_metrics("External", self.perfNames),
            f"Best iteration {choice}",
            f"External resampling method: {self._describe_outer()} ",
        ]
        if control.holdout:
            percentage = as_text(round_to_digits(control.holdout * 100, digits), 7)
            external.append(f"Subsampling for internal fitness calculation: {percentage}%")
        return [internal, external]

    def _describe_resampled_subsets(self, counts: dict[Any, int], top: int) -> list[str]:
        sizes = [len(names) for names in self.resampled_vars.values()]
        mean_size = as_text(round_to_digits(sum(sizes) / len(sizes), 1))
        return [
            "During resampling:",
            f"  * the top {top} selected variables (out of a possible {self.dims[1]}):",
            f"    {format_selection_rates(counts, top, len(sizes))}",
            f"  * on average, {mean_size} variables were selected "
            f"(min = {min(sizes)}, max = {max(sizes)})",
        ]

    def _describe_final_subset(self, top: int) -> list[str]:
        names = list(map(as_text, self.optVariables))
        return [
            "In the final search using the entire training set:",
            f"   * {len(names)} features selected at iteration {self.optIter} including:",
            f"     {', '.join(names[:top])} {'...' * (len(names) > top)} ",
            "   * external performance at this iteration is",
        ]

    def _format_final_scores(self, digits: int) -> str:
        first, *others = format_numbers(self.results.loc[self.optIter - 1, self.perfNames], digits)
        return format_vector(dict(zip(self.perfNames, [f"     {first}", *others], strict=True)))


def _list_metrics(estimate: str, names: list[str]) -> str:
    return f"{estimate} performance value{'s' * (len(names) > 1)}: {', '.join(names)}"


def build_resample_table(
    external: pd.DataFrame, control: SelectionControl, iteration: int
) -> pd.DataFrame | None:
    """Return the rows of `external` that `returnResamp` keeps, if `iteration` is selected."""
    if control.returnResamp == "none" or not control.scores_each_resample:
        return None
    is_kept = (external["Iter"] == iteration) | (control.returnResamp == "all")
    return external[is_kept].reset_index(drop=True)
