"""`avNNet`, called directly."""

from typing import Any

from caretpy.methods.direct import fit_directly, format_call, read_direct_data
from caretpy.methods.nnet.averaged import AvNNet
from caretpy.methods.nnet.methods import AVERAGED_NETWORKS


def avNNet(
    x: Any = None,
    y: Any = None,
    *,
    size: int,
    decay: float = 0,
    bag: bool = False,
    trace: bool = True,
    formula: str | None = None,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    **options: Any,
) -> AvNNet:
    """Average several networks with `size` hidden units, as caret's ``avNNet`` does.

    Args:
        x, y: A formula and its data, or the predictors and the outcome.
        bag: Whether each network is fitted to its own bootstrap sample.
        trace: Whether to print the optimiser's progress.
        **options: `repeats` (5), `seeds`, `allowParallel`, and the arguments of the method nnet,
            such as `linout` and `maxit`.

    >>> from caretpy import data, predict
    >>> iris = data("iris")
    >>> model = avNNet("Species ~ .", iris, size=2, decay=0.1, repeats=2, trace=False)
    >>> predict(model, iris.head(1), type="class").tolist()
    ['setosa']
    """
    training = read_direct_data(
        x, y, data, formula=formula, subset=subset, weights=weights, na_action=na_action
    )
    candidate = {"size": size, "decay": decay, "bag": bag}
    call = format_call("avNNet", training, **candidate, **options)
    return fit_directly(AVERAGED_NETWORKS, training, candidate, options | {"trace": trace}, call)
