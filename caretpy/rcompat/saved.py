"""The saved classes of factor levels, emulation settings and random streams."""

import numpy as np

from caretpy.rcompat import generator
from caretpy.rcompat.emulation import Emulation
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import GeneratorState
from caretpy.serialization.declarations import add_fields, declare_class
from caretpy.serialization.validation import require_array, require_indices, require_instance


def validate_random_state(state: GeneratorState) -> None:
    require_array("state", state, np.uint32, (generator.STATE_SIZE,))
    require_indices("state position", state[generator.POSITION], generator.WORD_COUNT + 1)


def validate_levels(levels: Levels) -> None:
    require_instance("labels", levels.labels, tuple)
    require_instance("ordered", levels.ordered, bool | np.bool)


declare_class(
    "levels",
    Levels,
    "labels ordered from_text",
    migrations=[add_fields(from_text=False)],
    validate=validate_levels,
)
declare_class("emulation", Emulation, "r caret locale", migrations=[add_fields(locale=None)])
declare_class(
    "random_stream",
    Stream,
    "state emulation seed",
    validate=lambda stream: validate_random_state(stream.state),
)
