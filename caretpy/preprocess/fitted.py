"""A fitted preprocessing: its steps, and caret's fields as views of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.frames import as_frame, read_new_predictors, select_named_columns
from caretpy.inputs.tables import Predictors
from caretpy.preprocess import printout
from caretpy.preprocess.boxcox import BoxCox, BoxCoxFit
from caretpy.preprocess.columns import build_series
from caretpy.preprocess.components import Ica, KernelPca, Pca
from caretpy.preprocess.imputation import KnnImpute
from caretpy.preprocess.options import Options
from caretpy.preprocess.plan import merge_unique
from caretpy.preprocess.scaling import Range
from caretpy.preprocess.step import Columns, Step, drop_columns, reject_name_clashes
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.printing import RPrintMixin


@dataclass(frozen=True, eq=False, repr=False)
class PreProcess(RPrintMixin):
    """The result of `preProcess`. The fields of steps that were not requested are None.

    Attributes:
        steps: The fitted steps by name, in the order in which they run.
        method: The columns of each step, and those under "ignore" and "remove".
        names, factors: The training columns, and the levels of those that were factors.
        complete_rows: The number of training rows that components were estimated from, or
            without components, the number that had no missing value.
        differences: Where this result deliberately differs from caret's.
    """

    steps: dict[str, Step]
    method: dict[str, Columns]
    names: Columns
    factors: dict[int, Levels]
    complete_rows: int
    options: Options
    differences: tuple[str, ...] = ()

    def transform(self, x: Predictors) -> Predictors:
        for step in self.steps.values():
            x = step.apply(x)
        return x

    def predict(self, newdata: Any) -> pd.DataFrame:
        """Transform new rows. Columns that no step uses pass through, and components come last."""
        if newdata is None:
            raise TypeError("`newdata` is None. Pass the rows to transform.")
        unnamed = isinstance(newdata, np.ndarray | list)
        frame = (
            select_named_columns(newdata, self.names) if unnamed else as_frame(newdata, "newdata")
        )
        inputs = self._read_used_columns(frame)
        result = self.transform(inputs)
        numbers = drop_columns(result, [result.names[j] for j in result.factors])
        replaced = {name for j, name in enumerate(inputs.names) if j not in inputs.factors}
        replaced.update(self.method.get("remove", ()))
        passthrough = frame.loc[:, [name not in replaced for name in frame.columns]]
        reject_name_clashes(passthrough.columns, numbers.names)
        combined = pd.concat([passthrough, numbers.to_frame(frame.index)], axis=1)
        component_names = [name for name in combined.columns if name not in frame.columns]
        return combined[
            [*(name for name in frame.columns if name in combined.columns), *component_names]
        ]

    def _read_used_columns(self, frame: pd.DataFrame) -> Predictors:
        """Return the training columns that some step reads."""
        used = {
            name for key, step in self.steps.items() if key != "remove" for name in step.columns
        }
        indices = [j for j, name in enumerate(self.names) if name in used]
        factors = {new: self.factors[old] for new, old in enumerate(indices) if old in self.factors}
        return read_new_predictors(frame, [self.names[j] for j in indices], factors)

    def _get_step_series(self, name: str, field: str) -> pd.Series | None:
        step = self.steps.get(name)
        return None if step is None else build_series(getattr(step, field), step.columns)

    @property
    def dim(self) -> tuple[int, int]:
        return self.complete_rows, len(merge_unique(*self.method.values()))

    @property
    def mean(self) -> pd.Series | None:
        return self._get_step_series("center", "mean")

    @property
    def std(self) -> pd.Series | None:
        return self._get_step_series("scale", "std")

    @property
    def median(self) -> pd.Series | None:
        return self._get_step_series("medianImpute", "fill")

    @property
    def yj(self) -> pd.Series | None:
        """Yeo-Johnson's λ, for the columns that have one."""
        return self._get_step_series("YeoJohnson", "lambdas")

    @property
    def et(self) -> pd.Series | None:
        """The exponential transform's λ, for the columns that have one."""
        return self._get_step_series("expoTrans", "lambdas")

    @property
    def bc(self) -> dict[Any, BoxCoxFit] | None:
        return (
            step.build_column_fits()
            if isinstance(step := self.steps.get("BoxCox"), BoxCox)
            else None
        )

    @property
    def ranges(self) -> pd.DataFrame | None:
        if not isinstance(step := self.steps.get("range"), Range):
            return None
        return pd.DataFrame(step.ranges, ["min", "max"], list(step.columns), copy=True)

    @property
    def data(self) -> pd.DataFrame | None:
        """The complete training rows, scaled, among which "knnImpute" finds neighbors."""
        if not isinstance(step := self.steps.get("knnImpute"), KnnImpute):
            return None
        return pd.DataFrame(step.donors, columns=list(step.columns), copy=True)

    @property
    def rotation(self) -> pd.DataFrame | None:
        if not isinstance(step := self.steps.get("pca"), Pca):
            return None
        return pd.DataFrame(step.rotation, list(step.columns), list(step.names), copy=True)

    @property
    def numComp(self) -> int | None:
        return step.component_count if isinstance(step := self.steps.get("pca"), Pca) else None

    @property
    def ica(self) -> dict[str, Any] | None:
        step = self.steps.get("ica")
        return {"K": step.K.copy(), "W": step.W.copy()} if isinstance(step, Ica) else None

    @property
    def kpca(self) -> dict[str, Any] | None:
        if not isinstance(step := self.steps.get("kpca"), KernelPca):
            return None
        return {"pcv": step.pcv.copy(), "eig": step.eig.copy()}

    @property
    def thresh(self) -> float:
        return self.options.thresh

    @property
    def pcaComp(self) -> int | None:
        return self.options.pcaComp

    @property
    def k(self) -> int:
        return self.options.k

    @property
    def rangeBounds(self) -> tuple[float, float]:
        return self.options.rangeBounds

    def _build_summary(self) -> printout.PreProcessSummary:
        return printout.PreProcessSummary(
            self.dim, self.method, self.steps, self.options, self.differences
        )

    def __str__(self) -> str:
        return printout.format_text(self._build_summary())

    def _repr_html_(self) -> str:
        return printout.format_html(self._build_summary())
