"""The saved classes that only fits from R hold."""

from caretpy.r_import.final_model import UnreadMethod, UnreadSteps
from caretpy.rcompat.rds.levels import LevelsWithNA
from caretpy.rcompat.saved import validate_levels
from caretpy.serialization.declarations import declare_class

declare_class("r.unread_method", UnreadMethod, "method label labels has_importance")
declare_class("r.unread_preprocessing", UnreadSteps, "method")
declare_class(
    "r.levels_with_na", LevelsWithNA, "labels ordered from_text", validate=validate_levels
)
