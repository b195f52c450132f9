"""The saved classes and functions of this package."""

import math

from caretpy.selection.annealing import Safs
from caretpy.selection.annealing_operators import safs_initial, safs_perturb, safs_prob
from caretpy.selection.control import SelectionControl
from caretpy.selection.elimination import Rfe
from caretpy.selection.filtering import Sbf
from caretpy.selection.fitness import BuiltInFitness
from caretpy.selection.fitting import BuiltInPredict, TrainFit, UntunedFit, UntunedModel
from caretpy.selection.genetic import Gafs
from caretpy.selection.genetic_operators import (
    gafs_initial,
    gafs_lrSelection,
    gafs_nlrSelection,
    gafs_raMutation,
    gafs_rwSelection,
    gafs_spCrossover,
    gafs_tourSelection,
    gafs_uCrossover,
)
from caretpy.selection.iterative_result import SearchHistory
from caretpy.selection.ranking import BuiltInRank, Ranking
from caretpy.selection.scores import AnovaScore, ThresholdFilter, anovaScores
from caretpy.selection.size_rules import pickSizeBest, pickSizeTolerance, pickVars
from caretpy.selection.subset_resampling import SubsetSearchResult
from caretpy.serialization.declarations import add_fields, declare_class, declare_function
from caretpy.tuning.race_settings import DEFAULT_RACE_SETTINGS
from caretpy.tuning.saved import OMITTABLE_CONTROL_FIELDS, validate_final_model

# Prediction needs only the function "pred".
_OMITTABLE_FUNCTION_KEYS = (
    *("summary", "fit", "rank", "score", "filter", "selectSize", "selectVar"),
    *("fitness_intern", "fitness_extern", "initial", "selection", "crossover", "mutation"),
    *("perturb", "prob", "selectIter"),
)
_OMITTABLE_FIELDS = (
    *OMITTABLE_CONTROL_FIELDS,
    *(f"functions[{key!r}]" for key in _OMITTABLE_FUNCTION_KEYS),
)


def _validate_untuned_fit(fit: UntunedModel) -> None:
    validate_final_model(fit.schema, None, fit.modelInfo, fit.finalModel)


declare_class(
    "selection.control",
    SelectionControl,
    "method number repeats p search initialWindow horizon fixedWindow skip verboseIter "
    "returnData returnResamp savePredictions classProbs summaryFunction selectionFunction "
    "preProcOptions sampling index indexOut indexFinal predictionBounds seeds allowParallel "
    "functions rerank multivariate saveDetails verbose timingSamps draws_seeds trim adaptive "
    "metric maximize holdout improve genParallel",
    migrations=[
        add_fields(trim=False),
        add_fields(adaptive=DEFAULT_RACE_SETTINGS),
        add_fields(metric=None, maximize=None, holdout=0.0, improve=math.inf, genParallel=False),
    ],
    omittable=_OMITTABLE_FIELDS,
)
declare_class(
    "selection.rfe",
    Rfe,
    "method optVariables fit results resample resampledCM pred metric maximize perfNames "
    "control data dots seed end differences times variables optsize given",
    migrations=[add_fields(given=[])],
)
declare_class(
    "selection.sbf",
    Sbf,
    "method optVariables fit results resample resampledCM pred metric maximize perfNames "
    "control data dots seed end differences times variables given",
    migrations=[add_fields(given=[])],
)
declare_class(
    "selection.subset_search",
    SubsetSearchResult,
    "method optVariables fit results resample resampledCM pred metric maximize perfNames "
    "control data dots seed end differences times variables search given",
    migrations=[add_fields(given=[])],
)
_SEARCH_FIELDS = (
    "method optVariables fit results resample resampledCM pred metric maximize perfNames "
    "control data dots seed end differences times given internal external optIter auto "
    "resampled_vars variable_differences final_search"
)
declare_class(
    "selection.gafs", Gafs, f"{_SEARCH_FIELDS} ga_param", omittable=("ga_param['pmutation']",)
)
declare_class("selection.safs", Safs, _SEARCH_FIELDS)
declare_class(
    "selection.search_history", SearchHistory, "internal subsets external final fit diffs"
)
declare_class("selection.fitness_function", BuiltInFitness, "out_of_bag")
declare_class(
    "selection.untuned_fit",
    UntunedModel,
    "modelInfo finalModel bestTune schema",
    validate=_validate_untuned_fit,
)
declare_class("selection.ranking", Ranking, "names scores")
declare_class(
    "selection.fit_function",
    UntunedFit,
    "method importance parameters",
    migrations=[add_fields(parameters=())],
)
declare_class("selection.train_function", TrainFit, "")
declare_class(
    "selection.predict_function",
    BuiltInPredict,
    "whenever_possible",
    renamed={"whenever_possible": "always_try_probabilities"},
)
declare_class("selection.rank_function", BuiltInRank, "by")
declare_class(
    "selection.anova_function",
    AnovaScore,
    "of_outcome",
    renamed={"of_outcome": "outcome_is_response"},
)
declare_class("selection.threshold_function", ThresholdFilter, "limit")
declare_function("pickSizeBest", pickSizeBest)
declare_function("pickSizeTolerance", pickSizeTolerance)
declare_function("pickVars", pickVars)
declare_function("gafs_initial", gafs_initial)
declare_function("gafs_lrSelection", gafs_lrSelection)
declare_function("gafs_nlrSelection", gafs_nlrSelection)
declare_function("gafs_raMutation", gafs_raMutation)
declare_function("gafs_rwSelection", gafs_rwSelection)
declare_function("gafs_spCrossover", gafs_spCrossover)
declare_function("gafs_tourSelection", gafs_tourSelection)
declare_function("gafs_uCrossover", gafs_uCrossover)
declare_function("safs_initial", safs_initial)
declare_function("safs_perturb", safs_perturb)
declare_function("safs_prob", safs_prob)
declare_function("anovaScores", anovaScores)
