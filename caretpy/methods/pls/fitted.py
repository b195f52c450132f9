"""A fitted PLS or principal component regression, with the pls package's fields."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.tables import Predictors
from caretpy.methods.fitted_model import FittedModel, RowLabels
from caretpy.methods.pls.diagnostics import (
    MvrSummary,
    TrainingScores,
    Validation,
    compute_msep,
    tabulate_explained_variance,
)
from caretpy.methods.pls.kernels.predictions import predict_staged
from caretpy.methods.probabilities import softmax
from caretpy.rcompat.factors import Levels
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.choices import match_choice
from caretpy.runtime.lazy import declare_lazy_fields
from caretpy.runtime.validation import validate_bool, validate_integer

ALGORITHM_LABELS = {
    "oscorespls": "orthogonal scores",
    "kernelpls": "kernel",
    "widekernelpls": "wide kernel",
    "simpls": "simpls",
    "svdpc": "singular value decomposition",
}


@declare_lazy_fields("training")
@dataclass(frozen=True, eq=False, repr=False)
class Mvr(FittedModel):
    """A fitted latent-variable regression, with the pls package's fields.

    `projection`, `loadings` and `loading_weights` have a row for each predictor, and `Yloadings`
    one for each response. All have a column for each component, whose sign is arbitrary.
    `explained_sums_of_squares` is indexed by response and component; only a final fit has it,
    and `training`. `validation` holds the cross-validation of `plsr`.
    """

    method: str
    xNames: tuple[Any, ...]
    levels: Levels | None
    Xmeans: FloatArray
    Ymeans: FloatArray
    scale: FloatArray | None
    projection: FloatArray
    loadings: FloatArray
    loading_weights: FloatArray
    Yloadings: FloatArray
    explained_sums_of_squares: FloatArray | None
    training: TrainingScores | None = None
    validation: Validation | None = None

    train_method = "pls"

    @property
    def scores(self) -> FloatArray:
        """The training rows' scores, by row and component."""
        return self._require_training().scores

    @property
    def ncomp(self) -> int:
        return self.projection.shape[1]

    @property
    def coefficients(self) -> FloatArray:
        """Coefficients of the (scaled) predictors, by predictor, response and component count."""
        return np.cumsum(self.projection[:, None] * self.Yloadings, axis=2)

    def compute_scores(self, x: Predictors) -> FloatArray:
        return (self._scale_predictors(x) - self.Xmeans) @ self.projection

    def predict_responses(self, x: Predictors, ncomp: int) -> FloatArray:
        """Return the predictions of the first `ncomp` components, a column for each response."""
        scores = x.shared("pls scores", lambda: self.compute_scores(x), key=self)
        return scores[:, :ncomp] @ self.Yloadings.T[:ncomp] + self.Ymeans

    def predict_stages(self, x: Predictors, component_counts: IntArray) -> NDArray[Any]:
        """Return one row of predictions for each of `component_counts`."""
        arrays = (
            self._scale_predictors(x),
            self.Xmeans,
            self.projection.T,
            self.Yloadings.T,
            self.Ymeans,
        )
        predictions = predict_staged(component_counts, *map(np.ascontiguousarray, arrays))
        return predictions.astype(np.int64) if self.levels else predictions

    def _scale_predictors(self, x: Predictors) -> FloatArray:
        return x.values if self.scale is None else x.values / self.scale

    def predict_cumulatively(self, scores: FloatArray) -> FloatArray:
        """Return the predictions for `scores`, by row, response and component count."""
        return np.cumsum(scores[:, None] * self.Yloadings, axis=2) + self.Ymeans[:, None]

    def predict(
        self, newdata: Any = None, ncomp: Any = None, comps: Any = None, type: str | None = None
    ) -> pd.Series | pd.DataFrame:
        """Predict with each number of components in `ncomp`, or with only the components `comps`.

        Args:
            ncomp: A count, or a list of counts, which gives columns for each. The default is every
                count for regression, and the largest for classes. `comps` count from 1, as these.
            type: "response" or "scores" for regression; "class", "prob" or "raw" for classes.
        """
        types = ["class", "prob", "raw", "scores"] if self.levels else ["response", "scores"]
        type = match_choice(type or types[0], "type", types)
        if newdata is None:
            scores, rows = self.scores, self.training_rows
        else:
            x, rows = self.read_newdata(newdata)
            scores = self.compute_scores(x)
        if type == "scores":
            numbers = self._read_component_numbers(ncomp if comps is None else comps, "comps")
            return rows.to_frame(scores[:, numbers - 1], [f"Comp {a}" for a in numbers])
        if comps is not None:
            is_used = np.isin(
                self._read_component_numbers(None), self._read_component_numbers(comps, "comps")
            )
            scores, ncomp = scores * is_used, self.ncomp
        ncomp = self.ncomp if ncomp is None and self.levels else ncomp
        counts = self._read_component_numbers(ncomp)
        responses = self.predict_cumulatively(scores)[:, :, counts - 1]
        if type == "class":
            codes = responses.argmax(axis=1).T
            classes = {
                f"ncomp{a}": rows.to_series(c, self.levels)
                for a, c in zip(counts, codes, strict=True)
            }
            return classes[f"ncomp{counts[0]}"] if _is_scalar(ncomp) else pd.DataFrame(classes)
        return self._label(softmax(responses) if type == "prob" else responses, rows, ncomp)

    def predict_point(self, newdata: Any) -> Any:
        return self.predict(newdata, self.ncomp)

    def coef(
        self, ncomp: Any = None, comps: Any = None, intercept: bool = False
    ) -> pd.Series | pd.DataFrame:
        """Return the coefficients with `ncomp` components (all), or each one's part in `comps`."""
        if comps is not None:
            numbers = self._read_component_numbers(comps, "comps")
            parts = (self.projection[:, None] * self.Yloadings)[:, :, numbers - 1]
            return self._label(parts, RowLabels(pd.Index(self.xNames)), comps, "Comp {}")
        ncomp, names = self.ncomp if ncomp is None else ncomp, self.xNames
        values = self.coefficients[:, :, self._read_component_numbers(ncomp) - 1]
        if validate_bool(intercept, "intercept"):
            intercepts = self.Ymeans[:, None] - np.tensordot(self.Xmeans, values, 1)
            values, names = np.concatenate([intercepts[None], values]), ("(Intercept)", *names)
        return self._label(values, RowLabels(pd.Index(names)), ncomp)

    def get_fitted(self) -> pd.Series | pd.DataFrame:
        return self._label(self.predict_cumulatively(self.scores), self.training_rows, None)

    def get_residuals(self) -> pd.Series | pd.DataFrame:
        errors = self._require_training().targets[:, :, None] - self.predict_cumulatively(
            self.scores
        )
        return self._label(errors, self.training_rows, None)

    def MSEP(self) -> pd.DataFrame:
        """Return the mean squared errors: "CV" and "adjCV" with `validation`, or else "train".

        For classes, the rows are indexed by class and estimate.
        """
        tables = compute_msep(self._require_training(), self.Yloadings, self.validation)
        return pd.concat(tables, keys=self.levels.labels) if self.levels else tables[0]

    def RMSEP(self) -> pd.DataFrame:
        """Return the square roots of `MSEP`."""
        return self.MSEP() ** 0.5

    def summary(self, digits: int = 4) -> MvrSummary:
        """Return the cross-validated errors, and the percentages of variance explained."""
        training, inputs = self._require_training(), self.inputs
        name = (inputs and inputs.response) or ("y" if self.direct_call else ".outcome")
        responses = list(self.levels.texts) if self.levels else [name]
        errors = compute_msep(training, self.Yloadings, self.validation) if self.validation else []
        return MvrSummary(
            self.method,
            (len(training.scores), len(self.xNames)),
            tabulate_explained_variance(training, self.loadings, self.Yloadings, responses),
            [table**0.5 for table in errors],
            self.validation,
            self.training_rows.omitted_count,
            validate_integer(digits, "digits", 1, 22),
        )

    def _require_training(self) -> TrainingScores:
        if self.training is None:
            raise ValueError("This model was saved without its training scores. Fit it again.")
        return self.training

    def _read_component_numbers(self, value: Any, name: str = "ncomp") -> IntArray:
        if value is None:
            return np.arange(1, self.ncomp + 1)
        return np.array(
            [validate_integer(a, name, 1, self.ncomp) for a in np.ravel(value)], np.int64
        )

    def _label(
        self, values: FloatArray, rows: RowLabels, ncomp: Any, heading: str = "{} comps"
    ) -> pd.Series | pd.DataFrame:
        """Label ``values[row, response, count]``. A scalar `ncomp` or one response has no level."""
        if _is_scalar(ncomp):
            values = values[:, :, 0]
            return (
                rows.to_frame(values, self.levels.labels)
                if self.levels
                else rows.to_series(values[:, 0])
            )
        headings = [heading.format(count) for count in self._read_component_numbers(ncomp)]
        if self.levels is None:
            return rows.to_frame(values[:, 0], headings)
        columns = pd.MultiIndex.from_product([headings, self.levels.labels])
        table = rows.to_frame(values.transpose(0, 2, 1).reshape(len(values), len(columns)))
        return table.set_axis(columns, axis=1)

    def __str__(self) -> str:
        family = "Principal component" if self.method == "svdpc" else "Partial least squares"
        task = "classification" if self.levels else "regression"
        lines = [f"{family} {task}, fitted with the {ALGORITHM_LABELS[self.method]} algorithm."]
        if self.validation:
            lines.append(str(self.validation))
        if self.levels:
            lines.append("The softmax function was used to compute class probabilities.")
        elif self.direct_call:
            lines += ["Call:", self.direct_call]
        return "\n".join(lines) + self.format_notes()


def _is_scalar(value: Any) -> bool:
    return value is not None and not np.ndim(value)
