"""The result class of `nestedStudy`."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from caretpy.nested.result import NestedTrain
from caretpy.nested.significance import StudyKey, run_paired_tests
from caretpy.rcompat.formats import format_number
from caretpy.rcompat.printing import RPrintMixin, format_html_report, format_text_report
from caretpy.runtime.validation import validate_choice
from caretpy.tuning.control import TrainControl

NULL_MODEL_KEY: StudyKey = ("none", "null")
SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class NestedStudy(RPrintMixin):
    """The result of `nestedStudy`. ``study[descriptors, method]`` is that pair's `NestedTrain`.

    Attributes:
        fits: Every pair's result, and the null model's under ``("none", "null")``.
        scrambled: Each pair's score on each permutation of the outcome; empty if `scrambles` is 0.
    """

    fits: dict[StudyKey, NestedTrain]
    scrambled: dict[StudyKey, np.ndarray]

    def __getitem__(self, key: StudyKey) -> NestedTrain:
        return self.fits[key]

    @property
    def metric(self) -> str:
        return self.fits[NULL_MODEL_KEY].metric

    @property
    def maximize(self) -> bool:
        return self.fits[NULL_MODEL_KEY].maximize

    @property
    def control(self) -> TrainControl:
        return self.fits[NULL_MODEL_KEY].control

    @property
    def results(self) -> pd.DataFrame:
        """The comparison table, best first: means and SDs over repeats, and the optimism.

        Scores are averaged over folds, except `Q2` and `MCC`, and all those of leave-one-out,
        which are pooled. A bootstrap's correction, such as .632, is applied. As in `train`, a pair
        that failed on more outer folds than another ranks below it, whatever its score.
        """
        rows = []
        for (descriptors, method), fit in self.fits.items():
            row = {"descriptors": descriptors, "method": method}
            for name, scores in fit.results.iterrows():
                is_pooled = name not in fit.perfNames or self.control.method == "LOOCV"
                row[name], row[f"{name}SD"] = scores.iloc[2:] if is_pooled else scores.iloc[:2]
            if self.control.fits_all_rows:
                row |= fit.estimate[fit.perfNames].to_dict()
            rows.append(row | {"optimism": fit.optimism["optimism"]})
        table = pd.DataFrame(rows).sort_values(
            self.metric, ascending=not self.maximize, kind="stable"
        )
        extra_failures = pd.Series(list(self._count_extra_failures().values()))
        order = np.argsort(extra_failures[table.index].to_numpy(), kind="stable")
        return table.iloc[order].reset_index(drop=True)

    def _count_extra_failures(self) -> dict[StudyKey, int]:
        """Count each pair's failed outer folds above the minimum among the non-null pairs."""
        counts = {
            key: 0 if fit.failures is None else len(fit.failures) for key, fit in self.fits.items()
        }
        minimum = min((count for key, count in counts.items() if key != NULL_MODEL_KEY), default=0)
        return {key: max(count - minimum, 0) for key, count in counts.items()}

    def tests(self, metric: str | None = None, adjustment: str = "holm") -> pd.DataFrame:
        """Compare all `fits` pairwise by the corrected resampled t-test on held-out scores.

        A row has the mean `difference` (first minus second) with its 95% interval, `t`, `df`, `p`,
        and `pAdjusted` for the number of rows, by any of R's ``p.adjust`` methods.
        """
        return self.compare_pairs(combinations(self.fits, 2), metric, adjustment)

    def compare_pairs(
        self,
        pairs: Iterable[tuple[StudyKey, StudyKey]],
        metric: str | None = None,
        adjustment: str = "holm",
    ) -> pd.DataFrame:
        """Return the rows of `tests` for `pairs` of keys, with `pAdjusted` over those only."""
        metric = validate_choice(
            metric or self.metric, "metric", self.fits[NULL_MODEL_KEY].perfNames
        )
        held_out_count, training_count = [
            sum(map(len, (splits or {}).values()))
            for splits in (self.control.indexOut, self.control.index)
        ]
        scores = {key: fit.resample[metric].to_numpy() for key, fit in self.fits.items()}
        return run_paired_tests(scores, pairs, held_out_count / training_count, adjustment)

    @property
    def ranking(self) -> list[StudyKey]:
        """The keys of `fits`, best first."""
        return list(self.results.iloc[:, :2].itertuples(index=False, name=None))

    def compare_with_best(self) -> pd.DataFrame:
        """Test the first row of `results` against each other row, adjusted over these tests."""
        best, *others = self.ranking
        return self.compare_pairs((best, other) for other in others)

    def describe_null_comparison(self) -> str | None:
        """Return a caveat, unless the best model is significantly better than the null model."""
        ranking = self.ranking
        if ranking[0] == NULL_MODEL_KEY:
            return "No model does better than the null model, which ignores the predictors."
        test = self.compare_with_best().iloc[ranking.index(NULL_MODEL_KEY) - 1]
        subject, p_value = "the null model, which ignores the predictors", test["pAdjusted"]
        gain = test["difference"] * (1 if self.maximize else -1)
        if gain <= 0:  # a bootstrap's correction can reverse the order of the held-out scores
            return f"On held-out rows, the best model does no better than {subject}."
        if np.isnan(p_value):
            return (
                f"The best model could not be tested against {subject}: their differences in "
                f"{self.metric} are undefined, or do not vary over the resamples."
            )
        if p_value >= SIGNIFICANCE_LEVEL:
            return (
                f"The best model cannot be distinguished from {subject} "
                f"(adjusted p = {format_number(p_value, 2)})."
            )
        return None

    @property
    def scrambling(self) -> pd.DataFrame | None:
        """Each pair's observed score, a summary of its scrambled scores, and a permutation `p`.

        `p` is (1 + scrambled scores at least as good) / (1 + scrambled scores). NaN scrambled
        scores are excluded, and `p` is NaN if the observed score is.
        """
        rows = []
        for (descriptors, method), all_scores in self.scrambled.items():
            scores = pd.Series(all_scores).dropna()
            observed = self[descriptors, method].estimate[self.metric]
            sign = 1 if self.maximize else -1
            extreme_count = (
                np.nan if np.isnan(observed) else np.sum(sign * scores >= sign * observed)
            )
            rows.append(
                {
                    "descriptors": descriptors,
                    "method": method,
                    self.metric: observed,
                    "scrambledMean": scores.mean(),
                    "scrambledBest": sign * (sign * scores).max(),
                    "p": (1 + extreme_count) / (1 + len(scores)),
                }
            )
        return pd.DataFrame(rows) if rows else None

    def _build_report_parts(self) -> list[str | pd.DataFrame]:
        results, tests = self.results, self.compare_with_best()
        summary = results[
            [
                "descriptors",
                "method",
                self.metric,
                f"{self.metric}SD",
                results.columns[-3],
                "optimism",
            ]
        ]
        parts: list[str | pd.DataFrame] = [
            f"Nested study\n\nOuter: {self.fits[NULL_MODEL_KEY].outerDescription}",
            summary.assign(pVersusBest=[np.nan, *tests["pAdjusted"]]),
            "pVersusBest: the corrected resampled t-test, with Holm's adjustment over this column.",
        ]
        if any(self._count_extra_failures().values()):
            parts.append("Methods that failed on more outer resamples than others are ranked last.")
        if caveat := self.describe_null_comparison():
            parts.append(caveat)
        if self.scrambling is not None:
            parts += ["With the outcome scrambled:", self.scrambling]
        notes = dict.fromkeys(note for fit in self.fits.values() for note in fit.differences)
        return parts + [f"Note: {note}" for note in notes]

    def __str__(self) -> str:
        return format_text_report(*self._build_report_parts())

    def _repr_html_(self) -> str:
        return format_html_report(*self._build_report_parts())
