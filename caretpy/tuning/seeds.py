"""The seed of every fit, and the list of resamples passed to the engine."""

from dataclasses import replace

import numpy as np

from caretpy.engine.evaluation import Resample
from caretpy.rcompat.stream import Stream
from caretpy.tuning.control import TrainControl
from caretpy.tuning.splitting import ALL_ROWS, SEED_RANGE


def assign_seeds(control: TrainControl, fit_count: int, stream: Stream) -> TrainControl:
    """Return `control` with a seed for each fit of each resample, and one for the final model."""
    resample_count = len(control.index or [None]) + control.fits_all_rows
    if control.seeds is not None:
        lengths = [len(seeds) for seeds in control.seeds]
        if len(lengths) <= resample_count or min(lengths[:-1]) < fit_count or not lengths[-1]:
            raise ValueError(
                f"`seeds` must be a list of length {resample_count + 1}: {fit_count} seeds for "
                f"each of the {resample_count} resamples, and then one for the final model."
            )
        return control
    if stream.emulation.is_caret_up_to("6.0-58"):
        return control
    if stream.emulation.is_caret_up_to("6.0-64"):
        sizes = [fit_count] * len(control.index or []) + [1]
        return replace(control, seeds=[draw_seeds(size, stream) for size in sizes])
    seeds = draw_seeds(resample_count * fit_count + 1, stream)
    return replace(
        control, seeds=[seeds[i : i + fit_count] for i in range(0, len(seeds), fit_count)]
    )


def draw_seeds(count: int, stream: Stream) -> list[int]:
    if count > SEED_RANGE:
        raise ValueError(
            f"This run needs {count:,} fits, but caret has only {SEED_RANGE:,} distinct seeds. "
            "Use a smaller grid or fewer resamples."
        )
    return (stream.sample_int(SEED_RANGE, count) + 1).tolist()


def plan_resamples(control: TrainControl, row_count: int, fit_count: int) -> list[Resample]:
    """Return the resamples to evaluate. A fit to all rows, for the apparent score, is first."""
    all_rows = np.arange(row_count)
    splits = [(ALL_ROWS, all_rows, [all_rows])] if control.fits_all_rows else []
    if control.index is None or control.indexOut is None:
        splits.append(("OOB", all_rows, []))
    else:
        for (name, rows), held_out in zip(
            control.index.items(), control.indexOut.values(), strict=True
        ):
            splits.append(
                (
                    name,
                    rows,
                    [held_out, all_rows, rows] if control.measures_optimism else [held_out],
                )
            )
    seeds = [row if len(row) >= fit_count else None for row in control.seeds or []]
    return [
        Resample(*split, seeds[i] if i < len(seeds) else None) for i, split in enumerate(splits)
    ]
