"""caret's function sets for `rfe`, `sbf`, `gafs` and `safs`."""

from typing import Any

from caretpy.metrics.summaries import defaultSummary
from caretpy.selection.annealing_operators import safs_initial, safs_perturb, safs_prob
from caretpy.selection.fitness import BuiltInFitness
from caretpy.selection.fitting import BuiltInFit, BuiltInPredict, TrainFit, UntunedFit
from caretpy.selection.genetic_operators import (
    gafs_initial,
    gafs_lrSelection,
    gafs_raMutation,
    gafs_spCrossover,
)
from caretpy.selection.ranking import BuiltInRank
from caretpy.selection.scores import AnovaScore, ThresholdFilter
from caretpy.selection.size_rules import pickSizeBest, pickVars
from caretpy.tuning.selection_rules import best

_DOCSTRING_TEMPLATE = """{purpose}

It is a dict of functions. To replace one, make a copy:

>>> from caretpy import {name}, twoClassSummary
>>> list({{**{name}, "{summary_key}": twoClassSummary}})[:4]
{keys}
"""


class _DocumentedDict(dict[str, Any]):
    """A dict whose instances accept a `__doc__` attribute."""


def _build_function_set(name: str, purpose: str, **callbacks: Any) -> dict[str, Any]:
    functions = _DocumentedDict(callbacks)
    summary_key = "summary" if "summary" in functions else "fitness_extern"
    functions.__doc__ = _DOCSTRING_TEMPLATE.format(
        name=name, purpose=purpose, summary_key=summary_key, keys=list(functions)[:4]
    )
    return functions


def _build_rfe_functions(
    name: str, fit: BuiltInFit, criterion: str, purpose: str
) -> dict[str, Any]:
    size_rules = {"selectSize": pickSizeBest, "selectVar": pickVars}
    return _build_function_set(
        name,
        f"For `rfe`: {purpose}.",
        summary=defaultSummary,
        fit=fit,
        pred=BuiltInPredict(),
        rank=BuiltInRank(criterion),
        **size_rules,
    )


def _build_sbf_functions(
    name: str, fit: BuiltInFit, score: AnovaScore, model: str
) -> dict[str, Any]:
    purpose = f"For `sbf`: {model}, on the predictors whose F test has a p-value of at most 0.05."
    pred = BuiltInPredict(always_try_probabilities=True)
    return _build_function_set(
        name,
        purpose,
        summary=defaultSummary,
        fit=fit,
        pred=pred,
        score=score,
        filter=ThresholdFilter(0.05),
    )


def _build_search_functions(name: str, fit: BuiltInFit, model: str) -> dict[str, Any]:
    selector, operators = _SEARCH_OPERATORS[name[-2:]]
    return _build_function_set(
        name,
        f"For `{selector}`: {model}.",
        fit=fit,
        pred=BuiltInPredict(),
        fitness_intern=BuiltInFitness(out_of_bag=isinstance(fit, UntunedFit)),
        fitness_extern=defaultSummary,
        **operators,
        selectIter=best,
    )


_SEARCH_OPERATORS: dict[str, tuple[str, dict[str, Any]]] = {
    "GA": (
        "gafs",
        {
            "initial": gafs_initial,
            "selection": gafs_lrSelection,
            "crossover": gafs_spCrossover,
            "mutation": gafs_raMutation,
        },
    ),
    "SA": ("safs", {"initial": safs_initial, "perturb": safs_perturb, "prob": safs_prob}),
}
_TUNED_MODEL = TrainFit(), "any `train` method, and its resampled scores"
_FOREST = UntunedFit("rf"), "a random forest, and its out-of-bag scores"
_BAGGED_TREES = (
    UntunedFit("treebag", parameters=(("keepX", True),)),
    "bagged trees, and their out-of-bag scores",
)
_KERNEL_BAYES_FIT = UntunedFit("nb", parameters=(("usekernel", True), ("fL", 2.0)))

caretFuncs = _build_rfe_functions(
    "caretFuncs", TrainFit(), "importance", "any `train` method, and `varImp`"
)
ldaFuncs = _build_rfe_functions(
    "ldaFuncs", UntunedFit("lda"), "roc", "lda, and each predictor's ROC curve"
)
lmFuncs = _build_rfe_functions(
    "lmFuncs", UntunedFit("lm"), "coefficients", "lm, and its absolute coefficients"
)
lrFuncs = _build_rfe_functions(
    "lrFuncs", UntunedFit("glm"), "importance", "logistic regression, and z values"
)
nbFuncs = _build_rfe_functions(
    "nbFuncs", _KERNEL_BAYES_FIT, "roc by class", "naive Bayes, and each predictor's ROC curve"
)
rfFuncs = _build_rfe_functions(
    "rfFuncs", UntunedFit("rf", importance=True), "importance", "rf, and permutation importance"
)
treebagFuncs = _build_rfe_functions(
    "treebagFuncs", UntunedFit("treebag"), "importance", "bagged trees, and their split gains"
)

caretSBF = _build_sbf_functions("caretSBF", TrainFit(), AnovaScore(), "any `train` method")
ldaSBF = _build_sbf_functions("ldaSBF", UntunedFit("lda"), AnovaScore(), "lda")
lmSBF = _build_sbf_functions("lmSBF", UntunedFit("lm"), AnovaScore(outcome_is_response=True), "lm")
nbSBF = _build_sbf_functions("nbSBF", _KERNEL_BAYES_FIT, AnovaScore(), "naive Bayes")
rfSBF = _build_sbf_functions("rfSBF", UntunedFit("rf"), AnovaScore(), "a random forest")
treebagSBF = _build_sbf_functions("treebagSBF", UntunedFit("treebag"), AnovaScore(), "bagged trees")

caretGA = _build_search_functions("caretGA", *_TUNED_MODEL)
rfGA = _build_search_functions("rfGA", *_FOREST)
treebagGA = _build_search_functions("treebagGA", *_BAGGED_TREES)

caretSA = _build_search_functions("caretSA", *_TUNED_MODEL)
rfSA = _build_search_functions("rfSA", *_FOREST)
treebagSA = _build_search_functions("treebagSA", *_BAGGED_TREES)
