"""`gafs`: feature selection by a genetic algorithm."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from caretpy.engine.checkpoint import StrPath
from caretpy.methods.spec import FitDiagnostics
from caretpy.rcompat.formats import format_number
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.sums import compute_mean
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import validate_bool, validate_float, validate_integer
from caretpy.selection import iterative_control, outer
from caretpy.selection.control import SelectionControl, validate_selection_control
from caretpy.selection.fitness import ScoredSubset, SubsetScorer
from caretpy.selection.iterative_learner import SearchPath, compute_similarity, pad_count
from caretpy.selection.iterative_resampling import require_search_memory, resample_search
from caretpy.selection.iterative_result import IterativeSelection, SearchHistory
from caretpy.selection.result import attach_timings_and_rng_state
from caretpy.selection.variable_differences import build_membership_matrix


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Gafs(IterativeSelection):
    """An `IterativeSelection` whose iterations are generations. It prints as in caret.

    `ga_param` holds `popSize`, `pcrossover`, `pmutation` and `elite`.
    """

    ga_param: dict[str, Any]

    @property
    def ga(self) -> SearchHistory:
        return self.final_search

    def _describe_search(self) -> tuple[str, list[str]]:
        settings, rate = self.ga_param, self.ga_param["pmutation"]
        mutation = f"{format_number(rate)} " if isinstance(rate, float) else "variable"
        return "Genetic Algorithm Feature Selection", [
            f"Maximum generations: {self.iters} ",
            f"Population per generation: {settings['popSize']} ",
            f"Crossover probability: {format_number(settings['pcrossover'])} ",
            f"Mutation probability: {mutation}",
            f"Elitism: {settings['elite']} ",
        ]


def gafs(
    x: Any = None,
    y: Any = None,
    iters: int = 10,
    popSize: int = 50,
    pcrossover: float = 0.8,
    pmutation: float | Callable[[int], float] = 0.1,
    elite: int = 0,
    suggestions: Any = None,
    differences: bool = True,
    gafsControl: SelectionControl | None = None,
    *,
    form: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    contrasts: Any = None,
    checkpoint: StrPath | None = None,
    seed: int | None = None,
    **dots: Any,
) -> Gafs:
    """Evolve subsets of the predictors in each resample, and select a generation by held-out score.

    The final model has the best subset of that generation in one more search, on all rows.

    Args:
        x, y, form, data, subset, na_action, contrasts, checkpoint, seed: As for `train`.
        iters, popSize: The number of generations, and of subsets in each.
        pcrossover: The probability that a pair of parents is crossed.
        pmutation: The probability that an individual mutates, or a function of the generation
            number (from 1) that returns it.
        elite: How many of the best distinct subsets survive each generation unchanged.
        suggestions: Subsets for the first generation, as rows of 0 and 1.
        differences: Compute the statistics that `varImp` needs.
        gafsControl: From `gafsControl`. By default `train` fits each subset, in 10 folds.
        **dots: Passed to the ``fit`` function, e.g. ``ntree=`` for `rfGA`, or ``method=`` and
            ``trControl=`` for `caretGA`.

    >>> from caretpy import data, gafsControl, rfGA
    >>> options = {"iters": 2, "popSize": 4, "gafsControl": gafsControl(rfGA, number=3)}
    >>> gafs("Species ~ .", data=data("iris"), ntree=20, seed=1, **options).external.shape
    (6, 4)
    """
    start_time, log = time.perf_counter(), FitDiagnostics()
    control = validate_selection_control(gafsControl, iterative_control.gafsControl)
    population_size = validate_integer(popSize, "popSize", low=2)
    settings: dict[str, Any] = {
        "popSize": population_size,
        "pcrossover": validate_float(pcrossover, "pcrossover", 0, 1),
        "pmutation": pmutation
        if callable(pmutation)
        else validate_float(pmutation, "pmutation", 0, 1),
        "elite": validate_integer(elite, "elite", 0, population_size),
    }
    differences = validate_bool(differences, "differences")
    with outer.open_selection_stream(seed) as stream:
        dataset = outer.read_selection_data(x, y, form, data, subset, na_action, contrasts)
        dataset = outer.convert_logical_columns(dataset, control.functions["fit"], dots)
        search = _GeneticSearch(
            validate_integer(iters, "iters", low=1),
            _read_suggestions(suggestions, population_size, len(dataset.x.names)),
            *settings.values(),
        )
        require_search_memory(search, dataset, control, population_size)
        fields = resample_search(
            search, dataset, control, dots, differences, stream, log, checkpoint
        )
        result = Gafs(**fields, ga_param=settings)
        result = attach_timings_and_rng_state(result, control, seed, start_time)
    log.emit_warnings()
    return result


def _read_suggestions(suggestions: Any, population_size: int, feature_count: int) -> IntArray:
    if suggestions is None:
        return np.empty((0, feature_count), np.int64)
    rows = np.asarray(suggestions)
    if rows.ndim < 2:
        rows = rows.reshape(-1, 1) if feature_count == 1 else rows.reshape(1, -1)
    if len(rows) > population_size:
        raise ValueError(f"`suggestions` has {len(rows)} rows, but `popSize` is {population_size}.")
    return _read_individuals(rows, (len(rows), feature_count), "`suggestions`")


def _read_individuals(individuals: Any, shape: tuple[int, ...], subject: str) -> IntArray:
    """Return a copy of `individuals`, which must have `shape` and hold only 0 and 1."""
    values = np.asarray(individuals)
    if values.shape != shape:
        raise ValueError(
            f"{subject} must have the shape {shape}, with a column for each predictor, not "
            f"{values.shape}."
        )
    if not ((values == 0) | (values == 1)).all():
        raise ValueError(f"{subject} must hold only 0 and 1, for excluded and included predictors.")
    return values.astype(np.int64)


@dataclass(frozen=True, eq=False)
class _GeneticSearch:
    name: ClassVar[str] = "gafs"
    abbreviation: ClassVar[str] = "GA"

    iteration_count: int
    suggestions: IntArray
    population_size: int
    crossover_rate: float
    mutation_rate: float | Callable[[int], float]
    elite_count: int

    def run(self, scorer: SubsetScorer, report: Callable[[str], None] | None) -> SearchPath:
        population = self._draw_first_population(scorer)
        winners: list[ScoredSubset] = []
        rows, best_index = [], 0
        for generation in range(1, self.iteration_count + 1):
            _fill_empty_individuals(population)
            fitness, winner = _score_population(population, scorer)
            best = winners[best_index] if winners else None
            rows.append({"Iter": generation, **_compare_with_best(population, winner, best)})
            if report:
                outcome = _format_generation(winner, best, rows[-1]["Similarity"], scorer)
                report(f"{pad_count(generation, self.iteration_count)} {outcome}")
            if best and winner.loss < best.loss:
                best_index = len(winners)
            winners.append(winner)
            # caret also breeds after the last generation, which advances the stream.
            population = self._breed(population, fitness, generation, scorer.functions)
        return SearchPath(winners, rows, best_index)

    def _draw_first_population(self, scorer: SubsetScorer) -> IntArray:
        size, feature_count = self.population_size, scorer.feature_count
        if len(self.suggestions) == size:
            return self.suggestions.copy()
        drawn = scorer.functions["initial"](vars=feature_count, popSize=size)
        drawn = _read_individuals(drawn, (size, feature_count), "The result of `initial`")
        return np.vstack([self.suggestions, drawn])[:size]

    def _breed(
        self,
        parents: IntArray,
        parent_fitness: FloatArray,
        generation: int,
        functions: Mapping[str, Any],
    ) -> IntArray:
        """Return the next generation. An individual that an operator changed has a NaN fitness."""
        selected = functions["selection"](population=parents.copy(), fitness=parent_fitness.copy())
        population = _read_individuals(
            selected["population"], parents.shape, "The population from `selection`"
        )
        fitness = np.array(selected["fitness"], float)
        if self.crossover_rate:
            self._cross_pairs(population, fitness, functions["crossover"])
        rate = self.mutation_rate
        if callable(rate):
            rate = validate_float(rate(generation), "pmutation()")
        if rate > 0:
            _mutate_individuals(population, fitness, functions["mutation"], rate)
        if self.elite_count:
            elites = _find_elites(parents, parent_fitness)[: self.elite_count]
            population[np.argsort(fitness, kind="stable")[: len(elites)]] = elites
        return population

    def _cross_pairs(
        self, population: IntArray, fitness: FloatArray, crossover: Callable[..., Any]
    ) -> None:
        stream, before = (
            get_current_stream(),
            {"population": population.copy(), "fitness": fitness.copy()},
        )
        for pair in stream.sample_int(self.population_size // 2 * 2).reshape(2, -1).T:
            if self.crossover_rate > stream.runif(1)[0]:
                offspring = crossover(**before, parents=pair)
                population[pair] = _read_individuals(
                    offspring["children"], (2, population.shape[1]), "The children of `crossover`"
                )
                fitness[pair] = offspring["fitness"]


def _fill_empty_individuals(population: IntArray) -> None:
    for row in np.flatnonzero(~population.any(axis=1)):
        population[row, get_current_stream().sample_int(population.shape[1], 1)] = 1


def _score_population(
    population: IntArray, scorer: SubsetScorer
) -> tuple[FloatArray, ScoredSubset]:
    """Return each individual's fitness, and the first best one, with its external scores."""
    fitness, winner = np.empty(len(population)), None
    for row, individual in enumerate(population):
        loss_limit = winner.loss if winner else None
        scored = scorer.score(np.flatnonzero(individual), loss_limit)
        fitness[row] = -scored.loss
        if not np.isnan(scored.loss) and (loss_limit is None or scored.loss < loss_limit):
            winner = scored
    if winner is None:
        raise ValueError(
            f"The internal {scorer.metric} is undefined for a whole generation. Choose another "
            "`metric`."
        )
    return fitness, winner


def _mutate_individuals(
    population: IntArray, fitness: FloatArray, mutation: Callable[..., Any], rate: float
) -> None:
    stream, before = get_current_stream(), population.copy()
    for row in range(len(population)):
        if rate > stream.runif(1)[0]:
            child = mutation(population=before, parent=row)
            population[row] = _read_individuals(child, before.shape[1:], "The result of `mutation`")
            fitness[row] = np.nan


def _find_elites(population: IntArray, fitness: FloatArray) -> IntArray:
    """Return the distinct individuals, the best first."""
    ranked = population[np.argsort(-fitness, kind="stable")]
    return ranked[np.sort(np.unique(ranked, axis=0, return_index=True)[1])]


def _compare_with_best(
    population: IntArray, winner: ScoredSubset, best: ScoredSubset | None
) -> dict[str, Any]:
    """Return the similarities of `winner` and, on average, `population` to the earlier `best`."""
    row = {"Size": len(winner.columns), "Similarity": np.nan, "Similarity_M": np.nan}
    if best is not None:
        masks = build_membership_matrix([best.columns, winner.columns], population.shape[1])
        row["Similarity"] = compute_similarity(*masks)
        row["Similarity_M"] = compute_mean(compute_similarity(population == 1, masks[0]))
    return row


def _format_generation(
    winner: ScoredSubset, best: ScoredSubset | None, similarity: float, scorer: SubsetScorer
) -> str:
    score = format_number(winner.internal[scorer.metric])
    if best is None:
        return f"{score} ({len(winner.columns)})"
    old_size, new_size = (
        pad_count(len(subset.columns), scorer.feature_count) for subset in (best, winner)
    )
    return (
        f"{format_number(best.internal[scorer.metric])}->{score} "
        f"({old_size}->{new_size}, {similarity:.1f}%){' *' * (winner.loss < best.loss)}"
    )
