"""The base class of fitted models that work by themselves, outside a `Train`."""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs import frames
from caretpy.inputs.contrasts import expand_factors
from caretpy.inputs.schema import Schema
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.rcompat.factors import MISSING, Levels
from caretpy.rcompat.printing import RPrintMixin
from caretpy.runtime.arrays import BoolArray, FloatArray

if TYPE_CHECKING:
    from caretpy.inputs.formula import Design
    from caretpy.serialization.declarations import Dimensions

type IncompleteRows = Literal["keep", "pad", "omit"]


@dataclass(frozen=True, eq=False)
class RowLabels:
    """Labels results that have one row for each true value of `is_present`, and pads the rest.

    An `index` of None numbers the rows from 0. `omitted_count` training rows were incomplete.
    """

    index: pd.Index | None = None
    is_present: BoolArray | None = None
    omitted_count: int = 0

    def to_series(self, values: NDArray[Any], levels: Levels | None = None) -> pd.Series:
        """Return numbers, or the classes whose codes in `levels` are `values`."""
        return Outcome(self.pad(values, MISSING if levels else np.nan), levels).to_series(
            self.index
        )

    def to_frame(self, values: NDArray[Any], columns: Any = None) -> pd.DataFrame:
        names = None if columns is None else list(columns)
        return pd.DataFrame(self.pad(values, np.nan), self.index, names, copy=True)

    def format_omitted(self) -> str:
        """Return R's ``naprint``: a sentence about the omitted rows, or "" if there are none."""
        count = self.omitted_count
        return f"{count} observation{'s' * (count > 1)} deleted due to missingness" if count else ""

    def pad(self, values: NDArray[Any], missing_value: float) -> NDArray[Any]:
        """Return `values` with a row of `missing_value` for each absent row."""
        if self.is_present is None:
            return values
        padded = np.full((len(self.is_present), *values.shape[1:]), missing_value)
        padded[self.is_present] = values
        return padded


@dataclass(frozen=True, eq=False)
class ModelInputs:
    """What a fitted model knows about its training data.

    Attributes:
        schema: The columns, their levels, the classes, and any formula that makes a model matrix.
        variables: A formula whose variables are the columns, with factors kept whole.
        expands_factors: Whether the factors of `schema` become contrasts.
        call: The direct call, in R's syntax; None for a `finalModel`.
        rows: The labels of the training rows.
        x: The training predictors, if the model's class `keeps_training_predictors`.
        differences: Where the direct call deliberately differs from R's.
        numbered_columns: Ordered factors whose levels R did not save. As in R, they are read as
            the 1-based codes of the new data's own categories.
        y: The numeric outcome of a direct call, if its model has no residuals of its own.
    """

    schema: Schema
    variables: Design | None = None
    expands_factors: bool = False
    call: str | None = None
    rows: RowLabels = field(default_factory=RowLabels)
    x: Predictors | None = None
    differences: tuple[str, ...] = ()
    numbered_columns: tuple[Any, ...] = ()
    y: FloatArray | None = None

    @property
    def design(self) -> Design | None:
        """The formula, if the model was fitted with one."""
        return self.variables or self.schema.design

    @property
    def response(self) -> str | None:
        """The left side of the formula, if the model was fitted with one."""
        from caretpy.inputs.formula.syntax import deparse, parse_formula

        left = parse_formula(self.design.formula).left if self.design else None
        return None if left is None else deparse(left)

    @property
    def columns(self) -> Predictors:
        """The columns that the model receives, with no rows."""
        names = self.schema.names
        return self.encode(Predictors(np.empty((0, len(names))), names, self.schema.factors))

    def encode(self, x: Predictors) -> Predictors:
        """Return `x`, which has the columns of `schema`, as the model receives it."""
        return expand_factors(x) if self.expands_factors else x

    def read(self, newdata: Any) -> tuple[Predictors, pd.Index]:
        """Return the model's predictors for `newdata`, and its index."""
        if self.variables is not None:
            if isinstance(newdata, pd.Series) and newdata.name not in self.variables.variables:
                newdata = newdata.to_frame().T  # one row
            newdata = self.variables.build_model_frame(frames.as_frame(newdata, "newdata"))
            for name in self.numbered_columns:
                if newdata[name].dtype == "category":
                    codes = newdata[name].cat.codes
                    newdata = newdata.assign(**{name: codes.mask(codes == MISSING) + 1.0})
        elif self._is_matched_by_position(newdata):
            newdata = newdata.set_axis(list(self.schema.names), axis=1)
        x, index = self.schema.read(newdata)
        return self.encode(x), index

    def _is_matched_by_position(self, newdata: Any) -> bool:
        """Whether training had an array, with no names to match, as wide as the frame `newdata`."""
        names = self.schema.names
        return (
            self.schema.design is None
            and isinstance(newdata, pd.DataFrame)
            and newdata.shape[1] == len(names)
            and names[0] not in newdata.columns
            and names == tuple(f"V{j + 1}" for j in range(len(names)))
        )


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel(RPrintMixin):
    """What a direct call returns, and `Train.finalModel` is. See docs/architecture.md.

    Attributes:
        inputs: Set by `with_inputs`. A model fitted on a resample has none.
        train_method: The method whose `varImp` and `predictors` apply to this class.
        keeps_training_predictors: Whether `read_newdata` needs them, in the absence of `newdata`.
        keeps_direct_predictors: The same, but only after a direct call, so that a `Train` is small.
    """

    inputs: ModelInputs | None = field(default=None, kw_only=True)

    train_method: ClassVar[str | None] = None
    keeps_training_predictors: ClassVar[bool] = False
    keeps_direct_predictors: ClassVar[bool] = False

    def with_inputs(self, inputs: ModelInputs) -> Self:
        """Return a copy that can read new data. Lazy fields stay unevaluated."""
        model = copy(self)
        keeps_x = self.keeps_training_predictors or (self.keeps_direct_predictors and inputs.call)
        vars(model)["inputs"] = inputs if keeps_x else replace(inputs, x=None)
        return model

    def require_inputs(self) -> ModelInputs:
        if self.inputs is None:
            raise ValueError(
                f"This {type(self).__name__} was saved or fitted without its columns' names and "
                "levels. Predict from the result of `train` that holds it."
            )
        return self.inputs

    @property
    def schema(self) -> Schema:
        """The classes, and the formula or else the columns that new data must have."""
        inputs = self.require_inputs()
        return replace(inputs.schema, design=inputs.design)

    def predict_point(self, newdata: Any) -> pd.Series | pd.DataFrame:
        """Return classes or values. A class whose `predict` has other types overrides this."""
        model: Any = self
        return model.predict(newdata, **({"type": "class"} if self.schema.levels else {}))

    def predict_distribution(self, newdata: Any) -> pd.Series | pd.DataFrame:
        """Return each class's probability; of two classes, perhaps only the second one's."""
        model: Any = self
        self.require_classes()
        return model.predict(newdata, type="prob")

    def predict_training_rows(self) -> pd.Series | pd.DataFrame:
        """Return `fitted` for a class that has no such method in R. A forest's are out of bag."""
        return self.predict_point(None)

    def compute_training_residuals(self) -> pd.Series | pd.DataFrame:
        """Return `residuals` for a class that has no such method in R."""
        inputs = self.require_inputs()
        if inputs.schema.levels is not None:
            raise ValueError("`residuals` needs a numeric outcome, but this model has classes.")
        if inputs.y is None:
            raise ValueError(
                f"This {type(self).__name__} does not hold its training outcome. Subtract "
                "`predict` from the outcome, or pass the result of `train`."
            )
        return self.predict_training_rows().rsub(inputs.rows.pad(inputs.y, np.nan), axis=0)

    def require_classes(self) -> None:
        if self.schema.levels is None:
            raise ValueError(f"This {type(self).__name__} has no classes, and so no probabilities.")

    @property
    def training_rows(self) -> RowLabels:
        return self.inputs.rows if self.inputs else RowLabels()

    @property
    def direct_call(self) -> str | None:
        """The call in R's syntax, unless `train` fitted this model."""
        return self.inputs.call if self.inputs else None

    @property
    def differences(self) -> list[str]:
        """Where a direct call deliberately differs from R's. A `Train` lists its own."""
        return list(self.inputs.differences) if self.inputs else []

    def format_notes(self) -> str:
        """Return `differences` as lines to append to the printout."""
        return "".join(f"\nNote: {sentence}" for sentence in self.differences)

    def read_newdata(
        self, newdata: Any, incomplete: IncompleteRows = "pad"
    ) -> tuple[Predictors, RowLabels]:
        """Return the predictors for `newdata`, or the training ones, and their results' labels.

        `incomplete` rows are kept in the predictors ("keep"), or are dropped from them and get
        missing results ("pad"), or get no results ("omit").
        """
        inputs = self.require_inputs()
        if newdata is None:
            if inputs.x is None:
                raise ValueError("This model does not hold its training rows. Pass `newdata`.")
            return inputs.x.with_rows(inputs.x.values), inputs.rows
        x, index = inputs.read(newdata)
        if incomplete == "keep" or x.is_finite:
            return x, RowLabels(index)
        is_complete = ~np.isnan(x.values).any(axis=1)
        rows = (
            RowLabels(index, is_complete) if incomplete == "pad" else RowLabels(index[is_complete])
        )
        return x.take(is_complete), rows

    def validate_dimensions(self, dimensions: Dimensions) -> None:
        """Check, on loading, that the model takes the columns and classes of its `inputs`."""
        if self.inputs is not None:
            for x in (self.inputs.columns, self.inputs.x):
                if x is not None:
                    require_dimensions(dimensions, x, self.inputs.schema.levels)


def require_dimensions(dimensions: Dimensions, x: Predictors, levels: Levels | None) -> None:
    """Raise ValueError unless a model of these `dimensions` can predict `levels` from `x`."""
    feature_count, class_count, level_counts = dimensions
    if feature_count != len(x.names):
        raise ValueError(
            f"the final model has {feature_count} predictors, but would receive {len(x.names)}"
        )
    if class_count > len(levels or ()):
        raise ValueError(
            f"the final model has {class_count} classes, which is more than the outcome's levels"
        )
    if not all(j in x.factors and len(x.factors[j]) <= count for j, count in level_counts.items()):
        raise ValueError("the final model's factors do not match the predictors'")
