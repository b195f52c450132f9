"""The saved classes of `prcomp`."""

from caretpy.analysis.pca.fitted import Prcomp, PrcompSummary
from caretpy.serialization.declarations import Dimensions, declare_class
from caretpy.serialization.validation import require_floats


def _validate_model(model: Prcomp) -> None:
    column_count = len(model.names)
    require_floats(
        model,
        sdev=(None,),
        axes=(column_count, None),
        offsets=(column_count,),
        divisors=(column_count,),
    )
    require_floats(model, scores=(None, model.axes.shape[1]))


declare_class(
    "prcomp.model",
    Prcomp,
    "names sdev axes offsets divisors scores inputs",
    validate=_validate_model,
    get_dimensions=lambda model: Dimensions(len(model.names)),
)
declare_class("prcomp.summary", PrcompSummary, "importance component_count")
