"""The saved classes of this package."""

from caretpy.analysis.roc.comparison import RocTest
from caretpy.analysis.roc.curve import Roc
from caretpy.analysis.roc.intervals import AreaInterval, CoordinateIntervals
from caretpy.analysis.roc.multiclass import MulticlassRoc
from caretpy.analysis.roc.points import AreaSettings
from caretpy.analysis.roc.sampling import Bootstrap
from caretpy.serialization.declarations import declare_class
from caretpy.serialization.validation import require_floats

declare_class(
    "roc.curve",
    Roc,
    "codes scores levels direction percent area_settings names call ci",
    validate=lambda curve: require_floats(curve, scores=(len(curve.codes),)),
)
declare_class("roc.area_settings", AreaSettings, "limits focus is_corrected")
declare_class("roc.bootstrap", Bootstrap, "count is_stratified")
declare_class("roc.area_interval", AreaInterval, "values conf_level percent bootstrap")
declare_class(
    "roc.coordinate_intervals",
    CoordinateIntervals,
    "tables x input conf_level bootstrap roc is_band",
)
declare_class("roc.multiclass", MulticlassRoc, "curves levels is_multivariate names call")
declare_class(
    "roc.test",
    RocTest,
    "statistic parameter p_value conf_int conf_level estimate quantity alternative method "
    "data_names roc1 roc2",
)
