"""Fitted lda and qda models: their predictions and printouts."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from caretpy.methods.by_class import read_class_values
from caretpy.methods.fitted_model import FittedModel, RowLabels
from caretpy.methods.probabilities import softmax
from caretpy.rcompat.factors import MISSING, Levels
from caretpy.rcompat.formats import round_to_digits
from caretpy.rcompat.named_list import NamedList
from caretpy.rcompat.printing import format_frame, format_series
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.ties import find_max_columns
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import (
    validate_choice,
    validate_integer,
)

_CELLS_PER_BATCH = 2**15


@dataclass(frozen=True, eq=False)
class Groups:
    """The classes present in the training rows: their `codes`, and a row of `centres` for each."""

    levels: Levels
    names: tuple[Any, ...]
    codes: IntArray
    counts: IntArray
    prior: FloatArray
    centres: FloatArray

    @property
    def labels(self) -> list[Any]:
        return [self.levels.labels[code] for code in self.codes]

    def select_classes(self, posterior: FloatArray, stream: Stream) -> IntArray:
        """Return the code of each row's most probable class. As in R, near ties are random."""
        group_indices = find_max_columns(posterior, stream.state)
        return np.where(group_indices == MISSING, MISSING, self.codes[group_indices])


@dataclass(frozen=True, eq=False, repr=False)
class Discriminant(FittedModel):
    """The fields that lda and qda share, under MASS's names."""

    groups: Groups

    keeps_training_predictors = True

    @property
    def prior(self) -> pd.Series:
        return pd.Series(self.groups.prior, self.groups.labels, copy=True)

    @property
    def counts(self) -> pd.Series:
        return pd.Series(self.groups.counts, self.groups.labels, copy=True)

    @property
    def means(self) -> pd.DataFrame:
        groups = self.groups
        return pd.DataFrame(groups.centres, groups.labels, list(groups.names), copy=True)

    @property
    def lev(self) -> list[Any]:
        return list(self.groups.levels.labels)

    @property
    def N(self) -> int:
        return int(self.groups.counts.sum())

    def compute_distances(self, values: FloatArray) -> FloatArray:
        """Return minus the log density of each row in each group, up to a constant for the row."""
        raise NotImplementedError

    def compute_posterior(self, values: FloatArray) -> FloatArray:
        with np.errstate(all="ignore"):  # a prior may be 0
            scores = np.log(self.groups.prior) - self.compute_distances(values)
            return np.ascontiguousarray(softmax(scores))

    def predict(self, newdata: Any = None, prior: Any = None, method: str = "plug-in") -> NamedList:
        """Return ``class_`` and ``posterior`` for `newdata`, or for the training rows."""
        validate_choice(method, "method", ["plug-in"])
        x, rows = self.read_newdata(newdata)
        return self.label_posterior(self._replace_prior(prior).compute_posterior(x.values), rows)

    def predict_point(self, newdata: Any) -> Any:
        return self.predict(newdata).class_

    def predict_distribution(self, newdata: Any) -> Any:
        return self.predict(newdata).posterior

    def _replace_prior(self, prior: Any) -> Self:
        if prior is None:
            return self
        prior = read_class_values(prior, "prior", Levels(tuple(self.groups.labels)))
        validate_prior_sum(prior)
        return replace(self, groups=replace(self.groups, prior=prior))

    def label_posterior(self, posterior: FloatArray, rows: RowLabels) -> NamedList:
        """Return the ``class_`` and ``posterior`` of R's predictions."""
        codes = self.groups.select_classes(posterior, get_current_stream())
        return NamedList(
            class_=rows.to_series(codes, self.groups.levels),
            posterior=rows.to_frame(posterior, self.groups.labels),
        )

    def __str__(self) -> str:
        call = self.direct_call or f"{self.train_method}(x, grouping = y)"
        call = call.replace("(formula = ", "(").replace("(x = x, y = y", "(x, grouping = y")
        return (
            f"Call:\n{call}\n\n"
            f"Prior probabilities of groups:\n{format_series(self.prior)}\n\n"
            f"Group means:\n{format_frame(self.means)}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Lda(Discriminant):
    """A fitted lda. `svd` is each discriminant's ratio of between- to within-class deviation."""

    directions: FloatArray
    svd: FloatArray

    train_method = "lda"

    @property
    def scaling(self) -> pd.DataFrame:
        """The coefficients of the linear discriminants."""
        columns = [f"LD{j + 1}" for j in range(len(self.svd))]
        return pd.DataFrame(self.directions, list(self.groups.names), columns, copy=True)

    def coef(self) -> pd.DataFrame:
        return self.scaling

    def predict(
        self,
        newdata: Any = None,
        prior: Any = None,
        method: str = "plug-in",
        dimen: int | None = None,
    ) -> NamedList:
        """Return ``class_``, ``posterior`` and the discriminants ``x``, from the first `dimen`."""
        validate_choice(method, "method", ["plug-in"])
        used = slice(None if dimen is None else validate_integer(dimen, "dimen", 1))
        model = replace(
            self._replace_prior(prior), directions=self.directions[:, used], svd=self.svd[used]
        )
        x, rows = self.read_newdata(newdata)
        scores = rows.to_frame(model._project_rows(x.values), model.scaling.columns)
        return NamedList(self.label_posterior(model.compute_posterior(x.values), rows), x=scores)

    def _project_rows(self, values: FloatArray) -> FloatArray:
        return (values - self.groups.prior @ self.groups.centres) @ self.directions

    def compute_distances(self, values: FloatArray) -> FloatArray:
        centres, scores = self._project_rows(self.groups.centres), self._project_rows(values)
        return 0.5 * np.einsum("ij,ij->i", centres, centres) - scores @ centres.T

    def __str__(self) -> str:
        scaling = self.scaling
        text = (
            f"{super().__str__()}\n\nCoefficients of linear discriminants:\n{format_frame(scaling)}"
        )
        if len(self.svd) == 1:
            return text
        proportions = [round_to_digits(share, 4) for share in self.svd**2 / np.sum(self.svd**2)]
        table = format_series(pd.Series(proportions, scaling.columns))
        return f"{text}\n\nProportion of trace:\n{table}"


@dataclass(frozen=True, eq=False, repr=False)
class Qda(Discriminant):
    """A fitted qda: class k has the whitening ``scaling[:, :, k]`` and log determinant `ldet`."""

    whitenings: FloatArray
    ldet: FloatArray

    train_method = "qda"

    @property
    def scaling(self) -> FloatArray:
        return self.whitenings.transpose(1, 2, 0).copy()

    def compute_distances(self, values: FloatArray) -> FloatArray:
        squares = np.empty((len(values), len(self.ldet)))
        batch_size = max(_CELLS_PER_BATCH // self.groups.centres.size, 64)
        for start in range(0, len(values), batch_size):
            centred = values[start : start + batch_size] - self.groups.centres[:, None]
            whitened = centred @ self.whitenings
            squares[start : start + batch_size] = np.einsum("kij,kij->ik", whitened, whitened)
        return 0.5 * (squares + self.ldet)


def validate_prior_sum(prior: FloatArray) -> None:
    if round(prior.sum(), 5) != 1:
        raise ValueError(f"`prior` must add up to 1, not {prior.sum():g}.")
