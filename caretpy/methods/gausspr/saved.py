"""The saved class of the Gaussian processes."""

from caretpy.methods.gausspr.fitted import Gausspr
from caretpy.methods.svm.saved import get_dimensions, validate_functions
from caretpy.serialization.declarations import declare_class

declare_class(
    "gausspr.model",
    Gausspr,
    "expansion names kpar y_scale levels classes couples_as_kernlab fitted error cross",
    validate=validate_functions,
    get_dimensions=get_dimensions,
)
