"""The ``initial``, ``selection``, ``crossover`` and ``mutation`` entries of a `gafs` function set.

A population is a matrix of 0 and 1, with a row for each individual and a column for each
predictor. A larger fitness is better. Each operator draws from the current stream, as caret's does.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from caretpy.inputs.grids import make_even_sequence
from caretpy.rcompat.named_list import NamedList
from caretpy.rcompat.session import get_current_stream, sample
from caretpy.rcompat.sums import compute_sum
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import validate_float, validate_integer


def gafs_initial(vars: int, popSize: int, **dots: Any) -> IntArray:
    """Draw `popSize` subsets of `vars` predictors, with expected sizes from 10% to 90% of them.

    >>> gafs_initial(vars=8, popSize=3).shape
    (3, 8)
    """
    feature_count = validate_integer(vars, "vars", low=1)
    exclusion_rates = make_even_sequence(0.9, 0.1, validate_integer(popSize, "popSize", low=1))
    population = np.array(
        [sample(2, feature_count, True, [rate, 1 - rate]) for rate in exclusion_rates]
    )
    for row in np.flatnonzero(~population.any(axis=1)):
        population[row] = sample(2, feature_count, True)
    return population


def gafs_lrSelection(
    population: ArrayLike,
    fitness: ArrayLike,
    r: float | None = None,
    q: float | None = None,
    **dots: Any,
) -> NamedList:
    """Linear rank selection: the best individual has weight `q`, and each next one `r` less.

    By default the weights sum to 1, and the worst individual has none. Like every selection, it
    returns the sampled ``population`` and its ``fitness``.

    >>> gafs_lrSelection([[1, 0], [0, 1]], [0.6, 0.9])["population"].tolist()
    [[0, 1], [0, 1]]
    """
    individuals, scores = _read_population(population, fitness)
    size = len(scores)
    step = 2 / max(size * (size - 1), 1) if r is None else validate_float(r, "r")
    best_weight = 2 / size if q is None else validate_float(q, "q")
    return _sample_by_weight(individuals, scores, best_weight - _rank_from_best(scores) * step)


def gafs_nlrSelection(
    population: ArrayLike, fitness: ArrayLike, q: float = 0.25, **dots: Any
) -> NamedList:
    """Nonlinear rank selection: each individual has ``1 - q`` times the weight of the previous.

    >>> gafs_nlrSelection([[1, 0], [0, 1]], [0.6, 0.9], q=1)["fitness"].tolist()
    [0.9, 0.9]
    """
    individuals, scores = _read_population(population, fitness)
    best_weight = validate_float(q, "q", low=0, high=1)
    weights = best_weight * (1 - best_weight) ** _rank_from_best(scores)
    return _sample_by_weight(individuals, scores, weights)


def gafs_rwSelection(population: ArrayLike, fitness: ArrayLike, **dots: Any) -> NamedList:
    """Roulette wheel selection: each weight is the absolute fitness.

    It suits a positive metric that is maximized. As in caret, it favours a large RMSE.

    >>> gafs_rwSelection([[1, 0], [0, 1]], [0.0, 0.9])["fitness"].tolist()
    [0.9, 0.9]
    """
    individuals, scores = _read_population(population, fitness)
    total = np.nan if np.isnan(scores).any() else compute_sum(np.abs(scores))
    with np.errstate(invalid="ignore"):
        return _sample_by_weight(individuals, scores, np.abs(scores) / total)


def gafs_tourSelection(
    population: ArrayLike, fitness: ArrayLike, k: int = 3, **dots: Any
) -> NamedList:
    """Tournament selection: each new individual is the best of `k` that are drawn at random.

    >>> gafs_tourSelection([[1, 0], [0, 1]], [0.6, 0.9], k=2)["fitness"].tolist()
    [0.9, 0.9]
    """
    individuals, scores = _read_population(population, fitness)
    size, stream = len(scores), get_current_stream()
    k = validate_integer(k, "k", low=1, high=size)
    tournaments = np.array([stream.sample_int(size, k) for _ in range(size)])
    winners = np.where(np.isnan(scores), -np.inf, scores)[tournaments].argmax(axis=1)
    rows = tournaments[np.arange(size), winners]
    return NamedList(population=individuals[rows], fitness=scores[rows])


def gafs_spCrossover(
    population: ArrayLike, fitness: ArrayLike, parents: ArrayLike, **dots: Any
) -> NamedList:
    """Single-point crossover: the two rows `parents` swap every column after a random point.

    It returns two ``children`` and their ``fitness``, which is NaN unless they equal the parents.

    >>> gafs_spCrossover([[1, 1, 1], [0, 0, 0]], [0.6, 0.9], [0, 1])["children"].sum(0).tolist()
    [1, 1, 1]
    """
    individuals, scores = _read_population(population, fitness)
    rows, feature_count = _read_parents(parents, len(scores)), individuals.shape[1]
    point = get_current_stream().sample_int(feature_count + 1, 1)[0]
    children = np.hstack([individuals[rows, :point], individuals[rows[::-1], point:]])
    if 0 < point < feature_count:
        return NamedList(children=children, fitness=np.full(2, np.nan))
    return NamedList(children=children, fitness=scores[rows if point else rows[::-1]])


def gafs_uCrossover(population: ArrayLike, parents: ArrayLike, **dots: Any) -> NamedList:
    """Uniform crossover: the two rows `parents` swap each column with probability 0.5.

    >>> gafs_uCrossover([[1, 1, 1], [0, 0, 0]], [0, 1])["children"].sum(0).tolist()
    [1, 1, 1]
    """
    individuals = _read_matrix(population)
    pair = individuals[_read_parents(parents, len(individuals))]
    is_swapped = get_current_stream().runif(pair.shape[1]) > 0.5
    return NamedList(children=np.where(is_swapped, pair[::-1], pair), fitness=np.full(2, np.nan))


def gafs_raMutation(population: ArrayLike, parent: int, **dots: Any) -> IntArray:
    """Return a copy of the row `parent` with one random predictor added or removed.

    >>> int(gafs_raMutation([[1, 1, 1], [0, 0, 0]], parent=1).sum())
    1
    """
    individuals = _read_matrix(population)
    child = individuals[validate_integer(parent, "parent", 0, len(individuals) - 1)].copy()
    column = get_current_stream().sample_int(len(child), 1)[0]
    child[column] = not child[column]
    return child


def _read_matrix(population: ArrayLike) -> IntArray:
    individuals = np.asarray(population)
    if individuals.ndim != 2 or not individuals.size:
        raise ValueError(
            "`population` must be a matrix with a row for each individual, but its shape is "
            f"{individuals.shape}."
        )
    return individuals


def _read_population(population: ArrayLike, fitness: ArrayLike) -> tuple[IntArray, FloatArray]:
    individuals, scores = _read_matrix(population), np.asarray(fitness, float)
    if scores.shape != (len(individuals),):
        raise ValueError(
            f"`fitness` must have a value for each of the {len(individuals)} rows of "
            f"`population`, but its shape is {scores.shape}."
        )
    return individuals, scores


def _read_parents(parents: ArrayLike, population_size: int) -> IntArray:
    if np.shape(parents) != (2,):
        raise ValueError(f"`parents` must be two row indices of `population`, not {parents!r}.")
    rows = np.asarray(parents).tolist()
    return np.array([validate_integer(row, "parents", 0, population_size - 1) for row in rows])


def _rank_from_best(scores: FloatArray) -> IntArray:
    """Return 0 for the largest score, with ties at random. As in R's ``rank``, NaN is largest."""
    is_defined, tie_breakers = ~np.isnan(scores), np.zeros(len(scores))
    tie_breakers[is_defined] = get_current_stream().runif(int(is_defined.sum()))
    return np.argsort(np.lexsort((tie_breakers, scores))[::-1])


def _sample_by_weight(individuals: IntArray, scores: FloatArray, weights: FloatArray) -> NamedList:
    """Sample with replacement. `weights` are clipped to the range 0 to 1, and NaN counts as 1."""
    rows = sample(len(scores), replace=True, prob=np.fmin(np.maximum(weights, 0), 1))
    return NamedList(population=individuals[rows], fitness=scores[rows])
