"""Validation of the settings that would bias a model's out-of-bag score."""

from collections import Counter
from dataclasses import replace

import numpy as np

from caretpy.methods.spec import FitContext, FitDiagnostics
from caretpy.rcompat.session import activate_stream
from caretpy.rcompat.stream import Stream
from caretpy.runtime.messages import Argument, Message
from caretpy.tuning.bounds import compute_outcome_limits
from caretpy.tuning.control import TrainControl
from caretpy.tuning.pipeline import Pipeline, sample_rows
from caretpy.tuning.splitting import OUT_OF_BAG_COPIES
from caretpy.tuning.synthetic_sampling import is_synthetic


def validate_out_of_bag(
    pipeline: Pipeline, training: FitContext, control: TrainControl, stream: Stream
) -> None:
    """Raise `ValueError` if ``method="oob"`` would leak, or score unbounded predictions."""
    if control.method != "oob" or stream.emulation.reproduces_caret_bugs:
        return
    if pipeline.sampling and _does_sampling_add_rows(pipeline, training, stream.copy()):
        sampling = Argument("sampling", pipeline.sampling.name)
        raise ValueError(Message(t"{sampling} {OUT_OF_BAG_COPIES}"))
    if training.y.levels is None:
        # A bagged prediction is a mean of outcomes, so bounds beyond their range change nothing.
        low, high = control.get_bounds(compute_outcome_limits(training.y))
        if (np.clip(training.y.values, low, high) != training.y.values).any():
            raise ValueError(
                Message(
                    t"{Argument('method', 'oob', 'trainControl')} cannot apply "
                    t"`predictionBounds`={control.predictionBounds} to the "
                    t'model\'s out-of-bag score. Use another resampling method, such as "cv".'
                )
            )


def _does_sampling_add_rows(pipeline: Pipeline, training: FitContext, stream: Stream) -> bool:
    """Run the sampler once, to see whether it copies or synthesises rows or only drops them."""
    sampling, training = pipeline.sampling, replace(training, log=FitDiagnostics())
    assert sampling is not None
    with activate_stream(stream):
        if not sampling.first and (sampling.func or is_synthetic(sampling)):
            model = replace(pipeline.model, factors="kept")
            training = replace(pipeline, model=model, sampling=None).prepare(training, stream)[0]
        sampled = sample_rows(training, sampling, stream)
    return not _count_rows(sampled) <= _count_rows(training)


def _count_rows(training: FitContext) -> Counter[bytes]:
    return Counter(row.tobytes() for row in training.x.values)
