"""The saved classes of lm and glm."""

import numpy as np

from caretpy.methods.linear.fitted import Glm, LinearFit, Lm
from caretpy.methods.linear.summaries import GlmSummary, LmSummary
from caretpy.serialization.declarations import Dimensions, add_fields, declare_class
from caretpy.serialization.validation import require_arrays, require_floats, require_indices


def _validate_model(model: LinearFit) -> None:
    """A fit that R trimmed has an empty `R`, and no residuals or fitted values."""
    term_count, rank = len(model.terms), len(model.pivots)
    require_arrays(model, np.int64, pivots=(rank,))
    require_indices("pivots", model.pivots, term_count)
    require_floats(
        model,
        estimates=(term_count,),
        R=(rank, rank) if model.R.size else (None, None),
        fitted_values=(None,),
        residuals=(None,),
        weights=(None,),
        offset=(None,),
    )


def _get_dimensions(model: LinearFit) -> Dimensions:
    return Dimensions(
        len(model.xNames), 2 if isinstance(model, Glm) and model.is_classification else 0
    )


declare_class(
    "lm.model",
    Lm,
    "xNames terms intercept estimates kept R fitted_values residuals df_residual weights "
    "rejected_levels inputs offset has_offset_vector",
    renamed={"kept": "pivots"},
    migrations=[
        add_fields(rejected_levels={}),
        add_fields(inputs=None),
        add_fields(offset=None, has_offset_vector=False),
    ],
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
declare_class(
    "lm.summary",
    LmSummary,
    "coefficients aliased df cov_unscaled call residuals weighted sigma r_squared adj_r_squared "
    "fstatistic omitted",
    migrations=[add_fields(omitted="")],
)
declare_class(
    "glm.model",
    Glm,
    "xNames terms intercept estimates kept R fitted_values residuals df_residual family link "
    "classifies y linear_predictors weights prior_weights deviance null_deviance aic iter "
    "converged rejected_levels inputs offset has_offset_vector",
    renamed={"kept": "pivots", "classifies": "is_classification"},
    migrations=[
        add_fields(rejected_levels={}),
        add_fields(inputs=None),
        add_fields(offset=None, has_offset_vector=False),
    ],
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
declare_class(
    "glm.summary",
    GlmSummary,
    "coefficients aliased df cov_unscaled family dispersion deviance null_deviance df_residual "
    "df_null aic iter deviance_resid omitted call",
    migrations=[add_fields(omitted="", call="NULL")],
)
