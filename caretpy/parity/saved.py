"""The saved classes of this package."""

from caretpy.parity.comparison import Check
from caretpy.parity.result import Verification
from caretpy.serialization.declarations import add_fields, declare_class

declare_class(
    "verification",
    Verification,
    "subject checks versions differences notes",
    migrations=[add_fields(notes=[])],
)
declare_class("verification.check", Check, "stage difference tolerance run")
