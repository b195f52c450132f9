"""`knn3` and `knnreg`, called directly."""

from typing import Any

from caretpy.methods.direct import fit_directly, format_call, read_direct_data
from caretpy.methods.knn.fitted import Knn
from caretpy.methods.knn.methods import MODELS


def knn3(
    x: Any = None,
    y: Any = None,
    k: int = 5,
    *,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    **options: Any,
) -> Knn:
    """Fit a classifier by the votes of the `k` nearest neighbours, as caret's ``knn3`` does.

    It takes numeric predictors `x` and the classes `y`, or a formula and its `data`. `options` are
    those of the method "knn".

    >>> from caretpy import data, predict
    >>> iris = data("iris")
    >>> predict(knn3("Species ~ .", iris), iris.iloc[[70]]).to_numpy().tolist()
    [[0.0, 0.4, 0.6]]
    """
    training = read_direct_data(x, y, data, formula=formula, subset=subset, na_action=na_action)
    if training.y.levels is None:
        raise TypeError('knn3 needs classes. Convert `y` with .astype("category"), or use knnreg.')
    return fit_directly(MODELS[0], training, {"k": k}, options, format_call("knn3", training, k=k))


def knnreg(
    x: Any = None,
    y: Any = None,
    k: int = 5,
    *,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    **options: Any,
) -> Knn:
    """Fit a regression by the mean of the `k` nearest neighbours, as caret's ``knnreg`` does.

    >>> from caretpy import data, predict
    >>> predict(knnreg("mpg ~ wt", data("mtcars"), k=1), {"wt": [1.5]}).tolist()
    [30.4]
    """
    training = read_direct_data(x, y, data, formula=formula, subset=subset, na_action=na_action)
    if training.y.levels is not None:
        raise TypeError("knnreg needs a numeric `y`. For classes, use knn3.")
    call = format_call("knnreg", training, k=k)
    return fit_directly(MODELS[0], training, {"k": k}, options, call)
