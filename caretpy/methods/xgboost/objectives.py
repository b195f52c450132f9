"""The supported objectives: the outcomes that each suits, and its link function."""

from typing import NamedTuple

from caretpy.methods.xgboost.kernels import IDENTITY, LOG, LOGIT, SOFTMAX

NUMERIC, BINARY, MULTICLASS = "a numeric outcome", "two classes", "more than two classes"


class Objective(NamedTuple):
    link: int
    outcome_kinds: tuple[str, ...]


OBJECTIVES = {  # the first for each kind of outcome is its default
    "reg:squarederror": Objective(IDENTITY, (NUMERIC,)),
    "binary:logistic": Objective(LOGIT, (BINARY,)),
    "multi:softprob": Objective(SOFTMAX, (MULTICLASS,)),
    "binary:logitraw": Objective(IDENTITY, (BINARY,)),
    "reg:logistic": Objective(LOGIT, (NUMERIC, BINARY)),
    "reg:squaredlogerror": Objective(IDENTITY, (NUMERIC,)),
    "reg:pseudohubererror": Objective(IDENTITY, (NUMERIC,)),
    "reg:absoluteerror": Objective(IDENTITY, (NUMERIC,)),
    "reg:quantileerror": Objective(IDENTITY, (NUMERIC,)),
    "count:poisson": Objective(LOG, (NUMERIC,)),
    "reg:gamma": Objective(LOG, (NUMERIC,)),
    "reg:tweedie": Objective(LOG, (NUMERIC,)),
}


def list_objectives(class_count: int) -> list[str]:
    """Return the objectives for `class_count` classes (0 for regression), the default first."""
    kind = NUMERIC if not class_count else BINARY if class_count <= 2 else MULTICLASS
    return [name for name, objective in OBJECTIVES.items() if kind in objective.outcome_kinds]


def resolve_objective_alias(name: str) -> str:
    """Map the name that xgboost used before 0.90 to the current one."""
    return "reg:squarederror" if name == "reg:linear" else name
