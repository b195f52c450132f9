"""Parsing a formula into a syntax tree, and deparsing it as R does. No code is executed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from caretpy.rcompat.formats import as_text

DOT = "."
MAX_DEPTH = 50

_NAME = r"(?:[^\W\d_]|\.(?!\d))(?:[\w.]|[^\x00-\x7f\s])*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?)
    | (?P<name>{_NAME})
    | (?P<backticked>`(?:[^`\\]|\\.)+`)
    | (?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    | (?P<mark>%in%|%/?%|\*\*|[<>=!]=|\S)""",
    re.VERBOSE | re.DOTALL,
)
_OPERATORS_BY_PRECEDENCE = (
    ("|",),
    ("&",),
    ("prefix !",),
    ("<", "<=", ">", ">=", "==", "!="),
    ("+", "-"),
    ("*", "/"),
    ("%in%", "%%", "%/%"),
    (":",),
    ("prefix +", "prefix -"),
    ("^",),
)
_PRECEDENCE = {mark: rank for rank, marks in enumerate(_OPERATORS_BY_PRECEDENCE) for mark in marks}
_UNSPACED = {"/", "^", ":", "%%", "%/%"}


@dataclass(frozen=True)
class Constant:
    value: float | bool | str
    text: str


@dataclass(frozen=True)
class Call:
    """A function and its (keyword, argument) pairs. A positional argument's keyword is empty."""

    function: str
    arguments: tuple[tuple[str, Expression], ...]


@dataclass(frozen=True)
class Prefixed:
    """A sign, a negation, or parentheses, whose operator is ``(``."""

    operator: str
    operand: Expression


@dataclass(frozen=True)
class Chain:
    """Operators of one precedence, applied left to right. A long sum is one flat node."""

    first: Expression
    rest: tuple[tuple[str, Expression], ...]


Expression = str | Constant | Call | Prefixed | Chain
"""A plain string is the name of a column."""


class Sides(NamedTuple):
    left: Expression | None
    right: Expression


def parse_formula(formula: str) -> Sides:
    """Read ``left ~ right``, or ``~ right``."""
    if not isinstance(formula, str):
        raise TypeError(f'A formula must be text, such as "y ~ .", not {type(formula).__name__}.')
    parser = _Parser(formula)
    left = None if parser.next_token.text == "~" else parser.parse_expression()
    parser.expect_token("~")
    right = parser.parse_expression()
    parser.expect_token("")
    return Sides(left, right)


class _Token(NamedTuple):
    kind: str | None
    text: str
    start: int


class _Parser:
    def __init__(self, formula: str) -> None:
        self.formula = formula
        tokens = [
            _Token(match.lastgroup, "^" if match[0] == "**" else match[0], match.start())
            for match in _TOKEN.finditer(formula)
        ]
        self.tokens = [_Token("end", "", len(formula)), *reversed(tokens)]
        self.depth = 0

    @property
    def next_token(self) -> _Token:
        return self.tokens[-1]

    def raise_syntax_error(self, expected: str) -> NoReturn:
        start = self.next_token.start
        actual = repr(self.formula[start : start + 20]) if self.next_token.text else "nothing"
        raise ValueError(
            f"The formula needs {expected} after {self.formula[max(start - 30, 0) : start]!r}, but "
            f'has {actual}. Write it as in R, such as "y ~ a + log(b)", with backticks around '
            "a name like `PC(16:0)`."
        )

    def expect_token(self, mark: str) -> None:
        if self.next_token.text != mark:
            self.raise_syntax_error(repr(mark) if mark else "an operator")
        self.tokens.pop()

    def parse_expression(self, min_precedence: int = 0) -> Expression:
        """Parse operands while their operators have precedence `min_precedence` or higher."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise ValueError(f"The formula is nested more than {MAX_DEPTH} deep. Simplify it.")
        tree = self.parse_operand()
        while (precedence := _PRECEDENCE.get(self.next_token.text, -1)) >= min_precedence:
            rest = []
            while _PRECEDENCE.get(self.next_token.text) == precedence:
                operator = self.tokens.pop().text
                # Only ^ is right-associative.
                rest.append((operator, self.parse_expression(precedence + (operator != "^"))))
            tree = Chain(tree, tuple(rest))
        self.depth -= 1
        return tree

    def parse_operand(self) -> Expression:
        if self.next_token.kind in ("mark", "end") and self.next_token.text not in (
            "(",
            "+",
            "-",
            "!",
        ):
            self.raise_syntax_error("a name or a number")
        kind, text, _ = self.tokens.pop()
        if text == "(":
            inner = self.parse_expression()
            self.expect_token(")")
            return Prefixed(text, inner)
        if kind == "mark":
            return Prefixed(text, self.parse_expression(_PRECEDENCE[f"prefix {text}"]))
        if kind == "number":
            value = _parse_literal(text.rstrip("L"))
            return Constant(value, as_text(value))
        if kind == "text":
            return Constant(_unquote_text(text), _quote_text(_unquote_text(text), '"'))
        if text in ("TRUE", "FALSE"):
            return Constant(text == "TRUE", text)
        name = _unquote_text(text) if kind == "backticked" else text
        return self.parse_call(name) if self.next_token.text == "(" else name

    def parse_call(self, function: str) -> Call:
        self.expect_token("(")
        arguments = [self.parse_argument()]
        while self.next_token.text == ",":
            self.tokens.pop()
            arguments.append(self.parse_argument())
        self.expect_token(")")
        return Call(function, tuple(arguments))

    def parse_argument(self) -> tuple[str, Expression]:
        if self.next_token.kind != "name" or self.tokens[-2].text != "=":
            return "", self.parse_expression()
        keyword = self.tokens.pop().text
        self.expect_token("=")
        value = self.parse_expression()
        if keyword != "x" and isinstance(value, str) and value in ("T", "F"):
            return keyword, Constant(value == "T", value)
        return keyword, value


def _unquote_text(text: str) -> str:
    return re.sub(r"""\\([\\`"'])""", r"\1", text[1:-1])


def _quote_text(text: str, quote: str) -> str:
    return quote + text.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote


def deparse(tree: Expression) -> str:
    """Return R's canonical text of `tree`, regardless of the input's whitespace."""
    match tree:
        case str():
            return tree if re.fullmatch(_NAME, tree) else _quote_text(tree, "`")
        case Constant():
            return tree.text
        case Call(function, arguments):
            texts = [(f"{key} = " if key else "") + deparse(value) for key, value in arguments]
            return f"{function}({', '.join(texts)})"
        case Prefixed(operator, operand):
            return operator + deparse(operand) + ")" * (operator == "(")
        case Chain(first, rest):
            return deparse(first) + "".join(
                (operator if operator in _UNSPACED else f" {operator} ") + deparse(operand)
                for operator, operand in rest
            )


def format_variable(variable: Expression) -> str:
    """Return a variable's text: a column's own name, or a deparsed call."""
    return variable if isinstance(variable, str) else deparse(variable)


def iterate_names(tree: Expression | None) -> Iterator[str]:
    """Yield the names in `tree`, left to right and with duplicates, except function names."""
    match tree:
        case str():
            yield tree
        case Call(_, arguments):
            for _, argument in arguments:
                yield from iterate_names(argument)
        case Prefixed(_, operand):
            yield from iterate_names(operand)
        case Chain(first, rest):
            yield from iterate_names(first)
            for _, operand in rest:
                yield from iterate_names(operand)


def _parse_literal(text: str) -> float:
    """R's parser can round a decimal differently from `float`, which decides ``x > 1.280806``."""
    if text.isdigit():
        return float(text)
    from caretpy.rcompat.decimals import parse_number  # loads a kernel, which most formulas skip

    return parse_number(text)
