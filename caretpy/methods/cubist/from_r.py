"""Conversion of R's ``cubist`` object, which holds its schema, rows and model as text."""

import re
from typing import Any

import numpy as np

from caretpy.methods.cubist.control import cubistControl
from caretpy.methods.cubist.encoding import UNUSED_LEVEL, Encoding
from caretpy.methods.cubist.fitted import Cubist
from caretpy.methods.cubist.model_text import PROPERTY, split_strings
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.named import NamedComponents
from caretpy.runtime.arrays import FloatArray

_FIELD = re.compile(r"(?:[^,\\]|\\.)+")
_ORDERED_PREFIX = "[ordered]"


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Cubist:
    """Convert ``fit$finalModel``, or raise ValueError if its fields are inconsistent."""
    try:
        if levels is not None:
            raise ValueError("its outcome is not numeric")
        fitted = _convert_model(NamedComponents.from_object(saved), names, factors)
        if fitted.committees != best["committees"]:
            raise ValueError(f"it has {fitted.committees} committees, not {best['committees']}")
    except (IndexError, KeyError, ValueError) as error:
        raise ValueError(f"The saved cubist model cannot be read: {error}") from error
    return fitted


def _convert_model(
    fields: NamedComponents, names: tuple[Any, ...], factors: dict[int, Levels]
) -> Cubist:
    declarations = _read_declarations(fields.get_string("names"), len(names))
    level_texts, level_codes = {}, {}
    for column, declaration in enumerate(declarations):
        if (column in factors) == (declaration == "continuous"):
            raise ValueError(f"the column {names[column]!r} has another type than in the data")
        if column in factors:
            level_texts[column] = _split_fields(declaration.removeprefix(_ORDERED_PREFIX))
            code_by_text = {"NA": UNUSED_LEVEL} | {
                " ".join(text.split()): code for code, text in enumerate(factors[column].texts)
            }
            level_codes[column] = tuple(code_by_text[text] for text in level_texts[column])
    ordered_columns = tuple(j for j in factors if declarations[j].startswith(_ORDERED_PREFIX))
    encoding = Encoding(len(names), level_codes, ordered_columns)
    table = _read_rows(fields.get_string("data"), level_texts, encoding)

    saved_control, control = NamedComponents.from_object(fields["control"]), cubistControl()
    control |= {name: saved_control[name].values[0] for name in control if name in saved_control}
    output = fields.get_string("output")
    has_control = "control" in fields["call"].get_attribute("names")
    dots = ", control = ..1" if has_control else ""
    return Cubist(
        model=_substitute_aliases(fields.get_string("model"), level_texts, len(names)),
        maxd=fields.get_number("maxd"),
        encoding=encoding,
        x=np.ascontiguousarray(table[:, 1:]),
        y=table[:, 0].copy(),
        var_names=names,
        var_levels=factors,
        control={name: np.asarray(value).item() for name, value in control.items()},
        call=f"cubist.default(x = x, y = y, committees = param$committees{dots})",
        output=output,
        omits_last_usage=_is_last_usage_omitted(fields),
    )


def _is_last_usage_omitted(fields: NamedComponents) -> bool:
    """Whether R's usage table has fewer non-zero rows than its report lists."""
    usage = NamedComponents.from_object(fields["usage"])
    used_count = np.count_nonzero(usage.get_numbers("Conditions") + usage.get_numbers("Model"))
    usage_lines = fields.get_string("output").rpartition("Attribute usage")[2].splitlines()
    return bool(used_count < sum("%" in line for line in usage_lines))


def _split_fields(line: str) -> list[str]:
    """Split at the unescaped commas, and collapse white space as the core does."""
    return [" ".join(re.sub(r"\\(.)", r"\1", field).split()) for field in _FIELD.findall(line)]


def _read_declarations(schema: str, column_count: int) -> list[str]:
    """Return each predictor's type. The target's name and its declaration precede them."""
    lines = [line for line in schema.splitlines() if line and not line.startswith("|")][2:]
    if len(lines) != column_count:
        raise ValueError(f"it has {len(lines)} predictors, not {column_count}")
    return [re.split(r"(?<!\\): ", line, maxsplit=1)[1].removesuffix(".") for line in lines]


def _read_rows(text: str, level_texts: dict[int, list[str]], encoding: Encoding) -> FloatArray:
    """Return the outcome followed by the predictors."""
    table = np.array([_split_fields(line) for line in text.splitlines()], object)
    if table.ndim != 2 or table.shape[1] != encoding.column_count + 1:
        raise ValueError(f"each training row must have {encoding.column_count + 1} values")
    table[table == "?"] = np.nan
    for column, texts in level_texts.items():
        code_by_text = dict(zip(texts, encoding.level_codes[column], strict=True))
        table[:, column + 1] = [code_by_text.get(item, np.nan) for item in table[:, column + 1]]
    return table.astype(np.float64)


def _substitute_aliases(model: str, level_texts: dict[int, list[str]], column_count: int) -> str:
    """Replace names and labels. The header lists the outcome, then the columns in order."""
    names = [split_strings(line)[0] for line in re.findall(r"^att=.*", model, re.MULTILINE)]
    columns = dict(zip(names, range(-1, column_count), strict=True))
    column = -1

    def substitute_property(match: re.Match[str]) -> str:
        nonlocal column
        key, items = match[1], split_strings(match[2])
        if key == "att":
            column = columns[items[0]]
            return 'att="y"' if column < 0 else f'att="x{column}"'
        if key not in ("mode", "val", "elts"):
            return match[0]
        aliases = [
            item if item == "N/A" else f"x{column}v{level_texts[column].index(item)}"
            for item in items
        ]
        return f'{key}="{'","'.join(aliases)}"'

    return PROPERTY.sub(substitute_property, model)
