"""The saved results of `classDist` and `expoTrans`."""

from caretpy.preprocess.class_distances import ClassDistances
from caretpy.preprocess.exponential import ExponentialFit
from caretpy.serialization.declarations import declare_class
from caretpy.serialization.validation import require_floats


def _validate_class_distances(fit: ClassDistances) -> None:
    dimension = fit.p if fit.pca is None else fit.pca.component_count
    shape = len(fit.classes), dimension
    require_floats(fit, centroids=shape, precisions=(*shape, dimension))


declare_class(
    "class_distances",
    ClassDistances,
    "names classes cuts n pca centroids precisions call",
    validate=_validate_class_distances,
)
declare_class("exponential_transform", ExponentialFit, "lambda_ est summary skewness differences")
