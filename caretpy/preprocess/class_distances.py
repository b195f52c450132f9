"""Mahalanobis distances to class centroids."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.frames import (
    as_frame,
    as_series,
    check_paired,
    get_pairing_view,
    read_complete_outcome,
    read_new_predictors,
)
from caretpy.inputs.grids import make_even_sequence
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.preprocess.columns import build_series, read_numbers
from caretpy.preprocess.components import Pca
from caretpy.preprocess.standardization import compute_root_mean_squares
from caretpy.preprocess.step import select_names
from caretpy.rcompat import sums
from caretpy.rcompat.formats import as_text, round_to_digits
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.rcompat.named_list import NamedList
from caretpy.rcompat.printing import RPrintMixin
from caretpy.rcompat.summaries import compute_quantiles
from caretpy.resampling.strata import Strata, build_strata
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import format_quoted_list, validate_bool, validate_integer


@dataclass(frozen=True, eq=False, repr=False)
class ClassDistances(RPrintMixin):
    """Each class's centroid and inverse covariance matrix, in the space of `pca` if there is one.

    `n` counts the rows of each class. For a numeric outcome, `cuts` labels the intervals, and
    `classes` holds their upper percentiles.
    """

    names: tuple[Any, ...]
    classes: list[str]
    cuts: list[str] | None
    n: dict[str, int]
    pca: Pca | None
    centroids: FloatArray
    precisions: FloatArray
    call: str

    @property
    def p(self) -> int:
        return len(self.names)

    @property
    def values(self) -> dict[str, NamedList]:
        """The `means` and the inverse covariance matrix `A` of each class."""
        names = self.names if self.pca is None else self.pca.names
        return {
            label: NamedList(
                means=build_series(centroid, names),
                A=pd.DataFrame(precision, list(names), list(names)),
            )
            for label, centroid, precision in zip(
                self.n, self.centroids, self.precisions, strict=True
            )
        }

    def predict(self, newdata: Any, trans: Callable[..., Any] | None = np.log) -> pd.DataFrame:
        """Return each row's squared distance to each class, with `trans` applied to each column."""
        x = read_new_predictors(newdata, self.names, {})
        values = (x if self.pca is None else self.pca.apply(x)).values
        distances = np.empty((len(self.classes), len(values)))
        for row, centroid, precision in zip(
            distances, self.centroids, self.precisions, strict=True
        ):
            centered = values - centroid
            np.einsum("ij,ij->i", centered @ precision, centered, out=row)
            if trans is not None:
                with np.errstate(divide="ignore"):
                    row[:] = trans(row)
        columns = [f"dist.{label}" for label in self.classes]
        return pd.DataFrame(distances.T, as_frame(newdata, "newdata").index, columns, copy=False)

    def __str__(self) -> str:
        text = f"\nCall:\n{self.call}\n\n"
        if self.cuts is not None:
            text += f"Classes based on {len(self.cuts) - 1} cuts of the data\n\n"
        if self.pca is not None:
            text += f"PCA applied, {self.pca.component_count} components retained\n\n"
        counts = (f"{n} {label if self.cuts else f'({label})'}" for label, n in self.n.items())
        return f"{text}# predictors variables: {self.p} \n# samples: {', '.join(counts)} "


def classDist(
    x: Any, y: Any, groups: int = 5, pca: bool = False, keep: int | None = None
) -> ClassDistances:
    """Estimate each class's centroid and covariance, from which `predict` computes distances.

    Args:
        groups: A numeric `y` is cut at its quantiles into this many classes.
        pca: Work on the principal components of the standardized `x`.
        keep: The largest number of components. By default, all that are not negligible.

    >>> from caretpy import data
    >>> iris = data("iris")
    >>> distances = classDist(iris.iloc[:, :4], iris["Species"])
    >>> distances.predict(iris.head(1)).round(2).to_dict("records")
    [{'dist.setosa': -0.8, 'dist.versicolor': 4.74, 'dist.virginica': 5.21}]
    """
    frame, column = as_frame(x), as_series(y)
    check_paired(x=get_pairing_view(x, frame), y=get_pairing_view(y, column))
    table, outcome = read_numbers(frame), read_complete_outcome(column, drop_unused=True)
    if not table.is_finite:
        incomplete = select_names(table.names, np.isnan(table.values).any(axis=0))
        raise ValueError(
            f"Columns {format_quoted_list(incomplete)} have missing values. Impute them."
        )
    groups = validate_integer(groups, "groups", low=1)
    keep = None if keep is None else validate_integer(keep, "keep", low=1)
    projection = _fit_components(table, keep) if validate_bool(pca, "pca") else None
    values = (table if projection is None else projection.apply(table)).values
    strata = build_strata(outcome, groups + 1)
    classes = _list_class_labels(outcome, strata, groups)
    strata = {label: rows for label, rows in strata.items() if len(rows)}
    moments = [_estimate_moments(values[rows], label) for label, rows in strata.items()]
    arguments = f", groups = {groups}" * (groups != 5) + ", pca = TRUE" * bool(pca)
    return ClassDistances(
        table.names,
        classes,
        list(strata) if outcome.levels is None else None,
        {label: len(rows) for label, rows in strata.items()},
        projection,
        np.array([centroid for centroid, _ in moments]),
        np.array([precision for _, precision in moments]),
        f"classDist.default(x = x, y = y{arguments}{f', keep = {keep}' * bool(keep)})",
    )


def _list_class_labels(y: Outcome, strata: Strata, group_count: int) -> list[str]:
    """Label an interval by the highest percentile at its upper bound, as quantiles can be tied."""
    if y.levels is not None:
        return list(strata)
    quantiles = compute_quantiles(y.values, make_even_sequence(0, 1, group_count + 1))
    bounds = np.unique(quantiles)[-len(strata) :]
    ranks = quantiles.searchsorted(bounds, side="right") - 1
    return [
        as_text(round_to_digits(rank / group_count * 100, 2))
        for rank, rows in zip(ranks.tolist(), strata.values(), strict=True)
        if len(rows)
    ]


def _fit_components(x: Predictors, max_count: int | None) -> Pca:
    center = sums.compute_column_means(x.values)
    scale = compute_root_mean_squares(centered := x.values - center)
    if constant := select_names(x.names, scale == 0):
        raise ValueError(
            f"Columns {format_quoted_list(constant)} are constant. Drop them for `pca`."
        )
    _, singular_values, axes = np.linalg.svd(centered / scale, full_matrices=False)
    axes = axes[singular_values > singular_values[0] * MACHINE_EPSILON**0.5][:max_count]
    return Pca(x.names, (), np.ascontiguousarray(axes.T), center=center, scale=scale)


def _estimate_moments(values: FloatArray, label: str) -> tuple[FloatArray, FloatArray]:
    """Return the centroid and the inverse covariance matrix, if R's ``solve`` would accept it."""
    row_count, column_count = values.shape
    if row_count <= column_count:
        raise ValueError(
            f"The class {label!r} has {row_count} rows, but needs more than the {column_count} "
            "columns. Drop columns, or give `pca=True` and a smaller `keep`."
        )
    centroid = sums.compute_column_means(values)
    centered = values - centroid
    covariance = centered.T @ centered / (row_count - 1)
    if not np.linalg.cond(covariance, 1) * MACHINE_EPSILON < 1:
        raise ValueError(
            f"The covariance matrix of the class {label!r} is singular. Drop the columns that "
            "checkConditionalX and findLinearCombos find, or give `pca=True`."
        )
    return centroid, np.linalg.inv(covariance)
