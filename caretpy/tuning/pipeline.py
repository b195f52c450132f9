"""The transformations applied before a model: sampling, preprocessing and contrasts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from caretpy.inputs.contrasts import expand_factors
from caretpy.inputs.frames import as_series, check_paired, encode_known_levels, read_new_predictors
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.enclosing import enclose_calls, group_equal_rows, take_source_rows
from caretpy.methods.registry import METHODS, find_model
from caretpy.methods.spec import AllAtOnce, Candidate, FitContext, Model
from caretpy.rcompat.factors import MISSING, Levels
from caretpy.rcompat.stream import Stream
from caretpy.resampling.balance import draw_down_sample, draw_up_sample
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.tuning.control import Sampling
from caretpy.tuning.synthetic_sampling import (
    draw_synthetic_sample,
    is_synthetic,
    order_rose_classes,
)

if TYPE_CHECKING:
    from caretpy.preprocess import PreProcess

WEIGHTS_SAMPLED = "`weights` followed their rows through `sampling`; caret leaves them unchanged."


@dataclass(frozen=True, eq=False)
class Pipeline:
    """A model, with the steps that are re-estimated for each fit."""

    model: Model
    steps: Mapping[str, Any] = field(default_factory=dict)
    step_options: Mapping[str, Any] = field(default_factory=dict)
    sampling: Sampling | None = None
    grid_steps: Mapping[str, Any] | None = None  # if the default grid uses different steps

    def prepare(self, training: FitContext, stream: Stream) -> tuple[FitContext, PreProcess | None]:
        """Return the transformed `training`, and the preprocessing fitted to it."""
        preprocessing = None
        if training.weights is not None and not self.model.takes_weights:  # only under `emulate`
            training = replace(training, weights=None)
        if self.sampling and self.sampling.first:
            training = sample_rows(training, self.sampling, stream)
        if self.steps:
            from caretpy.preprocess import fit_preprocessing

            preprocessing, x = fit_preprocessing(
                training.x, training.y, self.steps, self.step_options, stream, training.log.warn
            )
            for difference in preprocessing.differences:
                training.log.record_deviation(difference)
            training = replace(training, x=x, cut=None)
        if self.sampling and not self.sampling.first:
            training = sample_rows(training, self.sampling, stream)
        if self.sampling and is_synthetic(self.sampling) and self.sampling.name == "rose":
            training = order_rose_classes(training, self.model, stream.emulation)
        if self.model.factors == "expanded" and training.x.factors:
            training = replace(training, x=expand_factors(training.x), cut=None)
        return training, preprocessing

    @cached_property
    def _has_built_in_fit(self) -> bool:
        return self.model.method in METHODS and self.model.fit == find_model(self.model.method).fit

    def fit_model(
        self,
        training: FitContext,
        candidate: Candidate,
        stream: Stream,
        source_rows: IntArray | None,
    ) -> Any:
        """Fit the model to the prepared `training`. `source_rows` are those of the full data.

        A user's model may itself call `train`, which must know which of its rows are copies.
        """
        if self._has_built_in_fit:
            return self.model.fit(training, candidate, stream)
        if training.rows is None:  # a custom sampler does not report which rows it copied
            source_rows = group_equal_rows(training.x, training.y)
        else:
            source_rows = take_source_rows(source_rows, training.rows)
        with enclose_calls(training.log, source_rows):
            return self.model.fit(training, candidate, stream)

    def prepare_new_data(self, x: Predictors, preprocessing: PreProcess | None) -> PredictionInput:
        """Apply the fitted `preprocessing` and the contrasts to the new rows `x`."""
        if preprocessing is not None:
            x = preprocessing.transform(x)
        if self.model.factors == "expanded":
            x = expand_factors(x)
        if self.model.takes_missing or x.is_finite:
            return PredictionInput(self.model, x)
        complete = np.isfinite(x.values).all(axis=1)
        return PredictionInput(self.model, x.take(complete), complete)


@dataclass(frozen=True, eq=False)
class PredictionInput:
    """Rows to predict. Those not `complete` are omitted from `x` and get missing predictions."""

    model: Model
    x: Predictors
    complete: NDArray[np.bool_] | None = None

    def predict(
        self, fitted: Any, candidate: Candidate, levels: Levels | None, stream: Stream
    ) -> NDArray[Any]:
        """Return class codes, if the outcome has `levels`, or else numbers."""
        row_count, missing_value = len(self.x.values), MISSING if levels else np.nan
        if not row_count:
            return self._insert_missing_rows(np.full(0, missing_value), missing_value)
        predicted = self.model.predict(fitted, self.x, candidate, stream)
        return self._insert_missing_rows(
            validate_output_shape(predicted, (row_count,), "predict"), missing_value
        )

    def predict_each(
        self, fitted: Any, candidates: list[Candidate], levels: Levels | None, stream: Stream
    ) -> NDArray[Any] | list[NDArray[Any]]:
        """Return a row of predictions for each of the `candidates` that share `fitted`."""
        if isinstance(self.model.predict, AllAtOnce) and self.complete is None:
            return self.model.predict.each(fitted, self.x, candidates, stream)
        return [self.predict(fitted, candidate, levels, stream) for candidate in candidates]

    def predict_probabilities(
        self, fitted: Any, candidate: Candidate, levels: Levels | None, stream: Stream
    ) -> FloatArray:
        prob = self.model.prob
        assert prob is not None
        assert levels is not None
        if not len(self.x):
            return self._insert_missing_rows(np.empty((0, len(levels))), np.nan)
        probabilities = prob(fitted, self.x, candidate, stream)
        return self._insert_missing_rows(
            validate_output_shape(probabilities, (len(self.x), len(levels)), "prob"), np.nan
        )

    def _insert_missing_rows(self, output: NDArray[Any], missing_value: float) -> NDArray[Any]:
        if self.complete is None:
            return output
        expanded = np.full((len(self.complete), *output.shape[1:]), missing_value)
        expanded[self.complete] = output
        return expanded


def validate_output_shape(
    output: NDArray[Any], shape: tuple[int, ...], function: str
) -> NDArray[Any]:
    """Raise unless a user's model returned `shape`; NumPy would silently broadcast others."""
    if np.shape(output) != shape:
        raise ValueError(
            f"The model's `{function}` returned shape {np.shape(output)}; expected {shape}."
        )
    return output


def _sample_weights(training: FitContext, rows: IntArray, stream: Stream) -> FloatArray | None:
    """caret does not subset the weights, which fails unless the row count is unchanged."""
    weights = training.weights
    if weights is None:
        return None
    if not stream.emulation.reproduces_caret_bugs:
        if not np.array_equal(weights[rows], weights):
            training.log.record_deviation(WEIGHTS_SAMPLED)
        return weights[rows]
    if len(rows) != len(weights):
        raise ValueError(f"caret passes {len(weights)} `weights` for {len(rows)} sampled rows.")
    return weights


def sample_rows(training: FitContext, sampling: Sampling, stream: Stream) -> FitContext:
    """Return `training` after a built-in sampler or the user's sampling function."""
    x, y = training.x, training.y
    if sampling.func is None:
        if is_synthetic(sampling):  # a new row has the class and weight of the one it came from
            x, rows = draw_synthetic_sample(training, sampling.name, stream)
        else:
            rows = (draw_down_sample if sampling.name == "down" else draw_up_sample)(y, stream)
            x = x.take(rows)
        return replace(
            training,
            x=x,
            y=y.take(rows),
            weights=_sample_weights(training, rows, stream),
            rows=None if training.rows is None else training.rows[rows],
        )
    sampled = sampling.func(x.to_frame(), y.to_series())
    if not isinstance(sampled, Mapping | tuple | list):
        raise TypeError(
            'A `sampling` function must return {"x": ..., "y": ...}, as upSample(list=True) does.'
        )
    new_x, new_y = (sampled["x"], sampled["y"]) if isinstance(sampled, Mapping) else sampled
    x, classes = read_new_predictors(new_x, x.names, x.factors, "sampling"), as_series(new_y)
    check_paired(x=x, y=classes)
    if classes.empty or classes.isna().any():
        raise ValueError("The `sampling` function returned no rows, or rows without a class.")
    assert y.levels is not None
    return replace(
        training, x=x, y=Outcome(encode_known_levels(classes, y.levels), y.levels), rows=None
    )
