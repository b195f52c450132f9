"""A fitted naive Bayes model: its tables, and the likelihoods that they give."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.grids import make_even_sequence
from caretpy.methods.bayes import printout
from caretpy.methods.bayes.kernels import ZERO_REPLACEMENT, add_log_likelihoods
from caretpy.rcompat.density import GRID_SIZE, Density
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.printing import RPrintMixin
from caretpy.runtime.arrays import FloatArray, IntArray

FAST_PATH_VALUE_COUNT = 50_000
"""From this many values, Gaussian densities use faster arithmetic that does not round as R does.

The last bits matter only for ties, which occur in small tables.
"""


@dataclass(frozen=True, eq=False)
class Gaussians:
    """The `mean`, `sd` and count `n` of the numeric columns, by (class, column)."""

    mean: FloatArray
    sd: FloatArray
    n: IntArray


@dataclass(frozen=True, eq=False)
class KernelDensities:
    """Kernel density estimates by (class, column): `bw`, grid `bounds` and `densities`."""

    bw: FloatArray
    bounds: FloatArray
    densities: FloatArray


@dataclass(frozen=True, eq=False, repr=False)
class NaiveBayes(RPrintMixin):
    """A fitted naive Bayes model.

    Attributes:
        level_probabilities: For each factor, by column index, the probabilities by (level, class).
        kernel_densities: None unless `usekernel`.
    """

    classes: Levels
    class_priors: FloatArray
    laplace: float
    names: tuple[Any, ...]
    factors: dict[int, Levels]
    level_probabilities: dict[int, FloatArray]
    gaussians: Gaussians
    kernel_densities: KernelDensities | None

    @property
    def levels(self) -> list[Any]:
        return list(self.classes.labels)

    @property
    def usekernel(self) -> bool:
        return self.kernel_densities is not None

    @property
    def prior(self) -> pd.Series:
        return pd.Series(self.class_priors, self.levels, copy=True)

    @property
    def tables(self) -> dict[Any, printout.Table]:
        """By predictor: a frame with a column for each class, or a `Density` for each class."""
        return {name: self._build_table(j) for j, name in enumerate(self.names)}

    def _build_table(self, j: int) -> printout.Table:
        if j in self.factors:
            return pd.DataFrame(
                self.level_probabilities[j], list(self.factors[j].labels), self.levels, copy=True
            )
        column = j - sum(position < j for position in self.factors)
        gaussians, kernel_densities = self.gaussians, self.kernel_densities
        if kernel_densities is None:
            moments = [gaussians.mean[:, column], gaussians.sd[:, column]]
            return pd.DataFrame(moments, ["mean", "sd"], self.levels)
        return {
            label: Density(
                x=make_even_sequence(
                    kernel_densities.bounds[k, column, 0],
                    kernel_densities.bounds[k, column, 1],
                    GRID_SIZE,
                ),
                y=kernel_densities.densities[k, column].copy(),
                bw=float(kernel_densities.bw[k, column]),
                n=int(gaussians.n[k, column]),
            )
            for k, label in enumerate(self.levels)
        }

    @property
    def uses_log_formula(self) -> bool:
        """Whether normal log densities are computed in closed form, rather than as in R."""
        return not self.usekernel and bool(self.gaussians.n.sum() >= FAST_PATH_VALUE_COUNT)

    def build_kernel_arguments(
        self, values: FloatArray
    ) -> tuple[IntArray, FloatArray, FloatArray, FloatArray]:
        """Return the tables as `add_log_likelihoods` takes them, checked against `values`."""
        n_classes = len(self.classes)
        level_counts = np.zeros(len(self.names), np.int64)
        level_counts[list(self.level_probabilities)] = [
            len(table) for table in self.level_probabilities.values()
        ]
        level_probabilities = np.vstack(
            [np.empty((0, n_classes)), *self.level_probabilities.values()]
        )
        if self.kernel_densities is None:
            sd = np.where(self.gaussians.sd == 0, ZERO_REPLACEMENT, self.gaussians.sd)
            parameters, densities = np.dstack([self.gaussians.mean, sd]), np.empty((0, 0, 0))
        else:
            parameters, densities = self.kernel_densities.bounds, self.kernel_densities.densities
        expected_shape = n_classes, np.count_nonzero(level_counts == 0)
        if (
            (parameters.shape, values.shape[1:]) != ((*expected_shape, 2), level_counts.shape)
            or densities.shape not in ((0, 0, 0), (*expected_shape, GRID_SIZE))
            or self.class_priors.shape != (n_classes,)
        ):  # the kernel checks no bounds, and a model may come from a file
            raise ValueError(
                "The tables of this naive Bayes model do not match its predictors. Train it again."
            )
        return level_counts, level_probabilities, parameters, densities

    def compute_log_joint(self, values: FloatArray) -> FloatArray:
        """Return the log of prior times likelihood by (row, class), skipping missing values."""
        tables = self.build_kernel_arguments(values)
        with np.errstate(divide="ignore"):
            log_joint = np.tile(np.log(self.class_priors), (len(values), 1))
        add_log_likelihoods(log_joint, values, *tables, self.uses_log_formula)
        return log_joint

    def __str__(self) -> str:
        printed_tables = {
            name: self._build_table(j)
            for j, name in enumerate(self.names[: printout.MAX_PRINTED_TABLES])
        }
        factors = {self.names[j] for j in self.factors}
        return printout.format_model(
            self.prior, self.laplace, self.usekernel, printed_tables, factors, len(self.names)
        )
