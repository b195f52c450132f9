"""Conversion of R's ``glmnet`` objects, whose coefficients are sparse matrices."""

from dataclasses import replace
from typing import Any

import numpy as np

from caretpy.methods.from_r import convert_inputs, deparse_call
from caretpy.methods.glmnet.cross_validation import CvGlmnet
from caretpy.methods.glmnet.fitted import Glmnet
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.named import NamedComponents, to_float_array
from caretpy.runtime.arrays import FloatArray

_FAMILIES = {"elnet": "gaussian", "lognet": "binomial", "multnet": "multinomial"}


@register_r_class("elnet")
@register_r_class("lognet")
@register_r_class("multnet")
def convert_path(saved: RObject) -> Glmnet:
    """Convert a bare ``glmnet``, whose first class names its family."""
    parts = NamedComponents.from_object(saved)
    beta = parts["beta"].values[0] if parts["beta"].type == "list" else parts["beta"]
    names = tuple(beta.attributes["Dimnames"].values[0].values)
    labels = parts.get_strings("classnames")
    levels = Levels(tuple(labels)) if labels else None
    model = convert_final_model(saved, names, {}, levels, {})
    return model.with_inputs(convert_inputs(parts, names, levels))


@register_r_class("cv.glmnet")
def convert_cross_validation(saved: RObject) -> CvGlmnet:
    parts = NamedComponents.from_object(saved)
    path = convert_path(parts["glmnet.fit"])
    lambdas, means, errors, counts = map(parts.get_numbers, ("lambda", "cvm", "cvsd", "nzero"))
    model = CvGlmnet(
        path, parts.get_string("name"), lambdas, means, errors, counts.astype(np.int64)
    )
    if "foldid" in parts:
        links = parts["fit.preval"]
        model = replace(
            model,
            fit_preval=to_float_array(links).reshape(links.get_attribute("dim"), order="F"),
            foldid=parts.get_numbers("foldid").astype(np.int64) - 1,
        )
    return model.with_inputs(replace(path.require_inputs(), call=deparse_call(parts["call"])))


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Glmnet:
    """Convert ``fit$finalModel`` of glmnet. A trimmed model gets NaN for its `dev_ratio`."""
    components = NamedComponents.from_object(saved)
    family = next((name for r_class, name in _FAMILIES.items() if saved.inherits(r_class)), None)
    if family is None or components.get_integer("offset"):
        raise ValueError(
            "The saved glmnet must be gaussian, binomial or multinomial, and have no offset."
        )
    if list(components["classnames"].values) != (levels.texts if levels else []):
        raise ValueError("The saved glmnet's classes are not those of the outcome.")
    lambdas, intercepts, deviance_ratios = map(
        components.get_numbers, ("lambda", "a0", "dev.ratio")
    )
    matrices = (
        components["beta"].values if components["beta"].type == "list" else [components["beta"]]
    )
    class_count = len(levels or ())
    matches_outcome = {
        "gaussian": class_count == 0,
        "binomial": class_count == 2,
        "multinomial": class_count > 1,
    }
    response_count = class_count if family == "multinomial" else 1
    has_valid_shape = len(matrices) == response_count and 0 < len(
        intercepts
    ) == response_count * len(lambdas)
    if not (matches_outcome[family] and has_valid_shape and (np.diff(lambdas) <= 0).all()):
        raise ValueError("The saved glmnet's lambdas and coefficients are inconsistent.")
    return Glmnet(
        family=family,
        xNames=names,
        levels=levels,
        lambda_=lambdas,
        intercepts=intercepts.reshape(-1, response_count),
        slopes=np.stack(
            [
                _read_sparse_matrix(NamedComponents.from_object(matrix), len(names), len(lambdas))
                for matrix in matrices
            ],
            axis=1,
        ),
        dev_ratio=deviance_ratios if len(deviance_ratios) == len(lambdas) else lambdas * np.nan,
        nulldev=components.get_number("nulldev"),
        npasses=components.get_integer("npasses"),
        nobs=components.get_integer("nobs"),
        lambdaOpt=float(best["lambda"]) if best else None,
    )


def _read_sparse_matrix(slots: NamedComponents, column_count: int, lambda_count: int) -> FloatArray:
    """Return the transpose of a sparse matrix, stored by compressed columns or as triplets."""
    values, rows, columns = map(slots.get_numbers, "xij")
    if "p" in slots:
        column_offsets = slots.get_numbers("p")
        columns = np.searchsorted(column_offsets, np.arange(len(values)), "right").astype(float) - 1
    has_valid_shape = slots.get_numbers("Dim").tolist() == [column_count, lambda_count]
    has_valid_shape &= len(rows) == len(columns) == len(values)
    if (
        not has_valid_shape
        or not (
            (rows >= 0) & (rows < column_count) & (columns >= 0) & (columns < lambda_count)
        ).all()
    ):
        raise ValueError("The saved glmnet's coefficients do not match its predictors.")
    dense = np.zeros((lambda_count, column_count))
    dense[columns.astype(np.int64), rows.astype(np.int64)] = values
    return dense
