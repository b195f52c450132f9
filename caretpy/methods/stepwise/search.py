"""The greedy search over single-term changes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.methods.stepwise.factorization import Terms, toggle_term
from caretpy.methods.stepwise.fitted import format_formula
from caretpy.methods.stepwise.scorers import IrlsScorer, LeastSquaresScorer, Neighbors, Score
from caretpy.rcompat.printing import format_frame
from caretpy.runtime.cancellation import raise_if_cancelled

_MIN_AIC_INCREASE = 1e-7  # a step that increases the AIC by this much is the last


@dataclass(frozen=True)
class StepwiseSearch:
    """A search among the predictors `names`, with the arguments of R's ``stepAIC``."""

    scorer: LeastSquaresScorer | IrlsScorer
    names: Sequence[Any]
    direction: str
    steps: int
    trace: bool

    @np.errstate(all="ignore")
    def select_terms(self, terms: Terms) -> tuple[Terms, list[tuple[str, Score]]]:
        """Search from `terms`. Return the final terms, and each step's change and score."""
        score = self.scorer.move_to(terms)
        if not score.aic > -math.inf:
            raise ValueError(
                f"The initial model's AIC is {score.aic}, so no terms can be selected. It has "
                f"rank {score.rank} and deviance {score.deviance:g}. Use fewer predictors."
            )
        history = [("", score)]
        self._print_model("Start", terms, score)
        for _ in range(self.steps):
            raise_if_cancelled()
            if (term := self._choose_term(terms, score)) is None:
                break
            label, previous_aic = self._format_change(terms, term), score.aic
            terms = toggle_term(terms, term)
            score = self.scorer.move_to(terms)
            self._print_model("\nStep", terms, score)
            if score.aic >= previous_aic + _MIN_AIC_INCREASE:
                break  # as in MASS, the model keeps this step, but the history does not
            history.append((label, score))
        return terms, history

    def _choose_term(self, terms: Terms, score: Score) -> int | None:
        """Return the term to drop or add, or None if no change lowers the AIC."""
        can_drop = self.direction != "forward" and bool(terms)
        if can_drop and (term := self.scorer.factorization.find_redundant_term()) is not None:
            return term
        additions: Terms = ()
        if self.direction != "backward":
            additions = tuple(sorted(set(range(len(self.names))) - set(terms)))
        changed_terms = (terms if can_drop else ()) + additions
        if not changed_terms or score.aic == math.inf:
            return None
        neighbors = self.scorer.score_neighbors(can_drop, additions)
        is_eligible = (neighbors.ranks != score.rank) & ~np.isnan(neighbors.aic_changes)
        changes = np.where(is_eligible, neighbors.aic_changes, np.inf)
        if self.trace:
            labels = [self._format_change(terms, term) for term in changed_terms]
            print(_format_neighbors(labels, neighbors, score))
        if changes.min() >= 0:
            return None
        return changed_terms[np.argmax(changes <= changes.min() + self.scorer.tie_tolerance)]

    def _format_change(self, terms: Terms, term: int) -> str:
        return f"{'-' if term in terms else '+'} {self.names[term]}"

    def _print_model(self, heading: str, terms: Terms, score: Score) -> None:
        if self.trace:
            formula = format_formula([self.names[term] for term in terms])
            print(f"{heading}:  AIC={score.aic:.2f}\n{formula}\n")


def _format_neighbors(labels: list[str], neighbors: Neighbors, current: Score) -> str:
    columns = {
        "Df": [0, *np.abs(neighbors.ranks - current.rank)],
        "Deviance": [current.deviance, *neighbors.deviances],
        "AIC": [current.aic, *(current.aic + neighbors.aic_changes)],
    }
    table = pd.DataFrame(columns, ["<none>", *labels])
    return format_frame(table.sort_values("AIC", kind="stable"), 5)
