"""Conversion of R's ``C5.0`` object, which holds its schema and its model as text."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from caretpy.methods.c50.control import C5_0Control
from caretpy.methods.c50.encoding import Encoding
from caretpy.methods.c50.fitted import C50
from caretpy.methods.c50.model_text import ModelParser, unescape
from caretpy.methods.from_r import convert_inputs
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import MISSING, Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.named import NamedComponents
from caretpy.runtime.arrays import FloatArray

_DECLARATION = re.compile(r"^((?:[^\\:|\n]|\\.)+): (\[ordered\])?(.*)\.$", re.MULTILINE)
_FIELD = re.compile(r"(?:[^,\\]|\\.)+")
_USAGE_LINE = re.compile(r"^\t *([\d.]+)%\t(.*)$", re.MULTILINE)


class _Declaration(NamedTuple):
    """A variable of the schema, as C50 read it. A numeric one has no `levels`."""

    name: str
    levels: Levels | None


def _read_schema(parts: NamedComponents) -> list[_Declaration]:
    """Return the outcome, then the predictors, then any case weight."""
    return [
        _Declaration(
            unescape(name),
            None
            if values == "continuous"
            else Levels(tuple(map(unescape, _FIELD.findall(values))), bool(ordered)),
        )
        for name, ordered, values in _DECLARATION.findall(parts.get_string("names"))
    ]


@register_r_class("C5.0")
def convert_bare_model(saved: RObject) -> C50:
    """Convert a result of ``C50::C5.0``."""
    parts = NamedComponents.from_object(saved)
    names, classes = parts.get_strings("predictors"), Levels(tuple(parts.get_strings("levels")))
    column_levels = {
        name: declaration.levels
        for name, declaration in zip(names, _read_schema(parts)[1:], strict=False)
        if declaration.levels
    }
    parts["terms"] = parts["Terms"]
    inputs = convert_inputs(parts, names, classes, "kept", column_levels)
    schema = inputs.schema
    return convert_final_model(saved, schema.names, schema.factors, classes, {}).with_inputs(inputs)


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> C50:
    """Convert ``fit$finalModel``. A trimmed model predicts, but has no summary and no usage."""
    try:
        if levels is None:
            raise ValueError("its outcome is not a factor")
        return _convert_model(NamedComponents.from_object(saved), names, factors, levels)
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"The saved C5.0 model cannot be read: {error}") from error


def _convert_model(
    parts: NamedComponents, names: tuple[Any, ...], factors: dict[int, Levels], classes: Levels
) -> C50:
    has_weights = bool(parts.get_integer("caseWeights")) if "caseWeights" in parts else False
    outcome, *features = _read_schema(parts)
    features = features[: len(features) - has_weights]
    if len(features) != len(names) or not outcome.levels or len(outcome.levels) != len(classes):
        raise ValueError("its predictors or its classes differ from those of the data")
    encoding = Encoding(names, factors, classes, _match_levels(features, factors))
    feature_texts = [feature.name for feature in features]
    text = parts.get_string("tree") or parts.get_string("rules")
    parser = ModelParser(text, encoding, feature_texts, outcome.levels.texts)
    output = "".join(parts.get_strings("output"))
    usage_lines = _USAGE_LINE.findall(output.rpartition("Attribute usage:")[2])
    control = NamedComponents.from_object(parts["control"])
    row_count, column_count = map(int, parts.get_numbers("dims"))
    return C50(
        members=tuple(parser.parse(has_rules=not parts.get_string("tree"))),
        encoding=encoding,
        requested_trials=int(parts.get_numbers("trials")[0]),
        control=C5_0Control(**{name: _read_scalar(value) for name, value in control.items()}),
        cost_values=_read_costs(parts, classes),
        dims=(row_count, column_count),
        caseWeights=has_weights,
        usage={feature_texts.index(unescape(name)): float(value) for value, name in usage_lines},
        text=text,
        output=output,
        call="C5.0.default(x = x, y = y)",
    )


def _read_scalar(saved: RObject) -> Any:
    value = np.asarray(saved.values[0]).item()
    return bool(value) if saved.type == "logical" else value


def _match_levels(
    features: Sequence[_Declaration], factors: dict[int, Levels]
) -> dict[int, tuple[int, ...]]:
    declared_levels = {}
    for j, (name, levels) in enumerate(features):
        if (j in factors) != (levels is not None):
            raise ValueError(f"the column {name!r} has another type than in the data")
        if levels is not None:
            indices = {"NA": MISSING} | {unescape(t): i for i, t in enumerate(factors[j].texts)}
            declared_levels[j] = tuple(indices[text] for text in levels.texts)
    return declared_levels


def _read_costs(parts: NamedComponents, classes: Levels) -> FloatArray | None:
    """Return the costs in the order of `classes`. C50 labels the rows with the column names."""
    if not parts.get_string("cost"):
        return None
    matrix = parts.get_matrix("costMatrix", len(classes), len(classes))
    labels = list(parts["costMatrix"].get_attribute("dimnames")[1].values)
    order = [labels.index(text) for text in classes.texts]
    return matrix[np.ix_(order, order)]
