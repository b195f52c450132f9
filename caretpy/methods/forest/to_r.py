"""How a call of rf is repeated in R."""

from collections.abc import Mapping

from caretpy.methods.r_call import RCall

_ARM_NOTE = (
    "Likely cause: this R runs on Arm, where randomForest grows different regression forests "
    "than on x86-64. caretpy gives the x86-64 forests on both."
)


def _explain_mismatch(task: str, versions: Mapping[str, str]) -> str | None:
    is_arm = versions["R platform"].startswith(("aarch64", "arm"))
    return _ARM_NOTE if is_arm and task == "regression" else None


R_CALL = RCall(reads_text_as_numbers=True, explain_mismatch=_explain_mismatch)
