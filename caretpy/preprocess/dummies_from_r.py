"""Conversion of a ``dummyVars`` object saved by R."""

from dataclasses import replace

from caretpy.inputs.formula import Coding
from caretpy.inputs.formula.from_r import convert_terms, deparse_r_code
from caretpy.preprocess.dummies import LEVELS_OF_NEWDATA, DummyVars
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.levels import read_levels
from caretpy.rcompat.rds.named import NamedComponents


@register_r_class("dummyVars")
def convert_dummy_vars(saved: RObject) -> DummyVars:
    """R saves the levels of factor columns only, and finds any others in the new data."""
    parts = NamedComponents.from_object(saved)
    levels = {
        name: read_levels(labels.values)
        for name, labels in NamedComponents.from_object(parts["lvls"]).items()
    }
    variables = NamedComponents.from_object(parts["terms"])["dataClasses"].get_attribute("names")
    design = convert_terms(parts, dict.fromkeys(variables, LEVELS_OF_NEWDATA) | levels)
    sep = next(iter(parts.get_strings("sep")), None)
    levels_only, full_rank = (bool(parts.get_integer(name)) for name in ("levelsOnly", "fullRank"))
    return DummyVars(
        replace(design, coding=Coding(not full_rank, sep or "", levels_only)),
        deparse_r_code(parts["form"]),
        parts.get_strings("vars"),
        {name: list(each.labels) for name, each in levels.items()},
        sep,
        levels_only,
        full_rank,
    )
