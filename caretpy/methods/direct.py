"""What direct calls such as `lm` share: reading their data, and fitting one candidate."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np
import pandas as pd

from caretpy.inputs import frames
from caretpy.inputs.formula import Coding, Design, fit_design
from caretpy.inputs.formula.syntax import deparse, parse_formula
from caretpy.inputs.schema import Schema
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.arguments import drop_execution_arguments, resolve_options
from caretpy.methods.enclosing import report_differences
from caretpy.methods.fitted_model import FittedModel, ModelInputs, RowLabels
from caretpy.methods.spec import Candidate, FitContext, FitDiagnostics, Model
from caretpy.methods.validation import check_magnitudes, check_task
from caretpy.rcompat.factors import LOGICAL, MISSING, Levels
from caretpy.rcompat.formats import as_text
from caretpy.rcompat.session import get_current_stream, stream_transaction
from caretpy.rcompat.stream import Stream
from caretpy.resampling.training_rows import (
    read_subset_rows,
    read_weights,
    select_complete_rows,
    separate_weights,
    validate_na_action,
    validate_weights,
)
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.backend import get_worker_count
from caretpy.runtime.blas_limit import single_threaded_blas
from caretpy.runtime.validation import format_quoted_list, validate_argument_names

type FactorCoding = Literal["kept", "expanded"]

WEIGHTS_EXCLUDED = "The formula's `.` left out the `weights` column; R makes it a predictor too."
_INTERNAL_PATHS = (str(Path(__file__).parents[1]), str(Path(contextlib.__file__).with_suffix("")))
_MAX_DEPARSED_LENGTH = 10  # longer vectors are shown by their argument's name


@dataclass(frozen=True, eq=False)
class DirectData:
    """The training data of a direct call. `x` is as the model receives it."""

    x: Predictors
    outcome: Outcome | None
    weights: FloatArray | None
    inputs: ModelInputs
    offset: FloatArray | None = None

    @property
    def y(self) -> Outcome:
        assert self.outcome is not None
        return self.outcome

    def with_outcome(self, outcome: Outcome) -> DirectData:
        """Return the data with a recoded `outcome`, such as numbers that stand for classes."""
        schema = replace(self.inputs.schema, levels=outcome.levels)
        return replace(self, outcome=outcome, inputs=replace(self.inputs, schema=schema))

    def take(self, is_kept: BoolArray) -> DirectData:
        """Drop further rows after ``na_action="pass"``, as ``na.rpart`` does."""
        index = self.inputs.rows.index
        assert index is not None
        return DirectData(
            self.x.take(is_kept),
            None if self.outcome is None else self.outcome.take(is_kept),
            None if self.weights is None else self.weights[is_kept],
            replace(self.inputs, rows=RowLabels(index[is_kept], None, int((~is_kept).sum()))),
        )


def match_named_arguments_first[Function: Callable[..., Any]](function: Function) -> Function:
    """Let positional arguments fill the parameters that are not passed by name, as in R.

    Scripts rely on this in calls such as ``glm(y ~ ., data, family = binomial)``.
    """
    parameters = signature(function).parameters.values()
    positional_names = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        free_names = [name for name in positional_names if name not in options]
        if len(arguments) > len(free_names):
            return function(*arguments, **options)  # raises Python's own TypeError
        return function(**dict(zip(free_names, arguments, strict=False)), **options)

    return cast("Function", call)


def read_direct_data(
    x: Any,
    y: Any = None,
    data: Any = None,
    *,
    formula: str | None = None,
    subset: Any = None,
    weights: Any = None,
    na_action: str = "omit",
    factors: FactorCoding = "expanded",
    drop_unused: bool = False,
    logicals_as_factors: bool = False,
    has_outcome: bool = True,
    contrasts: Mapping[str, Any] | None = None,
    is_linear_model: bool = False,
    offset: Any = None,
) -> DirectData:
    """Read ``(x, y)``, or a formula (as `x` or `formula`) and its frame (as `y` or `data`).

    Args:
        na_action: "omit" and "exclude" drop incomplete rows, and "exclude" pads the fitted values.
            "fail" raises. "pass" keeps them, even if their outcome is missing.
        factors: Whether factors are "expanded" to contrasts, as by ``model.matrix``, or "kept"
            whole, so that a formula gives a column for each of its variables.
        drop_unused: Whether to drop levels that the selected rows lack, as `lm` does.
        logicals_as_factors: Whether a boolean column that no model matrix expands is a factor.
        has_outcome: False for an unsupervised model, which takes `x` alone, or "~ a + b".
        contrasts: As in `train`, for a formula whose factors are "expanded".
        is_linear_model: Whether the formula may have ``offset()`` terms, to which the vector
            `offset` is added, and the outcome ``cbind(successes, failures)``, which gives
            proportions that are weighted by their totals.
    """
    if formula is not None and y is None and data is None:
        x, data = None, x  # as in R, the first unnamed argument after `formula` is `data`
    if formula is not None and x is not None:
        raise TypeError("Pass only one of `x` and `formula`.")
    x, action = x if formula is None else formula, validate_na_action(na_action)
    design, differences = None, []
    if isinstance(x, str):
        if (data is None) == (y is None):
            raise TypeError(f"The formula {x!r} needs `data`, and no `y`.")
        frame = frames.as_frame(y if data is None else data, "data")
        frame, weights, excludes_weights = separate_weights(x, frame, weights)
        design = fit_design(x, frame, False, Coding.from_contrasts(contrasts), is_linear_model)
        differences = [WEIGHTS_EXCLUDED] * excludes_weights + design.differences
        if is_linear_model and design.has_count_outcome:
            outcome, weights = _evaluate_proportions(design, frame, weights)
        else:
            outcome = _evaluate_outcome(design, frame, has_outcome)
        is_incomplete = design.find_incomplete_rows(frame)
        if offset is not None or design.has_offset:
            offset = _evaluate_offset(design, frame, offset)
            is_incomplete |= np.isnan(offset)
    else:
        if x is None or (y is None) == has_outcome or data is not None:
            outcome_text = " and the outcome `y`" * has_outcome
            raise TypeError(f"Pass the predictors `x`{outcome_text}, or a formula and `data`.")
        frame = frames.as_frame(x)
        outcome = _pair_outcome(x, frame, y) if has_outcome else pd.Series(0, frame.index)
        is_incomplete = frame.isna().to_numpy(bool).any(axis=1) | outcome.isna().to_numpy()
    rows, labels = _select_rows(frame, outcome, is_incomplete, subset, weights, action)
    y = frames.read_outcome(_take_rows(outcome, rows), "y", drop_unused) if has_outcome else None
    if design is not None and factors == "expanded":
        design = design.drop_unused_levels(frame, rows, text_only=not drop_unused)
        x = design.build_training_predictors(frame, rows)
        inputs = ModelInputs(Schema(x.names, {}, y.levels if y else None, design))
    else:
        table = frame if design is None else design.build_model_frame(frame, is_training=True)
        x = _read_columns(_take_rows(table, rows), drop_unused, logicals_as_factors)
        schema = Schema(x.names, x.factors, y.levels if y else None)
        inputs = ModelInputs(schema, design, expands_factors=factors == "expanded")
    return DirectData(
        inputs.encode(x),
        y,
        None if weights is None else validate_weights(read_weights(weights, frame)[rows]),
        replace(inputs, rows=labels, differences=tuple(differences)),
        None if offset is None else offset[rows],
    )


def convert_logical_outcome(training: DirectData) -> DirectData:
    """R regresses a logical outcome as 0 and 1."""
    levels = training.y.levels
    if levels is None or not all(isinstance(label, bool) for label in levels.labels):
        return training
    numbers = np.array([*levels.labels, np.nan], float)  # the code of a missing value is -1
    return training.with_outcome(Outcome(numbers[training.y.values]))


def convert_outcome_to_classes(training: DirectData) -> DirectData:
    """Apply R's ``as.factor`` to a numeric outcome."""
    if training.y.levels is not None:
        return training
    codes, numbers = pd.factorize(training.y.values, sort=True)
    labels = tuple(int(number) if number.is_integer() else number for number in numbers.tolist())
    return training.with_outcome(Outcome(codes.astype(np.int64), Levels(labels)))


def _evaluate_outcome(design: Design, frame: pd.DataFrame, has_outcome: bool) -> pd.Series:
    if has_outcome:
        return design.evaluate_response(frame)
    if design.outcome is not None:
        raise ValueError(f'The formula {design.formula!r} must have no outcome, as in "~ .".')
    return pd.Series(0, frame.index)


def _evaluate_proportions(
    design: Design, frame: pd.DataFrame, weights: Any
) -> tuple[pd.Series, FloatArray]:
    """Return each row's proportion of successes, and its number of trials."""
    if weights is not None:
        raise ValueError("A cbind() outcome is weighted by its totals. Drop `weights`.")
    counts = design.evaluate_counts(frame)
    totals = counts.sum(axis=1)
    return pd.Series(counts[:, 0] / np.where(totals == 0, 1, totals), frame.index), totals


def _evaluate_offset(design: Design, frame: pd.DataFrame, vector: Any) -> FloatArray:
    if vector is None:
        return design.evaluate_offset(frame)
    return design.evaluate_offset(frame) + _pair_outcome(frame, frame, vector, "offset").to_numpy(
        float
    )


def _pair_outcome(x: Any, frame: pd.DataFrame, y: Any, name: str = "y") -> pd.Series:
    outcome = frames.as_series(y)
    frames.check_paired(
        x=frames.get_pairing_view(x, frame), **{name: frames.get_pairing_view(y, outcome)}
    )
    return outcome


def _select_rows(
    frame: pd.DataFrame,
    outcome: pd.Series,
    is_incomplete: BoolArray,
    subset: Any,
    weights: Any,
    action: str,
) -> tuple[IntArray, RowLabels]:
    """Return the indices of the training rows, and the labels of their results."""
    selected = read_subset_rows(outcome, subset)
    rows = selected
    if action != "pass":
        rows = select_complete_rows(selected, is_incomplete, weights, frame)
    if action == "fail" and len(rows) < len(selected):
        raise ValueError(
            f"The rows {format_quoted_list(frame.index[np.setdiff1d(selected, rows)])} have "
            'missing values. Impute them, or drop them with na_action="omit".'
        )
    if not len(rows):
        raise ValueError("No row is left to fit after applying `subset` and `na_action`.")
    omitted_count = len(selected) - len(rows)
    if action == "exclude":
        return rows, RowLabels(frame.index[selected], np.isin(selected, rows), omitted_count)
    return rows, RowLabels(_take_rows(frame.index, rows), None, omitted_count)


def _take_rows(table: Any, rows: IntArray) -> Any:
    return table if np.array_equal(rows, np.arange(len(table))) else table.take(rows)


def _read_columns(frame: pd.DataFrame, drop_unused: bool, logicals_as_factors: bool) -> Predictors:
    x = frames.read_predictors(frame, drop_unused=drop_unused)
    if not logicals_as_factors:
        return x
    logicals = {j: LOGICAL for j, name in enumerate(x.names) if frames.is_logical(frame[name])}
    return replace(x, factors=dict(sorted((x.factors | logicals).items())))


@contextlib.contextmanager
def run_direct_call(log: FitDiagnostics) -> Iterator[Stream]:
    """Yield the stream to draw from. On success, advance the current one, and report `log`."""
    with stream_transaction(get_current_stream()) as stream, single_threaded_blas:
        yield stream
    report_differences(log.differences)
    for message in log.warnings:
        warnings.warn(
            message, skip_file_prefixes=_INTERNAL_PATHS
        )  # attribute it to the user's line


def fit_directly(
    model: Model, data: DirectData, candidate: Candidate, options: Mapping[str, Any], call: str
) -> Any:
    """Validate and fit one `candidate` of `model`, and return the `FittedModel` with its inputs.

    `options` override ``model.arguments``. `call` is from `format_call`. To fit otherwise than
    `train` does, pass ``replace(model, fit=...)``.
    """
    log = FitDiagnostics(differences=dict.fromkeys(data.inputs.differences))
    options = drop_execution_arguments(model, options)
    if model.arguments is not None:
        validate_argument_names(options, model.arguments, call.partition("(")[0])
    parameters = {parameter.name: parameter for parameter in model.parameters}
    candidate = {
        k: parameters[k].checked(v) if k in parameters else v for k, v in candidate.items()
    }
    _validate_data(model, data, candidate)
    training = FitContext(
        data.x,
        data.y,
        data.weights,
        np.arange(len(data.x)),
        resolve_options(model, options),
        [candidate],
        log=log,
        worker_count=get_worker_count(allow_parallel=True),
    )
    with run_direct_call(log) as stream:
        if model.check is not None:
            training = replace(
                training, options={**training.options, **(model.check(training) or {})}
            )
        return attach_inputs(model.fit(training, candidate, stream), data, call, log)


def attach_inputs[Fitted: FittedModel](
    fitted: Fitted, data: DirectData, call: str, log: FitDiagnostics
) -> Fitted:
    """Return `fitted`, able to read new data as it read `data`."""
    differences = tuple(dict.fromkeys(data.inputs.differences) | log.differences)
    x = data.x.with_rows(data.x.values)  # without the fit's cache
    needs_outcome = data.outcome is not None and not (
        data.y.levels or hasattr(fitted, "get_residuals")
    )
    y = data.y.values if needs_outcome else None
    return fitted.with_inputs(replace(data.inputs, call=call, x=x, y=y, differences=differences))


def _validate_data(model: Model, data: DirectData, candidate: Candidate) -> None:
    x, y, design = data.x, data.y, data.inputs.design
    check_task(model, y)
    if (y.values == MISSING if y.levels else ~np.isfinite(y.values)).any():
        raise ValueError("The outcome has missing or infinite values. Drop those rows.")
    if y.levels is not None and np.count_nonzero(y.count_class_rows()) < 2:
        raise ValueError("The outcome has only one class in these rows. It needs at least two.")
    if not x.names and not candidate.get("intercept"):
        raise ValueError(f"{model.method} needs at least one predictor.")
    if not (model.takes_missing or x.is_finite):
        raise ValueError('The predictors have missing values. Drop them with na_action="omit".')
    if x.factors and model.factors != "kept":
        raise TypeError(
            f"The columns {format_quoted_list(x.names[j] for j in x.factors)} are factors, but "
            f"{model.method} needs numbers. Encode them with dummyVars."
        )
    if data.weights is not None and not model.takes_weights:
        raise ValueError(f"{model.method} cannot use case `weights`. Drop them.")
    check_magnitudes(model, x, y, design.outcome if design else "y")


def format_call(function: str, data: DirectData, **arguments: Any) -> str:
    """Return the call as R prints it. A table or a long vector is shown by its argument's name.

    Arguments that are None are left out.
    """
    if (design := data.inputs.design) is not None:
        left, right = parse_formula(design.formula)
        formula = f"~{deparse(right)}" if left is None else f"{deparse(left)} ~ {deparse(right)}"
        texts = [f"formula = {formula}", "data = data"]
    else:
        texts = ["x = x"] if data.outcome is None else ["x = x", "y = y"]
    for name, value in arguments.items():
        if value is not None:
            r_name = name.removesuffix("_").replace("_", ".")
            texts.append(f"{r_name} = {_deparse_value(value) or r_name}")
    return f"{function}({', '.join(texts)})"


def _deparse_value(value: Any) -> str | None:
    if isinstance(value, str):
        return f'"{value}"'
    if isinstance(value, int | float | np.generic):
        return as_text(value)
    if isinstance(value, list | tuple) and len(value) <= _MAX_DEPARSED_LENGTH:
        items = [_deparse_value(item) for item in value]
        return f"c({', '.join(map(str, items))})" if all(items) else None
    return None
