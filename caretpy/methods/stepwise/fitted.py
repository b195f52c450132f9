"""The model that a stepwise search selected."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from caretpy.inputs.schema import Schema
from caretpy.methods.fitted_model import FittedModel, ModelInputs
from caretpy.methods.linear.fitted import Glm, GlmSummary, Lm, LmSummary
from caretpy.rcompat.formats import as_text
from caretpy.runtime.arrays import IntArray

_DEPARSE_WIDTH = 60


def format_formula(names: Sequence[Any]) -> str:
    return f".outcome ~ {' + '.join(map(as_text, names)) or 1}"


@dataclass(frozen=True, eq=False, repr=False)
class StepwiseModel(FittedModel):
    """The selected `model`, whose fields are also available here.

    Attributes:
        xNames: All the predictors.
        selected: The indices of those in `model`, in the order of its formula.
        anova: R's table of the steps taken. Only the final model has it.

    >>> from caretpy import data, train
    >>> model = train("mpg ~ .", data=data("mtcars"), method="lmStepAIC", seed=1).finalModel
    >>> model.formula, round(float(model.anova["AIC"].iloc[-1]), 2)
    ('.outcome ~ wt + qsec + am', 61.31)
    """

    model: Lm | Glm
    xNames: tuple[Any, ...]
    selected: IntArray
    anova: pd.DataFrame | None

    train_method = "glmStepAIC"
    keeps_training_predictors = True

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "model" not in vars(self):  # as during unpickling
            raise AttributeError(name)
        return getattr(self._bind_model(), name)

    @property
    def formula(self) -> str:
        return format_formula(self.model.xNames)

    @property
    def call(self) -> str:
        """The call of `model`, with the line breaks of R's ``deparse``."""
        if isinstance(self.model, Glm):
            return "NULL"
        *terms, last_term = f"lm(formula = {self.formula}".split(" + ")
        arguments = ["data = dat", *(["weights = wts"] if self.model.weights is not None else [])]
        pieces = [*(f"{term} + " for term in terms), f"{last_term}, "]
        pieces += [*(f"{argument}, " for argument in arguments[:-1]), f"{arguments[-1]})"]
        lines = [""]
        for piece in pieces:
            if len(lines[-1]) > _DEPARSE_WIDTH:
                lines.append("    ")
            lines[-1] += piece
        return "\n".join(lines)

    def predict(self, newdata: Any = None, *arguments: Any, **options: Any) -> Any:
        """Predict as `model` does, from all the predictors."""
        if newdata is not None:
            x, rows = self.read_newdata(newdata, "keep")
            newdata = x.to_frame(rows.index)
        return self._bind_model().predict(newdata, *arguments, **options)

    def predict_point(self, newdata: Any) -> Any:
        return self.predict(newdata, type="response")

    def predict_distribution(self, newdata: Any) -> Any:
        x, rows = self.read_newdata(newdata, "keep")
        return self._bind_model().predict_distribution(x.to_frame(rows.index))

    def summary(self) -> LmSummary | GlmSummary:
        """Return the summary of `model`. Its tests do not account for the selection."""
        return self._bind_model().summary()

    def _bind_model(self) -> Lm | Glm:
        """Return `model` with this call, and with the selected columns of `inputs`."""
        inputs = self.inputs or ModelInputs(Schema(self.xNames, {}, None))
        columns = inputs.columns.select(self.selected)
        return self.model.with_inputs(
            ModelInputs(
                Schema(columns.names, columns.factors, inputs.schema.levels),
                call=self.call,
                rows=inputs.rows,
                x=None if inputs.x is None else inputs.x.select(self.selected),
            )
        )

    def __str__(self) -> str:
        return str(self._bind_model())
