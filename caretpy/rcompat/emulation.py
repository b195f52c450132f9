"""Which versions of R and caret, and which collation locale, a call follows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache

OLDEST_CARET = "6.0-22"
REFERENCE_CARET = "7.1-0"
LOCALES = ("C", "en_US")


@cache
def _parse_version(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.split(r"[.-]", version))


@dataclass(frozen=True)
class Emulation:
    """The arguments of `emulate`. Without `caret`, caret's bugs are corrected."""

    r: str | None = None
    caret: str | None = None
    locale: str | None = None

    @property
    def reproduces_caret_bugs(self) -> bool:
        """Whether to reproduce caret's result in the cases where it is wrong."""
        return self.caret is not None

    @property
    def uses_rounding_sampler(self) -> bool:
        """Whether the emulated R is older than 3.6, and so has only the "Rounding" sample kind."""
        return self.r is not None and _parse_version(self.r) < (3, 6)

    @property
    def sorts_by_code_point(self) -> bool:
        """Whether text sorts as under ``LC_COLLATE=C``, rather than as in ICU's en_US."""
        return self.locale == "C"

    def is_caret_up_to(self, version: str) -> bool:
        """Whether the emulated caret is `version` or older."""
        return self.caret is not None and _parse_version(self.caret) <= _parse_version(version)


NO_EMULATION = Emulation()
current_emulation: ContextVar[Emulation] = ContextVar("emulation", default=NO_EMULATION)


@contextmanager
def emulate(
    r: str | None = None, caret: str | None = None, locale: str | None = None
) -> Iterator[None]:
    """Within a ``with`` block, give the numbers of these versions, in this collation locale.

    `r` before ``"3.6.0"`` selects the "Rounding" sample kind. `caret`, from ``"6.0-22"`` to
    ``"7.1-0"``, selects that version's order of draws and reproduces its bugs. `locale` is
    ``"C"``, to sort text by code point as R does under ``LC_COLLATE=C``, or ``"en_US"``, the
    default. A nested block inherits the arguments that it omits.

    >>> from caretpy import emulate, sample, set_seed
    >>> with emulate(r="3.5.3"):
    ...     set_seed(1)
    ...     sample(range(1, 11), 4).tolist()
    [3, 4, 5, 7]
    """
    if r is None and caret is None and locale is None:
        raise ValueError(
            'emulate needs a version or a locale: r="3.5.3", caret="7.1-0", locale="C".'
        )
    if locale is not None and locale not in LOCALES:
        raise ValueError(
            f'`locale` must be "C" or "en_US", not {locale!r}. "en_US" is the Unicode root order, '
            "which French, German, Italian, Dutch and Portuguese share."
        )
    for name, version, example in (("r", r, "3.5.3"), ("caret", caret, REFERENCE_CARET)):
        if version is not None and not (
            isinstance(version, str) and re.fullmatch(r"\d+\.\d+([.-]\d+)?", version)
        ):
            raise ValueError(f'`{name}` must be a version such as "{example}", not {version!r}.')
    if caret and not _parse_version(OLDEST_CARET) <= _parse_version(caret) <= _parse_version(
        REFERENCE_CARET
    ):
        raise ValueError(
            f"caret {caret} cannot be emulated: the versions known run from {OLDEST_CARET} "
            f"to {REFERENCE_CARET}."
        )
    outer = current_emulation.get()
    emulation = Emulation(r or outer.r, caret or outer.caret, locale or outer.locale)
    token = current_emulation.set(emulation)
    try:
        yield
    finally:
        current_emulation.reset(token)
