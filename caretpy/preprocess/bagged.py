"""Imputation of each column by bagged trees on all the other columns."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.numerics.cart import Control, Grower, Tree
from caretpy.preprocess.step import (
    Columns,
    Step,
    StepContext,
    find_complete_rows,
    get_values,
    replace_values,
)
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import GeneratorState

_TREE_COUNT = 10
_CONTROL = Control(maxcompete=0, xval=0)


@dataclass(frozen=True, eq=False)
class BagImpute(Step):
    """Imputes the columns that have an entry in `generator_states`, from left to right.

    Most columns have no missing value, so the step stores the complete `training` rows, and grows
    a column's trees from its generator state when they are first needed.
    """

    training: Predictors
    generator_states: dict[Any, GeneratorState]

    @cached_property
    def _tree_cache(self) -> dict[int, list[Tree]]:
        return {}

    def _get_trees(self, target: int) -> list[Tree]:
        if target not in self._tree_cache:
            x = self.training.select([j for j in range(len(self.columns)) if j != target])
            y = Outcome(self.training.values[:, target])
            stream = Stream(self.generator_states[self.columns[target]].copy())
            grower = Grower(x.values, x.factors, y.values, y.n_classes, y.values)
            bags = grower.grow_bagged_trees(len(y), _TREE_COUNT, _CONTROL, True, stream)
            self._tree_cache[target] = [tree for _, tree in bags]
        return self._tree_cache[target]

    def apply(self, x: Predictors) -> Predictors:
        values = get_values(x, self.columns).copy()
        missing = np.isnan(values)
        for target in np.flatnonzero(missing.any(axis=0)).tolist():
            if self.columns[target] in self.generator_states:
                others = np.delete(values[missing[:, target]], target, axis=1)
                total = sum(tree.predict(others) for tree in self._get_trees(target))
                values[missing[:, target], target] = total / _TREE_COUNT
        return replace_values(x, self.columns, values)


def _has_label_type(levels: Levels | None, label_types: Any) -> bool:
    return levels is not None and all(isinstance(label, label_types) for label in levels.labels)


def fit_bagged_imputer(x: Predictors, columns: Columns, context: StepContext) -> BagImpute:
    """Record the generator state of each column, and advance the stream past its bootstrap draws.

    Date columns are not used as predictors.
    """
    x = x.select(
        [j for j in range(len(x.names)) if not _has_label_type(x.factors.get(j), date | timedelta)]
    )
    factors = {j: levels for j, levels in x.factors.items() if not _has_label_type(levels, bool)}
    training, generator_states = Predictors(x.values[find_complete_rows(x)], x.names, factors), {}
    if not len(training) or len(x.names) < 2:
        raise ValueError(
            '"bagImpute" needs two columns or more, and some complete rows. Try "medianImpute".'
        )
    if len(training) < min(_CONTROL.minsplit, len(x)):
        context.warn(
            f'"bagImpute" has fewer than {_CONTROL.minsplit} complete rows, so its trees cannot '
            'split and it imputes a constant. Try "medianImpute".'
        )
    for name in columns:
        generator_states[name] = context.stream.state.copy()
        context.stream.sample_int(len(training), _TREE_COUNT * len(training), replace=True)
    return BagImpute(x.names, training, generator_states)
