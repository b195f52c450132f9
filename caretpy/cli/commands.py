"""The four commands. Each returns its exit code."""

import re
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import caretpy
from caretpy.analysis.prediction_table import build_prediction_table
from caretpy.cli import settings
from caretpy.cli.outputs import check_outputs
from caretpy.cli.tables import align_by_id, build_training_tables, read_newdata
from caretpy.inputs.files.columns import read_strings
from caretpy.inputs.files.readers import read_sheet
from caretpy.inputs.files.sheets import ROW_NAMES, Sheet
from caretpy.nested import NestedStudy, NestedTrain
from caretpy.nested.study_result import NULL_MODEL_KEY
from caretpy.r_import.unread import UnreadObject
from caretpy.rcompat.formats import as_text
from caretpy.reports.spreadsheets import format_csv, get_tables_directory
from caretpy.runtime.validation import format_quoted_list
from caretpy.serialization.atomic import open_atomic_write
from caretpy.tuning.result import Train

EXIT_MISMATCH, EXIT_R_UNAVAILABLE = 1, 3
_R_SUFFIXES = (".rds", ".rdata", ".rda")


def run_train(options: Namespace) -> int:
    check_outputs([options.file], {"--save": options.save})
    method = options.method
    arguments = settings.build_arguments_by_method(options, [method])[method]
    scheme = {"number": options.number, "repeats": options.repeats, "p": options.p}
    control = settings.build_control(options, options.resampling, **scheme)
    with settings.configure_execution(options):
        sheet = read_sheet(options.file, settings.build_read_options(options))
        (table,), outcome = build_training_tables(
            [sheet], options, settings.resolve_na_action(options, [method])
        )
        fit = caretpy.train(
            _build_formula(options.outcome),
            data=pd.concat([table, outcome], axis=1),
            trControl=control,
            **settings.build_shared_arguments(options),
            **arguments,
        )
    return _output_result(fit, options.save)


def _build_formula(outcome: str) -> str:
    return "`" + re.sub(r"[`\\]", r"\\\g<0>", outcome) + "` ~ ."


def run_study(options: Namespace) -> int:
    _validate_study_options(options)
    names = settings.split_names(options.methods)
    methods = settings.build_arguments_by_method(options, names)
    outer = settings.build_cv_arguments(options.outer_folds, options.outer_repeats)
    inner = settings.build_cv_arguments(options.inner_folds, options.inner_repeats)
    with settings.configure_execution(options):
        sheets = [read_sheet(path, settings.build_read_options(options)) for path in options.files]
        sheets = align_by_id(sheets, options.id) if options.id else sheets
        tables, outcome = build_training_tables(
            sheets, options, settings.resolve_na_action(options, names)
        )
        descriptor_sets = dict(zip(_build_descriptor_set_names(options.files), tables, strict=True))
        result = caretpy.nestedStudy(
            {name: table for name, table in descriptor_sets.items() if table.shape[1]}
            or descriptor_sets,
            outcome,
            methods,
            outerControl=caretpy.trainControl(**outer),
            trControl=settings.build_control(options, **inner),
            scrambles=options.scrambles,
            reseed=options.reseed,
            checkpoint=options.checkpoint,
            **settings.build_shared_arguments(options),
        )
    return _output_result(result, options.save, options.report)


def _validate_study_options(options: Namespace) -> None:
    if len(options.files) > 1 and not options.id:
        raise ValueError("Several files need --id, the column by which their rows are matched.")
    if len({path.resolve() for path in options.files}) < len(options.files):
        raise ValueError(
            f"A file is given twice among {format_quoted_list(map(str, options.files))}."
        )
    if options.checkpoint and options.seed is None:
        raise ValueError("--checkpoint needs --seed, or a resumed run would draw other folds.")
    files = {"--save": options.save, "--report": options.report}
    tables = options.report and get_tables_directory(options.report)
    check_outputs(options.files, files, {"--checkpoint": options.checkpoint, "--report": tables})


def _build_descriptor_set_names(paths: list[Path]) -> list[str]:
    stems = [path.stem for path in paths]
    return stems if len(set(stems)) == len(stems) else list(map(str, paths))


def _output_result(result: Any, save: Path | None, report: Path | None = None) -> int:
    """Write the files before printing, which may hit a closed pipe. Print even if writing fails."""
    try:
        if save:
            caretpy.save(result, save)
        if report:
            caretpy.report(result, report)
    finally:
        print(result)
    return 0


def run_predict(options: Namespace) -> int:
    check_outputs([options.model, options.file], {"--output": options.output})
    models = _load_models(options.model, options.pair)
    sheet = read_sheet(options.file, settings.build_read_options(options))
    id_column = options.id or (ROW_NAMES if ROW_NAMES in sheet.columns else None)
    parts: list[Any] = (
        [pd.Series(read_strings(sheet, id_column), name=id_column)] if id_column else []
    )
    parts.append(predicted := _predict_sheet(models, sheet, id_column, options.probabilities))
    if (is_missing := predicted.isna().to_numpy(bool).all(axis=1)).any():
        warnings.warn(
            f"{is_missing.sum()} of {len(predicted)} rows lack a value that the model needs, "
            f"and so a prediction; the first is {sheet.format_location(is_missing.argmax())}.",
            stacklevel=1,
        )
    table = pd.concat(parts, axis=1)
    if (
        sheet.dropped_lines and not id_column
    ):  # without IDs, only the position links a prediction to its row
        table = table.set_axis(sheet.lines).reindex(np.union1d(sheet.lines, sheet.dropped_lines))
    text = format_csv(table)
    if options.output:
        with open_atomic_write(options.output) as file:
            file.write(text.encode())
    else:
        sys.stdout.write(text)
    return 0


def _load_models(path: Path, pair: list[str] | None) -> dict[Any, Any]:
    """Return what can predict in `path`, by name: the object, or the models in a list."""
    saved = caretpy.readRDS(path) if path.suffix.lower() in _R_SUFFIXES else caretpy.load(path)
    if isinstance(saved, NestedStudy):
        saved = _select_study_model(saved, pair)
    elif pair:
        raise ValueError(f"--pair chooses among the models of a study, which {path} is not.")
    items: dict[Any, Any] = {None: saved}
    if isinstance(saved, dict | list) and not (
        _can_predict(saved) or isinstance(saved, UnreadObject)
    ):
        items = saved if isinstance(saved, dict) else dict(enumerate(saved, 1))
    models = {
        name: item.finalModel if isinstance(item, NestedTrain) else item
        for name, item in items.items()
        if _can_predict(item)
    }
    for name, item in items.items():
        if isinstance(item, UnreadObject):
            if not models:
                item.raise_unsupported("predict")
            warnings.warn(f"{name}, of class {item.r_class!r}, cannot predict.", stacklevel=1)
        if isinstance(item, Train) and item.unusable:
            raise ValueError(f"The fit in {path} cannot predict. {item.unusable}")
    if not models:
        raise TypeError(f"{path} holds a {type(saved).__name__}, which cannot predict.")
    return models


def _can_predict(item: Any) -> bool:
    return hasattr(type(item), "predict")


def _predict_sheet(
    models: dict[Any, Any], sheet: Sheet, id_column: str | None, probabilities: bool
) -> pd.DataFrame:
    """Join the predictions of `models`. If there are several, their names prefix the columns."""
    tables = []
    for name, model in models.items():
        rows = read_newdata(sheet, getattr(model, "schema", None), id_column)
        table = build_prediction_table(model, rows, probabilities)
        tables.append(table.add_prefix(f"{name}.") if len(models) > 1 else table)
    return pd.concat(tables, axis=1)


def _select_study_model(result: NestedStudy, pair: list[str] | None) -> NestedTrain:
    ranked = result.results[["descriptors", "method"]].itertuples(index=False, name=None)
    keys = {" ".join(map(as_text, key)): key for key in ranked if key != NULL_MODEL_KEY}
    name = " ".join(pair) if pair else next(iter(keys))
    if name not in keys:
        raise ValueError(f"The study has no pair {name!r}. It has {format_quoted_list(keys, 30)}.")
    if not pair and len(keys) > 1:
        warnings.warn(f"The study's best pair, {name}, was used; see --pair.", stacklevel=1)
    return result[keys[name]]


def run_parity(options: Namespace) -> int:
    from caretpy.parity.bridge import RUnavailableError, get_caret_version
    from caretpy.parity.result import COMPARED_UNDER, merge_verifications
    from caretpy.parity.suite import (
        MAIN_METHODS,
        explain_skipped_method,
        list_r_backed_methods,
        run_standard_checks,
    )

    if options.report and options.report.suffix.lower() not in (".md", ".json"):
        raise ValueError(f"--report must end in .md or .json, unlike {options.report}.")
    check_outputs([], {"--report": options.report})
    methods = (
        list_r_backed_methods()
        if options.all
        else settings.split_names(options.methods) or MAIN_METHODS
    )
    results = {}
    try:
        if options.all:
            caret_version = get_caret_version()
            reasons = {method: explain_skipped_method(method, caret_version) for method in methods}
            for method in filter(reasons.get, methods):
                print(f"skip  {method}: {reasons[method]}")
            methods = [method for method in methods if not reasons[method]]
        for name, verification in run_standard_checks(
            [settings.resolve_method(method) for method in methods], options.seed
        ):
            largest = max(check.difference for check in verification.checks)
            detail = (
                f"largest difference {largest:.1g}"
                if verification
                else f"at {verification.firstDivergence}"
            )
            print(f"{'pass' if verification else 'FAIL'}  {name}: {detail}", flush=True)
            results[name] = verification
    except RUnavailableError as error:
        print("caretpy: error:", *str(error).splitlines(), file=sys.stderr)
        return EXIT_R_UNAVAILABLE
    merged = merge_verifications(", ".join(methods), results)
    if version := merged.versions.get(COMPARED_UNDER):
        print(f"Compared under caret {version}.")
    for note in merged.notes:
        print(note)
    if options.report:
        merged.save(options.report)
    return 0 if merged.passed else EXIT_MISMATCH


COMMANDS: dict[str, Callable[[Namespace], int]] = {
    "train": run_train,
    "study": run_study,
    "predict": run_predict,
    "parity": run_parity,
}
