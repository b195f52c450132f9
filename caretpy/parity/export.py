"""`to_r`: export a fit as a standalone R script."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import caretpy
from caretpy.methods.r_call import RCall
from caretpy.parity.bridge import get_collation_code
from caretpy.parity.comparison import compare_fits, get_training_rows, list_failed_stages
from caretpy.parity.literals import Code, format_literal, format_r_call
from caretpy.parity.request import RequestBuilder, get_model_code, get_r_call
from caretpy.parity.retraining import PREVIOUS_CARET, get_emulation, retrain
from caretpy.rcompat.emulation import REFERENCE_CARET
from caretpy.serialization.atomic import open_atomic_write
from caretpy.tuning.result import Train

_DATA_ARGUMENTS = ("x", "y", "data", "weights", "subset")


def to_r(fit: Train, path: str | os.PathLike[str] | None = None) -> str:
    """Return the R script that repeats `fit`, data included, and write it to any `path` given.

    It needs only R and caret, and leaves the model in ``fit``. Names and labels that caret cannot
    accept are replaced by aliases, which the script lists. Its header states the expected results
    with caret 7.1-0 and 7.0-1; computing them retrains the call under both emulations.

    >>> from caretpy import data, train
    >>> fit = train("mpg ~ wt + hp", data=data("mtcars"), method="knn", seed=1)
    >>> to_r(fit).splitlines()[-1]
    'print(fit)'
    """
    builder = RequestBuilder(fit)
    request = builder.build_request()
    table = request["table"]
    if model_code := get_model_code(fit.modelInfo):
        request["arguments"]["method"] = Code("model")
    train_call = _format_train_call(table, request["arguments"], builder.r_call)
    training_code = builder.r_call.wrap_code(f"{_format_seeding(request)}\nfit <- {train_call}")
    sections = [
        _format_preamble(fit),
        *(f"{name} <- {format_literal(table[name])}" for name in _DATA_ARGUMENTS if name in table),
        *_format_alias_tables(builder),
        *([f"model <- {model_code}"] if model_code else []),
        f"control <- {_format_control(request['control'])}",
        f"{training_code}\nprint(fit)\n",
    ]
    text = "\n\n".join(sections)
    if path is not None:
        with open_atomic_write(Path(path)) as file:
            file.write(text.encode())
    return text


def _format_preamble(fit: Train) -> str:
    emulation = get_emulation(fit)
    caret_versions = filter(None, (emulation.caret, REFERENCE_CARET, PREVIOUS_CARET))
    comments = [
        f"Repeats a fit made by caretpy {caretpy.__version__}.",
        "Hexadecimal numbers are those that R would not read back exactly from decimals.",
        *(f"Deliberate difference: {' '.join(text.split())}" for text in fit.differences),
        *(_describe_expectation(fit, version) for version in dict.fromkeys(caret_versions)),
    ]
    ascii_comments = "\n".join(comments).encode("ascii", "backslashreplace").decode()
    lines = [
        *(f"# {line}".rstrip() for line in ascii_comments.splitlines()),
        "library(caret)",
        *(f"library({name})" for name in get_r_call(fit.modelInfo).attached_packages),
        f"{get_collation_code(emulation.sorts_by_code_point)}  # label order sets the folds",
    ]
    return "\n".join(lines)


def _describe_expectation(fit: Train, caret_version: str) -> str:
    """Return the header comment that states the script's result with `caret_version`."""
    emulation = get_emulation(fit)
    expected = (
        fit
        if emulation.caret == caret_version
        else retrain(fit, replace(emulation, caret=caret_version))
    )
    heading = f"With caret {caret_version}, expect"
    if not isinstance(expected, Train):
        return f"{heading} an error from train."
    changed_stages = list_failed_stages(compare_fits(fit, expected, get_training_rows(fit)))
    if not changed_stages:
        caveat = ", unless a difference above makes caret fail" if expected.differences else ""
        return f"{heading} the fit's numbers{caveat}."
    best_tune = ", ".join(f"{name} = {value}" for name, value in expected.bestTune.items())
    lines = [
        f"{heading} other numbers than the fit's in: {', '.join(changed_stages)}.",
        f"fit$bestTune will be {best_tune}.",
    ]
    if expected.control.method != "none":
        table = expected.results.to_string(index=False, na_rep="NA", float_format="{:.7g}".format)
        lines += ["fit$results will be:", table]
    return "\n".join(lines)


def _format_alias_tables(builder: RequestBuilder) -> list[str]:
    aliases = {"original_names": builder.column_aliases, "original_labels": builder.class_aliases}
    return [
        f"{variable} <- {format_r_call('c', {alias: str(name) for name, alias in names.items()})}"
        for variable, names in aliases.items()
        if not builder.by_formula and any(name != alias for name, alias in names.items())
    ]


def _format_control(control: dict[str, Any]) -> str:
    if "summaryFunction" in control:
        control["summaryFunction"] = Code(control["summaryFunction"])
    if isinstance(sampling := control.get("sampling"), dict):
        sampling["func"] = Code(
            f"getSamplingInfo({format_literal(sampling['name'])}, regex = FALSE)[[1]]"
        )
    return format_r_call("trainControl", control)


def _format_seeding(request: dict[str, Any]) -> str:
    seeding = (
        f"set.seed({request['seed'] or 0}, sample.kind = {format_literal(request['sample_kind'])})"
    )
    if request["seed"] is not None:
        return seeding
    state = format_literal(request["generator"])
    return (
        f"{seeding}\n# The generator state had advanced since seeding.\n.Random.seed[-1] <- {state}"
    )


def _format_train_call(table: dict[str, Any], arguments: dict[str, Any], r_call: RCall) -> str:
    data_arguments: dict[str, Any] = {name: Code(name) for name in _DATA_ARGUMENTS if name in table}
    if "form" in table:
        data_arguments = {
            "": Code(" ".join(table["form"].split())),
            **data_arguments,
            "na.action": Code("na.pass"),
        }
    for name, members in r_call.constructor_arguments.items():
        if passed := {member: arguments.pop(member) for member in members if member in arguments}:
            constructor = f'getExportedValue("stats", {format_literal(arguments[name])})'
            arguments[name] = format_r_call(constructor, passed)
    return format_r_call("train", data_arguments | arguments | {"trControl": Code("control")})
