"""The result class of `nestedTrain`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from caretpy.analysis import filterVarImp
from caretpy.metrics.result_interface import ResampledResult
from caretpy.rcompat.formats import format_number
from caretpy.rcompat.printing import RPrintMixin, format_html_report, format_text_report
from caretpy.rcompat.stream import Stream
from caretpy.tuning.control import TrainControl
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.outer_control import describe_resampling
from caretpy.tuning.result import Train

TOP_RANK_COUNT = 10  # the worst importance rank that counts towards `inTopTen`


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NestedTrain(ResampledResult, RPrintMixin):
    """The result of nested resampling.

    Attributes:
        resample: For each outer resample, its scores, the parameters chosen, and `Resample`.
        pred: Every held-out prediction, with its `rowIndex`, `Resample` and `Repeat`.
        tuning, innerScores: By resample, the inner tuning table and the best candidate's score.
        estimate: Each score as `train` would estimate it from the outer scheme.
        repeats: For each repeat, the scores averaged over its folds.
        pooled: For each repeat, the scores of its pooled predictions. It adds `Q2`, the
            coefficient of determination (`Rsquared` is the squared correlation), or `MCC`,
            Gorodkin's RK.
        confusion: For classes, each repeat's confusion matrix.
        importances: By predictor and resample, the model's own importance, if it has one. For a
            selector, 1 where the predictor was selected.
        finalModel: The result of the same tuning call on all rows. `predict` uses it.
        control: The outer control, with its `index`, `indexOut` and `seeds`.
        start: The random stream before the outer resamples were drawn.
        starts: With ``reseed=False``, the stream before each outer resample and the final model.
        given: Which of "index" and "seeds" the user supplied; the others were drawn.
        checksum, versions: The SHA-256 of the data, and the versions of the packages used.

    >>> from caretpy import data, nestedTrain, trainControl
    >>> outer = trainControl("repeatedcv", number=4, repeats=3)
    >>> nested = nestedTrain("mpg ~ .", data("mtcars"), "pls", outerControl=outer, seed=1)
    >>> list(nested.results.index), list(nested.results.columns)
    (['RMSE', 'Rsquared', 'MAE', 'Q2'], ['mean', 'SD', 'pooledMean', 'pooledSD'])
    """

    method: str
    levels: list[Any] | None
    metric: str
    maximize: bool
    perfNames: list[str]
    resample: pd.DataFrame
    pred: pd.DataFrame
    tuning: dict[str, pd.DataFrame | None]
    innerScores: pd.Series
    estimate: pd.Series
    repeats: pd.DataFrame
    pooled: pd.DataFrame
    confusion: dict[str, pd.DataFrame] | None
    importances: pd.DataFrame | None
    finalModel: Any
    failures: pd.DataFrame | None
    control: TrainControl
    start: Stream
    given: list[str]
    checksum: str
    versions: dict[str, str]
    differences: list[str] = field(default_factory=list)
    starts: dict[str, Stream] | None = None

    @property
    def resampledCM(self) -> None:
        return None

    @property
    def times(self) -> dict[str, float]:
        return {}

    @property
    def recorded_stream(self) -> Stream:
        return self.start

    @property
    def inner_metric(self) -> str | None:
        """The score that the inner tuning optimised. A user's function may not report one."""
        return getattr(self.finalModel, "metric", None)

    @property
    def training_data(self) -> Dataset | None:
        """The data of the final model, if it kept them."""
        data = getattr(self.finalModel, "data", None)  # a user's function may return any object
        return data if isinstance(data, Dataset) else None

    @property
    def modelType(self) -> str:
        return "Classification" if self.levels else "Regression"

    @property
    def bestTune(self) -> dict[str, Any]:
        """The final model's parameters."""
        return dict(getattr(self.finalModel, "bestTune", {}))

    @property
    def outerDescription(self) -> str:
        """The outer resampling scheme, as printouts name it."""
        return describe_resampling(self.control, "index" in self.given)

    @property
    def innerDescription(self) -> str | None:
        """The inner resampling scheme, or None if the final model has no control."""
        final_model = self.finalModel
        control = getattr(final_model, "control", None)
        if not isinstance(control, TrainControl):
            return None
        if isinstance(final_model, Train):
            requested = final_model.call.trControl or TrainControl()
            return describe_resampling(control, bool(requested.index or requested.indexOut))
        return describe_resampling(control, "index" in getattr(final_model, "given", ()))

    @property
    def seeds(self) -> pd.Series:
        """The seed of each outer resample, and of the final model; empty with ``reseed=False``."""
        names = [*self.resample["Resample"], "final model"] if self.control.seeds else []
        return pd.Series([row[0] for row in self.control.seeds or ()], names, name="seed")

    @property
    def results(self) -> pd.DataFrame:
        """Each score's mean and SD over the repeats, averaged over folds and pooled."""
        columns = {
            "mean": self.repeats.mean(),
            "SD": self.repeats.std(),
            "pooledMean": self.pooled.mean(),
            "pooledSD": self.pooled.std(),
        }
        return pd.DataFrame(columns, self.pooled.columns)

    @property
    def optimism(self) -> pd.Series:
        """The mean `inner` and `outer` estimates, and the inner estimate's optimistic bias."""
        metric = self.inner_metric or self.metric
        inner, outer = self.innerScores.mean(), self.estimate.get(metric, np.nan)
        sign = 1 if getattr(self.finalModel, "maximize", self.maximize) else -1
        bias = sign * (inner - outer)
        return pd.Series({"inner": inner, "outer": outer, "optimism": bias}, name=metric)

    @property
    def parameterStability(self) -> pd.DataFrame:
        """Each parameter's `mode`, its relative frequency (`share`), and the selected range."""
        rows = {}
        for name in self.bestTune.keys() - {"parameter"}:
            values = self.resample[name].dropna()
            frequencies = values.value_counts(normalize=True)
            rows[name] = {
                "mode": frequencies.index[0],
                "share": frequencies.iloc[0],
                "distinct": len(frequencies),
            }
            if values.dtype.kind in "iuf":
                rows[name] |= {"min": values.min(), "median": values.median(), "max": values.max()}
        parameter_names = [name for name in self.bestTune if name in rows]
        return pd.DataFrame([rows[name] for name in parameter_names], parameter_names)

    def importanceStability(self) -> pd.DataFrame:
        """Each predictor's importance (0 to 100) over the resamples, most important first.

        The columns are its `mean`, `SD`, `meanRank`, and the fraction of resamples that rank it in
        the top ten. ``attrs["agreement"]`` is the mean pairwise rank correlation of the resamples.
        For a model without its own importances, `filterVarImp` scores the columns that it uses.
        """
        importances = (
            self._compute_filter_importances() if self.importances is None else self.importances
        )
        minimum, maximum = importances.min(), importances.max()
        scaled = (100 * (importances - minimum) / (maximum - minimum)).fillna(100)
        ranks = importances.rank(ascending=False)
        columns = {
            "mean": scaled.mean(axis=1),
            "SD": scaled.std(axis=1),
            "meanRank": ranks.mean(axis=1),
            "inTopTen": (ranks <= TOP_RANK_COUNT).mean(axis=1),
        }
        table = pd.DataFrame(columns).sort_values("mean", ascending=False, kind="stable")
        correlations = ranks.corr().where(~np.eye(importances.shape[1], dtype=bool))
        table.attrs["agreement"] = float(correlations.mean().mean())
        return table

    def _compute_filter_importances(self) -> pd.DataFrame:
        if not isinstance(self.finalModel, Train):
            raise TypeError(
                f"The {self.method} result has no importances: `method` must return a `train` "
                "fit or a result with `optVariables`."
            )
        data = self.finalModel.require_data("A filter's importance")
        preprocessing = self.finalModel.preProcess
        removed = preprocessing.method.get("remove", ()) if preprocessing else ()
        x, y = data.x.to_frame().drop(columns=list(removed)), data.y.to_series()
        columns = {
            name: filterVarImp(x.iloc[rows], y.iloc[rows], True, all_pairs=True).mean(axis=1)
            for name, rows in (self.control.index or {}).items()
        }
        return pd.concat(columns, axis=1)

    def predict(self, newdata: Any = None, *arguments: Any, **options: Any) -> Any:
        """Predict with the final model."""
        return self.finalModel.predict(newdata, *arguments, **options)

    def _build_report_parts(self) -> list[str | pd.DataFrame]:
        heading = f"Nested resampling of {self.method}\n\nOuter: {self.outerDescription}"
        if inner := self.innerDescription:
            heading += f"\nInner: {inner}"
        parts: list[str | pd.DataFrame] = [heading, "Held-out scores over repeats:", self.results]
        if not np.isnan((optimism := self.optimism)["optimism"]):
            inner_score, outer_score, bias = (format_number(value, 4) for value in optimism)
            parts.append(
                f"{optimism.name} is {inner_score} inside and {outer_score} outside: "
                f"an optimism of {bias}."
            )
        if len(stability := self.parameterStability):
            parts += ["Parameters chosen:", stability]
        if self.failures is not None:
            parts.append(f"{len(self.failures)} outer resamples failed; see `failures`.")
        return parts + [f"Note: {note}" for note in self.differences]

    def __str__(self) -> str:
        return format_text_report(*self._build_report_parts())

    def _repr_html_(self) -> str:
        return format_html_report(*self._build_report_parts())
