"""A model that R fitted, and the operations on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Predictors
from caretpy.methods.spec import Candidate
from caretpy.parity.bridge import R_LOCK, RError, require_packages
from caretpy.r_methods import conversion
from caretpy.r_methods.session import ModelHandle, RSource, run_operation
from caretpy.rcompat.factors import MISSING, Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.printing import RPrintMixin
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray

handles: WeakKeyDictionary[RFittedModel, ModelHandle] = WeakKeyDictionary()
"""The fitted models that this process's R holds."""


@dataclass(frozen=True, eq=False, repr=False)
class RFittedModel(RPrintMixin):
    """The `finalModel` of an `r_model`. Printing it gives R's text, and needs no R.

    Attributes:
        serialized: R's object, as the bytes of an ``.rds`` file. A resample's model has none.
        packages, attached: The R packages that it needs, and those that fitting it attached.
        is_matrix: Whether R receives the predictors as a matrix, rather than a data frame.
        classes: The labels that R has for `levels`.
    """

    source: RSource
    serialized: bytes
    printout: str
    packages: list[str]
    attached: list[str]
    candidate: Candidate
    names: tuple[Any, ...]
    factors: dict[int, Levels]
    is_matrix: bool
    levels: Levels | None
    classes: list[str]

    def __str__(self) -> str:
        return self.printout

    def summary(self) -> RText:
        """Return what R's ``summary`` prints."""
        return RText(self.run_operation("summary").values[0])

    def run_operation(self, operation: str, stream: Stream | None = None, **given: Any) -> RObject:
        """Run `operation` on R's object, which is unserialised on its first use in a process."""
        with R_LOCK:
            handle = handles.get(self)
            serialized = None if handle else self.serialized
            if handle is None:
                require_packages("caret", *self.packages)
                handle = ModelHandle()
            fitted = {"key": handle.key, "serialized": serialized}
            value = run_operation(
                self.source, operation, stream, None, self.attached, fitted=fitted, **given
            )
            handles[self] = handle
        return value


@dataclass(frozen=True, repr=False)
class RText(RPrintMixin):
    text: str

    def __str__(self) -> str:
        return self.text


def predict_values(
    fitted: RFittedModel, x: Predictors, candidates: Sequence[Candidate], stream: Stream
) -> np.ndarray:
    values = _predict_all_rows("predict", fitted, x, candidates, stream)[:, :, 0]
    return np.nan_to_num(values, nan=MISSING).astype(np.int64) if fitted.levels else values


def predict_probabilities(
    fitted: RFittedModel, x: Predictors, candidates: Sequence[Candidate], stream: Stream
) -> FloatArray:
    return _predict_all_rows("prob", fitted, x, candidates, stream)


def _predict_all_rows(
    operation: str,
    fitted: RFittedModel,
    x: Predictors,
    candidates: Sequence[Candidate],
    stream: Stream,
) -> FloatArray:
    """Incomplete rows get NaN if R's model drops or rejects them."""
    try:
        return _request_predictions(operation, fitted, x, candidates, stream)
    except RError:
        if x.is_finite:
            raise
    is_complete = np.isfinite(x.values).all(axis=1)
    width = len(fitted.classes) if operation == "prob" else 1
    output = np.full((len(candidates), len(x), width), np.nan)
    if is_complete.any():
        complete = x.take(is_complete)
        output[:, is_complete] = _request_predictions(
            operation, fitted, complete, candidates, stream
        )
    return output


def _request_predictions(
    operation: str,
    fitted: RFittedModel,
    x: Predictors,
    candidates: Sequence[Candidate],
    stream: Stream,
) -> FloatArray:
    """Return an array of shape (candidates, rows, classes or 1), from one call in R."""
    keys = [repr(sorted(candidate.items())) for candidate in (fitted.candidate, *candidates)]
    group = dict(zip(keys, (fitted.candidate, *candidates), strict=True))
    outputs = fitted.run_operation(
        operation,
        stream,
        x=conversion.encode_predictors(x, fitted.is_matrix),
        submodels=conversion.encode_candidates([*group.values()]) if len(group) > 1 else None,
        classes=fitted.classes or None,
    ).values
    width = len(fitted.classes) if operation == "prob" else 1
    arrays = [np.frombuffer(output.values) for output in outputs]
    if (sizes := [len(array) // width for array in arrays]) != [len(x)] * len(group):
        raise RError(
            f"`{operation}` returned {sizes} rows; expected {len(x)} for each of {len(group)} "
            "candidates."
        )
    by_key = dict(zip(group, arrays, strict=True))
    return np.stack([by_key[key].reshape(width, -1).T for key in keys[1:]])


def build_importance_frame(fitted: RFittedModel, components: dict[str, RObject]) -> pd.DataFrame:
    """Return R's importance matrix, with the user's names for its predictors and classes."""
    labels = dict(zip(fitted.classes, fitted.levels.labels if fitted.levels else (), strict=True))
    columns = [labels.get(name, name) for name in components["columns"].values or ["Overall"]]
    values = np.frombuffer(components["values"].values).reshape(len(columns), -1).T
    rows = conversion.restore_names(components["rows"].values, fitted.names, fitted.factors)
    return pd.DataFrame(values, rows or None, columns, copy=True)
