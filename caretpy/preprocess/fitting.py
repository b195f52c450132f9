"""Estimating the steps of a plan, on arrays inside every resample or on a user's frame."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.frames import (
    as_frame,
    as_series,
    check_paired,
    get_pairing_view,
    is_logical,
    read_complete_outcome,
    read_predictors,
)
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.preprocess.columns import require_nonempty
from caretpy.preprocess.components import Projection, fit_standardized
from caretpy.preprocess.filters import Remove
from caretpy.preprocess.fitted import PreProcess
from caretpy.preprocess.options import validate_options
from caretpy.preprocess.plan import (
    SKIPPED_YEO_JOHNSON,
    Plan,
    exclude_names,
    has_imputer,
    merge_unique,
    validate_steps,
)
from caretpy.preprocess.registry import COLUMN_TRANSFORMS, FILTERS, IMPUTERS, PROJECTIONS, WILDCARDS
from caretpy.preprocess.scaling import SpatialSign
from caretpy.preprocess.step import (
    Columns,
    Step,
    StepContext,
    StepFitter,
    drop_columns,
    find_complete_rows,
    get_values,
)
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.stream import Stream


def preProcess(
    x: Any,
    method: Any = ("center", "scale"),
    thresh: float = 0.95,
    pcaComp: int | None = None,
    *,
    na_remove: bool = True,
    k: int = 5,
    knnSummary: str = "mean",
    outcome: Any = None,
    fudge: float = 0.2,
    numUnique: int = 3,
    verbose: bool = False,
    freqCut: float = 95 / 5,
    uniqueCut: float = 10,
    cutoff: float = 0.9,
    rangeBounds: tuple[float, float] = (0, 1),
    **more: Any,
) -> PreProcess:
    """Estimate transforms of the numeric columns of `x`, which `predict` then applies to any rows.

    Args:
        method: A step, a list of steps, or a dict of steps and their columns. They always run in
            this order: "zv", "nzv", "conditionalX", "corr"; "invHyperbolicSine", "BoxCox",
            "YeoJohnson", "expoTrans"; "center", "scale", "range"; "knnImpute", "bagImpute",
            "medianImpute", "meanImpute"; "pca", "ica", "kpca"; "spatialSign".
        thresh, pcaComp: The fraction of the variance that "pca" keeps, or else how many components.
        na_remove: Leave missing values out of the estimates. If False, they raise `ValueError`.
        k, knnSummary: How many neighbours "knnImpute" takes the "mean" or the "median" of.
        outcome: The classes, for "conditionalX".
        fudge, numUnique: As in `BoxCoxTrans`. The other power transforms use `numUnique` too.
        verbose: Print a line for each step.
        freqCut, uniqueCut: As in `nearZeroVar`, for "nzv".
        cutoff: As in `findCorrelation`, for "corr".
        rangeBounds: The interval for "range".
        **more: For "ica", fastICA's `n_comp`, `alg_typ`, `fun`, `alpha`, `maxit` and `tol`. For
            "kpca", kernlab's `kernel`, `kpar`, `features` and `th`.

    >>> from caretpy import data
    >>> iris = data("iris")
    >>> preProcess(iris, "pca").predict(iris.head(2)).round(3)
      Species    PC1    PC2
    0  setosa -2.257 -0.478
    1  setosa -2.074  0.672
    """
    options = {
        **{"thresh": thresh, "pcaComp": pcaComp, "na_remove": na_remove, "verbose": verbose},
        **{"k": k, "knnSummary": knnSummary, "fudge": fudge, "numUnique": numUnique},
        **{"freqCut": freqCut, "uniqueCut": uniqueCut, "cutoff": cutoff},
        **{"rangeBounds": rangeBounds, **more},
    }
    validate_options(options, "preProcess")
    frame, y = as_frame(x), None
    table = require_nonempty(read_predictors(_convert_passthrough_to_categorical(frame)))
    warning_messages: list[str] = []
    differences: list[str] = []
    plan = validate_steps(method, options, table, warning_messages.append, differences.append)
    if "conditionalX" in plan and outcome is not None:
        check_paired(
            x=get_pairing_view(x, frame),
            outcome=get_pairing_view(outcome, as_series(outcome, "outcome")),
        )
        y = read_complete_outcome(outcome, "outcome")
    fitted, _ = fit_preprocessing(
        table, y, plan, options, get_current_stream(), warning_messages.append
    )
    for message in warning_messages:
        warnings.warn(message, stacklevel=2)
    return replace(fitted, differences=merge_unique(differences, fitted.differences))


def _convert_passthrough_to_categorical(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert logical and date columns, which caret passes through as it does factors."""
    others = [
        name
        for name, dtype in frame.dtypes.items()
        if dtype.kind in "mM" or (dtype.kind in "bO" and is_logical(frame[name]))
    ]
    return frame.astype(dict.fromkeys(others, "category")) if others else frame


def fit_preprocessing(
    x: Predictors,
    y: Outcome | None,
    steps: Mapping[str, Columns],
    options: Mapping[str, Any],
    stream: Stream,
    warn: Callable[[str], None],
) -> tuple[PreProcess, Predictors]:
    """Estimate the plan that `validate_steps` gave. Return the transform, and `x` transformed."""
    retained_columns = (*steps.get("keep", ()), *steps.get("spatialSign", ()))
    context = StepContext(
        validate_options(options, "`preProcOptions`"), y, stream, warn, retained_columns
    )
    plan, table = _apply_filters(dict(steps), x, context), x
    fitted: dict[str, Step] = {}

    def add(name: str, step: Step) -> None:
        nonlocal table
        fitted[name], table = step, step.apply(table)
        if context.options.verbose:
            print(f"{name}: {len(step.columns)} columns")

    if plan.get("remove"):
        add("remove", Remove(plan["remove"]))
    for name, fit in _iterate_planned_steps(COLUMN_TRANSFORMS, plan):
        add(name, fit(table, plan[name], context))
    transformed, complete = table, find_complete_rows(table)
    for name, fit in _iterate_planned_steps(IMPUTERS, plan):
        add(name, fit(transformed, plan[name], context))
    imputed, row_counts = table, []
    for name, fit in _iterate_planned_steps(PROJECTIONS, plan):
        rows = _select_projection_rows(name, transformed, imputed, plan[name], context)
        row_counts.append(len(rows))
        if _needs_standardization(name, transformed, plan, context):
            add(name, fit_standardized(fit, rows, plan[name], context))
        else:
            add(name, fit(rows, plan[name], context))
    if plan.get("spatialSign"):
        add("spatialSign", SpatialSign(expand_wildcards(plan["spatialSign"], fitted)))
    row_count = min(row_counts, default=int(np.count_nonzero(complete)))
    method, differences = _build_method_field(plan, fitted), tuple(context.differences)
    result = PreProcess(fitted, method, x.names, x.factors, row_count, context.options, differences)
    return result, table


def _iterate_planned_steps(
    fitters: dict[str, StepFitter], plan: Plan
) -> Iterator[tuple[str, StepFitter]]:
    return ((name, fit) for name, fit in fitters.items() if plan.get(name))


def _select_projection_rows(
    name: str, transformed: Predictors, imputed: Predictors, columns: Columns, context: StepContext
) -> Predictors:
    """Return the rows that are complete in `columns` after imputation.

    caret takes those that were complete in every column before it. "kpca" is not in caret.
    """
    complete = find_complete_rows(transformed)
    if complete.all():
        return transformed
    usable = ~np.isnan(get_values(imputed, columns)).any(axis=1)
    if (usable != complete).any() and (
        name == "kpca"
        or context.try_correction(
            f"{name.upper()} was estimated from every row that is complete in its columns after "
            "imputation, whereas caret uses only the rows that had no missing value."
        )
    ):
        return imputed.take(usable)
    return transformed.take(complete)


def _needs_standardization(
    name: str, transformed: Predictors, plan: Plan, context: StepContext
) -> bool:
    """Whether the projection's rows lack the zero mean and unit variance that it assumes.

    PCA's loadings are those of standardized columns, so its scores are principal components only
    if the input is standardized too. The other projections accept the scale that "range" gives.
    """
    if "range" in plan:
        return name == "pca" and context.try_correction(
            "PCA standardized its input, whereas caret applies loadings of standardized columns "
            'to the output of "range", which gives correlated scores.'
        )
    if not np.isnan(get_values(transformed, plan[name])).any():
        return False
    if name == "kpca":
        return True
    # "center" and "scale" used each column's known values, which are not the projection's rows.
    return (name == "pca" or has_imputer(plan)) and context.try_correction(
        f"{name.upper()} standardized the rows that it was estimated from, whereas caret keeps "
        "the means and standard deviations of each column's known values."
    )


def _apply_filters(plan: Plan, x: Predictors, context: StepContext) -> Plan:
    """Return the plan with its filters replaced by what they "remove"."""
    if "corr" in plan and not context.stream.emulation.is_caret_up_to("7.0-1"):
        plan["zv"] = merge_unique(plan.get("zv", ()), plan["corr"])
    for name, find in FILTERS.items():
        if name not in plan:
            continue
        if name == "conditionalX" and (context.y is None or context.y.levels is None):
            context.warn('"conditionalX" does nothing unless the outcome is categorical.')
            continue
        requested, removed = plan.pop(name), plan.get("remove", ())
        examined = drop_columns(x, (*plan["ignore"], *(removed if name == "corr" else ())))
        unlisted = drop_columns(examined, requested)
        if (
            unlisted.names
            and (name == "corr" or exclude_names(find(unlisted, context), removed))
            and context.try_correction(
                "A filter examined only the columns listed for it, whereas caret examines all."
            )
        ):
            examined = drop_columns(examined, unlisted.names)
        if examined.names and (flagged := find(examined, context)):
            plan["remove"] = (*exclude_names(removed, flagged), *flagged)
    if not (removed := plan.get("remove", ())):
        return plan
    if len(removed) == len(x.names):
        raise ValueError("Preprocessing would remove every column. Drop or loosen its filters.")
    return {step: exclude_names(columns, removed) for step, columns in plan.items()} | {
        "remove": removed
    }


def expand_wildcards(columns: Columns, steps: Mapping[str, Step]) -> Columns:
    """Replace the wildcards among `columns` by the components that they stand for."""
    projections = [
        steps.get(source) for wildcard, source in WILDCARDS.items() if wildcard in columns
    ]
    names = (step.names for step in projections if isinstance(step, Projection))
    return merge_unique(exclude_names(columns, WILDCARDS), *names)


def _build_method_field(plan: Plan, fitted: Mapping[str, Step]) -> Plan:
    """Return caret's ``method``, in which some steps list only the columns that they could fit."""
    method = {"YeoJohnson" if name == SKIPPED_YEO_JOHNSON else name: plan[name] for name in plan}
    for name in ("BoxCox", "YeoJohnson", "range"):
        if name in fitted and (fitted[name].columns or name == "range"):
            method[name] = fitted[name].columns
    if "BoxCox" in fitted and not fitted["BoxCox"].columns:
        del method["BoxCox"]
    if "spatialSign" in method:
        method["spatialSign"] = exclude_names(method["spatialSign"], WILDCARDS)
    return method
