"""`cubistControl`, and the validation of its result."""

from collections.abc import Mapping
from typing import Any

from caretpy.rcompat.stream import Stream
from caretpy.runtime.validation import validate_bool, validate_float, validate_integer

_MAX_RULE_COUNT = 1_000_000
_SEED_RANGE = 4096


def cubistControl(
    unbiased: bool = False,
    rules: int = 100,
    extrapolation: float = 100,
    sample: float = 0,
    seed: int = 0,
    label: str = "outcome",
    strip_time_stamps: bool = True,
) -> dict[str, Any]:
    """Return the `control` argument of ``method="cubist"``. As in R, it holds fractions.

    Args:
        unbiased: Make each rule's mean residual zero, instead of its median residual.
        rules: The maximum number of rules in each member of the committee.
        extrapolation: How far a rule may predict beyond its outcomes, in per cent of their range.
        sample: Must be 0. The C core seeds its row sample from the clock.
        seed: Has no effect, as in R.
        label: The outcome's name in the summary.
        strip_time_stamps: Omit the date and the elapsed time from the summary.

    >>> cubistControl(rules=5, extrapolation=10)["extrapolation"]
    0.1
    """
    return validate_control(
        {
            "unbiased": unbiased,
            "rules": rules,
            "extrapolation": validate_float(extrapolation, "extrapolation", 0, 100) / 100,
            "sample": validate_float(sample, "sample", 0, 99.9) / 100,
            "label": label,
            "seed": validate_integer(seed, "seed") % _SEED_RANGE,
            "strip_time_stamps": strip_time_stamps,
        }
    )


def validate_control(control: Any) -> dict[str, Any]:
    """Return `control` with plain Python values, or raise if it is not a valid control."""
    keys = ("unbiased", "rules", "extrapolation", "sample", "label", "seed", "strip_time_stamps")
    if not isinstance(control, Mapping) or set(control) != set(keys):
        raise TypeError(f"`control` must be a result of `cubistControl`, not {control!r}.")
    if not isinstance(control["label"], str):
        raise TypeError(f"`label` must be a string, not {control['label']!r}.")
    if validate_float(control["sample"], "sample"):
        raise ValueError(
            f"`sample`={100 * control['sample']:g} is not available: the C core ignores `seed` and "
            "samples rows from the clock, so the fit would not be reproducible. Sample the rows "
            "before calling `train`."
        )
    return {
        "unbiased": validate_bool(control["unbiased"], "unbiased"),
        "rules": validate_integer(control["rules"], "rules", 1, _MAX_RULE_COUNT),
        "extrapolation": validate_float(control["extrapolation"], "extrapolation", 0, 1),
        "sample": 0.0,
        "label": control["label"],
        "seed": validate_integer(control["seed"], "seed"),
        "strip_time_stamps": validate_bool(control["strip_time_stamps"], "strip_time_stamps"),
    }


def draw_default_control(stream: Stream) -> dict[str, Any]:
    """Return the control that R builds for a fit without one, which draws its unused seed."""
    return cubistControl(seed=int(stream.sample_int(_SEED_RANGE, 1)[0]))
