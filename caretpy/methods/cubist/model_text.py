"""A strict parser and a writer of the C core's model format.

The core trusts the counts and names in a model, and crashes if they are wrong. So it never
receives stored text: `parse_model` validates it, and `format_model` writes it again.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from caretpy.methods.cubist.encoding import Encoding

MAX_COMMITTEE_COUNT = 100
_STRING = r'"(?:[^"\\]|\\.)*"'
PROPERTY = re.compile(rf"(\w+)=({_STRING}(?:,{_STRING})*)")
_NUMBER_KEYS = ("globalmean", "extrap", "ceiling", "floor")
_STATISTIC_KEYS = ("mean", "sd", "min", "max")


class Condition(NamedTuple):
    """``column <= cut``, ``column > cut``, or a factor whose level is one of `levels`.

    `levels` are indices into the column's declared levels. `operator` is "=" or "in" for those.
    """

    column: int
    operator: str
    cut: float = float("nan")
    levels: tuple[int, ...] = ()


class Rule(NamedTuple):
    """A linear model for the rows that satisfy `conditions`.

    It covers `row_count` training rows, whose outcomes range from `low` to `high`.
    """

    conditions: list[Condition]
    intercept: float
    slopes: dict[int, float]
    row_count: int
    low: float
    high: float


class RuleModel(NamedTuple):
    """A parsed model.

    Attributes:
        settings: The mean outcome, the extrapolation and the limits of a prediction.
        statistics: By alias, the mean, deviation and range of the outcome and each numeric column.
        modes: By alias, each factor's most frequent level.
        max_distance: The distance beyond which a row is no neighbour; NaN if unknown.
        members: The rules of each member of the committee.
    """

    settings: dict[str, float]
    statistics: dict[str, dict[str, float]]
    modes: dict[str, str]
    max_distance: float
    members: list[list[Rule]]


def _require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def split_strings(value: str) -> list[str]:
    """Return the unescaped items of a property's comma-separated, quoted `value`."""
    return [re.sub(r"\\(.)", r"\1", item[1:-1]) for item in re.findall(_STRING, value)]


def _split_properties(line: str) -> list[tuple[str, str]]:
    return [(key, value[1:-1]) for key, value in PROPERTY.findall(line)]


def parse_model(text: str, encoding: Encoding) -> RuleModel:
    """Parse a model that uses the aliases of `encoding`. Raise ValueError if it is invalid."""
    lines = (_split_properties(line) for line in text.splitlines() if line)
    try:
        return _parse_lines(lines, encoding)
    except StopIteration as error:
        raise ValueError("`model` is truncated") from error
    except (KeyError, IndexError, ValueError) as error:
        raise ValueError(f"`model` is invalid: {error!r}") from error


def _parse_lines(lines: Iterator[list[tuple[str, str]]], encoding: Encoding) -> RuleModel:
    columns = {
        f"x{j}": j for j in range(encoding.column_count) if j not in encoding.ignored_columns
    }
    header: dict[str, str] = {}
    attributes = {}
    while "entries" not in header:
        properties = dict(next(lines))
        if "att" in properties:
            attributes[properties["att"]] = properties
        else:
            header |= properties

    statistics, modes = {}, {}
    for alias, column in {"y": -1, **columns}.items():
        if column in encoding.level_codes:
            modes[alias] = attributes[alias]["mode"]
            is_known = modes[alias] in ("N/A", *encoding.level_aliases[column])
            _require(is_known, f"the mode of {alias} is not one of its levels")
        else:
            statistics[alias] = {key: float(attributes[alias][key]) for key in _STATISTIC_KEYS}

    member_count = int(header["entries"])
    _require(1 <= member_count <= MAX_COMMITTEE_COUNT, f"it has {member_count} members")
    members = []
    for _ in range(member_count):
        rule_count = int(dict(next(lines))["rules"])
        members.append([_parse_rule(lines, columns, encoding) for _ in range(rule_count)])
    _require(all(members), "a member has no rule")
    _require(next(lines, None) is None, "text follows its last rule")
    settings = {key: float(header[key]) for key in _NUMBER_KEYS}
    return RuleModel(settings, statistics, modes, float(header.get("maxd", "nan")), members)


def _parse_rule(
    lines: Iterator[list[tuple[str, str]]], columns: dict[str, int], encoding: Encoding
) -> Rule:
    header = dict(next(lines))
    conditions = [
        _parse_condition(dict(next(lines)), columns, encoding) for _ in range(int(header["conds"]))
    ]
    terms = next(lines)
    keys, values = [key for key, _ in terms], [value for _, value in terms]
    _require(keys == ["coeff", *["att", "coeff"] * (len(keys) // 2)], "a rule has no equation")
    slopes = {
        columns[alias]: float(slope)
        for alias, slope in zip(values[1::2], values[2::2], strict=True)
    }
    _require(slopes.keys().isdisjoint(encoding.level_codes), "a factor has a coefficient")
    row_count = int(header["cover"])
    _require(0 <= row_count < 2**31, f"a rule covers {row_count} rows")
    low, high = float(header["loval"]), float(header["hival"])
    return Rule(conditions, float(values[0]), slopes, row_count, low, high)


def _parse_condition(
    properties: dict[str, str], columns: dict[str, int], encoding: Encoding
) -> Condition:
    column = columns[properties["att"]]
    if column not in encoding.level_codes:
        operator = properties["result"]
        _require(operator in ("<=", ">"), f"a condition has the operator {operator!r}")
        return Condition(column, operator, float(properties["cut"]))
    operator, key = {"1": ("=", "val"), "3": ("in", "elts")}[properties["type"]]
    # A subset may include the core's "not applicable" level, which no row has.
    aliases = [alias for alias in properties[key].split('","') if alias != "N/A"]
    _require(aliases, "a condition has no level")
    levels = tuple(map(encoding.level_aliases[column].index, aliases))
    return Condition(column, operator, levels=levels)


def format_model(
    model: RuleModel, member_texts: list[str], neighbor_count: int, max_distance: float
) -> bytes:
    """Write the header of `model`, followed by `member_texts` from `format_member`."""
    instances = f'insts="1" nn="{neighbor_count}" maxd="{max_distance}"'
    lines = [_format_numbers(model.settings), instances if neighbor_count else 'insts="0"']
    lines += [f'att="{name}" {_format_numbers(item)}' for name, item in model.statistics.items()]
    lines += [f'att="{name}" mode="{mode}"' for name, mode in model.modes.items()]
    return "\n".join([*lines, f'entries="{len(member_texts)}"', *member_texts, ""]).encode()


def _format_numbers(numbers: dict[str, float]) -> str:
    return " ".join(f'{key}="{value}"' for key, value in numbers.items())


def format_member(rules: list[Rule]) -> str:
    lines = [f'rules="{len(rules)}"']
    for rule in rules:
        lines.append(f'conds="{len(rule.conditions)}" loval="{rule.low}" hival="{rule.high}"')
        lines += map(_format_condition, rule.conditions)
        terms = (f' att="x{column}" coeff="{slope}"' for column, slope in rule.slopes.items())
        lines.append(f'coeff="{rule.intercept}"{"".join(terms)}')
    return "\n".join(lines)


def _format_condition(condition: Condition) -> str:
    alias = f"x{condition.column}"
    if not condition.levels:
        return f'type="2" att="{alias}" cut="{condition.cut}" result="{condition.operator}"'
    levels = ",".join(f'"{alias}v{index}"' for index in condition.levels)
    return f'type="3" att="{alias}" elts={levels}'
