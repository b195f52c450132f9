"""The printouts of e1071's ``svm`` and of its summary."""

from collections.abc import Iterable
from typing import Any

from caretpy.rcompat.formats import format_number


def format_model(model: Any) -> str:
    is_shown = {
        "cost": model.type != "nu-classification",
        "degree": model.kernel == "polynomial",
        "gamma": model.type in ("nu-classification", "eps-regression"),
        "coef.0": model.kernel in ("polynomial", "sigmoid"),
        "nu": model.type.startswith("nu"),
        "epsilon": model.type == "eps-regression",
    }
    values = {"SVM-Type": model.type, "SVM-Kernel": model.kernel} | {
        name: format_number(getattr(model, name.replace(".", "")))
        for name in is_shown
        if is_shown[name]
    }
    lines = ["", "Call:", model.direct_call, "", ""] if model.direct_call else []
    lines += ["Parameters:", *(f"{name:>11}:  {value} " for name, value in values.items())]
    if is_shown["epsilon"]:
        lines += [""] if model.sigma is None else ["", f"Sigma:  {format_number(model.sigma)} ", ""]
    return "\n".join([*lines, "", f"Number of Support Vectors:  {model.tot_nSV}", ""])


def format_summary(model: Any) -> str:
    text = format_model(model) + "\n"
    if model.levels is not None:
        text += (
            f" ( {_join_numbers(model.nSV)} )\n\n\nNumber of Classes:  {model.nclasses} \n\n"
            f"Levels: \n {' '.join(model.levels.texts)}"
        )
    text += "\n\n"
    if model.MSE is not None:
        text += (
            f"{len(model.MSE)}-fold cross-validation on training data:\n\n"
            f"Total Mean Squared Error: {format_number(model.tot_MSE)} \n"
            f"Squared Correlation Coefficient: {format_number(model.scorrcoeff)} \n"
            f"Mean Squared Errors:\n {_join_numbers(model.MSE)} \n\n"
        )
    if model.accuracies is not None:
        text += (
            f"{len(model.accuracies)}-fold cross-validation on training data:\n\n"
            f"Total Accuracy: {format_number(model.tot_accuracy)} \n"
            f"Single Accuracies:\n {_join_numbers(model.accuracies)} \n\n"
        )
    return text + "\n"


def _join_numbers(values: Iterable[float]) -> str:
    return " ".join(map(format_number, values))
