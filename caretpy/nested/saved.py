"""The saved classes of this package."""

from caretpy.nested.result import NestedTrain
from caretpy.nested.study_result import NestedStudy
from caretpy.nested.workflow import InnerTuningResult
from caretpy.serialization.declarations import add_fields, declare_class

declare_class(
    "nested.result",
    NestedTrain,
    "method levels metric maximize perfNames resample pred tuning innerScores estimate repeats "
    "pooled confusion importances finalModel failures control start given checksum versions "
    "differences starts",
    migrations=[add_fields(starts=None)],
)
declare_class("nested.study", NestedStudy, "fits scrambled")
declare_class(
    "nested.inner_result", InnerTuningResult, "bestTune results score importance variables fit"
)
