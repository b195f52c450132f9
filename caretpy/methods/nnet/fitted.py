"""Fitted networks and multinomial regressions: predictions, coefficients and printouts."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.tables import Predictors
from caretpy.methods.fitted_model import FittedModel, RowLabels
from caretpy.methods.nnet.kernels import network
from caretpy.methods.probabilities import expand_to_all_levels, normalize_rows
from caretpy.rcompat.factors import MISSING, Levels
from caretpy.rcompat.formats import as_text, format_number, format_numbers, round_to_digits
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.rcompat.printing import RPrintMixin, format_frame, format_vector
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.ties import find_max_columns
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_bool

_ROWS_PER_BATCH = 1 << 14


@dataclass(frozen=True, eq=False, repr=False)
class Nnet(FittedModel):
    """A network with one hidden layer, with the fields of R's ``nnet`` object.

    Attributes:
        n: The numbers of inputs, hidden units and outputs.
        wts: The weights, in R's order: for each unit in turn, its bias and then its sources.
        value: The fitting criterion, with the decay penalty.
        convergence: 1 if `maxit` was reached, or else 0.
        output_type: LINEAR, LOGISTIC, ENTROPY or SOFTMAX, from `kernels.network`.
        lev, classes: The outcome's levels, and the codes of those that the network models.
        fitted_values, residuals: By (row, output).
        response: The outcome's name in the formula, or None if R fits it without a formula.

    >>> from caretpy import data, train
    >>> fit = train("Species ~ .", data=data("iris"), method="nnet",
    ...             tuneGrid={"size": 2, "decay": 0.1}, seed=1)
    >>> fit.finalModel.n, len(fit.finalModel.wts)
    ((4, 2, 3), 19)
    """

    n: tuple[int, int, int]
    wts: FloatArray
    value: float
    convergence: int
    decay: float
    output_type: int
    skip: bool
    coefnames: tuple[Any, ...]
    lev: Levels | None
    classes: IntArray
    fitted_values: FloatArray
    residuals: FloatArray
    response: str | None = field(default=".outcome", kw_only=True)

    train_method = "nnet"

    @property
    def entropy(self) -> bool:
        return self.output_type == network.ENTROPY

    @property
    def softmax(self) -> bool:
        return self.output_type == network.SOFTMAX

    def predict_outputs(self, x: Predictors) -> FloatArray:
        """Return the values of the output units, by (row, output)."""
        return x.shared("nnet", lambda: self._compute_outputs(x.values), key=self)

    def predict_outcome(self, x: Predictors, stream: Stream) -> NDArray[Any]:
        """Return numbers or class codes. As in R, near ties between outputs are broken randomly."""
        outputs = self.predict_outputs(x)
        return outputs[:, 0] if self.lev is None else self._choose_classes(outputs, stream)

    def _choose_classes(self, outputs: FloatArray, stream: Stream) -> IntArray:
        class_indices = (
            1 * (outputs[:, 0] > 0.5) if self.entropy else find_max_columns(outputs, stream.state)
        )
        return np.where(np.isnan(outputs[:, 0]), MISSING, self.classes[class_indices])

    def predict_probabilities(self, x: Predictors) -> FloatArray:
        assert self.lev is not None
        outputs = self.predict_outputs(x)
        if self.entropy:
            outputs = np.hstack([1 - outputs, outputs])
        elif not self.softmax:
            outputs = normalize_rows(outputs)
        return expand_to_all_levels(outputs, self.classes, len(self.lev))

    def predict(self, newdata: Any = None, type: str = "raw") -> pd.Series | pd.DataFrame:
        """Return the "raw" outputs, as a series if there is one output, or the "class"."""
        type = match_choice(type, "type", ["raw", "class"] if self.lev else ["raw"])
        if newdata is None:
            return self.label_predictions(self.fitted_values, self.training_rows, type)
        x, rows = self.read_newdata(newdata)
        return self.label_predictions(self.predict_outputs(x), rows, type)

    def predict_distribution(self, newdata: Any) -> Any:
        self.require_classes()
        x, rows = self.read_newdata(newdata)
        return self.label_predictions(self.predict_outputs(x), rows, "prob")

    def label_predictions(
        self, outputs: FloatArray, rows: RowLabels, type: str = "raw"
    ) -> pd.Series | pd.DataFrame:
        """Return `outputs` as they are ("raw"), divided by their sum ("prob"), or as a "class"."""
        if type == "class":
            return rows.to_series(self._choose_classes(outputs, get_current_stream()), self.lev)
        if self.n[2] == 1:
            return rows.to_series(outputs[:, 0])
        values = normalize_rows(outputs) if type == "prob" else outputs
        return rows.to_frame(values, self._labels if self.lev else None)

    def get_fitted(self) -> pd.Series | pd.DataFrame:
        return self.label_predictions(self.fitted_values, self.training_rows)

    def get_residuals(self) -> pd.Series | pd.DataFrame:
        return self.label_predictions(self.residuals, self.training_rows)

    def _compute_outputs(self, values: FloatArray) -> FloatArray:
        _, n_hidden, n_outputs = self.n
        destinations, _ = network.list_connections(values.shape[1], n_hidden, n_outputs, self.skip)
        if self.wts.shape != destinations.shape or n_hidden < 0 or n_outputs < 1:
            raise ValueError(
                f"This network is damaged: {len(self.wts)} `wts` do not match `n` = {self.n}. "
                "Train it again."
            )
        batches = np.array_split(values, 1 + len(values) // _ROWS_PER_BATCH)
        networks = (
            network.build_network(x, n_hidden, n_outputs, self.skip, self.output_type)
            for x in batches
        )
        return np.concatenate([network.compute_outputs(net, self.wts) for net in networks])

    def coef(self) -> pd.Series | pd.DataFrame:
        """Return the weights, with names such as ``i1->h2``."""
        n_inputs, n_hidden, n_outputs = self.n
        hidden = [f"h{j + 1}" for j in range(n_hidden)]
        sources = ["b", *hidden, *(f"i{j + 1}" for j in range(n_inputs))]
        destination_names = hidden + (
            [f"o{j + 1}" for j in range(n_outputs)] if n_outputs > 1 else ["o"]
        )
        connections = zip(*network.list_connections(*self.n, self.skip), strict=True)
        return pd.Series(
            self.wts, [f"{sources[j]}->{destination_names[i]}" for i, j in connections], copy=True
        )

    def compute_importance(self) -> pd.DataFrame:
        """Return Garson's measure: an input's mean fraction of a hidden unit's absolute weights.

        The output weights cancel, so every class has the same values.
        """
        n_inputs, n_hidden, _ = self.n
        if not n_hidden:
            raise ValueError("A network of size 0 has no importances. Use useModel=False.")
        magnitudes = np.abs(self.wts[: n_hidden * (1 + n_inputs)].reshape(n_hidden, -1)[:, 1:])
        percentages = 100 * (magnitudes / magnitudes.sum(axis=1, keepdims=True)).mean(axis=0)
        columns = ["Overall", *(self._labels if self.lev and self.n[2] > 1 else [])]
        return pd.DataFrame(np.repeat(percentages[:, None], len(columns), 1), self._names, columns)

    @property
    def _names(self) -> pd.Index:
        return pd.Index(self.coefnames, tupleize_cols=False)

    @property
    def _labels(self) -> list[Any]:
        assert self.lev is not None
        return [self.lev.labels[code] for code in self.classes]

    def _format_heading(self) -> tuple[str, str]:
        options = {
            " skip-layer connections ": self.skip,
            " linear output units ": self.output_type == network.LINEAR,
            " entropy fitting ": self.entropy,
            " softmax modelling ": self.softmax,
            f" decay={format_number(self.decay)}": self.decay > 0,
        }
        return (
            f"a {'-'.join(map(str, self.n))} network with {len(self.wts)} weights",
            "options were -" + "".join(text for text, used in options.items() if used),
        )

    def summary(self) -> Any:
        """Return the weights into each unit, which print as in R."""
        return NnetSummary(self._format_heading(), self.coef())

    def __str__(self) -> str:
        shape, options = self._format_heading()
        if self.response is None:
            return f"{shape}\n{options}"
        inputs = " ".join(map(as_text, self.coefnames))
        return f"{shape}\ninputs: {inputs} \noutput(s): {self.response} \n{options}"


@dataclass(frozen=True, eq=False, repr=False)
class NnetSummary(RPrintMixin):
    """A network's named weights, `wts`."""

    heading: tuple[str, ...]
    wts: pd.Series

    def __str__(self) -> str:
        texts = format_numbers(round_to_digits(weight, 2) for weight in self.wts)
        cells = zip(self.wts.index, texts, strict=True)
        units = groupby(cells, key=lambda cell: cell[0].partition("->")[2])
        return "\n".join([*self.heading, *(format_vector(dict(unit)) for _, unit in units)])


@dataclass(frozen=True, eq=False, repr=False)
class Multinom(Nnet):
    """A multinomial regression: a network without hidden units, whose first class scores zero.

    Attributes:
        rank: The rank of the design matrix, including the intercept.
        Hessian: The information matrix of the coefficients, class by class, if `Hess`.

    >>> from caretpy import data, train
    >>> fit = train("Species ~ Sepal.Length", data=data("iris"), method="multinom",
    ...             tuneGrid={"decay": 0.1}, seed=1)
    >>> fit.finalModel.coef().round(2)
                (Intercept)  Sepal.Length
    versicolor        -5.18          0.94
    virginica        -10.37          1.81
    """

    rank: int = 0
    Hessian: FloatArray | None = None

    def predict(self, newdata: Any = None, type: str = "class") -> pd.Series | pd.DataFrame:
        """Return the "class", or "probs": with two classes, only the second one's probability."""
        is_class = match_choice(type, "type", ["class", "probs"]) == "class"
        return super().predict(newdata, "class" if is_class else "raw")

    @property
    def deviance(self) -> float:
        return 2 * self.value

    @property
    def edf(self) -> int:
        return (len(self.classes) - 1) * self.rank

    @property
    def AIC(self) -> float:
        return self.deviance + 2 * self.edf

    def _label_coefficients(self, values: FloatArray) -> pd.Series | pd.DataFrame:
        names = self._names.insert(0, "(Intercept)")
        if self.entropy:
            return pd.Series(values, names, copy=True)
        return pd.DataFrame(values.reshape(-1, len(names)), self._labels[1:], names, copy=True)

    def coef(self) -> pd.Series | pd.DataFrame:
        """Return the log odds against the first class: with several others, a row for each."""
        return self._label_coefficients(self.wts if self.entropy else self.wts[1 + self.n[0] :])

    def compute_importance(self) -> pd.DataFrame:
        """Return the absolute coefficients, summed over the classes."""
        magnitudes = np.abs(self.wts.reshape(self.n[2], -1)[:, 1:]).sum(axis=0)
        return pd.DataFrame({"Overall": magnitudes}, self._names)

    def vcov(self) -> FloatArray:
        """Return the coefficients' covariance. As in R, it takes no account of the decay."""
        if self.Hessian is None:
            raise ValueError("Standard errors need the Hessian. Train again without Hess=False.")
        return np.linalg.pinv(self.Hessian, MACHINE_EPSILON**0.5, hermitian=True)

    def summary(self, Wald_ratios: bool = False) -> MultinomSummary:
        """Return the coefficients with their standard errors."""
        coefficients, errors = self.coef(), self._label_coefficients(np.sqrt(np.diag(self.vcov())))
        ratios = coefficients / errors if validate_bool(Wald_ratios, "Wald_ratios") else None
        return MultinomSummary(coefficients, errors, ratios, self.deviance, self.AIC)

    def __str__(self) -> str:
        table = self.coef()
        if isinstance(table, pd.DataFrame):
            return _format_report({"Coefficients": format_frame(table)}, self.deviance, self.AIC)
        text = format_vector(dict(zip(table.index, format_numbers(table), strict=True)))
        return _format_report({"Coefficients": text}, self.deviance, self.AIC)


@dataclass(frozen=True, eq=False, repr=False)
class MultinomSummary(RPrintMixin):
    """The fields of R's ``summary.multinom``."""

    coefficients: pd.Series | pd.DataFrame
    standard_errors: pd.Series | pd.DataFrame
    Wald_ratios: pd.Series | pd.DataFrame | None
    deviance: float
    AIC: float

    def __str__(self) -> str:
        parts = [self.coefficients, self.standard_errors, self.Wald_ratios]
        parts = [part for part in parts if part is not None]
        titles = ["Coefficients", "Std. Errors", "Value/SE (Wald statistics)"]
        if isinstance(self.coefficients, pd.Series):
            headings = ["Values", "Std. Err.", "Value/SE"][: len(parts)]
            parts = [pd.concat(parts, axis=1, keys=headings)]
        tables = dict(zip(titles[: len(parts)], map(format_frame, parts), strict=True))
        return _format_report(tables, self.deviance, self.AIC)


def _format_report(tables: dict[str, str], deviance: float, aic: float) -> str:
    footer = f"Residual Deviance: {format_number(deviance)} \nAIC: {format_number(aic)} "
    return "\n\n".join([*(f"{title}:\n{table}" for title, table in tables.items()), footer])
