"""A training set after the standardisation that kernlab and e1071 apply."""

import numpy as np

from caretpy.inputs.tables import Outcome
from caretpy.methods.spec import FitContext
from caretpy.methods.svm.expansion import Basis
from caretpy.methods.svm.scaling import Scaling, ScalingRule, choose_scaling, fit_scaling
from caretpy.rcompat.stream import Stream


class ScaledData:
    """All rows as a `basis`, and the outcome `y`, which has a `y_scale` if it was standardised."""

    def __init__(self, training: FitContext, rule: ScalingRule, stream: Stream) -> None:
        x, scaling = training.x.values, choose_scaling(training, rule, stream)
        vectors = scaling.transform(x) if scaling else x.copy()
        self.basis, self.y = Basis(vectors, np.arange(len(x)), scaling), training.y
        self.y_scale: Scaling | None = None
        if self.y.levels is None and scaling is not None:
            self.y_scale = fit_scaling(self.y.values[:, None])
            self.y = Outcome(self.y_scale.transform(self.y.values))
