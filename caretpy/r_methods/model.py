"""`r_model`: a `Model` whose functions run in R."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from caretpy.methods.registry import list_caret_methods
from caretpy.methods.spec import AllAtOnce, GridFromTraining, Model, OrderByTable, Parameter
from caretpy.parity.bridge import RError, require_packages
from caretpy.parity.literals import Code, format_literal
from caretpy.r_methods.definition import RDefinition, read_definition
from caretpy.r_methods.fitted import predict_probabilities, predict_values
from caretpy.r_methods.session import RSource
from caretpy.runtime.validation import format_close_matches


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RModel(Model):
    """The record of `definition`. It implements `RunsInR`, so that `verify` can repeat its fits."""

    definition: RDefinition

    @property
    def is_unmodified(self) -> bool:
        return vars(self) == vars(build_model(self.definition))

    @property
    def packages(self) -> Sequence[str]:
        return self.definition.packages

    @property
    def model_code(self) -> Code | None:
        source = self.definition.source
        if source.code is None:
            return None
        lines = format_literal(source.code.splitlines())
        lookup = f"\nget({format_literal(source.variable)})" if source.variable else ""
        return Code(f"local({{\neval(parse(text = {lines})){lookup}\n}})")

    def convert_arguments(
        self, arguments: Mapping[str, Any], class_aliases: Mapping[Any, str]
    ) -> dict[str, Any]:
        return self.definition.convert_arguments(arguments, class_aliases)

    def __repr__(self) -> str:
        return f"<R model {self.method!r}: {', '.join(self.parameter_names)}>"


def r_model(method: str | os.PathLike[str], variable: str | None = None) -> Model:
    """Return a `Model` that runs caret's own definition of `method` in your R, through rpy2.

    R builds the grid, fits and predicts. caretpy resamples, preprocesses and scores, and shares its
    generator with R, so a seed gives the result of caret's ``train``.

    Args:
        method: The name of one of caret's methods, or the path of an ``.R`` file that defines a
            custom model list. The file is run as R code.
        variable: The name of the model list, if the file defines several.

    >>> from caretpy import data, train
    >>> model = r_model("ctree")  # doctest: +SKIP
    >>> train("Species ~ .", data=data("iris"), method=model, seed=1).method  # doctest: +SKIP
    'ctree'
    """
    source = _read_source(method, variable)
    require_packages("caret")
    try:
        definition = read_definition(source)
    except RError as error:
        raise ValueError(f"R cannot load the model {os.fspath(method)!r}: {error}") from error
    require_packages(*definition.packages)
    return build_model(definition)


def _read_source(method: Any, variable: str | None) -> RSource:
    if not isinstance(method, str | os.PathLike):
        raise TypeError(f"`method` must be a method's name or an R file's path, not {method!r}.")
    if not isinstance(variable, str | None):
        raise TypeError(f"`variable` must be the name of an R variable, not {variable!r}.")
    if not isinstance(method, str) or method.lower().endswith(".r"):
        return RSource(variable or Path(method).stem, Path(method).read_text("utf-8-sig"), variable)
    if method not in (names := list_caret_methods()):
        raise ValueError(
            f"`method` is {method!r}, which is neither one of caret's methods nor a path that ends "
            f'in ".R".{format_close_matches(method, names)}'
        )
    if variable is not None:
        raise ValueError(f"`variable` applies only to an R file, not to the method {method!r}.")
    return RSource(method)


def build_model(definition: RDefinition) -> RModel:
    """Return the record of `definition`, without starting R."""
    optional_functions: dict[str, Any] = {
        "prob": AllAtOnce(predict_probabilities),
        "loop": definition.group_submodels,
        "oob": definition.score_out_of_bag,
        "varImp": definition.compute_importance,
        "predictors": definition.list_predictors,
    }
    labels = zip(definition.parameters, definition.parameter_labels, strict=True)
    return RModel(
        definition=definition,
        method=definition.source.method,
        label=definition.label,
        library=next(iter(definition.packages), "caret"),
        tasks=definition.tasks,
        parameters=[Parameter(name, object, label) for name, label in labels],
        grid=GridFromTraining(definition.build_grid),
        fit=definition.fit,
        predict=AllAtOnce(predict_values),
        sort=OrderByTable(definition.sort_results),
        arguments=None,
        check=definition.check,
        factors="kept",
        takes_weights=definition.takes_weights,
        takes_missing=True,
        is_rank_based=True,  # disables the magnitude check of the built-in method of this name
        has_signed_importance="pamr" in definition.packages,  # caret special-cases its class
        needs_processes=True,
        **{name: each for name, each in optional_functions.items() if name in definition.functions},
    )
