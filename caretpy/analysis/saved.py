"""The saved classes of this package."""

from caretpy.analysis.comparing import Resamples, ResamplesSummary
from caretpy.analysis.differences import Differences, DifferencesSummary
from caretpy.analysis.gains import Lift
from caretpy.analysis.importance import VarImp
from caretpy.analysis.reliability import Calibration
from caretpy.serialization.declarations import add_fields, declare_class

declare_class("resamples", Resamples, "values models metrics timings methods")
declare_class("resamples.summary", ResamplesSummary, "values statistics models metrics methods")
declare_class(
    "resample_differences", Differences, "difs confLevel adjustment statistics models metric"
)
declare_class("resample_differences.summary", DifferencesSummary, "adjustment table numbers")
declare_class("lift", Lift, "data class_ probNames pct formula")
declare_class("calibration", Calibration, "data cuts class_ probNames formula")
declare_class(
    "variable_importance",
    VarImp,
    "importance model calledFrom stream differences is_signed",
    migrations=[add_fields(differences=()), add_fields(is_signed=False)],
)
