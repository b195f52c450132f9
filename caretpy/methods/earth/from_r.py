"""R's ``earth``, ``fda`` and ``bagEarth`` objects."""

import warnings
from typing import Any

import numpy as np

from caretpy.methods.earth.bagging import BagEarth
from caretpy.methods.earth.fda import Discriminant, Fda, compute_scaling
from caretpy.methods.earth.fitted import GLM_STATISTICS, Earth
from caretpy.methods.from_r import convert_inputs
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject, to_python
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.named import NamedComponents


@register_r_class("earth")
def convert_earth(saved: RObject) -> Earth:
    """Convert a bare ``earth``. Its ``levels`` may be text, numbers or logical values."""
    parts = NamedComponents.from_object(saved)
    labels = tuple(np.asarray(to_python(parts["levels"])).tolist()) if "levels" in parts else ()
    inputs = convert_inputs(
        parts, _read_dimnames(parts["dirs"])[1], Levels(labels) if labels else None
    )
    return _read_earth(parts, inputs.schema.names).with_inputs(inputs)


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Earth | Fda | BagEarth:
    """Convert ``fit$finalModel``."""
    parts = NamedComponents.from_object(saved)
    if saved.inherits("fda") and levels is not None:
        return _read_fda(parts, names, levels)
    if not saved.inherits("bagEarth"):
        return _read_task_model(saved, names, levels)
    if "summary" in parts["call"].get_attribute("names"):
        raise ValueError("The saved bagEarth has its own `summary`; caretpy has only the mean.")
    models = [_read_task_model(member, names, levels) for member in parts["fit"].values]
    swaps_classes = levels is not None and len(levels) == 2
    if swaps_classes:
        warnings.warn(
            "caret's bagEarth swaps the probabilities of two classes, and this model predicts as "
            "it does in R. Train it again with caretpy for correct predictions.",
            stacklevel=2,
        )
    return BagEarth(models, swaps_classes)


def _read_task_model(saved: RObject, names: tuple[Any, ...], levels: Levels | None) -> Earth:
    model = _read_earth(NamedComponents.from_object(saved), names)
    if (model.glm_estimates is None) != (levels is None):
        raise ValueError("caretpy supports earth's `glm` for classification, and only for that.")
    return model


def _read_dimnames(matrix: RObject) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(map(str, labels.values)) for labels in matrix.attributes["dimnames"].values)


def _read_earth(parts: NamedComponents, names: tuple[Any, ...]) -> Earth:
    if len(parts.get_numbers("offset")):
        raise ValueError("The saved model has an offset, which caretpy does not support.")
    term_names = _read_dimnames(parts["dirs"])[0]
    response_names = _read_dimnames(parts["coefficients"])[1]
    selected_terms = parts.get_numbers("selected.terms").astype(np.int64) - 1
    term_count, response_count = len(term_names), len(response_names)
    size_count = len(parts.get_numbers("rss.per.subset"))
    members = parts.get_matrix("prune.terms", size_count, size_count)
    row_count = len(parts.get_numbers("residuals")) // response_count
    weights, nprune = parts.get_numbers("weights"), parts.get_numbers("nprune")
    return Earth(
        xNames=names,
        response_names=response_names,
        term_names=term_names,
        dirs=parts.get_matrix("dirs", term_count, len(names)).astype(np.int64),
        cuts=parts.get_matrix("cuts", term_count, len(names)),
        selected_terms=selected_terms,
        subsets=np.array([np.isin(np.arange(1, term_count + 1), row) for row in members]),
        rss_per_subset=parts.get_numbers("rss.per.subset"),
        gcv_per_subset=parts.get_numbers("gcv.per.subset"),
        estimates=parts.get_matrix("coefficients", len(selected_terms), response_count).T.copy(),
        fitted_values=parts.get_matrix("fitted.values", row_count, response_count)
        if len(parts.get_numbers("fitted.values"))
        else np.full((row_count, response_count), np.nan),  # fda discards large fitted values
        residuals=parts.get_matrix("residuals", row_count, response_count),
        weights=weights if len(weights) else None,
        rss=parts.get_number("rss"),
        gcv=parts.get_number("gcv"),
        pmethod=parts.get_string("pmethod"),
        nprune=parts.get_integer("nprune") if len(nprune) else None,
        penalty=parts.get_number("penalty"),
        nk=parts.get_integer("nk"),
        thresh=parts.get_number("thresh"),
        termcond=parts.get_integer("termcond"),
        **_read_glm(parts, len(selected_terms), response_count),
    )


def _read_glm(parts: NamedComponents, term_count: int, response_count: int) -> dict[str, Any]:
    if not len(parts["glm.list"].values):
        return {"glm_estimates": None, "glm_statistics": None, "glm_maxit": 0}
    glm = NamedComponents.from_object(parts["glm.list"].values[0])
    family = NamedComponents.from_object(glm["family"])
    name, link = family.get_string("family"), family.get_string("link")
    if (name, link) != ("binomial", "logit"):
        raise ValueError(f"caretpy lacks earth's glm of family {name!r} with link {link!r}.")
    return {
        "glm_estimates": parts.get_matrix("glm.coefficients", term_count, response_count).T.copy(),
        "glm_statistics": parts.get_matrix("glm.stats", response_count, len(GLM_STATISTICS)),
        "glm_maxit": NamedComponents.from_object(glm["control"]).get_integer("maxit"),
    }


def _read_fda(parts: NamedComponents, names: tuple[Any, ...], levels: Levels) -> Fda:
    dimension, eigenvalues = parts.get_integer("dimension"), parts.get_numbers("values")
    if not dimension:
        raise ValueError("The saved fda model has no discriminant, so R cannot predict with it.")
    labels = _read_dimnames(parts["means"])[0]
    rotation = parts.get_matrix("theta.mod", len(eigenvalues), dimension)
    discriminant = Discriminant(
        scaling=compute_scaling(rotation, eigenvalues),
        means=parts.get_matrix("means", len(labels), dimension),
        prior=parts.get_numbers("prior"),
        classes=np.array([levels.texts.index(label) for label in labels], np.int64),
        level_count=len(levels),
    )
    confusion = parts.get_matrix("confusion", len(labels), len(labels))
    model = _read_earth(NamedComponents.from_object(parts["fit"]), names)
    return Fda(model, discriminant, eigenvalues, float(1 - confusion.trace() / confusion.sum()))
