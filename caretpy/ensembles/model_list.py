"""`CaretList`, the result of `caretList`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from caretpy.analysis.arguments import split_names_and_fits, validate_fit
from caretpy.ensembles.predictions import join_columns, join_held_out, predict_member
from caretpy.ensembles.summaries import EnsembleSummary, tabulate_scores
from caretpy.methods.spec import FitDiagnostics
from caretpy.rcompat.names import make_names
from caretpy.rcompat.printing import RPrintMixin
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.validation import validate_bool
from caretpy.tuning.result import Train


@dataclass(frozen=True, eq=False, repr=False)
class CaretList(Mapping[str, Train], RPrintMixin):
    """A read-only dict of `train` results for the same rows.

    Attributes:
        source_rows: Each row's index in the user's table, if some rows are copies of one.
        end: For a list made with ``seed=``, the generator from which predictions draw.
    """

    fits: dict[str, Train]
    source_rows: IntArray | None = None
    end: Stream | None = None

    def __getitem__(self, name: str) -> Train:
        if name not in self.fits:
            raise KeyError(f"{name!r} is not a member. Select one by name: {list(self.fits)}.")
        return self.fits[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    @property
    def differences(self) -> list[str]:
        """Where any member deliberately differs from caret's."""
        return list(dict.fromkeys(note for fit in self.values() for note in fit.differences))

    def predict(
        self, newdata: Any = None, verbose: bool = False, excluded_class_id: int = 1
    ) -> pd.DataFrame:
        """Return the members' predictions for `newdata`, or else their held-out predictions.

        A classifier gives the probability of each class but `excluded_class_id`: as in R, 1 is the
        first class and 0 is none. `verbose` is accepted, and prints nothing.
        """
        validate_bool(verbose, "verbose")
        stream = self.end.copy() if self.end else get_current_stream()
        return self.predict_with(stream, newdata, excluded_class_id)

    def predict_with(self, stream: Stream, newdata: Any, excluded_class_id: int) -> pd.DataFrame:
        """`predict`, drawing from `stream`."""
        if newdata is None:
            log = FitDiagnostics()
            predictions = join_held_out(self, excluded_class_id, log).predictions
            log.emit_warnings()
            return predictions
        return join_columns(
            {
                name: predict_member(fit, newdata, excluded_class_id, stream)
                for name, fit in self.items()
            }
        )

    def summary(self, metric: str | None = None) -> EnsembleSummary:
        """Tabulate each member's resampled `metric`, by default the one that tuned it."""
        fits = [(fit.method, fit) for fit in self.values()]
        return EnsembleSummary(", ".join(self), tabulate_scores(fits, metric))

    def __str__(self) -> str:
        return "\n\n".join(f"${name}\n{fit}" for name, fit in self.items())


def read_model_list(models: Any, argument: str) -> CaretList:
    """Return a `CaretList`, or a dict or list of `train` results, as a list of one outcome."""
    if not isinstance(models, CaretList):
        keys, values = split_names_and_fits(models, argument)
        if not values:
            raise ValueError(f"`{argument}` is empty. Pass the result of caretList.")
        fits = [validate_fit(fit, f"{argument}[{index}]") for index, fit in enumerate(values)]
        names = make_names([str(key) for key in keys or (fit.method for fit in fits)])
        copies = (fit.data.source_rows for fit in fits if fit.data is not None)
        source_rows = next((rows for rows in copies if rows is not None), None)
        models = CaretList(dict(zip(names, fits, strict=True)), source_rows)
    (first_name, first), *others = models.items()
    for name, fit in others:
        if fit.levels != first.levels:
            raise ValueError(
                f"`{argument}` must model one outcome, but the levels of {first_name!r} are "
                f"{first.levels} and those of {name!r} are {fit.levels}."
            )
    return models
