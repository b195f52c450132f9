"""The saved classes of formulas."""

from caretpy.inputs.formula.design import Design
from caretpy.inputs.formula.evaluation import Numbering, Scaling
from caretpy.inputs.formula.layout import Coding
from caretpy.inputs.formula.syntax import DOT, iterate_names, parse_formula
from caretpy.rcompat.polynomials import Polynomials
from caretpy.serialization.declarations import add_fields, declare_class
from caretpy.serialization.validation import require


def _validate_polynomials(polynomials: Polynomials) -> None:
    require(len(polynomials.norm2) == len(polynomials.alpha) + 2, "`norm2` must match `alpha`")
    require(all(polynomials.norm2[:-1]), "`norm2` must not be zero")


def _validate_design(design: Design) -> None:
    names = {name for side in parse_formula(design.formula) for name in iterate_names(side)}
    require(names <= {DOT, *map(str, design.variables)}, "`variables` must cover the formula")


declare_class(
    "formula.design",
    Design,
    "formula variables learnt coding reproduces_caret_bugs",
    renamed={"learnt": "fitted_terms"},
    migrations=[add_fields(reproduces_caret_bugs=False)],
    validate=_validate_design,
)
declare_class(
    "formula.coding",
    Coding,
    "every_level sep levels_only contrasts",
    migrations=[add_fields(contrasts={})],
    validate=lambda coding: Coding.from_contrasts(coding.contrasts),
)
declare_class("formula.scaling", Scaling, "center scale")
declare_class("formula.level_numbers", Numbering, "levels")
declare_class("formula.polynomials", Polynomials, "alpha norm2", validate=_validate_polynomials)
