"""Building a plan from the requested steps: the columns of each step, in caret's order."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from caretpy.inputs.magnitudes import require_moderate_magnitudes
from caretpy.inputs.tables import Predictors
from caretpy.preprocess.options import validate_options
from caretpy.preprocess.registry import IMPUTERS, PROJECTIONS, STEP_NAMES, WILDCARDS
from caretpy.preprocess.step import Columns, drop_columns, get_values, select_names
from caretpy.rcompat.emulation import Emulation, current_emulation
from caretpy.runtime.validation import format_close_matches, format_quoted_list

Plan = dict[str, Columns]

SKIPPED_YEO_JOHNSON = "idle YeoJohnson"
"""In a plan, a Yeo-Johnson step that is reported but not applied."""

_GROUP_STEPS = (*PROJECTIONS, "spatialSign")
# The other steps that square their input see only the output of "scale" or of "range".
_SQUARING_STEPS = (
    "corr",
    "invHyperbolicSine",
    "BoxCox",
    "YeoJohnson",
    "expoTrans",
    "scale",
    "bagImpute",
)


def validate_steps(
    steps: Any,
    options: Mapping[str, Any],
    x: Predictors,
    warn: Callable[[str], None] = warnings.warn,
    record_deviation: Callable[[str], None] = lambda description: None,
    logicals: tuple[int, ...] = (),
) -> Plan:
    """Return the plan for a step's name, a list of names, or a dict of names and their columns.

    It includes the steps that others imply. Factors are listed only under "ignore" or "remove".
    `record_deviation` receives each deviation from caret. `logicals` are the indices of boolean
    columns.
    """
    if not validate_options(options, "`preProcOptions`").na_remove:
        _reject_missing_values(x)
    plan = _parse_steps(steps, x.names)
    if not plan:
        return plan
    reproduces_caret_bugs = current_emulation.get().reproduces_caret_bugs
    factors = tuple(
        x.names[j] for j in sorted({*x.factors, *(logicals if reproduces_caret_bugs else ())})
    )
    removed = plan.get("remove", ())
    _exclude_factors(plan, factors)
    _drop_redundant_steps(plan, warn)
    _reject_conflicts(plan)
    _add_implied_scaling(plan, x.names, factors)
    if not reproduces_caret_bugs:
        if removed != plan.get("remove", ()):
            plan["remove"] = removed
            record_deviation('The factors under "remove" were removed, whereas caret keeps them.')
        if not isinstance(steps, Mapping):
            _apply_spatial_sign_to_components(plan, record_deviation)
        _exempt_ignored_from_knn_scaling(plan, record_deviation)
        boolean_columns = {x.names[j] for j in logicals if j not in x.factors}
        if any(boolean_columns.intersection(plan[step]) for step in plan if step != "ignore"):
            record_deviation(
                "Logical predictors were preprocessed as 0 and 1, whereas caret ignores them."
            )
    if empty := [step for step, columns in plan.items() if not columns and step != "ignore"]:
        warn(
            f"The preprocessing steps {format_quoted_list(empty)} have no numeric columns, and are "
            "left out."
        )
    plan = {step: columns for step, columns in plan.items() if step not in empty}
    plan["ignore"] = merge_unique(factors, plan.get("ignore", ()))
    squared = merge_unique(*(plan.get(step, ()) for step in _SQUARING_STEPS))
    squared = exclude_names(squared, plan.get("remove", ()))
    require_moderate_magnitudes(get_values(x, squared), squared)
    return plan


def has_imputer(steps: Iterable[str]) -> bool:
    """Whether any of `steps` imputes missing values."""
    return any(step in IMPUTERS for step in steps)


def select_unimputed(plan: Plan, x: Predictors) -> Predictors:
    """Return the columns of `x` whose missing values would reach a model."""
    return drop_columns(x, merge_unique(*(plan.get(step, ()) for step in (*IMPUTERS, "remove"))))


def adjust_plan_for_formula(
    plan: Plan, emulation: Emulation, record_deviation: Callable[[str], None]
) -> Plan:
    """Skip Yeo-Johnson if emulating caret, which since 6.0-77 does so on a formula's matrix."""
    if "YeoJohnson" not in plan or emulation.is_caret_up_to("6.0-76"):
        return plan
    if emulation.reproduces_caret_bugs:
        return {SKIPPED_YEO_JOHNSON if step == "YeoJohnson" else step: plan[step] for step in plan}
    record_deviation(
        "The Yeo-Johnson transform was applied, whereas caret skips it after a formula."
    )
    return plan


def merge_unique(*groups: Iterable[Any]) -> Columns:
    """Return the columns of all `groups`, each once, in order of appearance."""
    return tuple(dict.fromkeys(name for group in groups for name in group))


def exclude_names(columns: Columns, others: Iterable[Any]) -> Columns:
    excluded = set(others)
    return tuple(name for name in columns if name not in excluded) if excluded else columns


def _reject_missing_values(x: Predictors) -> None:
    if incomplete := select_names(x.names, np.isnan(x.values).any(axis=0)):
        raise ValueError(
            f"Columns {format_quoted_list(incomplete)} have missing values, so nothing can be "
            "estimated from them with `na_remove=False`. Leave that argument out."
        )


def _parse_steps(steps: Any, names: Columns) -> Plan:
    if not np.iterable(steps):
        raise TypeError(
            f'Preprocessing steps must be names such as ["center", "scale"], or a dict of such '
            f"names and their columns, not a {type(steps).__name__}."
        )
    for step in (requested := _as_tuple(steps)):
        if not isinstance(step, str) or step not in STEP_NAMES:
            hint = (
                format_close_matches(step, STEP_NAMES)
                or f" The steps are {format_quoted_list(STEP_NAMES, 30)}."
            )
            raise ValueError(f"There is no preprocessing step {step!r}.{hint}")
    if not isinstance(steps, Mapping):
        return {str(step): names for step in requested}
    return {step: _validate_step_columns(step, steps, names) for step in requested}


def _as_tuple(items: Any) -> tuple[Any, ...]:
    return (items,) if isinstance(items, str) or not np.iterable(items) else tuple(items)


def _validate_step_columns(step: str, steps: Mapping[str, Any], names: Columns) -> Columns:
    columns = merge_unique(_as_tuple(steps[step]))
    wildcards = [wildcard for wildcard, source in WILDCARDS.items() if source in steps]
    if unknown := exclude_names(columns, [*names, *(wildcards if step == "spatialSign" else ())]):
        raise ValueError(
            f"The step {step!r} lists {format_quoted_list(unknown)}, which the predictors lack."
            + format_close_matches(unknown[0], names)
        )
    return columns


def _exclude_factors(plan: Plan, factors: Columns) -> None:
    for step, columns in list(plan.items()):
        if step != "ignore" and len(numeric := exclude_names(columns, factors)) < len(columns):
            plan[step] = numeric
            plan.setdefault("ignore", ())


def _drop_redundant_steps(plan: Plan, warn: Callable[[str], None]) -> None:
    for step in _GROUP_STEPS:
        if len(plan.get(step, ())) == 1 and plan[step][0] not in WILDCARDS:
            warn(f"The step {step!r} combines columns but has only one, so it is left out.")
            del plan[step]
    if "pca" in plan and len(rest := exclude_names(plan["pca"], plan.get("ica", ()))) < len(
        plan["pca"]
    ):
        warn('The step "ica" includes a PCA, so "pca" skips the columns that they share.')
        plan["pca"] = rest


def _reject_conflicts(plan: Plan) -> None:
    for family in (IMPUTERS, PROJECTIONS):
        if len(conflicting := [step for step in family if step in plan]) > 1:
            uses = Counter(name for step in conflicting for name in plan[step])
            if shared := [name for name, count in uses.items() if count > 1]:
                raise ValueError(
                    f"Choose one of {format_quoted_list(conflicting)} for the columns "
                    f"{format_quoted_list(shared)}."
                )
    if "range" in plan and (conflicting := [s for s in ("center", "scale", "BoxCox") if s in plan]):
        raise ValueError(
            f"The step 'range' cannot be combined with {format_quoted_list(conflicting)}. Choose "
            "one."
        )


def _add_implied_scaling(plan: Plan, names: Columns, factors: Columns) -> None:
    """Add scaling for the steps that combine columns, which need them on a common scale."""
    for scaler in ("range",) if "range" in plan else ("center", "scale"):
        if groups := [plan[step] for step in _GROUP_STEPS if step in plan]:
            wildcards = exclude_names(tuple(WILDCARDS), names)
            plan[scaler] = exclude_names(merge_unique(plan.get(scaler, ()), *groups), wildcards)
        if "knnImpute" in plan:
            plan[scaler] = exclude_names(names, factors)


def _apply_spatial_sign_to_components(plan: Plan, record_deviation: Callable[[str], None]) -> None:
    """In a list of steps, the spatial sign follows the projection, and so takes its output."""
    wildcards = tuple(wildcard for wildcard, step in WILDCARDS.items() if plan.get(step))
    if wildcards and plan.get("spatialSign"):
        plan["spatialSign"] = wildcards
        record_deviation(
            "The spatial sign was applied to the components, whereas caret applies it to the "
            "original columns and keeps them beside the components."
        )


def _exempt_ignored_from_knn_scaling(plan: Plan, record_deviation: Callable[[str], None]) -> None:
    if "knnImpute" not in plan:
        return
    inputs = merge_unique(*(plan.get(step, ()) for step in ("knnImpute", *_GROUP_STEPS)))
    ignored = exclude_names(plan.get("ignore", ()), inputs)
    for scaler in ("center", "scale", "range"):
        if scaler in plan and (columns := exclude_names(plan[scaler], ignored)) != plan[scaler]:
            plan[scaler] = columns
            record_deviation(
                '"knnImpute" did not scale the columns under "ignore", whereas caret does.'
            )
