"""The `Model` record of svmLinear2."""

from typing import Any

from numpy.typing import NDArray

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.deviations import warn_if_ineffective
from caretpy.methods.libsvm.fitted import Svm
from caretpy.methods.libsvm.fitting import ARGUMENTS, check_arguments, fit_svm
from caretpy.methods.spec import Candidate, FitContext, FormerGrid, Model, OrderBy, Parameter
from caretpy.methods.svm.grids import generate_costs
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray


def _build_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    return [{"cost": cost} for cost in generate_costs(length, search, stream)]


def _check_arguments(training: FitContext) -> None:
    check_arguments(training)
    defaults = {name: ARGUMENTS[name] for name in ("degree", "gamma", "coef0")}
    warn_if_ineffective(training, defaults, "with a linear kernel")


def _fit(training: FitContext, candidate: Candidate, stream: Stream) -> Svm:
    return fit_svm(training, candidate.get("kernel", "linear"), candidate["cost"], stream)


def _predict(fitted: Svm, x: Predictors, candidate: Candidate, stream: Stream) -> NDArray[Any]:
    return fitted.predict_response(x)


def _predict_probabilities(
    fitted: Svm, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    return fitted.predict_probabilities(x)


MODELS = [
    Model(
        method="svmLinear2",
        label="Support Vector Machines with Linear Kernel",
        library="e1071",
        former_grids=[FormerGrid("6.0-68", surplus=["gamma"], first_caret="6.0-62")],
        parameters=[Parameter("cost", float, "Cost", low=0)],
        grid=_build_grid,
        fit=_fit,
        predict=_predict,
        prob=_predict_probabilities,
        sort=OrderBy(["cost"]),
        arguments=ARGUMENTS,
        check=_check_arguments,
    )
]
