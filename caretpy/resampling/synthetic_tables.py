"""`SMOTE` and `ROSE`, which balance the classes of a frame."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs import frames
from caretpy.inputs.tables import Outcome, Predictors, build_frame
from caretpy.rcompat.factors import LOGICAL, as_factor
from caretpy.rcompat.printing import RPrintMixin
from caretpy.rcompat.session import get_current_stream, set_seed
from caretpy.resampling import synthesis
from caretpy.resampling.training_rows import read_subset_rows, validate_na_action
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.backend import get_worker_count
from caretpy.runtime.validation import validate_choice, validate_float, validate_integer


def SMOTE(df: Any, var: Any, k: int = 5, over_ratio: float = 1) -> pd.DataFrame:
    """Return `df` followed by synthetic rows of its smaller classes, as themis's ``smote`` does.

    Scores that are resampled from the result are inflated. To tune or score a model, use
    ``trainControl(sampling="smote")``, which balances each resample's training rows alone.

    Args:
        df, var: A frame, and the name of its column of classes. The other columns must be numeric.
        k: A new row lies between a row and one of its `k` nearest neighbours of the same class.
        over_ratio: Each class is extended to this multiple of the size of the largest.

    >>> from caretpy import data
    >>> SMOTE(data("iris").iloc[30:], "Species")["Species"].value_counts().tolist()
    [50, 50, 50]
    """
    if isinstance(df, str):
        raise TypeError(
            f"`df` must be a frame, not {df!r}. This is themis's SMOTE, not DMwR's: call it as "
            'SMOTE(frame, "Class").'
        )
    frame = frames.as_frame(df, "df")
    column = frame[validate_choice(var, "var", frame.columns)]
    k, over_ratio = validate_integer(k, "k", low=1), validate_float(over_ratio, "over_ratio", low=0)
    y = frames.read_complete_outcome(column, "var")
    if y.levels is None:
        raise TypeError(f'`var` must hold classes. Convert {var!r} with `.astype("category")`.')
    x = frames.read_predictors(frame.drop(columns=[var]), "df")
    if not (len(x) and x.names):
        raise ValueError(f"`df` needs a row and a column other than {var!r}, but is {frame.shape}.")
    stream, worker_count = get_current_stream(), get_worker_count(True)
    sample = synthesis.draw_smote_sample(x, y, stream, k, over_ratio, worker_count)
    table = sample.x.to_frame()
    table.insert(list(frame.columns).index(var), var, y.take(sample.rows).to_series())
    return table


@dataclass(frozen=True, eq=False, repr=False)
class RoseSample(RPrintMixin):
    """The result of `ROSE`. `data` has the majority class's rows first.

    `differences` says where it deliberately differs from R's.
    """

    data: pd.DataFrame
    differences: tuple[str, ...] = ()
    method = "ROSE"

    def __str__(self) -> str:
        notes = "".join(f"\nNote: {sentence}" for sentence in self.differences)
        return f"Data balanced by {self.method}\n\n{self.data}{notes}"


def ROSE(
    formula: str,
    data: Any,
    N: int | None = None,
    p: float = 0.5,
    hmult_majo: float = 1,
    hmult_mino: float = 1,
    subset: Any = None,
    na_action: str = "omit",
    seed: int | None = None,
) -> RoseSample:
    """Draw a synthetic sample of two classes by a smoothed bootstrap. Its frame is ``.data``.

    Scores that are resampled from the result are inflated. To tune or score a model, use
    ``trainControl(sampling="rose")``, which balances each resample's training rows alone.

    Args:
        formula, data: The outcome and the predictors, which are used without any transformation.
        N, p: The number of rows (that of `data`), and the probability of the minority class.
        hmult_majo, hmult_mino: Multipliers of each class's bandwidth. 0 copies the rows.
        subset: The rows to use, as a boolean mask or 0-based indices.
        na_action: "omit" drops incomplete rows, and "fail" raises an error.
        seed: As in R, it is passed to `set_seed`, and so restarts the shared stream.

    >>> from caretpy import data
    >>> ROSE("Class ~ V1 + V2", data("Sonar"), N=500, seed=1).data["Class"].value_counts().tolist()
    [270, 230]
    """
    size = None if N is None else validate_integer(N, "N", low=1)
    p = validate_float(p, "p", low=0, high=1)
    factors = (
        validate_float(hmult_majo, "hmult_majo", low=0),
        validate_float(hmult_mino, "hmult_mino", low=0),
    )
    frame = frames.as_frame(data, "data")
    outcome_name, names = _list_variables(formula, frame)
    table = frame if subset is None else frame.iloc[read_subset_rows(frame[outcome_name], subset)]
    x, column = _read_rose_predictors(table, names), table[outcome_name]
    is_complete = ~np.isnan(x.values).any(axis=1) & column.notna().to_numpy()
    if not is_complete.all():
        if validate_na_action(na_action) not in ("omit", "exclude"):
            raise ValueError(
                f"`data` has {(~is_complete).sum()} incomplete rows, which na_action={na_action!r} "
                'does not drop. Impute them, or pass na_action="omit".'
            )
        x, column = x.take(is_complete), column[is_complete]
    y = Outcome(*as_factor(column, drop_unused=True))
    classes = synthesis.split_rose_classes(frames.require_finite(x), y)
    if seed is not None:
        set_seed(seed)
    sample = synthesis.draw_rose_sample(x, classes, get_current_stream(), size, p, factors)
    columns = _decode_columns(sample.x) | {outcome_name: _take_labels(column, sample.rows, classes)}
    result = build_frame({n: columns[n] for n in frame.columns.tolist() if n in columns})
    return RoseSample(result, (synthesis.EQUAL_CLASSES,) * (len(classes[0]) == len(classes[1])))


def _decode_columns(x: Predictors) -> dict[Any, Any]:
    return {
        name: x.factors[j].decode(values) if j in x.factors else values
        for j, (name, values) in enumerate(zip(x.names, x.values.T.copy(), strict=True))
    }


def _take_labels(column: pd.Series, rows: IntArray, classes: tuple[IntArray, IntArray]) -> Any:
    """A categorical gets the two classes as its categories, the majority first, as in R."""
    labels = column.array
    if not isinstance(labels, pd.Categorical):
        return labels.take(rows)
    codes = labels.codes[[class_rows[0] for class_rows in classes]]
    is_minority = (labels.codes[rows] == codes[1]).astype(np.int8)
    return pd.Categorical.from_codes(is_minority, labels.categories.take(codes), validate=False)


def _list_variables(formula: str, frame: pd.DataFrame) -> tuple[Any, list[Any]]:
    """Return the outcome's column, and the predictors' in the order in which they get noise."""
    from caretpy.inputs.formula.syntax import DOT, iterate_names, parse_formula

    if not isinstance(formula, str):
        raise TypeError(f'`formula` must be text, such as "Class ~ .", not {type(formula)}.')
    left, right = parse_formula(formula)
    outcomes, columns = [] if left is None else list(iterate_names(left)), frame.columns.tolist()
    if len(outcomes) != 1:
        raise ValueError(f"`formula` must have one outcome on its left, but is {formula!r}.")
    names = list(outcomes)
    for name in iterate_names(right):
        names += columns if name == DOT else [name]
    outcome, *predictors = (validate_choice(n, "formula", columns) for n in dict.fromkeys(names))
    if not predictors:
        raise ValueError(f"`formula` must have a predictor, but is {formula!r}.")
    return outcome, predictors


def _read_rose_predictors(table: pd.DataFrame, names: list[Any]) -> Predictors:
    """Boolean columns are copied, as factors are."""
    positions = {name: j for j, name in enumerate(table.columns.tolist())}
    predictors = table.take([positions[name] for name in names], axis=1)
    dtypes = predictors.dtypes.tolist()
    x = frames.encode_predictors(predictors, dtypes, drop_unused=False)
    logicals = {j: LOGICAL for j, dtype in enumerate(dtypes) if dtype.kind == "b"}
    return replace(x, factors=x.factors | logicals)
