"""The engine's inputs: the `Learner` protocol and the `ResamplingTask`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from numpy.typing import ArrayLike

from caretpy.engine.evaluation import Evaluation, Resample
from caretpy.inputs.tables import Outcome
from caretpy.methods.spec import Candidate, FitDiagnostics
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray


class BoundLearner(Protocol):
    """A learner bound to the row indices of one resample. It holds the work that its fits share.

    Candidates are indices into the task's `grid`, and `test_index` selects one of the resample's
    `tests`, which is never empty.
    """

    def fit(self, candidate_indices: list[int]) -> Any:
        """Fit the first of `candidate_indices` to the training rows. The others are submodels."""

    def predict(self, fitted: Any, candidate_indices: list[int], test_index: int) -> ArrayLike:
        """Return class codes or numbers, of shape (candidates, rows)."""

    def predict_probabilities(
        self, fitted: Any, candidate_indices: list[int], test_index: int
    ) -> ArrayLike:
        """Return class probabilities, of shape (candidates, rows, classes)."""

    def extract(self, fitted: Any) -> Any:
        """Return what the workflow keeps of `fitted`, or None. A checkpoint stores it."""

    def explain_missing_predictions(self) -> str:
        """Return why a fit that succeeded has no prediction for some held-out rows."""
        return "the model returned missing values for them"

    def finalize(self, evaluation: Evaluation) -> None:
        """Complete `evaluation` after the job's last fit, or raise to stop the whole run."""
        return


class Learner(Protocol):
    """Anything that can be fitted to row indices and predict others. It must be picklable."""

    def bind(self, resample: Resample, stream: Stream, log: FitDiagnostics) -> BoundLearner:
        """Start a job on `resample`. The engine reseeds `stream` before each seeded fit."""


@dataclass(frozen=True, eq=False)
class ResamplingTask:
    """Everything that the resamples have in common. It is all that a worker needs to be sent.

    Attributes:
        name: The progress bar's label, and the summary function's `model` argument.
        fits: For each fit, its candidates' consecutive indices in `grid`. The first is fitted.
        stream: Gives the sample kind and the emulation. Unseeded fits draw from it serially.
        summary: Scores each resample; None leaves the scoring to the learner or the caller.
        is_exact: Whether the predictions may equal R's to the last bit.
        fit_order: The order of seeded fits that shares the most work, if not that of `fits`.
        job_unit: "resample" runs a resample's fits in one job, and "fit" each in its own. "auto" is
            "resample", except that a resample is divided among workers that would be idle.
        needs_processes: Whether parallel jobs run in worker processes instead of threads.
    """

    name: str
    learner: Learner
    y: Outcome
    weights: FloatArray | None
    grid: list[Candidate]
    fits: list[list[int]]
    stream: Stream
    summary: Callable[..., Any] | None
    class_probs: bool = False
    verbose: bool = False
    is_exact: bool = True
    fit_order: Sequence[int] | None = None
    job_unit: Literal["auto", "resample", "fit"] = "auto"
    needs_processes: bool = False
