"""The saved classes of this package."""

import numpy as np
import pandas as pd

from caretpy.ensembles.greedy import GREEDY_MSE, GreedyModel, GreedyMSE
from caretpy.ensembles.model_list import CaretList
from caretpy.ensembles.stack import CaretStack
from caretpy.ensembles.summaries import EnsembleSummary
from caretpy.serialization.declarations import Dimensions, declare_class, declare_reference
from caretpy.serialization.validation import require, require_arrays, require_instance
from caretpy.tuning.result import Train


def _validate_list(models: CaretList) -> None:
    require(isinstance(models.fits, dict) and models.fits, "`fits` must be a dict with an entry")
    for fit in models.values():
        require_instance("fits", fit, Train)
    require_arrays(models, np.int64, source_rows=(None,))


def _validate_stack(stack: CaretStack) -> None:
    require_instance("models", stack.models, CaretList)
    require_instance("ens_model", stack.ens_model, Train)


declare_class("ensemble.list", CaretList, "fits source_rows end", validate=_validate_list)
declare_class(
    "ensemble.stack", CaretStack, "models ens_model excluded_class_id end", validate=_validate_stack
)
declare_class("ensemble.summary", EnsembleSummary, "models results imp metric")
declare_class(
    "ensemble.greedy_fit",
    GreedyMSE,
    "model_weights RMSE max_iter",
    validate=lambda fit: require_instance("model_weights", fit.model_weights, pd.DataFrame),
    get_dimensions=lambda fit: Dimensions(len(fit.model_weights)),
)
declare_reference(
    "ensemble.greedy_method",
    GreedyModel,
    get_name=lambda model: model.method,
    find_instance=lambda name: GREEDY_MSE,
    describe_custom=None,
)
