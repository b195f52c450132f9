"""The saved class of nb."""

from caretpy.methods.bayes.saved import get_dimensions, validate_model
from caretpy.methods.nb.fitted import KlarNaiveBayes
from caretpy.serialization.declarations import declare_class

declare_class(
    "nb.model",
    KlarNaiveBayes,
    "classes class_priors laplace names factors level_probabilities gaussians kernel_densities",
    validate=validate_model,
    get_dimensions=get_dimensions,
)
