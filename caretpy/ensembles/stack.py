"""`CaretStack`, the result of `caretStack` and `caretEnsemble`."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from caretpy.ensembles.model_list import CaretList
from caretpy.ensembles.predictions import predict_member, read_held_out
from caretpy.ensembles.summaries import EnsembleSummary, format_member_names, tabulate_scores
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import MISSING
from caretpy.rcompat.formats import round_to_digits
from caretpy.rcompat.printing import RPrintMixin
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_bool, validate_choice, validate_float
from caretpy.tuning.result import Train


@dataclass(frozen=True, eq=False, repr=False)
class CaretStack(RPrintMixin):
    """The `models` of a `caretList`, and `ens_model`, the `train` result that combines them.

    Attributes:
        excluded_class_id: The 1-based class whose probabilities `ens_model` does not receive.
        end: For a stack made with ``seed=``, the generator from which its methods draw.
    """

    models: CaretList
    ens_model: Train
    excluded_class_id: int
    end: Stream | None = None

    @property
    def results(self) -> pd.DataFrame:
        return self.ens_model.results

    @property
    def error(self) -> pd.DataFrame:
        """R's name for the `results` of `ens_model`."""
        return self.results

    @property
    def bestTune(self) -> Candidate:
        return self.ens_model.bestTune

    @property
    def metric(self) -> str:
        return self.ens_model.metric

    @property
    def maximize(self) -> bool:
        return self.ens_model.maximize

    @property
    def differences(self) -> list[str]:
        """Where the members or the stack deliberately differ from R's."""
        return list(dict.fromkeys(self.models.differences + self.ens_model.differences))

    def predict(
        self,
        newdata: Any = None,
        se: bool = False,
        level: float = 0.95,
        excluded_class_id: int = 0,
        return_class_only: bool = False,
        verbose: bool = False,
        type: str | None = None,
    ) -> pd.DataFrame | pd.Series:
        """Return a frame of class probabilities, or with the column "pred".

        Args:
            newdata: Without it, the held-out predictions of `ens_model` are returned.
            se, level: Add "lwr" and "upr": the members' standard deviation, weighted by `varImp`,
                times the normal quantile of `level`. They measure disagreement, not coverage.
            excluded_class_id: A class to leave out: as in R, 1 is the first and 0 is none.
            return_class_only: Return the most probable class.
            verbose: Accepted, and prints nothing.
            type: As for `train`: "raw" returns a series of classes or numbers.
        """
        levels = self.ens_model.schema.levels
        validate_bool(verbose, "verbose")
        validate_choice(type, "type", (None, "raw", "prob"))
        if levels is None and (return_class_only or type == "prob"):
            raise ValueError('A regression has no classes for `return_class_only` or type="prob".')
        is_raw = validate_bool(return_class_only, "return_class_only") or type == "raw"
        if validate_bool(se, "se") and is_raw:
            raise ValueError('`se` cannot be combined with `return_class_only` or type="raw".')
        if not 0 < validate_float(level, "level") < 1:
            raise ValueError(f"`level` must be between 0 and 1, not {level}.")
        stream, class_id = self._select_stream(), 0 if is_raw else excluded_class_id
        if newdata is None:
            predictions = read_held_out("ens_model", self.ens_model, class_id).predictions
        else:
            inputs = self._predict_members(newdata, stream)
            predictions = predict_member(self.ens_model, inputs, class_id, stream)
        if se:
            inputs = self._predict_members(None, stream) if newdata is None else inputs
            weights = self._compute_importance(newdata, True, stream).to_numpy()
            spread = pd.Series(_compute_weighted_sds(inputs.to_numpy(), weights), inputs.index)
            if newdata is None:
                spread = spread.reindex(predictions.index)
            return _add_bounds(predictions, NormalDist().inv_cdf(level) * spread.to_numpy())
        if not is_raw:
            return predictions
        values = predictions.to_numpy()
        codes = np.where(np.isnan(values).any(axis=1), MISSING, values.argmax(axis=1))
        return Outcome(codes if levels else values[:, 0], levels).to_series(predictions.index)

    def varImp(self, newdata: Any = None, normalize: bool = True) -> pd.Series:
        """Return how much shuffling each member's predictions changes those of the stack.

        The predictions are for `newdata`, or else the held-out ones. The shuffle is a random draw.
        With `normalize`, the scores sum to 1.
        """
        normalize = validate_bool(normalize, "normalize")
        return self._compute_importance(newdata, normalize, self._select_stream())

    def summary(self) -> EnsembleSummary:
        """Tabulate the members' importances, and their scores beside that of the stack."""
        fits = [("ensemble", self.ens_model), *((fit.method, fit) for fit in self.models.values())]
        importance = self.varImp().map(lambda value: round_to_digits(value, 4))
        scores = tabulate_scores(fits, self.metric)
        return EnsembleSummary(", ".join(self.models), scores, importance, self.metric)

    def __str__(self) -> str:
        notes = [note for note in self.differences if note not in self.ens_model.differences]
        return (
            f"{format_member_names(self.models)}\n\ncaret::train model:\n{self.ens_model}\n\n"
            f"Final model:\n{self.ens_model.finalModel}"
        ) + "".join(f"\nNote: {note}" for note in notes)

    def _select_stream(self) -> Stream:
        return self.end.copy() if self.end else get_current_stream()

    def _predict_members(self, newdata: Any, stream: Stream) -> pd.DataFrame:
        return self.models.predict_with(stream, newdata, self.excluded_class_id)

    def _compute_importance(self, newdata: Any, normalize: bool, stream: Stream) -> pd.Series:
        inputs = self._predict_members(newdata, stream)
        values, names = inputs.to_numpy(), tuple(inputs.columns)
        if not len(values) or np.isnan(values).any():
            raise ValueError("`newdata` is empty or has rows that a member cannot predict.")

        def predict_values(columns: FloatArray) -> FloatArray:
            x = Predictors(np.ascontiguousarray(columns), names)
            return predict_member(self.ens_model, x, 0, stream).to_numpy()

        permutation = stream.sample_int(len(values))
        baseline, shuffled = predict_values(values), values[np.argsort(permutation)]
        changes = np.empty(len(names))
        for j, is_shuffled in enumerate(np.eye(len(names), dtype=bool)):
            predictions = np.nan_to_num(predict_values(np.where(is_shuffled, shuffled, values)))
            changes[j] = np.abs(predictions - baseline).mean()
        changes /= np.abs(baseline[permutation] - baseline).mean() or 1
        if normalize:
            changes = changes / changes.sum() if changes.any() else changes + 1 / len(names)
        return pd.Series(changes, names)


def _compute_weighted_sds(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Return each row's sample standard deviation, with `weights` that sum to 1."""
    column_count = len(weights)
    variances = (values - (values @ weights)[:, None]) ** 2 @ weights
    return np.sqrt(variances * column_count / max(column_count - 1, 1))


def _add_bounds(predictions: pd.DataFrame, margins: FloatArray) -> pd.DataFrame:
    """Return "pred", "lwr" and "upr"; with several classes, each is named as in "pred.class"."""
    values, labels = predictions.to_numpy(), predictions.columns
    suffixes = [f".{label}" for label in labels] if len(labels) > 1 else [""]
    names = [prefix + suffix for prefix in ("pred", "lwr", "upr") for suffix in suffixes]
    bounds = np.hstack([values, values - margins[:, None], values + margins[:, None]])
    return pd.DataFrame(bounds, predictions.index, names)
