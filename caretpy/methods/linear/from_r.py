"""R's ``lm`` and ``glm`` objects."""

from typing import Any

import numpy as np

from caretpy.inputs.tables import Predictors
from caretpy.methods.from_r import convert_inputs, label_training_rows
from caretpy.methods.linear.design import INTERCEPT, expand_predictors
from caretpy.methods.linear.fitted import Glm, Lm
from caretpy.methods.linear.kernels.families import FAMILIES, LINKS
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.named import NamedComponents
from caretpy.runtime.arrays import FloatArray


@register_r_class("lm")
@register_r_class("glm")
def convert_linear_model(saved: RObject) -> Lm | Glm:
    """Convert a bare ``lm`` or ``glm``."""
    parts = NamedComponents.from_object(saved)
    terms = parts["coefficients"].get_attribute("names")
    intercept = terms[:1] == [INTERCEPT]
    inputs = convert_inputs(parts, terms[intercept:], allows_offset=True)
    has_offset = inputs.design is not None and inputs.design.has_offset
    if "offset" in parts["call"].get_attribute("names"):
        raise ValueError("The saved model has an `offset` argument; only offset() terms are read.")
    best = {"intercept": intercept}
    model = convert_final_model(saved, inputs.schema.names, {}, None, best, has_offset)
    return model.with_inputs(label_training_rows(inputs, parts["residuals"], parts["na.action"]))


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
    has_offset_terms: bool = False,
) -> Lm | Glm:
    """Convert ``fit$finalModel``. A trimmed model still predicts, but has no summary."""
    parts, intercept = NamedComponents.from_object(saved), bool(best.get("intercept", True))
    offset = parts.get_numbers("offset")
    if len(offset) and not has_offset_terms:
        raise ValueError("The saved model has an offset that is not a term of its formula.")
    for contrast in parts["contrasts"].values if factors else ():  # a formula has applied its own
        if list(contrast.values) not in (["contr.treatment"], ["contr.poly"]):
            raise ValueError("The saved model does not use R's default contrasts.")
    columns = expand_predictors(
        Predictors(np.empty((0, len(names))), names, factors), intercept
    ).names
    terms = (INTERCEPT, *columns) if intercept else columns
    coefficients = parts.get_numbers("coefficients")
    if len(coefficients) != len(terms):
        raise ValueError(f"The saved model has {len(coefficients)} coefficients, not {len(terms)}.")
    pivots = np.flatnonzero(~np.isnan(coefficients))
    common: dict[str, Any] = {
        "xNames": names,
        "terms": terms,
        "intercept": intercept,
        "estimates": np.nan_to_num(coefficients),
        "pivots": pivots,
        "offset": offset if has_offset_terms else None,
        "R": _read_r_factor(NamedComponents.from_object(parts["qr"]), len(pivots), len(terms)),
        "fitted_values": parts.get_numbers("fitted.values"),
        "residuals": parts.get_numbers("residuals"),
        "df_residual": parts.get_integer("df.residual"),
    }
    weights = parts.get_numbers("weights")
    if not saved.inherits("glm"):
        return Lm(**common, weights=weights if len(weights) else None)
    family, link = _read_family(NamedComponents.from_object(parts["family"]))
    return Glm(
        **common,
        family=family,
        link=link,
        is_classification=levels is not None,
        y=parts.get_numbers("y"),
        linear_predictors=parts.get_numbers("linear.predictors"),
        weights=weights,
        prior_weights=parts.get_numbers("prior.weights"),
        deviance=parts.get_number("deviance"),
        null_deviance=parts.get_number("null.deviance"),
        aic=parts.get_number("aic"),
        iter=parts.get_integer("iter"),
        converged=bool(parts.get_integer("converged")),
    )


def _read_r_factor(qr: NamedComponents, rank: int, term_count: int) -> FloatArray:
    """Return the leading `rank` × `rank` block of the R factor; aliased columns come after it."""
    packed = qr.get_numbers("qr")
    if not len(packed):
        return np.empty((0, 0))
    if len(packed) % term_count or len(packed) < rank * term_count:
        raise ValueError("The saved model's QR decomposition does not match its coefficients.")
    return np.triu(packed.reshape(term_count, -1).T[:rank, :rank])


def _read_family(parts: NamedComponents) -> tuple[str, str]:
    family, link = (str(next(iter(parts[name].values), None)) for name in ("family", "link"))
    if family not in FAMILIES or link not in LINKS:
        raise ValueError(f"caretpy lacks the saved glm's family {family!r} with link {link!r}.")
    return family, link
