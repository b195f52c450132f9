"""What a family declares, as ``R_CALL`` in its ``to_r.py``, so that R can repeat its fits."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from caretpy.rcompat.emulation import OLDEST_CARET, Emulation


@dataclass(frozen=True, kw_only=True)
class RCall:
    """How a family's calls of `train` differ between Python and R. The defaults suit most.

    Attributes:
        list_arguments: The arguments whose dict is a list in R. Any other dict is a named vector.
        matrix_arguments: The arguments, or list members, whose nested sequence is a matrix in R.
        constructor_arguments: For an argument that names a function of R's stats package, the
            arguments that R passes to that function instead of to `train`.
        python_only_arguments: The arguments that R lacks, each with the value that matches R.
        reads_text_as_numbers: Whether the R package treats a text column differently from a
            factor, so that R must receive it as text.
        keeps_underscores: Whether R's argument names have underscores, rather than dots.
        minimum_caret: The oldest caret that can repeat a fit. Comparisons skip an older one.
        get_fit_versions: ``(finalModel)`` returns the versions of the libraries that trained it,
            which `verify` reports and passes to `explain_mismatch`.
        check_arguments: The arguments that ``caretpy parity`` passes for a ``(method, task)``.
        check_data: By task, the data set and formula that it uses instead of its default ones.
        attached_packages: The packages that must be attached before caret builds the grid.
        explain_mismatch: ``(task, versions)`` returns a known reason why the installation of R
            with these `versions` cannot match, or None.
        wrap_code: Surrounds the R code that trains with the setup and cleanup that it needs.
    """

    list_arguments: Collection[str] = ()
    matrix_arguments: Collection[str] = ()
    constructor_arguments: Mapping[str, Sequence[str]] = field(default_factory=dict)
    python_only_arguments: Mapping[str, Any] = field(default_factory=dict)
    reads_text_as_numbers: bool = False
    keeps_underscores: bool = False
    minimum_caret: str = OLDEST_CARET
    get_fit_versions: Callable[[Any], dict[str, str]] = lambda _: {}
    check_arguments: Mapping[tuple[str, str], Mapping[str, Any]] = field(default_factory=dict)
    check_data: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    attached_packages: Sequence[str] = ()
    explain_mismatch: Callable[[str, Mapping[str, str]], str | None] = lambda *_: None
    wrap_code: Callable[[str], str] = lambda code: code

    def supports_caret(self, version: str) -> bool:
        """Whether caret `version` is at least `minimum_caret`."""
        return Emulation(caret=self.minimum_caret).is_caret_up_to(version)
