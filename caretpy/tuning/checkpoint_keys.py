"""The checksums that identify a call in its checkpoint."""

from dataclasses import replace
from typing import Any

from caretpy.engine.checkpoint import DATA, RESAMPLES, SETTINGS, Checkpoint, Key, StrPath
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.stream import Stream
from caretpy.serialization.fingerprints import compute_fingerprint
from caretpy.tuning.control import TrainControl
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.validation import TrainArguments


def open_checkpoint(
    directory: StrPath, data: Dataset, settings: Any, control: TrainControl, stream: Stream
) -> Checkpoint:
    """Open `directory`, keyed by the data, `settings`, `control`'s resamples and `stream`."""

    def compute_key() -> Key:
        arguments = compute_fingerprint(settings, "arguments")
        generator = stream.emulation, stream.sample_kind
        return {
            DATA: compute_data_checksum(data),
            SETTINGS: compute_fingerprint([describe_encoding(data), arguments, *generator]),
            RESAMPLES: compute_fingerprint(
                [control.index, control.indexOut, control.seeds, stream.state]
            ),
        }

    return Checkpoint(directory, compute_key)


def describe_call(call: TrainArguments) -> TrainArguments:
    """Return `call` without its seed or the options that do not affect results."""
    return replace(sort_dots(call), trControl=reset_display_options(call.trControl), seed=None)


def compute_data_checksum(data: Dataset) -> str:
    """Return the SHA-256 of the values, names, levels and weights that a model is given."""
    factors = {column: _describe_levels(levels) for column, levels in data.x.factors.items()}
    predictors = [data.x.values, list(data.x.names), factors]
    return compute_fingerprint(
        [predictors, data.y.values, _describe_levels(data.y.levels), data.weights]
    )


def _describe_levels(levels: Levels | None) -> list[Any] | None:
    return None if levels is None else [list(levels.labels), levels.ordered]


def describe_encoding(data: Dataset) -> list[Any]:
    """Return the metadata, apart from values, that determines how a fold encodes `data`."""
    text_columns = [column for column, levels in data.x.factors.items() if levels.from_text]
    return [get_formula(data), list(data.logicals), text_columns, data.source_rows]


def get_formula(data: Dataset) -> str | None:
    return None if data.design is None else data.design.formula


def sort_dots(call: TrainArguments) -> TrainArguments:
    return replace(call, dots=dict(sorted(call.dots.items())))


def reset_display_options(control: TrainControl | None) -> TrainControl:
    return replace(control or TrainControl(), allowParallel=True, verboseIter=False, trim=False)
