"""The functions of a caret model list, with the signatures that `Model` declares."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from caretpy.methods.spec import Candidate, FitContext, order_text_values
from caretpy.parity.bridge import from_python, require_packages
from caretpy.r_methods import conversion
from caretpy.r_methods.fitted import RFittedModel, build_importance_frame, handles
from caretpy.r_methods.session import ModelHandle, RSource, get_components, run_operation
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.stream import Stream
from caretpy.runtime.messages import Argument, Message

_IS_MATRIX = ".is_matrix"  # an option that `check` adds for `build_grid` and `fit`


@dataclass(frozen=True)
class RDefinition:
    """What R reported about a model list. `functions` names the components that are functions."""

    source: RSource
    label: str
    packages: list[str]
    tasks: list[str]
    parameters: list[str]
    parameter_labels: list[str]
    functions: list[str]
    takes_weights: bool

    def check(self, training: FitContext) -> dict[str, Any]:
        """Validate the packages and arguments. caret passes a formula's terms as a matrix."""
        require_packages("caret", *self.packages)
        run_operation(self.source, "check")
        dots = self._convert_options(training.options, training.y.levels)
        for name in dots.keys() & self.parameters:
            raise TypeError(
                Message(
                    t"{self.source.method} tunes {name!r}, so give it in the grid, as in "
                    t"{Argument('tuneGrid', {name: dots[name]})}."
                )
            )
        from_python(dots)
        return {_IS_MATRIX: training.from_formula}

    def convert_arguments(
        self, arguments: Mapping[str, Any], class_aliases: Mapping[Any, str]
    ) -> dict[str, Any]:
        r_names = _list_argument_names(self.source) if arguments else ()
        return conversion.convert_arguments(arguments, r_names, class_aliases)

    def _convert_options(self, options: Mapping[str, Any], levels: Levels | None) -> dict[str, Any]:
        aliases = levels and zip(levels.labels, conversion.list_class_aliases(levels), strict=True)
        arguments = {name: value for name, value in options.items() if name != _IS_MATRIX}
        return self.convert_arguments(arguments, dict(aliases or ()))

    def build_grid(
        self, training: FitContext, length: int, search: str, stream: Stream
    ) -> list[Candidate]:
        x = conversion.encode_predictors(training.x, training.options.get(_IS_MATRIX, False))
        y = conversion.encode_outcome(training.y)
        return conversion.decode_candidates(
            run_operation(
                self.source, "grid", stream, training.log, x=x, y=y, length=length, search=search
            )
        )

    def group_submodels(self, grid: list[Candidate]) -> list[list[Candidate]]:
        columns = conversion.encode_candidates(grid)
        table = {name: order_text_values(values) for name, values in columns.items()}
        originals = {_get_key(candidate): candidate for candidate in grid}
        groups = []
        for group in run_operation(self.source, "loop", grid=table).values:
            distinct = {_get_key(each): each for each in conversion.decode_candidates(group)}
            # The originals keep their types, and the rank of their text.
            groups.append([each | originals.get(key, {}) for key, each in distinct.items()])
        return groups

    def sort_results(self, results: pd.DataFrame) -> pd.DataFrame:
        """Apply R's ``sort``, which may also reorder a factor's levels."""
        if "sort" not in self.functions or len(results) == 1:
            return results
        reply = get_components(run_operation(self.source, "sort", results=results))
        levels = {name: each.values for name, each in get_components(reply["levels"]).items()}
        factors = {
            name: column.cat.set_categories(levels[name])
            for name, column in results.select_dtypes("category").items()
            if set(column) <= set(levels.get(name, ()))
        }
        return results.assign(**factors).iloc[reply["rows"].values]

    def fit(self, training: FitContext, candidate: Candidate, stream: Stream) -> RFittedModel:
        x, y, weights, handle = training.x, training.y, training.weights, ModelHandle()
        is_matrix = training.options.get(_IS_MATRIX, False)
        reply = run_operation(
            self.source,
            "fit",
            stream,
            training.log,
            key=handle.key,
            x=conversion.encode_predictors(x, is_matrix),
            y=conversion.encode_outcome(y),
            weights=None if weights is None else conversion.encode_doubles(weights),
            candidate=candidate,
            last=training.last,
            class_probs=training.class_probs,
            dots=self._convert_options(training.options, y.levels),
        )
        components = get_components(reply)
        fitted = RFittedModel(
            source=self.source,
            serialized=components["serialized"].values,
            printout=components["printout"].values[0],
            packages=self.packages,
            attached=components["attached"].values,
            candidate=dict(candidate),
            names=x.names,
            factors=x.factors,
            is_matrix=is_matrix,
            levels=y.levels,
            classes=conversion.list_class_aliases(y.levels) if y.levels else [],
        )
        handles[fitted] = handle
        return fitted

    def score_out_of_bag(self, fitted: RFittedModel) -> dict[str, float]:
        scores = fitted.run_operation("oob", get_current_stream())
        values = np.array(scores.values, float).tolist()
        return dict(zip(scores.get_attribute("names"), values, strict=True))

    def compute_importance(self, fitted: RFittedModel, **options: Any) -> pd.DataFrame:
        dots = self._convert_options(options, fitted.levels)
        reply = fitted.run_operation("varImp", get_current_stream(), dots=dots)
        return build_importance_frame(fitted, get_components(reply))

    def list_predictors(self, fitted: RFittedModel) -> list[Any]:
        """Return all the columns where R answers ``NA``, as for a model without this function."""
        aliases = fitted.run_operation("predictors", get_current_stream()).values
        if None in aliases:
            return list(fitted.names)
        return conversion.restore_names(aliases, fitted.names, fitted.factors)


def read_definition(source: RSource) -> RDefinition:
    """Ask R to describe the model list of `source`."""
    reply = run_operation(source, "describe")
    fields = {name: value.values for name, value in get_components(reply).items()}
    variable = next(iter(fields.pop("variable")), None)
    fields |= {name: fields[name][0] for name in ("label", "takes_weights")}
    return RDefinition(RSource(source.method, source.code, variable), **fields)


@cache
def _list_argument_names(source: RSource) -> Collection[str]:
    return frozenset(run_operation(source, "argument_names").values)


def _get_key(candidate: Candidate) -> tuple[Any, ...]:
    return tuple(value if value == value else None for _, value in sorted(candidate.items()))
