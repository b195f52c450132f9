"""`multiclass_roc`: the mean area over all pairs of classes."""

import warnings
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from caretpy.analysis.roc.building import AREA_OPTIONS, orient_curve, with_area
from caretpy.analysis.roc.curve import Auc, Roc, read_area_settings
from caretpy.analysis.roc.inputs import encode_response, read_scores, read_variables
from caretpy.analysis.roc.points import AreaSettings
from caretpy.rcompat.formats import as_text
from caretpy.rcompat.printing import RPrintMixin
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_argument_names,
    validate_bool,
    validate_choice,
)


@dataclass(frozen=True, eq=False, repr=False)
class MulticlassRoc(RPrintMixin):
    """The `curves` of each pair of `levels`: one, or one for each class's column of scores."""

    curves: list[Roc]
    levels: list[Any]
    is_multivariate: bool
    names: list[str]
    call: str

    @property
    def rocs(self) -> list[Roc] | dict[str, list[Roc]]:
        """A curve for each pair; for a table of scores, two under a name such as "a/b"."""
        if not self.is_multivariate:
            return self.curves
        pairs = zip(self.curves[::2], self.curves[1::2], strict=True)
        return {"/".join(map(as_text, pair[0].levels)): list(pair) for pair in pairs}

    @property
    def percent(self) -> bool:
        return self.curves[0].percent

    @property
    def area_settings(self) -> AreaSettings:
        return self.curves[0].area_settings

    @property
    def auc(self) -> Auc:
        return Auc.build(float(np.mean([curve.auc for curve in self.curves])), self)

    def with_area(self, **options: Any) -> MulticlassRoc:
        validate_argument_names(options, AREA_OPTIONS, "A multi-class area")
        settings = read_area_settings(self.percent, **options)
        return replace(self, curves=[with_area(curve, settings) for curve in self.curves])

    def __str__(self) -> str:
        response, predictor = self.names
        return (
            f"\nCall:\n{self.call}\n\nData: {'multivariate predictor ' * self.is_multivariate}"
            f"{predictor} with {len(self.levels)} levels of {response}: "
            f"{', '.join(map(as_text, self.levels))}.\n{self.auc!s}"
        )


def multiclass_roc(
    response: Any,
    predictor: Any = None,
    levels: Any = None,
    percent: bool = False,
    direction: str | None = None,
    *,
    data: Any = None,
    quiet: bool = False,
    **area_options: Any,
) -> MulticlassRoc:
    """Return Hand and Till's mean area over all pairs of classes, as its `auc`.

    `predictor` is one score, or a table with a column named after each class. The other arguments
    are those of `roc`. It prints no messages, whatever `quiet` is.

    >>> from caretpy import data
    >>> round(multiclass_roc("Species ~ Sepal.Length", data("iris")).auc, 4)
    0.9023
    """
    variables = read_variables(response, predictor, data=data)
    table, is_multivariate = variables.predictors, variables.predictors.shape[1] > 1
    directions = ("<", ">") if is_multivariate else ("<", ">", "auto")
    direction = validate_choice(direction or directions[-1], "direction", directions)
    validate_bool(percent, "percent")
    codes, classes = encode_response(variables.response, levels)
    code_by_text = {as_text(classes[code]): code for code in np.unique(codes[codes >= 0])}
    scores = {as_text(name): column for name, column in table.items()}
    texts = [t for t in scores if t in code_by_text] if is_multivariate else list(code_by_text)
    if len(texts) < 2:
        raise ValueError(
            f"multiclass_roc needs two classes with rows and scores. The classes are "
            f"{format_quoted_list(code_by_text)}, and the columns {format_quoted_list(scores)}."
        )
    if unused := [level for level in classes if as_text(level) not in texts]:
        warnings.warn(
            f"The classes {format_quoted_list(unused)} lack rows or a column, so are left out.",
            stacklevel=2,
        )
    numbers = {text: read_scores(scores[text]) for text in (texts if is_multivariate else scores)}

    def build_pair_curve(first: str, second: str) -> Roc:
        control, case = code_by_text[first], code_by_text[second]
        rows = np.flatnonzero((codes == control) | (codes == case))
        column = numbers[first if is_multivariate else next(iter(numbers))]
        pair_codes, pair = (codes[rows] == case).astype(np.int64), [classes[control], classes[case]]
        return orient_curve(Roc(pair_codes, column[rows], pair, direction, percent, AreaSettings()))

    curves = [
        build_pair_curve(*ordered)
        for pair in combinations(texts, 2)
        for ordered in ((pair, pair[::-1]) if is_multivariate else (pair,))
    ]
    names = [str(variables.response.name), "predictor" if is_multivariate else next(iter(scores))]
    used = [classes[code_by_text[text]] for text in texts]
    result = MulticlassRoc(curves, used, is_multivariate, names, f"multiclass.roc.{variables.call}")
    return result.with_area(**area_options)
