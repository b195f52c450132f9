"""The saved result of `dummyVars`, in its own module because it imports the formula parser."""

from caretpy.preprocess.dummies import DummyVars
from caretpy.serialization.declarations import declare_class

declare_class("dummy_variables", DummyVars, "design form vars lvls sep levelsOnly fullRank")
