"""The interface that the results of `train`, `nestedTrain` and every selector share.

It is defined below the engine so that `confusionMatrix` can use it too.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from caretpy.rcompat.stream import Stream


class ResampledResult:
    """The base class of results that were scored by resampling.

    Attributes:
        method: The model's name, or the selector's.
        metric, maximize, perfNames: The score that decides, its direction, and all the scores.
        control: The (outer) resampling scheme, with its `index` and `indexOut`.
        levels: The class labels, or None for regression.
        resample, resampledCM, pred: Scores, confusion counts and predictions by resample, if kept.
        times: Seconds taken, by stage, if they were recorded.
    """

    if TYPE_CHECKING:  # at run time, a dataclass would take these for its fields' defaults

        @property
        def method(self) -> str: ...
        @property
        def metric(self) -> str: ...
        @property
        def maximize(self) -> bool: ...
        @property
        def perfNames(self) -> list[str]: ...
        @property
        def control(self) -> Any: ...
        @property
        def levels(self) -> list[Any] | None: ...
        @property
        def resample(self) -> pd.DataFrame | None: ...
        @property
        def resampledCM(self) -> pd.DataFrame | None: ...
        @property
        def pred(self) -> pd.DataFrame | None: ...
        @property
        def times(self) -> Mapping[str, float]: ...

    @property
    def selected_candidate(self) -> Mapping[str, Any]:
        """The column values that mark the winner's rows in the tables. Empty if all rows count."""
        return {}

    @property
    def selected_predictors(self) -> list[Any] | None:
        """The predictors that a feature selection chose, or None for any other result."""
        return None

    @property
    def recorded_stream(self) -> Stream | None:
        """A generator with the sample kind and emulation of the call. None for a fit from R."""
        return None
