"""The checks that ``caretpy parity`` runs against the user's R."""

import warnings
from collections.abc import Iterator, Sequence

from caretpy.datasets import data
from caretpy.methods.registry import METHODS, find_model, find_r_call
from caretpy.methods.spec import Model
from caretpy.parity.bridge import list_missing_packages, require_packages
from caretpy.parity.request import get_r_call
from caretpy.parity.result import Verification
from caretpy.parity.verification import require_supported_caret, verify
from caretpy.rcompat.emulation import REFERENCE_CARET
from caretpy.tuning import train, trainControl

MAIN_METHODS = ("svmRadial", "svmPoly", "rf", "knn", "pls")
_DATASET_AND_FORMULA_BY_TASK = {
    "classification": ("Sonar", "Class ~ V9 + V10 + V11 + V12 + V21 + V36 + V45 + V49"),
    "regression": ("BloodBrain", "logBBB ~ tpsa + clogp + mw + nbasic + vsa_hyd + polar_area"),
}


def list_r_backed_methods(caret_version: str = REFERENCE_CARET) -> list[str]:
    """Return the built-in methods that have an R equivalent under `caret_version`."""
    return [
        method
        for method in METHODS
        if find_model(method).library and find_r_call(method).supports_caret(caret_version)
    ]


def explain_skipped_method(method: str, caret_version: str) -> str | None:
    """Return why the installed R cannot repeat the built-in `method`, or None if it can."""
    if not find_r_call(method).supports_caret(caret_version):
        return f"caret {caret_version} is too old to run it"
    if missing := list_missing_packages(*filter(None, [find_model(method).library])):
        return f"the R package {missing[0]} is not installed"
    return None


def run_standard_checks(
    methods: Sequence[str | Model], seed: int = 1
) -> Iterator[tuple[str, Verification]]:
    """Train each method on real data for each of its tasks, and yield its name and verification."""
    models = [find_model(method) for method in methods]
    for model in models:
        require_supported_caret(model)
    require_packages("caret", "e1071", *filter(None, (model.library for model in models)))
    for method, model in zip(methods, models, strict=True):
        r_call = get_r_call(model)
        for task in sorted(model.tasks):
            name, formula = r_call.check_data.get(task, _DATASET_AND_FORMULA_BY_TASK[task])
            control = trainControl(
                "cv",
                3,
                savePredictions=True,
                classProbs=task == "classification" and bool(model.prob),
            )
            dots = r_call.check_arguments.get((model.method, task), {})
            with warnings.catch_warnings(action="ignore"):
                steps = ["center", "scale"]
                fit = train(
                    formula,
                    data(name),
                    method,
                    steps,
                    trControl=control,
                    tuneLength=2,
                    seed=seed,
                    **dots,
                )
            yield f"{model.method}, {task} ({name})", verify(fit)
