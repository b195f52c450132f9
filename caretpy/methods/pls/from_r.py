"""Conversion of R's ``mvr`` and caret's ``plsda`` objects, the final models of this family."""

from typing import Any

import numpy as np

from caretpy.methods.from_r import convert_inputs
from caretpy.methods.pls.diagnostics import TrainingScores, Validation
from caretpy.methods.pls.fitted import ALGORITHM_LABELS, Mvr
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.levels import read_levels
from caretpy.rcompat.rds.named import NamedComponents
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_choice


@register_r_class("plsda")
@register_r_class("mvr")
def convert_bare_model(saved: RObject) -> Mvr:
    """Convert a bare object. If its one term is a matrix, new data must have that one's columns."""
    parts = NamedComponents.from_object(saved)
    levels = read_levels(parts["obsLevels"].values, False) if saved.inherits("plsda") else None
    if levels is None and len(parts.get_numbers("Ymeans")) > 1:
        raise ValueError("It has several responses, and caretpy's `plsr` has one.")
    names = parts["projection"].get_attribute("dimnames")[0].values
    classes = list(NamedComponents.from_object(parts["terms"])["dataClasses"].values[1:])
    if len(classes) == 1 and classes[0].startswith("nmatrix"):
        del parts["terms"]
    inputs = convert_inputs(parts, list(names), levels)
    return convert_final_model(saved, inputs.schema.names, {}, levels, {}).with_inputs(inputs)


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Mvr:
    """Convert ``fit$finalModel``. `names` are the columns after factors are expanded."""
    components = NamedComponents.from_object(saved)
    if components["probModel"].type != "NULL":
        raise ValueError('The saved pls model has probMethod = "Bayes", which caretpy lacks.')
    p, ncomp, response_count = (
        len(names),
        components.get_integer("ncomp"),
        len(levels) if levels else 1,
    )
    projection, y_loadings = (
        components.get_matrix("projection", p, ncomp),
        components.get_matrix("Yloadings", response_count, ncomp),
    )
    has_loading_weights = "loading.weights" in components
    training = _read_training_scores(components, ncomp, response_count)
    validation = _read_validation(components["validation"], ncomp, response_count)
    explained = (training.scores**2).sum(axis=0) * y_loadings**2
    return Mvr(
        method=validate_choice(components.get_string("method"), "method", list(ALGORITHM_LABELS)),
        xNames=names,
        levels=levels,
        Xmeans=components.get_matrix("Xmeans", 1, p)[0],
        Ymeans=components.get_matrix("Ymeans", 1, response_count)[0],
        scale=components.get_matrix("scale", 1, p)[0]
        if len(components.get_numbers("scale"))
        else None,
        projection=projection,
        loadings=components.get_matrix("loadings", p, ncomp),
        loading_weights=components.get_matrix("loading.weights", p, ncomp)
        if has_loading_weights
        else projection,
        Yloadings=y_loadings,
        explained_sums_of_squares=validation.error_reductions if validation else explained,
        training=training,
        validation=validation,
    )


def _read_array(
    components: NamedComponents, name: str, ncomp: int, response_count: int
) -> FloatArray:
    """Return an array by row, response and component count."""
    return components.get_numbers(name).reshape(ncomp, response_count, -1).T.copy()


def _read_training_scores(
    components: NamedComponents, ncomp: int, response_count: int
) -> TrainingScores:
    fitted, residuals = (
        _read_array(components, name, ncomp, response_count)[:, :, 0]
        for name in ("fitted.values", "residuals")
    )
    scores = components.get_matrix("scores", len(fitted), ncomp)
    return TrainingScores(scores, fitted + residuals, components.get_number("Xtotvar"))


def _read_validation(saved: RObject, ncomp: int, response_count: int) -> Validation | None:
    if not (parts := NamedComponents.from_object(saved)):
        return None
    return Validation(
        segments=[np.array(rows.values, np.int64) - 1 for rows in parts["segments"].values],
        segment_type=parts["segments"].get_attribute("type")[0],
        pred=_read_array(parts, "pred", ncomp, response_count),
        PRESS0=parts.get_numbers("PRESS0"),
        PRESS=parts.get_matrix("PRESS", response_count, ncomp),
        adj=parts.get_matrix("adj", response_count, ncomp),
    )
