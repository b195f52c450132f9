"""The saved classes of the PLS algorithms and pcr."""

from caretpy.methods.pls.diagnostics import TrainingScores, Validation
from caretpy.methods.pls.fitted import Mvr
from caretpy.serialization.declarations import Dimensions, add_fields, declare_class
from caretpy.serialization.validation import require, require_floats


def _validate_model(model: Mvr) -> None:
    feature_count, (response_count, component_count) = len(model.xNames), model.Yloadings.shape
    require(
        response_count == max(len(model.levels or ()), 1), "`Yloadings` must have each response"
    )
    require_floats(
        model,
        Xmeans=(feature_count,),
        scale=(feature_count,),
        Ymeans=(response_count,),
        projection=(feature_count, component_count),
        loadings=(feature_count, component_count),
        loading_weights=(feature_count, component_count),
        Yloadings=(response_count, component_count),
        explained_sums_of_squares=(response_count, component_count),
    )
    if model.training is not None:
        require_floats(model.training, scores=(None, component_count))
        require_floats(model.training, targets=(len(model.training.scores), response_count))
    if model.validation is not None:
        shape = response_count, component_count
        require_floats(
            model.validation, pred=(None, *shape), PRESS0=shape[:1], PRESS=shape, adj=shape
        )


def _get_dimensions(model: Mvr) -> Dimensions:
    return Dimensions(len(model.xNames), len(model.levels or ()))


declare_class(
    "pls.model",
    Mvr,
    "method xNames levels Xmeans Ymeans scale projection loadings loading_weights Yloadings "
    "explained training validation inputs",
    migrations=[add_fields(training=None, validation=None, inputs=None)],
    renamed={"explained": "explained_sums_of_squares"},
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
declare_class("pls.training_scores", TrainingScores, "scores targets Xtotvar")
declare_class("pls.validation", Validation, "segments segment_type pred PRESS0 PRESS adj")
