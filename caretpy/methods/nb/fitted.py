"""A fitted nb model. It has the tables of naive_bayes, but klaR's fields and likelihoods."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.methods.bayes.fitted import NaiveBayes
from caretpy.methods.bayes.printout import Table
from caretpy.methods.nb.kernels import sum_log_likelihoods
from caretpy.methods.prediction_log import PredictionLogMixin
from caretpy.rcompat.formats import as_text
from caretpy.rcompat.printing import format_frame, format_series
from caretpy.runtime.arrays import FloatArray


@dataclass(frozen=True, eq=False, repr=False)
class KlarNaiveBayes(NaiveBayes, PredictionLogMixin):
    """A fitted nb model: `apriori`, `tables`, `levels`, `varnames` and `usekernel`, as in klaR.

    The frames in `tables` have a row for each class.
    """

    @property
    def apriori(self) -> pd.Series:
        return self.prior

    @property
    def varnames(self) -> list[Any]:
        return list(self.names)

    def _build_table(self, j: int) -> Table:
        table = super()._build_table(j)
        return table.T if isinstance(table, pd.DataFrame) else table

    def compute_log_joint(self, values: FloatArray) -> FloatArray:
        if self.uses_log_formula and not self.factors:
            return super().compute_log_joint(values)
        log_likelihoods = sum_log_likelihoods(values, *self.build_kernel_arguments(values))
        with np.errstate(divide="ignore"):
            return np.ascontiguousarray(np.log(self.class_priors) + log_likelihoods.T)

    def __str__(self) -> str:
        sections = [f"$apriori\ngrouping\n{format_series(self.apriori)}"]
        for name, table in self.tables.items():
            heading = f"$tables${as_text(name)}"
            if isinstance(table, dict):
                sections += [f"{heading}${as_text(label)}\n{table[label]}" for label in table]
            else:
                sections.append(f"{heading}\n{format_frame(table)}")
        return "\n\n".join(sections)
