"""How a call of ranger is repeated in R."""

from collections.abc import Mapping

from caretpy.methods.r_call import RCall

_PLATFORM_NOTE = (
    "Likely cause: ranger draws from the C++ standard library, whose distributions differ between "
    "platforms. caretpy gives the forests of ranger 0.18.0 on x86-64 Linux."
)


def _explain_mismatch(task: str, versions: Mapping[str, str]) -> str | None:
    platform = versions["R platform"]
    return None if platform.startswith("x86_64") and "linux" in platform else _PLATFORM_NOTE


R_CALL = RCall(reads_text_as_numbers=True, explain_mismatch=_explain_mismatch)
