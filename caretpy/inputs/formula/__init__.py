"""R's formulas.

`syntax` parses the text, `terms` expands it into terms, `evaluation` evaluates calls such as
``log(x)``, `layout` names and multiplies the columns, and `design` combines these steps.
"""

from caretpy.inputs.formula.design import Design, fit_design
from caretpy.inputs.formula.evaluation import Numbering, Scaling
from caretpy.inputs.formula.layout import Coding
from caretpy.rcompat.factors import LOGICAL
from caretpy.rcompat.polynomials import Polynomials

__all__ = ["LOGICAL", "Coding", "Design", "Numbering", "Polynomials", "Scaling", "fit_design"]
