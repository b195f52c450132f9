"""Convert the ``terms`` of a fit saved by R to a `Design`. Calls are deparsed, never run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.formula import Coding, Design, Numbering, Polynomials, Scaling
from caretpy.inputs.formula.evaluation import FittedTerm, count_columns, is_cbind, read_call
from caretpy.inputs.formula.syntax import MAX_DEPTH, Call, deparse, format_variable, parse_formula
from caretpy.rcompat.factors import LOGICAL, Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.levels import read_levels
from caretpy.rcompat.rds.named import NamedComponents

MAX_FORMULA_LENGTH = 10_000_000  # characters

_OPERATORS = {*"~+-*/^:<>&|!", "<=", ">=", "==", "!=", "%in%", "%%", "%/%"}
_DEFAULT_CONTRASTS = {False: ["contr.treatment"], True: ["contr.poly"]}


def convert_design(fit: NamedComponents, column_levels: Mapping[str, Levels]) -> Design:
    """Return the design of `fit`. Raise ValueError if its columns differ from ``coefnames``.

    `column_levels` holds the levels of the formula's input factors, if R saved them.
    """
    design = convert_terms(fit, column_levels)
    if strip_backticks(design.names) != strip_backticks(fit.get_strings("coefnames")):
        raise ValueError("Its formula produces columns that differ from its `coefnames`.")
    return design


def convert_terms(fit: NamedComponents, column_levels: Mapping[str, Levels]) -> Design:
    """Return the design for the components ``terms``, ``xlevels`` and ``contrasts`` of `fit`."""
    terms, levels = (
        NamedComponents.from_object(fit["terms"]),
        NamedComponents.from_object(fit["xlevels"]),
    )
    contrasts, classes = NamedComponents.from_object(fit["contrasts"]), terms["dataClasses"]
    response_name = (
        next(iter(classes.get_attribute("names")), None) if len(fit["terms"].values) == 3 else None
    )
    fitted_terms: dict[str, FittedTerm] = {}
    custom_contrasts = {}
    variables = terms["variables"].values[1:], terms["predvars"].values[1:]
    for expression, prediction_call, name, data_class in zip(
        *variables, classes.get_attribute("names"), classes.values, strict=False
    ):
        variable = parse_formula(f"~ {deparse_r_code(expression)}").right
        if name == response_name and is_cbind(variable):
            continue  # a binomial outcome, which prediction does not evaluate
        if data_class == "logical":
            fitted_terms[format_variable(variable)] = LOGICAL
        elif name in levels:
            fitted_terms[format_variable(variable)] = read_levels(
                levels[name].values, data_class == "ordered"
            )
        elif data_class in ("factor", "ordered", "character") and name in column_levels:
            fitted_terms[format_variable(variable)] = replace(
                column_levels[name], ordered=data_class == "ordered"
            )
        elif isinstance(variable, Call) and (
            fitted_term := _read_fitted_term(variable, prediction_call, column_levels)
        ):
            fitted_terms[format_variable(variable)] = fitted_term
        if (
            name in contrasts
            and list(contrasts[name].values) != _DEFAULT_CONTRASTS[data_class == "ordered"]
        ):
            custom_contrasts[format_variable(variable)] = _convert_contrasts(contrasts[name])
    design = Design.from_fitted_terms(deparse_r_code(fit["terms"]), fitted_terms)
    return replace(design, coding=Coding.from_contrasts(custom_contrasts))


def _convert_contrasts(saved: RObject) -> Any:
    """Return the name of a contrast function, or a matrix with its column names, if any."""
    if saved.type == "character":
        return saved.values[0]
    matrix = np.reshape(saved.values, saved.get_attribute("dim"), order="F")
    names = saved.get_attribute("dimnames")
    return pd.DataFrame(matrix, columns=list(names[1].values) or None) if names else matrix


def strip_backticks(names: Any) -> list[str]:
    """Return `names` without the backticks with which R quotes non-syntactic names."""
    return [name.replace("`", "").replace("\\", "") for name in names]


def _read_fitted_term(
    call: Call, prediction_call: RObject, column_levels: Mapping[str, Levels]
) -> FittedTerm | None:
    """Return the fitted state of `call`, which R stores as arguments of `prediction_call`."""
    argument, options = read_call(call)
    fitted_arguments = NamedComponents(
        zip(prediction_call.get_attribute("names"), prediction_call.values, strict=False)
    )
    if call.function == "poly" and not options["raw"]:
        coefs, degree = NamedComponents.from_object(fitted_arguments["coefs"]), count_columns(call)
        alpha, norm2 = (
            coefs.get_matrix("alpha", 1, degree),
            coefs.get_matrix("norm2", 1, degree + 2),
        )
        if not (norm2 > 0).all():
            raise ValueError(f"The coefficients of {deparse(call)} are damaged.")
        return Polynomials(tuple(alpha[0].tolist()), tuple(norm2[0].tolist()))
    if call.function == "scale":
        return Scaling(
            **{
                key: fitted_arguments.get_number(key)
                for key in options
                if options[key] is not False
            }
        )
    if call.function == "as.numeric" and isinstance(argument, str) and argument in column_levels:
        return Numbering(column_levels[argument])
    return None


def deparse_r_code(code: RObject) -> str:
    """Return R code as text that `parse_formula` reads."""
    fragments, length = [], 0
    for fragment in _deparse_expression(code, 0):
        fragments.append(fragment)
        if (length := length + len(fragment)) > MAX_FORMULA_LENGTH:
            raise ValueError(f"Its formula is longer than {MAX_FORMULA_LENGTH:,} characters.")
    return "".join(fragments)


def _deparse_expression(code: RObject, depth: int) -> Iterator[str]:
    """Yield the source of `code`. Left operands are iterated, since long sums nest deeply."""
    if depth > MAX_DEPTH:
        raise ValueError(f"Its formula is nested more than {MAX_DEPTH} deep.")
    right_operands = []
    while _get_function_name(code) in _OPERATORS and len(code.values) == 3:
        right_operands.append((_get_function_name(code), code.values[2]))
        code = code.values[1]
    yield from _deparse_call(code, depth + 1) if code.type == "language" else [_deparse_atom(code)]
    for operator, right in reversed(right_operands):
        yield f" {operator} "
        yield from _deparse_expression(right, depth + 1)


def _get_function_name(code: RObject) -> str | None:
    is_named = code.type == "language" and code.values[0].type == "symbol"
    return code.values[0].values[0] if is_named else None


def _deparse_call(code: RObject, depth: int) -> Iterator[str]:
    function, arguments = _get_function_name(code), code.values[1:]
    if function is None:
        name = "".join(_deparse_expression(code.values[0].values[-1], depth))
        raise ValueError(f"Its formula calls {name} through a package, as with `::`.")
    is_unary_operator = function in _OPERATORS
    yield function if is_unary_operator or function == "(" else f"{deparse(function)}("
    keywords = code.get_attribute("names")[1:] or [""] * len(arguments)
    for index, (keyword, argument) in enumerate(zip(keywords, arguments, strict=False)):
        yield ", " * (index > 0) + (keyword and f"{deparse(keyword)} = ")
        yield from _deparse_expression(argument, depth)
    yield ")" * (not is_unary_operator)


def _deparse_atom(code: RObject) -> str:
    match code.type, list(code.values[:2]):
        case "symbol", [name]:
            return deparse(name)
        case "character", [str(text)]:
            return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
        case "logical", [0 | 1 as truth]:
            return "TRUE" if truth else "FALSE"
        case "integer" | "double", [number] if abs(number) < float("inf"):
            return repr(float(number))
    raise ValueError(f"Its formula holds a value of the type {code.type}, which cannot be read.")
