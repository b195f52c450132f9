"""Drawing and validating the training and held-out row indices of a control."""

from itertools import islice
from typing import Any, Protocol, Self

import numpy as np

from caretpy.inputs.frames import read_complete_outcome
from caretpy.inputs.tables import Outcome
from caretpy.methods.spec import FitDiagnostics
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.stream import Stream
from caretpy.resampling import schemes
from caretpy.resampling.copies import draw_over_sources, has_copies, remove_held_out_copies
from caretpy.resampling.rows import validate_row_range
from caretpy.resampling.schemes import Splits, get_complement, name_splits
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.messages import Argument, Message
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.method_names import BOOTSTRAPS
from caretpy.tuning.race_settings import ADAPTIVE_METHODS

SEED_RANGE = 1_000_000
ALL_ROWS = "AllData"

COPIES_GROUPED = (
    "Copies of a row stayed on one side of each resample; caret scores copies of training rows."
)
COMPLEMENT_USED = (
    "Each resample trained on the rows outside its `indexOut`; caret draws overlapping ones."
)
OUT_OF_BAG_COPIES = Message(
    t"repeats rows, so {Argument('method', 'oob', 'trainControl')} would score rows whose copies "
    t'are in the bag. Use another resampling method, such as "cv".'
)
SMALL_INDEX = (
    "`index` trains on fewer rows than it holds out. It lists the training rows: pass "
    "returnTrain=True to createFolds, or give held-out rows as `indexOut`."
)


class SplitSettings(Protocol):
    """The fields of a `trainControl` that determine its resamples."""

    method: str
    number: int
    repeats: int | None
    p: float
    initialWindow: int | None
    horizon: int
    fixedWindow: bool
    skip: int
    index: Splits | None
    indexOut: Splits | None
    indexFinal: np.ndarray | None

    @property
    def fits_all_rows(self) -> bool: ...
    def __replace__(self, /, *, index: Splits | None, indexOut: Splits | None) -> Self: ...


def derive_resampling_stream(stream: Stream) -> Stream:
    """Return the stream that draws the resamples. Seeding it always consumes one draw."""
    if stream.emulation.is_caret_up_to("6.0-76"):
        return stream
    return stream.copy_with_seed(int(stream.sample_int(2**31 - 1, 1)[0]) + 1)


def assign_splits[Control: SplitSettings](
    control: Control,
    y: Outcome,
    stream: Stream,
    source_rows: IntArray | None = None,
    log: FitDiagnostics | None = None,
) -> Control:
    """Return `control` with both `index` and `indexOut`, drawing them if neither was given.

    Rows with equal `source_rows` are copies, and stay on one side of every drawn resample.
    Warnings and deviations from caret go to `log`.
    """
    log = log or FitDiagnostics()
    for name in ("index", "indexOut"):
        for rows in (getattr(control, name) or {}).values():
            validate_row_range(rows, len(y), name)
    if control.indexFinal is not None:
        validate_row_range(control.indexFinal, len(y), "indexFinal")
    holds_out = control.method not in ("none", "apparent")
    if stream.emulation.reproduces_caret_bugs or not (holds_out and has_copies(source_rows)):
        source_rows = None
    if control.method == "oob":
        if source_rows is not None:
            raise ValueError(
                Message(t"An outer bootstrap, `index` or `subset` {OUT_OF_BAG_COPIES}")
            )
        return control.__replace__(index=None, indexOut=None)
    if control.method == "apparent":
        held_out = {"all": np.arange(len(y))}
        index = control.index or dict(held_out)
        if len(index) > 1:
            raise ValueError(f'method="apparent" has one resample, but `index` has {len(index)}.')
    elif control.index or control.indexOut:
        index, held_out = _complete_given_splits(control, y, stream, log)
    else:
        index, held_out = _draw_splits(control, y, stream, source_rows)
        if source_rows is not None:
            log.record_deviation(COPIES_GROUPED)
    _check_pairs(index, held_out, control)
    completed = control.__replace__(index=index, indexOut=held_out)
    if (control.index or control.indexOut) and holds_out:
        _check_overlap(index, held_out, source_rows, log)
    return completed


def _draw_splits(
    control: SplitSettings, y: Outcome, stream: Stream, source_rows: IntArray | None
) -> tuple[Splits, Splits]:
    if control.method == "timeslice":
        index, held_out = _make_time_slices(control, len(y))
        if source_rows is not None:
            pairs = zip(index.items(), held_out.values(), strict=True)
            index = {
                count: remove_held_out_copies(rows, test_rows, source_rows)
                for (count, rows), test_rows in pairs
            }
        return index, held_out
    if source_rows is None:
        index = _draw_training_rows(control, y, stream)
    else:
        index = draw_over_sources(
            lambda outcome: _draw_training_rows(control, outcome, stream), y, source_rows
        )
    return index, _make_complements(index, len(y))


def _complete_given_splits(
    control: SplitSettings, y: Outcome, stream: Stream, log: FitDiagnostics
) -> tuple[Splits, Splits]:
    """Return `index` and `indexOut`, of which the user gave at least one."""
    index, held_out = control.index, control.indexOut
    if index and held_out:
        return index, held_out
    if index:
        if control.method == "timeslice" and control.initialWindow:
            return index, _make_time_slices(control, len(y))[1]
        schemes.require_split_memory(len(index), len(y))
        held_out = _make_complements(index, len(y))
        if sum(map(len, index.values())) < sum(map(len, held_out.values())):
            log.warn(SMALL_INDEX)
        return index, held_out
    assert held_out is not None
    if (
        stream.emulation.reproduces_caret_bugs
    ):  # caret draws `index` regardless, and ignores any surplus
        index = _draw_splits(control, y, stream, None)[0]
        return index, dict(islice(held_out.items(), len(index)))
    if control.method != "none":
        log.record_deviation(COMPLEMENT_USED)
    schemes.require_split_memory(len(held_out), len(y))
    return {name: get_complement(rows, len(y)) for name, rows in held_out.items()}, held_out


def _make_complements(index: Splits, row_count: int) -> Splits:
    return name_splits("Resample", [get_complement(rows, row_count) for rows in index.values()])


def _make_time_slices(control: SplitSettings, row_count: int) -> tuple[Splits, Splits]:
    assert control.initialWindow is not None
    window = control.initialWindow, control.horizon, control.fixedWindow, control.skip
    return schemes.make_time_slices(row_count, *window)


def _check_overlap(
    index: Splits, held_out: Splits, source_rows: IntArray | None, log: FitDiagnostics
) -> None:
    name = _find_overlap(index, held_out, None)
    remedy = "`index` and `indexOut` pair by position, and must not overlap."
    if name is None and source_rows is not None:
        name = _find_overlap(index, held_out, source_rows)
        remedy = (
            "An outer bootstrap, or another step that repeats rows, made the copies. Omit `index` "
            'and `indexOut`, so that the resamples keep copies together, or use an outer "cv".'
        )
    if name is None:
        return
    message = (
        f"The resample {name!r} trains on rows that it also holds out, or on their copies, which "
        f"inflates its scores. {remedy}"
    )
    if not current_emulation.get().reproduces_caret_bugs:
        raise ValueError(message)
    log.warn(message)


def _find_overlap(index: Splits, held_out: Splits, source_rows: IntArray | None) -> str | None:
    """Return the first resample that trains on a held-out row or, given `source_rows`, a copy."""
    for (name, training), test in zip(index.items(), held_out.values(), strict=True):
        rows = (
            (test, training) if source_rows is None else (source_rows[test], source_rows[training])
        )
        if np.isin(*rows).any():
            return name
    return None


def require_unambiguous_rows(control: SplitSettings, data: Dataset) -> None:
    """Reject row indices if `subset` or `na_action` has renumbered the rows of `data`."""
    names = [n for n in ("index", "indexOut", "indexFinal") if getattr(control, n) is not None]
    if names and data.is_renumbered and not current_emulation.get().reproduces_caret_bugs:
        raise ValueError(
            f"`{names[0]}` could refer to the rows before or after `subset` or `na_action` removed "
            "some. Drop those rows first, as with `frame.dropna()`, and build it from that table."
        )


def _draw_training_rows(control: SplitSettings, y: Outcome, stream: Stream) -> Splits:
    count = min(control.number, len(y)) if control.method.endswith("cv") else control.number
    if count * (control.repeats or 1) >= SEED_RANGE:
        raise ValueError(
            Message(
                t"caret has only {SEED_RANGE:,} seeds for its fits. "
                t"Lower {Argument('number')} or {Argument('repeats')}."
            )
        )
    method = ADAPTIVE_METHODS.get(control.method, control.method)
    if method.lower() in BOOTSTRAPS:
        return schemes.draw_bootstraps(len(y), control.number, stream)
    if method == "repeatedcv":
        return schemes.draw_repeated_folds(y, control.number, control.repeats or 1, stream)
    if method == "LGOCV":
        return schemes.draw_partitions(y, control.number, control.p, min(5, len(y)), stream)
    if control.method == "none":
        return name_splits("Resample", [np.arange(len(y))])
    folds = schemes.assign_folds(y, count if control.method == "cv" else len(y), stream)
    return schemes.split_by_fold(folds, training=True)


def _check_pairs(index: Splits, held_out: Splits, control: SplitSettings) -> None:
    if len(index) != len(held_out):
        raise ValueError(
            f"`index` has {len(index)} resamples but `indexOut` has {len(held_out)}. "
            "They pair by position."
        )
    if empty := [name for name, rows in index.items() if not len(rows)]:
        raise ValueError(f"`index` leaves the resample {empty[0]!r} with no rows to train on.")
    if control.fits_all_rows and ALL_ROWS in index:
        raise ValueError(
            f"method={control.method!r} reserves the resample name {ALL_ROWS!r}. "
            "Rename that entry of `index`."
        )
    if control.method != "none" and not any(map(len, held_out.values())):
        raise ValueError(
            Message(t"No resample holds out any rows. Lower {Argument('p')}, or check `index`.")
        )


def list_splits(
    control: SplitSettings, x: Any, y: Any, stream: Stream
) -> list[tuple[IntArray, IntArray]]:
    """Return each resample's training and held-out rows, for use outside `train`."""
    if control.method in ("oob", "none", "apparent"):
        raise ValueError(f"method={control.method!r} holds no rows out, so it has no splits.")
    outcome = Outcome(np.zeros(len(x))) if y is None else read_complete_outcome(y, drop_unused=True)
    completed = assign_splits(control, outcome, derive_resampling_stream(stream))
    assert completed.index is not None
    assert completed.indexOut is not None
    return list(zip(completed.index.values(), completed.indexOut.values(), strict=True))
