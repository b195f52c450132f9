"""`Train`, the result of `train`."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from caretpy.inputs.grids import BestTune
from caretpy.inputs.schema import Schema
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.fitted_model import FittedModel, ModelInputs, RowLabels
from caretpy.methods.spec import Candidate, FitDiagnostics, Model
from caretpy.metrics.result_interface import ResampledResult
from caretpy.rcompat.printing import RPrintMixin, format_html_report
from caretpy.rcompat.session import activate_stream, get_current_stream
from caretpy.rcompat.stream import Stream
from caretpy.resampling.training_rows import validate_na_action
from caretpy.runtime.blas_limit import single_threaded_blas
from caretpy.runtime.lazy import copy_on_read, declare_lazy_fields
from caretpy.runtime.validation import validate_argument_names, validate_choice
from caretpy.tuning import printout
from caretpy.tuning.blocks import BLOCK_ROWS, wrap_in_row_blocks
from caretpy.tuning.candidates import read_user_grid
from caretpy.tuning.control import TrainControl
from caretpy.tuning.dataset import Dataset, check_missing_values
from caretpy.tuning.final import fit_final
from caretpy.tuning.pipeline import Pipeline
from caretpy.tuning.synthetic_sampling import restore_class_order, reverse_levels
from caretpy.tuning.validation import TrainArguments, validate_arguments

if TYPE_CHECKING:
    from caretpy.preprocess import PreProcess

UPDATE_KEEPS_ROWS = "`update` kept `sampling` and `indexFinal`; caret refits to all the rows."
UPDATE_KEEPS_FORMULA = "`update` kept the formula's terms; caret refits to the raw columns."


@copy_on_read("bestTune")  # `predict` depends on it, and users edit it to make a grid
@declare_lazy_fields("resample", "resampledCM")  # rarely read; each costs 10% of a small run
@dataclass(eq=False, repr=False, kw_only=True)
class Train(ResampledResult, RPrintMixin):
    """A tuned model, with caret's fields. Printing it gives caret's text.

    Attributes:
        results: A row for each candidate, with the mean and SD of each score.
        grid: The candidates in the order in which seeds were assigned.
        bestTune: The chosen parameters; it can be used as a `tuneGrid`.
        finalModel, preProcess: The model and preprocessing fitted to all the rows.
        resample, resampledCM, pred: Scores, confusion counts and predictions by resample.
        failures: A row for each fit that failed, with its error; None if none did.
        control: The `trainControl`, with the `index`, `indexOut` and `seeds` that were used.
        start, end: The generator before and after, with its sample kind and emulated versions.
        differences: Where this fit deliberately differs from caret's.
        has_reversed_classes: Whether `finalModel` has the two levels in reverse, as after ROSE.
        manual: Whether `update`, not resampling, chose `bestTune`.
        unusable, recipe: For a fit read from R, which has no `start` or `end`: why it cannot
            predict, if it cannot, and the steps of its recipe, if it has one.

    >>> from caretpy import data, train
    >>> fit = train("Species ~ .", data=data("iris"), method="knn", seed=1)
    >>> fit.predict(data("iris").head(2)).tolist()
    ['setosa', 'setosa']
    """

    modelInfo: Model
    grid: list[Candidate] = field(default_factory=list)
    results: pd.DataFrame
    bestTune: Candidate
    finalModel: Any
    preProcess: PreProcess | None = None
    metric: str
    maximize: bool
    perfNames: list[str]
    resample: pd.DataFrame | None = None
    resampledCM: pd.DataFrame | None = None
    pred: pd.DataFrame | None = None
    failures: pd.DataFrame | None = None
    control: TrainControl
    call: TrainArguments
    schema: Schema
    data: Dataset | None = None
    yLimits: tuple[float, float] | None = None
    start: Stream | None = None
    end: Stream | None = None
    differences: list[str] = field(default_factory=list)
    times: dict[str, float] = field(default_factory=dict)
    manual: bool = False
    has_reversed_classes: bool = False
    unusable: str | None = None
    recipe: list[str] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.finalModel, FittedModel) and self.finalModel.inputs is None:
            self.finalModel = self.finalModel.with_inputs(self._build_model_inputs())

    def _build_model_inputs(self) -> ModelInputs:
        """As in R, the final model reads the columns that the formula and preprocessing make."""
        schema, data = self.schema, self.data
        x = Predictors(np.empty((0, len(schema.names))), schema.names, schema.factors)
        x = x if self.preProcess is None else self.preProcess.transform(x)
        levels = schema.levels
        if levels and self.has_reversed_classes:
            levels = reverse_levels(levels)
        inputs = ModelInputs(
            Schema(x.names, x.factors, levels),
            expands_factors=self.modelInfo.factors == "expanded",
        )
        control = self.control
        is_trimmed = control.trim and self.modelInfo.trim is not None
        if data is None or control.sampling or control.indexFinal is not None or is_trimmed:
            return inputs
        is_unchanged = self.preProcess is None and data.x.names == x.names
        keeps_x = is_unchanged and self.finalModel.keeps_training_predictors
        return replace(
            inputs, rows=RowLabels(data.index), x=inputs.encode(data.x) if keeps_x else None
        )

    @property
    def method(self) -> str:
        return self.modelInfo.method

    @property
    def modelType(self) -> str:
        return "Regression" if self.schema.levels is None else "Classification"

    @property
    def levels(self) -> list[Any] | None:
        return None if self.schema.levels is None else list(self.schema.levels.labels)

    @property
    def selected_candidate(self) -> Candidate:
        return self.bestTune

    @property
    def recorded_stream(self) -> Stream | None:
        return self.start

    @property
    def coefnames(self) -> list[Any]:
        """The predictors' names, after a formula has expanded them."""
        return list(self.schema.names)

    @property
    def dots(self) -> dict[str, Any]:
        return self.call.dots

    @property
    def trainingData(self) -> pd.DataFrame | None:
        return None if self.data is None else self.data.to_frame()

    def require_data(self, purpose: str) -> Dataset:
        """Return the training data, or raise a `ValueError` that names `purpose`."""
        if self.data is None:
            raise ValueError(f"{purpose} needs the training data. Train with returnData=True.")
        return self.data

    def require_final_model(self, purpose: str) -> Any:
        """Return the final model, or raise a `ValueError` that names `purpose`."""
        if self.unusable and self.finalModel is None:
            raise ValueError(
                f"{purpose} needs the final model, which was not read. {self.unusable}"
            )
        return self.finalModel

    def predict(
        self, newdata: Any = None, type: str = "raw", na_action: str | None = None, **unknown: Any
    ) -> pd.Series | pd.DataFrame:
        """Predict `newdata`, or the training rows: classes or numbers, or ``type="prob"``.

        Columns are matched by name. Every row gets a prediction, missing if the row is incomplete;
        ``na_action="omit"`` or ``"exclude"`` drops those rows instead, and ``"fail"`` raises.
        Where a model breaks ties at random it draws from the current stream, as in R; a fit made
        with ``seed=`` always draws from the generator state at the end of training.
        """
        validate_argument_names(unknown, ("newdata", "type", "na_action"), "predict")
        return self.predict_with(self.select_stream(), newdata, type, validate_na_action(na_action))

    def predict_with(
        self, stream: Stream, newdata: Any, type: str = "raw", na_action: str = "pass"
    ) -> pd.Series | pd.DataFrame:
        """`predict`, drawing from `stream`."""
        if self.unusable:
            raise ValueError(f"This fit from R cannot predict. {self.unusable}")
        levels = self.schema.levels
        if validate_choice(type, "type", ("raw", "prob")) == "prob" and not (
            levels and self.modelInfo.prob
        ):
            raise ValueError(f"This {self.method} {self.modelType.lower()} has no probabilities.")
        if newdata is None:
            data = self.require_data("predict without `newdata`")
            if data.x.names != self.schema.names:
                raise ValueError("R's `trainingData` does not match this model. Pass `newdata`.")
            x, index = data.x.take(np.arange(len(data.x))), data.index
        else:
            x, index = self.schema.read(newdata)
        x = check_missing_values(x, na_action)
        if na_action in ("omit", "exclude"):
            complete = ~np.isnan(x.values).any(axis=1)
            x, index = x.take(complete), index[complete]
        model = self.modelInfo
        if (
            len(x) > BLOCK_ROWS and not stream.emulation.reproduces_caret_bugs
        ):  # under emulation, ipred's predictions depend on the other rows
            model = wrap_in_row_blocks(model, self.control.allowParallel)
        if self.has_reversed_classes:
            model = restore_class_order(model, (self.start or stream).emulation)
        with activate_stream(stream), single_threaded_blas:
            prediction_input = Pipeline(model).prepare_new_data(x, self.preProcess)
            if type == "prob":
                probabilities = prediction_input.predict_probabilities(
                    self.finalModel, self.bestTune, levels, stream
                )
                return pd.DataFrame(probabilities, index, self.levels)
            predicted = prediction_input.predict(self.finalModel, self.bestTune, levels, stream)
        return Outcome(predicted if levels else self._apply_bounds(predicted), levels).to_series(
            index
        )

    def _apply_bounds(self, predicted: np.ndarray) -> np.ndarray:
        low, high = self.control.get_bounds(self.yLimits)
        return predicted if low is None and high is None else np.clip(predicted, low, high)

    def select_stream(self) -> Stream:
        """Return the current stream or, for a fit made with ``seed=``, a copy of its own."""
        return self.end.copy() if self.end and self.call.seed is not None else get_current_stream()

    def update(self, param: Any) -> Train:
        """Return a copy whose final model is refitted with the parameters `param`."""
        if self.start is None:
            raise ValueError("A fit read from R cannot be refitted. Train on its `trainingData`.")
        data, model, log, stream = (
            self.require_data("update"),
            self.modelInfo,
            FitDiagnostics(),
            self.select_stream(),
        )
        candidate, *extra_candidates = read_user_grid(param, model, "param")
        if extra_candidates:
            raise ValueError("`param` must hold one value for each parameter.")
        validated = validate_arguments(data, replace(self.call, tuneGrid=[candidate]), log)
        control, pipeline = replace(self.control, seeds=None), validated.pipeline
        if stream.emulation.reproduces_caret_bugs:
            control, pipeline = replace(control, indexFinal=None), replace(pipeline, sampling=None)
        elif control.sampling or control.indexFinal is not None:
            log.record_deviation(UPDATE_KEEPS_ROWS)
        if data.design and set(data.x.names) != set(data.get_raw_predictors()):
            log.record_deviation(UPDATE_KEEPS_FORMULA)
        with activate_stream(stream):
            final_model, preprocessing, is_reversed = fit_final(
                pipeline,
                data.copy_with_empty_cache(),
                validated.options,
                control,
                candidate,
                stream,
                log,
            )
        log.emit_warnings()
        best_tune = BestTune({name: candidate[name] for name in model.parameter_names})
        return replace(
            self,
            bestTune=best_tune,
            results=self.results.copy(),
            resample=self.resample if best_tune == self.bestTune else self._label_resample_scores(),
            finalModel=final_model,
            preProcess=preprocessing,
            has_reversed_classes=is_reversed,
            end=stream.copy(),
            differences=list(dict.fromkeys(self.differences) | log.differences),
            manual=True,
        )

    def _label_resample_scores(self) -> pd.DataFrame | None:
        """Add the `bestTune` columns to `resample`, to identify the candidate that it scores."""
        if self.resample is None:
            return None
        row_count = len(self.resample)
        parameter_columns = {
            k: [v] * row_count for k, v in self.bestTune.items() if k not in self.resample
        }
        return self.resample.assign(**parameter_columns)

    def summary(self, **options: Any) -> Any:
        """Return the final model's summary, such as the table of coefficients, or the model."""
        summary_method = getattr(self.require_final_model("summary"), "summary", None)
        return summary_method(**options) if summary_method else self.finalModel

    def get_fitted(self) -> Any:
        """Return the final model's fitted values, or else the training rows' predictions."""
        model = self.require_final_model("fitted")
        return model.get_fitted() if hasattr(model, "get_fitted") else self.predict()

    def get_residuals(self, **options: Any) -> Any:
        """Return the final model's residuals, or else the outcome minus the predictions."""
        if self.schema.levels is not None:
            raise ValueError("`residuals` of a fit needs a numeric outcome, but it has classes.")
        if hasattr(model := self.require_final_model("residuals"), "get_residuals"):
            return model.get_residuals(**options)
        validate_argument_names(options, (), f"`residuals` of {self.method}")
        return self.require_data("residuals").y.values - self.predict()

    def __str__(self) -> str:
        return printout.format_fit(self)

    def _repr_html_(self) -> str:
        return format_html_report(
            printout.format_header(self), self.results, printout.format_footer(self)
        )
