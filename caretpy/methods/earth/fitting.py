"""From training data to a pruning path, and from a path to a fitted model."""

from dataclasses import dataclass

import numpy as np

from caretpy.inputs.tables import Outcome
from caretpy.methods.deviations import should_reproduce_bug
from caretpy.methods.earth.arguments import read_glm_control, resolve_settings
from caretpy.methods.earth.fitted import Earth
from caretpy.methods.earth.forward import compute_gcv
from caretpy.methods.earth.path import LogisticModels, PruningPath, build_path
from caretpy.methods.earth.terms import format_term_names
from caretpy.methods.spec import Candidate, FitContext
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray

UNPRUNED_ERRORS = (
    'With pmethod="none", the final model\'s RSS and GCV are those of its own terms; earth '
    "reports those of the best subset of the same size."
)
_NEGLIGIBLE_ERROR = 1e-10


@dataclass(frozen=True, eq=False)
class Submodels:
    """A resample's fit, which predicts for its own `nprune` and for any other."""

    path: PruningPath
    logistic: LogisticModels | None
    nprune: int | None

    def compute_linear_predictors(self, x: FloatArray, nprune: int | None) -> FloatArray:
        terms = self.path.select_terms(nprune)
        if self.logistic is None:
            coefficients = self.path.solve_coefficients(terms)
        else:
            coefficients = self.logistic.solve_coefficients(terms, nprune != self.nprune)
        return coefficients @ self.path.evaluate_terms(x, terms)


def encode_responses(y: Outcome) -> FloatArray:
    """Return the outcome, the second of two classes, or every class, by (response, row)."""
    if y.n_classes <= 2:
        return y.values.astype(np.float64)[None]
    return np.equal.outer(np.arange(y.n_classes), y.values).astype(np.float64)


def name_responses(y: Outcome) -> tuple[str, ...]:
    if y.levels is None:
        return ("y",)
    return tuple(y.levels.texts if y.n_classes > 2 else y.levels.texts[-1:])


def fit_submodels(training: FitContext, candidate: Candidate, has_glm: bool = True) -> Submodels:
    """Fit the path, and for classes its logistic models, unless `has_glm` is False."""
    settings = resolve_settings(training.options, candidate, len(training.x.names))
    path = build_path(training, encode_responses(training.y), training.weights, settings)
    if training.y.levels is None or not has_glm:
        return Submodels(path, None, candidate.get("nprune"))
    weights = np.ones(len(training.x)) if training.weights is None else training.weights
    if np.abs(path.responses * (weights - np.rint(weights))).max() > 1e-3:
        training.log.warn("non-integer #successes in a binomial glm!")
    epsilon, maxit = read_glm_control(training.options["glm"])
    logistic = LogisticModels(path, weights, float(epsilon), int(maxit), training.log.warn)
    return Submodels(path, logistic, candidate.get("nprune"))


def fit_earth(training: FitContext, candidate: Candidate, stream: Stream) -> Earth | Submodels:
    submodels = fit_submodels(training, candidate)
    if not training.last:
        return submodels
    return build_model(submodels, name_responses(training.y), training, stream)


def build_model(
    submodels: Submodels,
    response_names: tuple[str, ...],
    training: FitContext,
    stream: Stream,
) -> Earth:
    """Return the model of `submodels.nprune`, with the statistics that its printout needs."""
    path, logistic, settings = submodels.path, submodels.logistic, submodels.path.settings
    terms = path.select_terms(submodels.nprune)
    estimates = path.solve_coefficients(terms)
    fitted_values = estimates @ path.columns[terms]
    residuals, rss = path.responses - fitted_values, float(path.rss_per_subset[len(terms) - 1])
    is_best_subset = path.subsets[len(terms) - 1, terms].all()
    if not is_best_subset and not should_reproduce_bug(UNPRUNED_ERRORS, training, stream):
        rss = float((residuals**2 * (1 if path.weights is None else path.weights)).sum())
    gcv = compute_gcv(rss, len(terms), settings.penalty, len(path.x))
    model = Earth(
        xNames=training.x.names,
        response_names=response_names,
        term_names=format_term_names(path.x, training.x.names, path.dirs, path.cuts),
        dirs=path.dirs,
        cuts=path.cuts,
        selected_terms=terms,
        subsets=path.subsets,
        rss_per_subset=_zero_negligible(path.rss_per_subset),
        gcv_per_subset=_zero_negligible(path.gcv_per_subset),
        estimates=estimates,
        glm_estimates=logistic.solve_coefficients(terms) if logistic else None,
        glm_statistics=_compute_glm_statistics(logistic, terms) if logistic else None,
        glm_maxit=logistic.maxit if logistic else 0,
        fitted_values=fitted_values.T.copy(),
        residuals=residuals.T.copy(),
        weights=path.weights,
        rss=float(_zero_negligible(rss)),
        gcv=float(_zero_negligible(gcv)),
        pmethod=settings.pmethod,
        nprune=submodels.nprune,
        penalty=settings.penalty,
        nk=settings.nk,
        thresh=settings.thresh,
        termcond=int(path.termination),
    )
    if training.last and training.options["trace"] >= 1:
        print(model.format_trace())
    return model


def _zero_negligible(errors: FloatArray | float) -> FloatArray:
    return np.where(errors < _NEGLIGIBLE_ERROR, 0.0, errors)


def _compute_glm_statistics(logistic: LogisticModels, terms: IntArray) -> FloatArray:
    rows, row_count = [], np.count_nonzero(logistic.weights)
    for solver, result in logistic.fit_terms(terms):
        null_deviance, deviance = (
            solver.compute_null_deviance(intercept=True),
            result.final_iterate.deviance,
        )
        ratio = 1 - deviance / null_deviance if null_deviance else 0.0
        rank = len(result.regression.pivots)
        rows.append(
            [
                *(null_deviance, row_count - 1, deviance, row_count - rank),
                ratio if ratio >= 1e-4 else 0.0,
                solver.compute_aic(result.final_iterate, rank),
                *(result.iterations, result.converged),
            ]
        )
    return np.array(rows, np.float64)
