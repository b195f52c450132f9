"""The saved results of R's statistical functions."""

from caretpy.rcompat.density import Density
from caretpy.rcompat.inference import TTest
from caretpy.serialization.declarations import declare_class

declare_class("density", Density, "x y bw n")
declare_class(
    "t_test",
    TTest,
    "statistic parameter p_value conf_int conf_level estimate null_value stderr alternative "
    "method data_name",
)
