"""The saved classes of glmnet."""

import numpy as np

from caretpy.methods.glmnet.cross_validation import CvGlmnet
from caretpy.methods.glmnet.fitted import Glmnet
from caretpy.serialization.declarations import Dimensions, add_fields, declare_class
from caretpy.serialization.validation import require, require_arrays, require_floats


def _validate_model(model: Glmnet) -> None:
    lambda_count = len(model.lambda_)
    response_count = len(model.levels or ()) if model.family == "multinomial" else 1
    require(lambda_count, "`lambda_` must not be empty")
    require_floats(
        model,
        lambda_=(lambda_count,),
        dev_ratio=(lambda_count,),
        intercepts=(lambda_count, response_count),
        slopes=(lambda_count, response_count, len(model.xNames)),
    )


def _validate_cross_validation(model: CvGlmnet) -> None:
    shape = (len(model.lambda_),)
    require(len(model.lambda_), "`lambda_` must not be empty")
    require_floats(model, lambda_=shape, cvm=shape, cvsd=shape)
    require_arrays(model, np.int64, nzero=shape)


def _get_dimensions(model: Glmnet) -> Dimensions:
    return Dimensions(len(model.xNames), len(model.levels or ()))


declare_class(
    "glmnet.model",
    Glmnet,
    "family xNames levels lambda_ intercepts slopes dev_ratio nulldev npasses nobs lambdaOpt "
    "inputs",
    migrations=[add_fields(inputs=None)],
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
declare_class(
    "glmnet.cross_validation",
    CvGlmnet,
    "glmnet_fit name lambda_ cvm cvsd nzero fit_preval foldid inputs",
    validate=_validate_cross_validation,
)
