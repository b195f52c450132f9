"""The saved classes of this package."""

from collections.abc import Callable

import numpy as np

from caretpy.preprocess.bagged import BagImpute
from caretpy.preprocess.boxcox import BoxCox, BoxCoxFit
from caretpy.preprocess.components import Ica, KernelPca, Pca
from caretpy.preprocess.filters import Remove
from caretpy.preprocess.fitted import PreProcess
from caretpy.preprocess.imputation import KnnImpute, MeanImpute, MedianImpute
from caretpy.preprocess.options import Options
from caretpy.preprocess.power_transforms import Exponential, InverseHyperbolicSine, YeoJohnson
from caretpy.preprocess.scaling import Center, Range, Scale, SpatialSign
from caretpy.preprocess.step import Step
from caretpy.rcompat.saved import validate_random_state
from caretpy.serialization.declarations import add_fields, declare_class
from caretpy.serialization.validation import (
    require,
    require_arrays,
    require_floats,
    require_indices,
    require_instance,
)


def _build_vector_validator(attribute: str) -> Callable[[Step], None]:
    """Return a validator for a step whose `attribute` has one float for each column."""
    return lambda step: require_floats(step, **{attribute: (len(step.columns),)})


def _validate_range(step: Range) -> None:
    require_floats(step, ranges=(2, len(step.columns)))


def _validate_box_cox(step: BoxCox) -> None:
    column_count = len(step.columns)
    require_floats(
        step, lambdas=(column_count,), skewnesses=(column_count,), summaries=(None, column_count)
    )
    require_arrays(step, np.int64, counts=(column_count,))


def _validate_knn_imputer(step: KnnImpute) -> None:
    require_floats(step, donors=(None, len(step.columns)))
    require(step.k >= 1, "`k` must be at least 1")


def _validate_bagged_imputer(step: BagImpute) -> None:
    require(step.training.names == step.columns, "`training` must have the step's `columns`")
    require(len(step.training) or not step.generator_states, "`training` must have rows")
    for state in step.generator_states.values():
        validate_random_state(state)


def _validate_standardization(step: Pca | Ica | KernelPca) -> None:
    require_floats(step, center=(len(step.columns),), scale=(len(step.columns),))


def _validate_pca(step: Pca) -> None:
    _validate_standardization(step)
    require_floats(step, rotation=(len(step.columns), None), explained_variance_ratio=(None,))


def _validate_ica(step: Ica) -> None:
    _validate_standardization(step)
    component_count = len(step.W)
    require_floats(step, K=(len(step.columns), component_count), W=(component_count,) * 2)


def _validate_kernel_pca(step: KernelPca) -> None:
    _validate_standardization(step)
    row_count, component_count = len(step.xmatrix), len(step.eig)
    require_floats(
        step,
        xmatrix=(row_count, len(step.columns)),
        kernel_column_means=(row_count,),
        pcv=(row_count, component_count),
        eig=(component_count,),
    )


def _validate_preprocessing(preprocessing: PreProcess) -> None:
    require_indices("factors", list(preprocessing.factors), len(preprocessing.names))
    for name, step in preprocessing.steps.items():
        require_instance(name, step, Step)


declare_class(
    "preprocess",
    PreProcess,
    "steps method names factors complete_rows options differences",
    migrations=[add_fields(differences=())],
    validate=_validate_preprocessing,
)
declare_class(
    "preprocess.options",
    Options,
    "thresh pcaComp na_remove k knnSummary fudge numUnique verbose freqCut uniqueCut cutoff "
    "rangeBounds n_comp alg_typ fun alpha maxit tol kernel kpar features th",
)
declare_class("preprocess.remove", Remove, "columns")
declare_class("preprocess.center", Center, "columns mean", validate=_build_vector_validator("mean"))
declare_class("preprocess.scale", Scale, "columns std", validate=_build_vector_validator("std"))
declare_class("preprocess.range", Range, "columns ranges bounds", validate=_validate_range)
declare_class("preprocess.spatial_sign", SpatialSign, "columns")
declare_class(
    "preprocess.inverse_hyperbolic_sine",
    InverseHyperbolicSine,
    "columns is_stable",
    migrations=[add_fields(is_stable=False)],
)
declare_class(
    "preprocess.yeo_johnson",
    YeoJohnson,
    "columns lambdas log_within",
    renamed={"log_within": "log_tolerance"},
    validate=_build_vector_validator("lambdas"),
)
declare_class(
    "preprocess.exponential",
    Exponential,
    "columns lambdas",
    validate=_build_vector_validator("lambdas"),
)
declare_class(
    "preprocess.box_cox",
    BoxCox,
    "columns lambdas fudge counts summaries skewnesses",
    validate=_validate_box_cox,
)
declare_class(
    "preprocess.median_imputer",
    MedianImpute,
    "columns fill",
    validate=_build_vector_validator("fill"),
)
declare_class(
    "preprocess.mean_imputer", MeanImpute, "columns fill", validate=_build_vector_validator("fill")
)
declare_class(
    "preprocess.knn_imputer", KnnImpute, "columns donors k summary", validate=_validate_knn_imputer
)
declare_class(
    "preprocess.bagged_imputer",
    BagImpute,
    "columns training starts",
    renamed={"starts": "generator_states"},
    validate=_validate_bagged_imputer,
)
declare_class(
    "preprocess.pca",
    Pca,
    "columns kept rotation shares center scale",
    renamed={"kept": "retained_columns", "shares": "explained_variance_ratio"},
    migrations=[add_fields(center=None, scale=None)],
    validate=_validate_pca,
)
declare_class(
    "preprocess.ica",
    Ica,
    "columns kept K W center scale",
    renamed={"kept": "retained_columns"},
    migrations=[add_fields(center=None, scale=None)],
    validate=_validate_ica,
)
declare_class(
    "preprocess.kernel_pca",
    KernelPca,
    "columns kept kernel kpar xmatrix mean_similarity pcv eig center scale",
    renamed={"kept": "retained_columns", "mean_similarity": "kernel_column_means"},
    migrations=[add_fields(center=None, scale=None)],
    validate=_validate_kernel_pca,
)
declare_class("box_cox_transform", BoxCoxFit, "lambda_ fudge n summary skewness")
