"""The steps by name. They run in the order of this file, regardless of the order requested."""

from collections.abc import Callable

from caretpy.inputs.tables import Predictors
from caretpy.preprocess import (
    boxcox,
    components,
    correlation,
    filters,
    imputation,
    power_transforms,
    scaling,
)
from caretpy.preprocess.bagged import fit_bagged_imputer
from caretpy.preprocess.step import Columns, StepContext, StepFitter

FILTERS: dict[str, Callable[[Predictors, StepContext], Columns]] = {
    "zv": filters.find_zero_variance,
    "nzv": filters.find_near_zero_variance,
    "conditionalX": filters.find_constant_within_class,
    "corr": correlation.find_correlated,
}
"""Each returns the names of the columns to remove."""

COLUMN_TRANSFORMS: dict[str, StepFitter] = {
    "invHyperbolicSine": power_transforms.fit_inverse_hyperbolic_sine,
    "BoxCox": boxcox.fit_box_cox,
    "YeoJohnson": power_transforms.fit_yeo_johnson,
    "expoTrans": power_transforms.fit_exponential,
    "center": scaling.fit_center,
    "scale": scaling.fit_scale,
    "range": scaling.fit_range,
}
"""Each is fitted on the output of the previous one."""

IMPUTERS: dict[str, StepFitter] = {
    "knnImpute": imputation.fit_knn_imputer,
    "bagImpute": fit_bagged_imputer,
    "medianImpute": imputation.fit_median_imputer,
    "meanImpute": imputation.fit_mean_imputer,
}
"""All are fitted on the transformed rows, before any value is imputed."""

PROJECTIONS: dict[str, StepFitter] = {
    "pca": components.fit_pca,
    "ica": components.fit_ica,
    "kpca": components.fit_kernel_pca,
}
"""All are fitted on the imputed rows. The spatial sign comes last."""

WILDCARDS = {"_PC_": "pca", "_IC_": "ica", "_kPC_": "kpca"}
"""Among the columns of "spatialSign", these stand for the components that a step outputs."""

STEP_NAMES = (
    *(*FILTERS, *COLUMN_TRANSFORMS, *IMPUTERS, *PROJECTIONS),
    *("spatialSign", "ignore", "keep", "remove"),
)
