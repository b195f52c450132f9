"""Converting parsed options to the library's arguments."""

import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import fields
from functools import cache
from typing import Any

import joblib

import caretpy
from caretpy import metrics
from caretpy.inputs.files.sheets import ReadOptions
from caretpy.methods.arguments import EXECUTION_ARGUMENTS
from caretpy.methods.registry import find_model
from caretpy.methods.spec import Model
from caretpy.preprocess.plan import has_imputer
from caretpy.rcompat.decimals import parse_number
from caretpy.rcompat.emulation import emulate
from caretpy.runtime.validation import format_quoted_list, validate_argument_names
from caretpy.tuning.control import TrainControl, trainControl

_R_CONSTANTS = {"TRUE": True, "FALSE": False, "NULL": None}
_R_PREFIX = "r:"
_MAX_RANGE_LENGTH = 100_000
_SUMMARY_BY_METRIC = {
    **dict.fromkeys(("ROC", "Sens", "Spec"), "twoClassSummary"),
    **dict.fromkeys(("AUC", "prAUC", "Mean_F1", "Mean_Balanced_Accuracy"), "multiClassSummary"),
    "logLoss": "mnLogLoss",
}


def split_names(tokens: Sequence[str]) -> list[str]:
    """Split `tokens` at commas and whitespace."""
    return " ".join(tokens).replace(",", " ").split()


@cache
def resolve_method(name: str) -> str | Model:
    """Return the `r_model` for ``r:NAME`` or ``r:FILE.R``, and any other name unchanged."""
    return caretpy.r_model(name.removeprefix(_R_PREFIX)) if name.startswith(_R_PREFIX) else name


def build_read_options(options: Namespace) -> ReadOptions:
    names = {field.name for field in fields(ReadOptions)}
    return ReadOptions(**{name: value for name, value in vars(options).items() if name in names})


def build_control(options: Namespace, method: str, **scheme: Any) -> TrainControl:
    summary = options.summary or _SUMMARY_BY_METRIC.get(options.metric)
    return trainControl(
        method,
        search=options.search,
        classProbs=options.class_probs or summary is not None,
        summaryFunction=getattr(metrics, summary or "defaultSummary"),
        selectionFunction=options.selection,
        sampling=options.sampling,
        **scheme,
    )


def build_cv_arguments(fold_count: int, repeat_count: int) -> dict[str, Any]:
    if repeat_count == 1:
        return {"method": "cv", "number": fold_count}
    return {"method": "repeatedcv", "number": fold_count, "repeats": repeat_count}


def build_shared_arguments(options: Namespace) -> dict[str, Any]:
    steps = split_names(options.preprocess) or None
    return {"preProcess": steps, "metric": options.metric, "seed": options.seed}


def resolve_na_action(options: Namespace, methods: Sequence[str]) -> str:
    is_imputed = has_imputer(split_names(options.preprocess))
    accepts_missing = is_imputed or all(
        find_model(resolve_method(method)).takes_missing for method in methods
    )
    return options.na_action or ("pass" if accepts_missing else "fail")


@contextmanager
def configure_execution(options: Namespace) -> Iterator[None]:
    """Apply the emulation options and --jobs. Read files inside it: the locale sorts levels."""
    with ExitStack() as stack:
        for name in ("r", "caret", "locale"):
            if value := getattr(options, f"emulate_{name}"):
                try:
                    stack.enter_context(emulate(**{name: value}))
                except ValueError as error:
                    raise ValueError(f"--emulate-{name} {value}: {error}") from error
        if options.jobs:
            stack.enter_context(joblib.parallel_config("threading", n_jobs=options.jobs))
        yield


def build_arguments_by_method(
    options: Namespace, methods: Sequence[str]
) -> dict[str, dict[str, Any]]:
    """Return each method's `train` arguments: the method, its grid or tune length, and its own."""
    if len(set(methods)) < len(methods):
        raise ValueError(f"--methods repeats a name: {format_quoted_list(methods)}.")
    return {method: _build_method_arguments(options, method, methods) for method in methods}


def _build_method_arguments(
    options: Namespace, method: str, methods: Sequence[str]
) -> dict[str, Any]:
    model = find_model(resolve_method(method))
    tokens = _parse_assignments(
        "--arg", _select_method_settings(method, "--arg", options.arg, methods)
    )
    known = [*(model.arguments or ()), *model.parameter_names, *EXECUTION_ARGUMENTS]
    validate_argument_names(tokens, tokens if model.arguments is None else known, method)
    arguments = {name: _unwrap_single_value(_parse_values(text)) for name, text in tokens.items()}
    if grid := _parse_assignments(
        "--grid", _select_method_settings(method, "--grid", options.grid, methods)
    ):
        arguments["tuneGrid"] = {name: _parse_values(text) for name, text in grid.items()}
    for length in _select_method_settings(method, "--tune-length", options.tune_length, methods):
        arguments["tuneLength"] = _parse_value(length)
    return arguments | {"method": resolve_method(method)}


def _unwrap_single_value(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values


def _select_method_settings(
    method: str, option: str, tokens: list[str], methods: Sequence[str]
) -> list[str]:
    """Return the settings for all methods, and then those for this one, without their prefix."""
    shared, specific = [], []
    for setting in tokens:
        if not (prefixed := re.fullmatch(r"((?:r:)?[^:=]+):(.*)", setting)):
            shared.append(setting)
        elif prefixed[1] == method:
            specific.append(prefixed[2])
        elif prefixed[1] not in methods:
            raise ValueError(
                f"{option} {setting} is for none of the methods, {format_quoted_list(methods)}."
            )
    return shared + specific


def _parse_assignments(option: str, settings: list[str]) -> dict[str, str]:
    for setting in settings:
        if not re.fullmatch(r"[\w.]+=.+", setting):
            raise ValueError(f"{option} takes NAME=VALUE, with no spaces, not {setting!r}.")
    return dict(setting.split("=", 1) for setting in settings)


def _parse_values(text: str) -> list[Any]:
    """Read ``0.5,2`` or ``1:20`` or ``1:19:2``. A range includes its end, as in R."""
    values: list[Any] = []
    for part in text.split(","):
        if not (span := re.fullmatch(r"(\d+):(\d+)(?::(\d+))?", part)):
            values.append(_parse_value(part))
            continue
        first, last, step = map(int, span.groups("1"))
        if not (step and 0 <= last - first < step * _MAX_RANGE_LENGTH):
            raise ValueError(
                f"The range {part} must be increasing, with at most {_MAX_RANGE_LENGTH:,} values."
            )
        values += range(first, last + 1, step)
    return values


def _parse_value(text: str) -> Any:
    for parse in (int, parse_number):
        with suppress(ValueError):
            return parse(text)
    return _R_CONSTANTS.get(text.upper(), text)
