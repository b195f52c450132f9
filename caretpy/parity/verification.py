"""`verify`: a user's own fit, repeated in their own R."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from caretpy.methods.spec import Model
from caretpy.nested import NestedStudy, NestedTrain
from caretpy.parity.bridge import (
    RError,
    RUnavailableError,
    get_caret_version,
    require_packages,
    run_r,
)
from caretpy.parity.comparison import (
    TOLERANCE,
    Check,
    compare,
    compare_fits,
    get_training_rows,
    list_failed_stages,
)
from caretpy.parity.nested import compare_nested_results, compare_nested_with_r
from caretpy.parity.request import (
    RequestBuilder,
    RunsInR,
    build_train_request,
    get_r_call,
    get_summary_name,
    read_r_script,
)
from caretpy.parity.result import COMPARED_UNDER, Verification, merge_verifications
from caretpy.parity.retraining import (
    PREVIOUS_CARET,
    Result,
    get_emulation,
    list_possible_emulations,
    retrain,
)
from caretpy.rcompat.emulation import REFERENCE_CARET, Emulation
from caretpy.rcompat.objects import to_python
from caretpy.rcompat.session import activate_stream
from caretpy.runtime.blas_limit import single_threaded_blas
from caretpy.runtime.versions import get_python_versions
from caretpy.tuning.result import Train

_OLD_YARDSTICK_NOTE = (
    "Likely cause: yardstick before 1.5.0 gives NA for the mean predictive values and balanced "
    "accuracy where a class has none. caretpy follows 1.5.0, which skips that class."
)
_OLD_RESULT_NOTE = (
    f"The stored result follows caret {PREVIOUS_CARET}, as caretpy 0.1 did. Training it again "
    "gives other numbers."
)
_NOT_REPRODUCED_NOTE = (
    "Training again does not reproduce the stored result: it was modified, or computed by a "
    "caretpy version with other corrections. Train it again."
)
_STEP_PACKAGES = {"knnImpute": "RANN", "ica": "fastICA", "bagImpute": "ipred"}
_MLMETRICS_SUMMARIES = ("multiClassSummary", "prSummary")


def verify(fit: Any, newdata: Any = None, tolerance: float = TOLERANCE) -> Verification:
    """Repeat a fit, a nested result or a study in your R, through rpy2, and compare every stage.

    It runs from the same seed, and again on the same folds, so that a resampling mismatch does
    not mask later stages. Predictions are compared on `newdata`, or the first 1,000 training rows.
    `tolerance` is relative for numbers above 1; discrete values must be identical.

    Where a correction, or another caret version, gives the fit other numbers than your caret's,
    R is compared with the same call under ``emulate(caret=your version)``, and the stored fit
    with a recomputation. The report says so.

    >>> from caretpy import data, train
    >>> fit = train("Species ~ .", data=data("iris"), method="knn", seed=1)
    >>> verify(fit).passed  # doctest: +SKIP
    True
    """
    if not isinstance(fit, NestedStudy):
        return _verify_result(fit, newdata, tolerance)
    verifications = {
        f"{method} on {name}": _verify_result(nested, newdata, tolerance)
        for (name, method), nested in fit.fits.items()
    }
    return merge_verifications(", ".join(verifications), verifications)


def require_supported_caret(model: Model) -> None:
    """Raise `RUnavailableError` if R's caret is older than the family of `model` requires."""
    r_call, version = get_r_call(model), get_caret_version()
    if not r_call.supports_caret(version):
        raise RUnavailableError(
            f"Repeating {model.method} in R needs caret {r_call.minimum_caret} or later, but R has "
            f'{version}. In R: install.packages("caret")'
        )


def _verify_result(result: Result, newdata: Any, tolerance: float) -> Verification:
    final = RequestBuilder(_get_final_fit(result)).fit
    require_supported_caret(final.modelInfo)
    require_packages(*_list_packages(final))
    for package in get_r_call(final.modelInfo).attached_packages:
        run_r("library(package, character.only = TRUE)", package=package)
    caret_version = get_caret_version()
    if not Emulation(caret=caret_version).is_caret_up_to(REFERENCE_CARET):
        caret_version = REFERENCE_CARET
    newdata = get_training_rows(final) if newdata is None else newdata
    comparable, recomputation = _find_comparable(result, caret_version, newdata, tolerance)
    try:
        # R takes its collation from the stream. BLAS threads would change its rounding.
        with activate_stream(_get_final_fit(comparable).start.copy()), single_threaded_blas:
            checks = list(_compare_with_r(comparable, newdata, tolerance))
    except RError as error:
        message = f"caret fails on this call ({error}), so there is nothing to compare."
        if result.differences:
            message += f" caretpy deliberately differs: {' '.join(result.differences)}"
        raise RError(message) from error
    if comparable is not result:
        checks = [replace(check, run=f"emulated, {check.run}") for check in checks]
    versions = _collect_versions(final) | {COMPARED_UNDER: caret_version}
    notes = list(recomputation.notes)
    checks = recomputation.checks + checks
    if list_failed_stages(checks):
        notes += _list_likely_causes(final, versions)
    return Verification(result.method, checks, versions, recomputation.differences, notes)


def _find_comparable(
    result: Result, caret_version: str, newdata: Any, tolerance: float
) -> tuple[Result, Verification]:
    """Return the result that `caret_version` should give, and the checks that tie it to `result`.

    That is `result` itself, with no checks, if emulating `caret_version` changes no number.
    """
    direct = result, Verification(result.method, [], {}, list(result.differences))
    emulated = retrain(result, replace(get_emulation(result), caret=caret_version))
    if emulated is None:
        return direct
    changed_stages = list_failed_stages(_compare_results(result, emulated, newdata, tolerance))
    if not changed_stages:
        return direct
    recomputation = _check_by_recomputing(result, newdata, tolerance)
    if not recomputation.passed:
        return emulated, recomputation
    is_explained = recomputation.differences or recomputation.notes or get_emulation(result).caret
    if not is_explained and caret_version == REFERENCE_CARET:
        return direct  # an undeclared deviation must fail
    note = (
        f"The stored result differs from caret {caret_version}'s in: {', '.join(changed_stages)}. "
        f'So R was compared with the same call under emulate(caret="{caret_version}"), and the '
        "stored result with a recomputation in caretpy."
    )
    return emulated, replace(recomputation, notes=[note, *recomputation.notes])


def _check_by_recomputing(result: Result, newdata: Any, tolerance: float) -> Verification:
    """Compare `result` with a new run of its call, under each emulation that it can come from."""
    failed_checks: list[Check] = []
    for emulation in list_possible_emulations(result):
        if (recomputed := retrain(result, emulation)) is None:
            continue
        checks = [
            replace(check, run=f"recomputed, {check.run}")
            for check in _compare_results(result, recomputed, newdata, tolerance)
        ]
        if not list_failed_stages(checks):
            differences = list(recomputed.differences or result.differences)
            notes = [] if emulation == get_emulation(result) else [_OLD_RESULT_NOTE]
            return Verification(result.method, checks, {}, differences, notes)
        failed_checks = failed_checks or checks
    failed_checks = failed_checks or [Check("training", float("inf"), 0.0, "recomputed")]
    notes = [_NOT_REPRODUCED_NOTE]
    return Verification(result.method, failed_checks, {}, list(result.differences), notes)


def _get_final_fit(result: Result) -> Any:
    return result.finalModel if isinstance(result, NestedTrain) else result


def _label_final_checks(checks: Iterator[Check] | list[Check]) -> list[Check]:
    return [replace(check, run=f"final model {check.run}") for check in checks]


def _compare_results(actual: Any, expected: Any, newdata: Any, tolerance: float) -> list[Check]:
    checks = compare_fits(_get_final_fit(actual), _get_final_fit(expected), newdata, tolerance)
    if isinstance(actual, NestedTrain):
        return compare_nested_results(actual, expected, tolerance) + _label_final_checks(checks)
    return checks


def _compare_with_r(result: Result, newdata: Any, tolerance: float) -> Iterator[Check]:
    if isinstance(result, NestedTrain):
        yield from compare_nested_with_r(result, tolerance)
        yield from _label_final_checks(_compare_with_r(result.finalModel, newdata, tolerance))
        return
    runs = {"from the seed": result}
    if result.control.method != "none" and result.control.seeds is not None:
        call = replace(result.call, trControl=result.control)
        if not (result.modelInfo.sorts_grid_text and result.control.search == "grid"):
            call = replace(call, tuneGrid=result.grid, tuneLength=None)  # its text becomes a factor
        runs["on the same folds"] = replace(result, call=call)
    for run, run_fit in runs.items():
        script = read_r_script("train.R", result.modelInfo)
        r_result = to_python(run_r(script, request=build_train_request(run_fit, newdata)))
        for check in compare(result, r_result, newdata, tolerance):
            yield replace(check, run=run)


def _list_likely_causes(fit: Train, versions: dict[str, str]) -> Iterator[str]:
    """Yield the known reasons for which this installation of R can fail to match `fit`."""
    task = "regression" if fit.levels is None else "classification"
    if cause := get_r_call(fit.modelInfo).explain_mismatch(task, versions):
        yield cause
    has_old_yardstick = re.match(r"1\.[0-4]\.", versions.get("yardstick", ""))
    if has_old_yardstick and "Mean_Balanced_Accuracy" in fit.perfNames:
        yield _OLD_YARDSTICK_NOTE


def _list_packages(fit: Train) -> list[str]:
    steps = fit.preProcess.method if fit.preProcess else ()
    packages = ["caret", "e1071", fit.modelInfo.library, *map(_STEP_PACKAGES.get, steps)]
    if isinstance(fit.modelInfo, RunsInR):
        packages += fit.modelInfo.packages
    if fit.control.is_adaptive and fit.control.adaptive["method"] == "BT":
        packages.append("BradleyTerry2")
    if get_summary_name(fit.control.summaryFunction) in _MLMETRICS_SUMMARIES:
        uses_mlmetrics = Emulation(caret=get_caret_version()).is_caret_up_to(PREVIOUS_CARET)
        packages.append("MLmetrics" if uses_mlmetrics else "yardstick")
    return list(dict.fromkeys(filter(None, packages)))


def _collect_versions(fit: Train) -> dict[str, str]:
    code = """c(R = format(getRversion()), `R platform` = R.version$platform,
                sapply(packages, function(name) packageDescription(name)$Version))"""
    r_versions = to_python(run_r(code, packages=_list_packages(fit)))
    emulated = {f"emulated {k}": v for k, v in vars(get_emulation(fit)).items() if v}
    fit_versions = get_r_call(fit.modelInfo).get_fit_versions(fit.finalModel)
    return get_python_versions() | fit_versions | emulated | r_versions.to_dict()
