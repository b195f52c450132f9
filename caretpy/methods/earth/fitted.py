"""The fitted earth model: its fields, predictions, importance and printout."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.methods.earth.forward import Termination, compute_gcv
from caretpy.methods.earth.terms import evaluate_terms, sort_terms
from caretpy.methods.fitted_model import FittedModel, RowLabels
from caretpy.methods.linear.kernels.families import LINKS
from caretpy.rcompat.formats import format_number, zap_small
from caretpy.rcompat.printing import CONSOLE_WIDTH, RPrintMixin, format_frame
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_float

GLM_STATISTICS = ("nulldev", "df", "dev", "df", "devratio", "AIC", "iters", "converged")
_GLM_HEADINGS = ("nulldev", "df", "      dev", "df", "  devratio", "    AIC", "iters", "converged")
_GLM_DIGITS = (7, 15, 7, 15, 3, 4, 15, 15)


def invert_logit(log_odds: FloatArray) -> FloatArray:
    return LINKS["logit"].invert(log_odds.ravel())[0].reshape(log_odds.shape)


def _compute_rsq(error: float, null_error: float) -> float:
    with np.errstate(all="ignore"):
        rsq = float(1 - np.divide(error, null_error))
    return 0.0 if abs(rsq) < 1e-5 else rsq


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Earth(FittedModel):
    """A pruned MARS model, as R's ``earth`` object.

    Attributes:
        term_names, dirs, cuts: Every term of the forward pass. See `terms` for the encoding.
        selected_terms: The indices of the terms that pruning retained.
        subsets, rss_per_subset, gcv_per_subset: The best subset of each size, as a mask of terms.
            An exhaustive search has only the sizes up to `nprune`.
        estimates, glm_estimates: The least-squares and logistic coefficients, by (response, term).
        glm_statistics: The `GLM_STATISTICS` of each response.
        fitted_values, residuals: Those of least squares, by (row, response).
        rss, gcv: The errors of the selected terms, summed over the responses.
        weights: The case weights, unless they are all equal. A zero becomes slightly positive.
    """

    xNames: tuple[Any, ...]
    response_names: tuple[str, ...]
    term_names: tuple[str, ...]
    dirs: IntArray
    cuts: FloatArray
    selected_terms: IntArray
    subsets: BoolArray
    rss_per_subset: FloatArray
    gcv_per_subset: FloatArray
    estimates: FloatArray
    glm_estimates: FloatArray | None
    glm_statistics: FloatArray | None
    glm_maxit: int
    fitted_values: FloatArray
    residuals: FloatArray
    weights: FloatArray | None
    rss: float
    gcv: float
    pmethod: str
    nprune: int | None
    penalty: float
    nk: int
    thresh: float
    termcond: int

    train_method = "earth"
    keeps_training_predictors = True

    @property
    def rsq(self) -> float:
        return _compute_rsq(self.rss, self.rss_per_subset[0])

    @property
    def grsq(self) -> float:
        return _compute_rsq(self.gcv, self.gcv_per_subset[0])

    @property
    def coefficients(self) -> pd.DataFrame:
        return self._label_estimates(self.estimates)

    @property
    def glm_coefficients(self) -> pd.DataFrame | None:
        return None if self.glm_estimates is None else self._label_estimates(self.glm_estimates)

    def _label_estimates(self, estimates: FloatArray) -> pd.DataFrame:
        names = [self.term_names[term] for term in self.selected_terms]
        return pd.DataFrame(estimates.T, index=names, columns=list(self.response_names))

    def coef(self, type: str = "response") -> pd.Series | pd.DataFrame:
        """Return the glm's coefficients if there is one, unless `type` is "earth"."""
        uses_glm = match_choice(type, "type", ("response", "earth")) != "earth"
        table = self._label_estimates(self._get_estimates(uses_glm)).rename(index=_space_term_name)
        return table if table.shape[1] > 1 else table.iloc[:, 0].rename(None)

    def predict(
        self, newdata: Any = None, type: str = "link", thresh: float = 0.5
    ) -> pd.Series | pd.DataFrame:
        """Predict `newdata`, or the training rows, with a column for each of several responses.

        `type` is "link" or "response" for any glm, "earth" for least squares, or "class". Of two
        classes, the second needs a response above `thresh`.
        """
        type = match_choice(type, "type", ("link", "response", "earth", "class"))
        uses_glm = self.glm_estimates is not None and type != "earth"
        if newdata is None and not uses_glm:
            values, rows = self.fitted_values, self.training_rows
        else:
            x, rows = self.read_newdata(newdata)
            values = self.compute_linear_predictors(x.values, uses_glm).T
        values = invert_logit(values) if uses_glm and type != "link" else values
        if type != "class":
            return self._label_responses(values, rows)
        if (levels := self.require_inputs().schema.levels) is None:
            raise ValueError('`type` "class" needs an outcome with classes, but it is numeric.')
        is_second = values[:, 0] > validate_float(thresh, "thresh")
        return rows.to_series(values.argmax(axis=1) if len(levels) > 2 else is_second * 1, levels)

    def predict_point(self, newdata: Any) -> Any:
        levels = self.schema.levels
        is_regression = levels is None or (self.glm_estimates is None and levels.labels == (0, 1))
        return self.predict(newdata, "response" if is_regression else "class")

    def predict_distribution(self, newdata: Any) -> Any:
        """Several classes have separate logistic models, so their responses are normalised."""
        if self.glm_estimates is None:
            raise ValueError("This earth model has no probabilities. Fit it with `glm`.")
        response = self.predict(newdata, "response")
        return response if response.ndim == 1 else response.div(response.sum(axis=1), axis=0)

    def get_fitted(self, type: str = "response") -> pd.Series | pd.DataFrame:
        return self.predict(type=type)

    def get_residuals(self, type: str = "earth") -> pd.Series | pd.DataFrame:
        """Return the residuals of least squares."""
        synonyms = ("deviance", "response") if self.glm_estimates is None else ()
        match_choice(type, "type", ("earth", *synonyms))
        return self._label_responses(self.residuals, self.training_rows)

    def _get_estimates(self, uses_glm: bool) -> FloatArray:
        return self.glm_estimates if uses_glm and self.glm_estimates is not None else self.estimates

    def _label_responses(self, values: FloatArray, rows: RowLabels) -> pd.Series | pd.DataFrame:
        if len(self.response_names) == 1:
            return rows.to_series(values[:, 0])
        return rows.to_frame(values, self.response_names)

    def compute_linear_predictors(self, x: FloatArray, uses_glm: bool = True) -> FloatArray:
        """Return the predictions by (response, row); log-odds if there is a glm to use."""
        columns = evaluate_terms(x, self.dirs[self.selected_terms], self.cuts[self.selected_terms])
        return self._get_estimates(uses_glm) @ columns

    @np.errstate(invalid="ignore")
    def compute_importance(self) -> pd.DataFrame:
        """Return earth's ``evimp`` table for every predictor, most important first."""
        size, uses_feature = len(self.selected_terms), self.dirs != 0
        in_subset = self.subsets[1:size] @ uses_feature
        table = pd.DataFrame(
            {
                "used": uses_feature[self.selected_terms].any(axis=0),
                "nsubsets": in_subset.sum(axis=0),
            },
            index=pd.Index(self.xNames, tupleize_cols=False),
        )
        for name, errors in (("gcv", self.gcv_per_subset), ("rss", self.rss_per_subset)):
            totals = np.where(in_subset, -np.diff(errors[:size])[:, None], 0).sum(axis=0)
            table[name] = 100 * np.sign(totals) * np.sqrt(abs(totals) / (abs(totals).max() or 1))
        return table.iloc[np.lexsort((-table["gcv"], -table["nsubsets"]))]

    def summary(self) -> EarthSummary:
        """Return the coefficients of the selected terms, in the order of R's summary."""
        table = self.coefficients if self.glm_coefficients is None else self.glm_coefficients
        order = sort_terms(self.dirs[self.selected_terms], self.cuts[self.selected_terms])
        return EarthSummary(self, table.iloc[order])

    def format_trace(self) -> str:
        """Return the terms of the forward pass, and the scores of each size in the pruning pass."""
        terms = (f"{number:4} {name}" for number, name in enumerate(self.term_names))
        scores = {
            name: [round(_compute_rsq(error, errors[0]), 4) for error in errors]
            for name, errors in (("GRSq", self.gcv_per_subset), ("RSq", self.rss_per_subset))
        }
        table = pd.DataFrame(scores, index=range(1, len(self.subsets) + 1))
        return "\n".join(
            [
                f"Forward pass: {self._format_termination()}",
                *terms,
                f"Prune {self.pmethod}: selected {len(self.selected_terms)} terms",
                format_frame(table),
            ]
        )

    def __str__(self) -> str:
        selected_dirs = self.dirs[self.selected_terms] != 0
        selection = (
            f"{len(selected_dirs)} of {len(self.dirs)} terms, and "
            f"{selected_dirs.any(axis=0).sum()} of {len(self.xNames)} predictors"
        )
        if self.pmethod != "backward":
            selection += f' (pmethod="{self.pmethod}")'
        if self.nprune is not None:
            selection += f" (nprune={self.nprune})"
        if self.glm_statistics is None:
            lines = [f"Selected {selection}"]
        else:
            lines = [self._format_glm(self.glm_statistics), "", f"Earth selected {selection}"]
        lines += [f"Termination condition: {self._format_termination()}", self._format_importance()]
        if self.weights is not None:
            lines.append(_format_weights(self.weights))
        counts = np.bincount(selected_dirs.sum(axis=1))
        remark = {1: " (intercept only model)", 2: " (additive model)"}.get(len(counts), "")
        lines.append(
            f"Number of terms at each degree of interaction: {' '.join(map(str, counts))}{remark}"
        )
        return "\n".join([*lines, self._format_errors()]) + self.format_notes()

    def _format_termination(self) -> str:
        size = f"at {len(self.dirs)} term{'s' * (len(self.dirs) > 1)}"
        descriptions: dict[int, str] = {
            Termination.GRSQ_INFINITE: f"GRSq -Inf {size}",
            Termination.GRSQ_NEGATIVE: f"GRSq -10 {size}",
            Termination.SMALL_IMPROVEMENT: f"RSq changed by less than {self.thresh:g} {size}",
            Termination.MAX_RSQ: f"Reached maximum RSq {1 - self.thresh:.4f} {size}",
            Termination.NO_IMPROVEMENT: f"No new term increases RSq {size}",
        }
        return descriptions.get(self.termcond, f"Reached nk {self.nk}")

    def _format_importance(self) -> str:
        first, *others = (
            f"{name}{'' if is_used else '-unused'}"
            for name, is_used in self.compute_importance()["used"].items()
        )
        line = f"Importance: {first}"
        for name in others:
            if len(f"{line}, {name}") >= CONSOLE_WIDTH - 5:
                return f"{line}, ..."
            line += f", {name}"
        return line

    def _format_glm(self, statistics: FloatArray) -> str:
        rounded = [
            [float(f"{value:.{digits}g}") for value, digits in zip(row, _GLM_DIGITS, strict=True)]
            for row in statistics
        ]
        names = list(self.response_names) if len(rounded) > 1 else [""]
        table = format_frame(pd.DataFrame(rounded, names, list(_GLM_HEADINGS)), digits=6)
        maxit = "" if statistics[:, -1].all() else f", maxit={self.glm_maxit}"
        return f"GLM (family binomial, link logit{maxit}):\n{table}"

    def _format_errors(self) -> str:
        totals = {"GCV": self.gcv, "RSS": self.rss, "GRSq": self.grsq, "RSq": self.rsq}
        has_glm = self.glm_estimates is not None
        if len(self.response_names) == 1:
            cells = (f"{name} {format_number(value)}" for name, value in totals.items())
            return "Earth " * has_glm + "    ".join(cells)
        rows, row_count = [], len(self.residuals)
        weights = np.ones(row_count) if self.weights is None else self.weights
        for fitted, residuals in zip(self.fitted_values.T, self.residuals.T, strict=True):
            observed = fitted + residuals
            rss = float(weights @ residuals**2)
            tss = float(weights @ (observed - np.average(observed, weights=weights)) ** 2)
            gcv = compute_gcv(rss, len(self.selected_terms), self.penalty, row_count)
            null_gcv = compute_gcv(tss, 1, self.penalty, row_count)
            rows.append([gcv, rss, _compute_rsq(gcv, null_gcv), _compute_rsq(rss, tss)])
        table = pd.DataFrame(
            [*rows, list(totals.values())], [*self.response_names, "All"], list(totals)
        )
        return "\n" + "Earth\n" * has_glm + _format_fixed_point(table)


@dataclass(frozen=True, eq=False, repr=False)
class EarthSummary(RPrintMixin):
    """The `coefficients` of the selected terms; those of the glm for a classification."""

    model: Earth
    coefficients: pd.DataFrame

    def __str__(self) -> str:
        table = self.coefficients.rename(index=_space_term_name)
        has_glm = self.model.glm_estimates is not None
        if not has_glm and table.shape[1] == 1:
            table = table.set_axis(["coefficients"], axis=1)
        return "GLM coefficients\n" * has_glm + f"{_format_fixed_point(table)}\n\n{self.model}"


def _space_term_name(name: str) -> str:
    return name.replace("*", " * ").replace("--", "- -").replace("`", "")


def _format_fixed_point(table: pd.DataFrame) -> str:
    """Format `table`, with values that are negligible within their column as 0."""
    if len(table) >= 3:
        columns = [zap_small(values, 8) for values in table.to_numpy().T.tolist()]
        table = pd.DataFrame(np.transpose(columns), table.index, table.columns)
    return format_frame(table)


def _format_weights(weights: FloatArray) -> str:
    line, max_width = f"Weights: {', '.join(map(format_number, weights[:30]))}", CONSOLE_WIDTH - 5
    if len(line) <= max_width:
        return line
    return line[: max_width - 3].removesuffix(".") + "..."
