"""The registry of method families. A family's package is imported only when it is needed."""

import copyreg
import re
from collections.abc import Mapping
from importlib import import_module
from importlib.resources import files
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import pandas as pd

from caretpy.inputs.grids import read_candidates
from caretpy.methods.custom import build_model_from_functions
from caretpy.methods.r_call import RCall
from caretpy.methods.sklearn_adapter import build_model_from_estimator
from caretpy.methods.spec import Model
from caretpy.runtime.messages import Message, PythonHint
from caretpy.runtime.validation import format_close_matches

FAMILIES = {
    "ada": ("ada",),
    "bayes": ("naive_bayes",),
    "c50": ("C5.0", "C5.0Rules", "C5.0Tree"),
    "cubist": ("cubist",),
    "discriminant": ("lda", "qda"),
    "earth": ("bagEarth", "earth", "fda", "gcvEarth"),
    "elementary": ("multinomial_nb", "perceptron"),
    "forest": ("rf",),
    "gausspr": ("gaussprPoly", "gaussprRadial"),
    "gbm": ("gbm",),
    "glmnet": ("glmnet",),
    "kknn": ("kknn",),
    "knn": ("knn",),
    "lars": ("enet", "lars", "lasso", "ridge"),
    "libsvm": ("svmLinear2",),
    "linear": ("glm", "lm"),
    "logitboost": ("LogitBoost",),
    "nb": ("nb",),
    "nnet": ("avNNet", "multinom", "nnet", "pcaNNet"),
    "null": ("null",),
    "pam": ("pam",),
    "pls": ("kernelpls", "pcr", "pls", "simpls", "widekernelpls"),
    "polr": ("polr",),
    "ranger": ("ranger",),
    "rda": ("rda",),
    "rpart": ("rpart", "rpart1SE", "rpart2"),
    "stepwise": ("glmStepAIC", "lmStepAIC"),
    "svm": (
        "svmLinear",
        "svmPoly",
        "svmRadial",
        "svmRadialCost",
        "svmRadialSigma",
        "svmRadialWeights",
    ),
    "treebag": ("treebag",),
    "xgboost": ("xgbDART", "xgbLinear", "xgbTree"),
}
"""The methods of each family. A family is a subpackage that lists its records in ``MODELS``."""

_FAMILY_BY_METHOD = {method: family for family, methods in FAMILIES.items() for method in methods}
METHODS = tuple(sorted(_FAMILY_BY_METHOD))


def find_model(method: Any, grid: Any = None) -> Model:
    """Return the record for a name, a `Model`, a dict of functions or a scikit-learn estimator.

    An estimator's tuning parameters are the columns of `grid`.
    """
    if isinstance(method, Model):
        return method
    if isinstance(method, Mapping):
        return build_model_from_functions(method)
    if hasattr(method, "get_params"):
        return build_model_from_estimator(
            method, [] if grid is None else list(read_candidates(grid, "tuneGrid")[0])
        )
    if not isinstance(method, str):
        raise TypeError(
            "`method` must be a method's name, a Model, a dict of functions or a scikit-learn "
            f"estimator, not {method!r}."
        )
    if method not in _FAMILY_BY_METHOD:
        raise ValueError(_format_unknown_method(method))
    family = import_module(f"caretpy.methods.{_FAMILY_BY_METHOD[method]}")
    return next(model for model in family.MODELS if model.method == method)


def needs_processes(method: Any) -> bool:
    """Whether `method`, which may be any argument of a workflow, runs in worker processes."""
    is_model = isinstance(method, Model) or (isinstance(method, str) and method in METHODS)
    return is_model and find_model(method).needs_processes


def list_caret_methods() -> list[str]:
    """Return the names of all of caret's methods, built in or not."""
    return (files(__package__) / "caret_methods.txt").read_text(encoding="utf-8").split()


def list_r_packages() -> list[str]:
    """Return the R packages that the registered methods reproduce."""
    return sorted({library for method in METHODS if (library := find_model(method).library)})


def has_family_module(method: str, module_name: str) -> bool:
    """Whether `method` is registered, and its family has the optional module `module_name`."""
    family = _FAMILY_BY_METHOD.get(method)
    return family is not None and find_spec(f"{__package__}.{family}.{module_name}") is not None


def import_family_module(method: str, module_name: str) -> ModuleType:
    """Import the module `module_name`, such as "from_r", of the family of `method`."""
    return import_module(f"{__package__}.{_FAMILY_BY_METHOD[method]}.{module_name}")


def find_r_call(method: str) -> RCall:
    """Return what the family of `method` declares about its calls in R, or else the defaults."""
    if has_family_module(method, "to_r"):
        return import_family_module(method, "to_r").R_CALL
    return RCall()


def is_built_in(model: Model) -> bool:
    """Whether `model` equals a registered record, unlike a variant that only kept its name."""
    return model.method in _FAMILY_BY_METHOD and describe_fields(model) == describe_fields(
        find_model(model.method)
    )


def describe_fields(model: Model) -> list[str]:
    """Return each field's repr, which identifies a function and equates copies of a partial."""
    return [repr(value) for value in vars(model).values()]


def _reduce_model(model: Model) -> Any:
    """Pickle a built-in record by its name, so that unpickling returns the registered object."""
    if is_built_in(model):
        return find_model, (model.method,)
    return model.__reduce_ex__(4)


copyreg.pickle(Model, _reduce_model)


_CUSTOM_MODEL_HINT = PythonHint(
    "custom model", "; a scikit-learn estimator or your own Model works too"
)


def _format_unknown_method(method: str) -> str:
    problem = Message("is unknown.")
    if method in list_caret_methods():
        problem = Message(
            t"is one of caret's, but caretpy lacks it. If you have R, run caret's own with "
            t"{PythonHint('R method', 'r_model("')}{method}{PythonHint('R method end', '")')}."
        )
    return Message(
        t"The method {method!r} {problem}{format_close_matches(method, METHODS)} The methods are "
        t"{', '.join(METHODS)}{_CUSTOM_MODEL_HINT}."
    )


def getModelInfo(model: str | None = None, regex: bool = True) -> dict[str, Model]:
    """Return the records, by name, of the methods that match `model`; of all, by default.

    >>> getModelInfo("knn")["knn"].label
    'k-Nearest Neighbors'
    """
    if model is None:
        return {name: find_model(name) for name in METHODS}
    names = [name for name in METHODS if regex and re.search(model, name)]
    return {name: find_model(name) for name in names or [model]}


def modelLookup(model: str | None = None) -> pd.DataFrame:
    """Return a row for each tuning parameter of `model`, or of every method.

    >>> modelLookup("knn")
      model parameter       label  forReg  forClass  probModel
    0   knn         k  #Neighbors    True      True       True
    """
    return pd.DataFrame(
        {
            "model": name,
            "parameter": parameter.name,
            "label": parameter.label,
            "forReg": "regression" in record.tasks,
            "forClass": "classification" in record.tasks,
            "probModel": record.prob is not None,
        }
        for name, record in getModelInfo(model, regex=False).items()
        for parameter in record.parameters
    )
