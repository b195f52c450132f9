"""Evaluation of calls in a formula, such as ``log(x)``. Only `FUNCTIONS` can be called."""

import math
import operator as operators
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from caretpy.inputs import frames
from caretpy.inputs.formula.syntax import Call, Chain, Constant, Expression, Prefixed, deparse
from caretpy.rcompat.factors import MISSING, Levels, as_factor
from caretpy.rcompat.formats import as_text
from caretpy.rcompat.polynomials import Polynomials, compute_power, fit_orthogonal_polynomials
from caretpy.rcompat.sums import compute_column_means, compute_sum
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.jit import jit_kernel
from caretpy.runtime.validation import (
    format_close_matches,
    validate_argument_names,
    validate_bool,
    validate_float,
    validate_integer,
)

MAX_DEGREE = 50

FUNCTIONS: dict[str, dict[str, Any]] = {
    "I": {},
    "log": {"base": math.e},
    "log2": {},
    "log10": {},
    "log1p": {},
    "exp": {},
    "abs": {},
    "sqrt": {},
    "poly": {"degree": 1, "raw": False},
    "scale": {"center": True, "scale": True},
    "factor": {},
    "as.factor": {},
    "as.numeric": {},
    "offset": {},
}
"""Each function's options, which follow its argument `x`, and their defaults."""

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": compute_power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS = {
    "<": operators.lt,
    "<=": operators.le,
    ">": operators.gt,
    ">=": operators.ge,
    "==": operators.eq,
    "!=": operators.ne,
}
_TRANSCENDENTAL = ("log", "log2", "log10", "log1p", "exp")


@dataclass(frozen=True)
class Scaling:
    """The parameters of ``scale``, which computes ``(x - center) / scale``."""

    center: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class Numbering:
    """The levels that ``as.numeric`` maps to 1, 2, and so on."""

    levels: Levels


FittedTerm = Levels | Polynomials | Scaling | Numbering
Value = Any  # a series (an input column, labels or booleans), an array, or a constant


def read_call(call: Call) -> tuple[Expression, dict[str, Any]]:
    """Return the argument of `call`, and the values of all its function's options."""
    if call.function not in FUNCTIONS:
        raise ValueError(
            f"A formula cannot call {call.function!r}."
            f"{format_close_matches(call.function, FUNCTIONS)} Its "
            f"functions are {', '.join(FUNCTIONS)}. Compute anything else as a column first, and "
            "put backticks around a column name that has parentheses."
        )
    defaults = FUNCTIONS[call.function]
    arguments = {keyword: value for keyword, value in call.arguments if keyword}
    validate_argument_names(arguments, ["x", *defaults], f"{call.function}() in a formula")
    unbound_names = [name for name in ("x", *defaults) if name not in arguments]
    arguments |= zip(
        unbound_names, (value for keyword, value in call.arguments if not keyword), strict=False
    )
    is_complete = "x" in arguments and len(arguments) == len(call.arguments)
    argument = arguments.pop("x", "")
    options = {name: _read_constant(value) for name, value in arguments.items()}
    if not is_complete or None in options.values():
        usage = "".join(f", {name} = a constant" for name in defaults)
        raise ValueError(f"{deparse(call)} must have the form {call.function}(x{usage}).")
    return argument, defaults | options


def _read_constant(tree: Expression) -> Any:
    match tree:
        case Constant(value) | Prefixed("+", Constant(value)):
            return value
        case Prefixed("-", Constant(float(size))):
            return -size
    return None


def is_cbind(tree: Expression | None) -> TypeGuard[Call]:
    """Whether `tree` binds columns, which only the outcome of `glm` may do."""
    return isinstance(tree, Call) and tree.function == "cbind"


def count_columns(variable: Expression) -> int:
    """Return the number of columns in a numeric variable."""
    if not isinstance(variable, Call) or variable.function != "poly":
        return 1
    return validate_integer(read_call(variable)[1]["degree"], "degree", 1, MAX_DEGREE)


@dataclass(frozen=True)
class Evaluator:
    """Evaluates expressions on `frame`. `columns` maps each column's name as text to its label.

    A function that depends on all rows, such as ``scale``, stores its estimates in `fitted_terms`
    if `is_fitting`, and otherwise reads them from there.
    """

    frame: pd.DataFrame
    columns: Mapping[str, Any]
    fitted_terms: dict[str, FittedTerm]
    is_fitting: bool = False

    def evaluate_variable(self, tree: Expression) -> pd.Series | FloatArray:
        """Return labels and booleans as a series, and numbers as an array."""
        with np.errstate(all="ignore"):  # as in R, the log of a negative number is just missing
            if isinstance(tree, Call) and tree.function == "poly":
                return self._evaluate_poly(tree)
            if is_cbind(tree):
                columns = (self.evaluate_variable(value) for _, value in tree.arguments)
                return np.column_stack([_convert_to_floats(column) for column in columns])
            value = self._evaluate_expression(tree)
        if np.ndim(value) == 0:
            raise ValueError(f"{deparse(tree)} in the formula does not depend on any column.")
        if not isinstance(value, pd.Series):
            return np.asarray(value)
        return (
            value if frames.is_logical(value) or _has_labels(value) else _convert_to_floats(value)
        )

    def _evaluate_expression(self, tree: Expression) -> Value:
        match tree:
            case str():
                if tree not in self.columns:
                    raise ValueError("The dot of a formula cannot be used inside a function.")
                return self.frame[self.columns[tree]]
            case Constant(value):
                return value
            case Prefixed("(", operand):
                return self._evaluate_expression(operand)
            case Prefixed("!", operand):
                return self._apply_operator("==", self._evaluate_expression(operand), 0.0, tree)
            case Prefixed(sign, operand):
                return _convert_to_floats(self._evaluate_expression(operand)) * (
                    -1.0 if sign == "-" else 1.0
                )
            case Chain(first, rest):
                result = self._evaluate_expression(first)
                for operator, operand in rest:
                    result = self._apply_operator(
                        operator, result, self._evaluate_expression(operand), tree
                    )
                return result
            case Call():
                return self._evaluate_call(tree)

    def _apply_operator(self, operator: str, left: Value, right: Value, tree: Expression) -> Value:
        if operator in _ARITHMETIC:
            return _ARITHMETIC[operator](_convert_to_floats(left), _convert_to_floats(right))
        if operator in ("&", "|"):
            left, right = (
                self._apply_operator("!=", _convert_to_floats(x), 0.0, tree) for x in (left, right)
            )
            return left & right if operator == "&" else left | right
        if operator not in _COMPARISONS:
            raise ValueError(f"{operator!r} joins terms, and cannot be used in {deparse(tree)!r}.")
        if operator in ("==", "!=") and (_has_labels(left) or _has_labels(right)):
            left, right = _convert_to_strings(left), _convert_to_strings(right)
        else:
            left, right = _convert_to_floats(left), _convert_to_floats(right)
        result = _COMPARISONS[operator](left, right)
        if np.ndim(result) == 0:
            return bool(result)
        is_missing = pd.isna(left) | pd.isna(right)
        return pd.Series(pd.arrays.BooleanArray(result, is_missing), name=deparse(tree))

    def _evaluate_call(self, call: Call) -> Value:
        argument, options = read_call(call)
        value = self._evaluate_expression(argument)
        match call.function:
            case "I" | "offset":
                return value
            case "factor" | "as.factor":
                codes, levels = as_factor(
                    self._broadcast_to_series(value), call.function == "factor"
                )
                return pd.Series(levels.decode(codes), name=deparse(call))
            case "as.numeric":
                return self._as_numeric(value, call)
            case "scale":
                x = _convert_to_floats(self._broadcast_to_series(value))
                if self.is_fitting:
                    self.fitted_terms[deparse(call)] = _fit_scaling(x, **options)
                scaling = self._get_fitted_term(call)
                return (x - scaling.center) / scaling.scale
            case "poly":
                raise ValueError(f"{deparse(call)} cannot be used inside another function.")
            case "log":
                return _compute_logarithm(
                    _convert_to_floats(value), validate_float(options["base"], "base", low=0)
                )
        return _apply_elementwise(call.function, _convert_to_floats(value))

    def _broadcast_to_series(self, value: Value) -> pd.Series:
        if isinstance(value, pd.Series):
            return value
        return pd.Series(np.broadcast_to(value, len(self.frame)))

    def _get_fitted_term(self, call: Call) -> Any:
        text = deparse(call)
        if text not in self.fitted_terms:
            raise ValueError(f"The model has no training estimates for {text}.")
        return self.fitted_terms[text]

    def _as_numeric(self, value: Value, call: Call) -> FloatArray:
        """As in R, a factor gives the numbers of its levels, and text is read as numbers."""
        column = self._broadcast_to_series(value)
        is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        if is_categorical and self.is_fitting:
            self.fitted_terms[deparse(call)] = Numbering(as_factor(column)[1])
        if is_categorical or deparse(call) in self.fitted_terms:
            return encode_level_codes(column, self._get_fitted_term(call).levels) + 1
        if column.dtype.kind in "OU":
            if pd.api.types.infer_dtype(column) == "string":
                return _parse_texts(column)
            column = pd.to_numeric(column.astype(object), errors="coerce")
        return _convert_to_floats(column)

    def _evaluate_poly(self, call: Call) -> FloatArray:
        argument, options = read_call(call)
        x, degree = (
            _convert_to_floats(self._broadcast_to_series(self._evaluate_expression(argument))),
            count_columns(call),
        )
        if validate_bool(options["raw"], "raw"):
            return compute_power(x[:, None], np.arange(1.0, degree + 1))
        if not self.is_fitting:
            return Polynomials.evaluate(self._get_fitted_term(call), x)
        is_present = ~np.isnan(x)
        if np.isinf(x).any() or len(np.unique(x[is_present])) <= degree:
            raise ValueError(
                f"{deparse(call)} needs finite values, more than {degree} of them distinct. "
                "Lower the degree, or correct the column."
            )
        columns = np.full((len(x), degree), np.nan)
        columns[is_present], self.fitted_terms[deparse(call)] = fit_orthogonal_polynomials(
            x[is_present], degree
        )
        return columns


def encode_level_codes(column: pd.Series, levels: Levels) -> FloatArray:
    """Return codes, or NaN. Levels that R saved are text, so numbers are then matched as text."""
    if all(isinstance(level, str) for level in levels.labels):
        column = column.map(as_text, na_action="ignore")
    codes = frames.encode_known_levels(column, levels)
    return np.where(codes == MISSING, np.nan, codes)


def _parse_texts(column: pd.Series) -> FloatArray:
    """Convert text with the last bit of R's parser, or to NaN."""
    import pyarrow as pa

    from caretpy.rcompat.decimals import parse_numbers

    return parse_numbers(pa.array(column.str.strip().astype(object), pa.string(), from_pandas=True))


def _has_labels(value: Value) -> bool:
    if isinstance(value, pd.Series):
        return frames.is_factor(value, f"Column {value.name!r}")
    return isinstance(value, str)


def _convert_to_floats(value: Value) -> FloatArray:
    if _has_labels(value):
        raise TypeError(
            f"The formula needs numbers where it has {getattr(value, 'name', value)!r}. Labels "
            "can only be compared with == or !=, or be numbered by as.numeric(factor(x))."
        )
    return frames.as_numbers(value) if isinstance(value, pd.Series) else np.asarray(value, float)


def _convert_to_strings(value: Value) -> Any:
    if np.ndim(value) == 0:
        return as_text(np.asarray(value).item())
    codes, unique_values = pd.factorize(value)
    return np.array([*map(as_text, unique_values), None], object)[codes]


def _fit_scaling(x: FloatArray, center: float | bool, scale: float | bool) -> Scaling:
    center = compute_column_means(x) if center is True else validate_float(center or 0.0, "center")
    if scale is True:
        count = np.count_nonzero(~np.isnan(x))
        return Scaling(center, math.sqrt(compute_sum((x - center) ** 2) / max(count - 1, 1)))
    return Scaling(center, 1.0 if scale is False else validate_float(scale, "scale"))


def _compute_logarithm(x: FloatArray, base: float) -> FloatArray:
    if base in (2, 10):
        return _apply_elementwise(f"log{base:.0f}", x)
    return _apply_elementwise("log", x) / _apply_elementwise("log", np.array(base))


def _apply_elementwise(function: str, x: FloatArray) -> FloatArray:
    if function not in _TRANSCENDENTAL:
        return np.abs(x) if function == "abs" else np.sqrt(x)
    return _apply_libm_function(_TRANSCENDENTAL.index(function), x.flatten()).reshape(x.shape)


@jit_kernel
def _apply_libm_function(function: int, x: FloatArray) -> FloatArray:
    """Apply one of `_TRANSCENDENTAL` in place. NumPy's own differ from R's in the last bit."""
    for i in range(len(x)):
        if function == 0:
            x[i] = np.log(x[i])
        elif function == 1:
            x[i] = np.log2(x[i])
        elif function == 2:
            x[i] = np.log10(x[i])
        elif function == 3:
            x[i] = np.log1p(x[i])
        else:
            x[i] = np.exp(x[i])
    return x
