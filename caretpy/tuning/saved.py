"""The saved classes and selection functions of this package."""

from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.schema import Schema
from caretpy.inputs.tables import Predictors
from caretpy.methods.fitted_model import require_dimensions
from caretpy.methods.spec import Model
from caretpy.serialization.declarations import (
    SavedClass,
    add_fields,
    declare_class,
    declare_function,
    find_declaration,
)
from caretpy.serialization.validation import (
    require,
    require_arrays,
    require_floats,
    require_indices,
    require_instance,
)
from caretpy.tuning.control import Sampling, TrainControl
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.pipeline import Pipeline
from caretpy.tuning.race_settings import DEFAULT_RACE_SETTINGS
from caretpy.tuning.result import Train
from caretpy.tuning.selection_rules import best, oneSE, tolerance
from caretpy.tuning.validation import TrainArguments

OMITTABLE_CONTROL_FIELDS = ("summaryFunction", "selectionFunction")


def validate_final_model(
    schema: Schema, preprocessing: Any, model_info: Model, final_model: Any
) -> None:
    """Check that `final_model` takes the columns, and predicts the classes, that `schema` has."""
    declaration = find_declaration(final_model)
    if not (isinstance(declaration, SavedClass) and declaration.get_dimensions):
        return
    no_rows = Predictors(np.empty((0, len(schema.names))), schema.names, schema.factors)
    x = Pipeline(model_info).prepare_new_data(no_rows, preprocessing).x
    require_dimensions(declaration.get_dimensions(final_model), x, schema.levels)


def _validate_train(fit: Train) -> None:
    require_instance("schema", fit.schema, Schema)
    require_instance("control", fit.control, TrainControl)
    require_instance("results", fit.results, pd.DataFrame)
    validate_final_model(fit.schema, fit.preProcess, fit.modelInfo, fit.finalModel)
    if fit.data is not None and fit.data.x.names == fit.schema.names:
        factors = fit.schema.factors.items()
        require(
            all(len(fit.data.x.factors[j]) <= len(levels) for j, levels in factors),
            "the factors of `data` must match those of `schema`",
        )


def _validate_dataset(data: Dataset) -> None:
    row_count = len(data.y)
    require(len(data.x) == len(data.index) == row_count, "`x`, `y` and `index` differ in length")
    require_floats(data, weights=(row_count,))
    require_arrays(data, np.int64, rows=(row_count,), source_rows=(row_count,))
    require_indices("logicals", data.logicals, len(data.x.names))
    if data.frame is not None:
        require_indices("rows", data.rows, len(data.frame))


declare_class(
    "train.fit",
    Train,
    "modelInfo grid results bestTune finalModel preProcess metric maximize perfNames resample "
    "resampledCM pred failures control call schema data yLimits start end differences times "
    "manual unusable recipe has_reversed_classes",
    migrations=[add_fields(has_reversed_classes=False)],
    validate=_validate_train,
)
declare_class(
    "train.arguments",
    TrainArguments,
    "method preProcess metric maximize trControl tuneGrid tuneLength dots seed",
    omittable=["method"],
)
declare_class(
    "train.control",
    TrainControl,
    "method number repeats p search initialWindow horizon fixedWindow skip verboseIter "
    "returnData returnResamp savePredictions classProbs summaryFunction selectionFunction "
    "preProcOptions sampling index indexOut indexFinal predictionBounds seeds allowParallel "
    "timingSamps trim adaptive",
    migrations=[add_fields(timingSamps=0, trim=False), add_fields(adaptive=DEFAULT_RACE_SETTINGS)],
    omittable=OMITTABLE_CONTROL_FIELDS,
)
declare_class("train.sampling", Sampling, "name func first", omittable=["func"])
declare_class(
    "train.dataset",
    Dataset,
    "x y weights index design frame rows dropped_levels logicals source_rows is_renumbered "
    "excludes_weights lists_weights",
    migrations=[
        add_fields(
            source_rows=None, is_renumbered=False, excludes_weights=False, lists_weights=False
        )
    ],
    validate=_validate_dataset,
)
declare_function("best", best)
declare_function("oneSE", oneSE)
declare_function("tolerance", tolerance)
