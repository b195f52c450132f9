"""Discovery of what each family declares in ``tests/methods/<family>/``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from caretpy.methods.registry import FAMILIES

FAMILY_TESTS_DIRECTORY = Path(__file__).parents[1] / "methods"


@dataclass(frozen=True, kw_only=True)
class MethodSettings:
    """How the shared suites call one method. A family's ``settings.py`` maps methods to these.

    Attributes:
        quick_arguments: Arguments of `train` that keep it fast on small data.
        grid: Several candidates, each of which must predict in the grid as it does alone.
        constant_column_calls: Arguments of regressions that a constant column must not change.
        ineffective_arguments: ``(task, arguments, name)`` of calls that must warn about `name`.
        needs_more_rows_than_columns: Whether random calls must use few, non-binary predictors.
        needs_three_overlapping_classes: Whether it fails on two classes, or on separated ones.
        single_candidate: The grid of a random call without resampling, if R has no default one.
        random_oob, random_loocv: Whether random calls may use these resampling schemes.
        random_multiclass, random_down_sampling: Whether R can finish random calls that have three
            classes, or that are down-sampled.
        random_weighted_formula: Whether R can finish a random call with weights and a formula.
        random_pca: Whether they may use the step "pca". A second PCA of its scores is arbitrary.
        doc_page: The stem of its page in ``docs/methods/``; by default, the family's name.
    """

    quick_arguments: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, Any] | None = None
    constant_column_calls: Sequence[Mapping[str, Any]] = ()
    ineffective_arguments: Sequence[tuple[str, Mapping[str, Any], str]] = ()
    needs_more_rows_than_columns: bool = False
    needs_three_overlapping_classes: bool = False
    single_candidate: Mapping[str, Any] | None = None
    random_oob: bool = False
    random_loocv: bool = False
    random_multiclass: bool = True
    random_down_sampling: bool = True
    random_pca: bool = True
    random_weighted_formula: bool = True
    doc_page: str | None = None


@cache
def collect_declarations(module_name: str, attribute: str) -> dict[str, Any]:
    """Merge the dicts, keyed by method, named `attribute` in each family's `module_name`."""
    declarations = {}
    for family, methods in FAMILIES.items():
        if (FAMILY_TESTS_DIRECTORY / family / f"{module_name}.py").exists():
            module = import_module(f"tests.methods.{family}.{module_name}")
            declared = getattr(module, attribute)
            unknown = sorted(declared.keys() - set(methods))
            assert not unknown, f"{module.__name__} names {unknown}; its methods are {methods}"
            declarations |= declared
    return declarations


def get_settings(method: str) -> MethodSettings:
    """Return the settings that the family of `method` declares, or else the defaults."""
    return collect_declarations("settings", "SETTINGS").get(method, MethodSettings())
