"""R's ``lars`` and ``enet`` objects."""

import math
from typing import Any

import numpy as np

from caretpy.methods.lars.fitted import Enet, Lars
from caretpy.methods.lars.kernels.path import ADDED, COLLINEAR, DROPPED
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.named import NamedComponents, to_float_array
from caretpy.runtime.arrays import IntArray
from caretpy.serialization.validation import require_indices


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Lars | Enet:
    """Convert ``fit$finalModel``."""
    parts = NamedComponents.from_object(saved)
    df = parts.get_numbers("df")
    common: dict[str, Any] = {
        "xNames": names,
        "mu": parts.get_number("mu"),
        "events": _read_events(parts["actions"].values[: len(df) - 1]),
        "fraction": float(best.get("fraction", 1)),
    }
    if saved.inherits("enet"):
        method = "lasso" if "lambda" not in best else "enet" if "fraction" in best else "ridge"
        return Enet(**common, **_read_enet_fields(parts, len(names)), method=method)
    return Lars(
        **common,
        knots=parts.get_matrix("beta", len(df), len(names)),
        meanx=parts.get_numbers("meanx"),
        normx=parts.get_numbers("normx"),
        max_correlations=parts.get_numbers("lambda"),
        RSS=parts.get_numbers("RSS"),
        row_count=NamedComponents(parts["Cp"].attributes).get_integer("n"),
        type=parts.get_string("type"),
        has_intercept=bool(df[0]),
    )


def _read_events(actions: list[RObject]) -> IntArray:
    """R negates the number of a column that leaves the active set, or is collinear with it."""
    events = []
    active: set[int] = set()
    for step, action in enumerate(actions, 1):
        for number in to_float_array(action).astype(np.int64):
            column = abs(number) - 1
            event = ADDED if number > 0 else DROPPED if column in active else COLLINEAR
            active = active | {column} if number > 0 else active - {column}
            events.append((step, column, event))
    return np.array(events, np.int64).reshape(-1, 3)


def _read_enet_fields(parts: NamedComponents, column_count: int) -> dict[str, Any]:
    """R stores only the columns in ``allset``."""
    require_indices("allset", parts.get_numbers("allset"), column_count + 1, start=1)
    columns = parts.get_numbers("allset").astype(np.int64) - 1
    df, cp, penalty = parts.get_numbers("df"), parts.get_numbers("Cp"), parts.get_number("lambda")
    knots = np.zeros((len(df), column_count))
    means, norms = np.zeros(column_count), np.ones(column_count)
    knots[:, columns] = parts.get_matrix("beta.pure", len(df), len(columns))
    means[columns], norms[columns] = parts.get_numbers("meanx"), parts.get_numbers("normx")
    return {
        "knots": knots,
        "meanx": means,
        "normx": norms,
        "max_correlations": parts.get_numbers("penalty")[:-1] / (2 * math.sqrt(1 + penalty)),
        "Cp": cp,
        "sigma2": parts.get_number("sigma2"),
        "lambda_": penalty,
    }
