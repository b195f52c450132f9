"""The key that ties a recorded answer to the R code and to the variables that produced it."""

import hashlib
import json
import math

import numpy as np

import caretpy
from caretpy.parity.bridge import from_python

_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
_TOLERANCE_PER_VALUE = 1e-10


def compute_key(code, variables, temporary_directory):
    """Return the key of a call of the `r` fixture. It is the same on every machine.

    ``question`` hashes the code, and ``inputs`` all of the variables but their finite doubles.
    The last bits of those depend on the machine, and rounding them before hashing would fail at a
    rounding boundary. So they go into ``checksum``, which `is_current` compares with a tolerance.
    """
    doubles = []

    def normalize_text(text):
        if text and text.startswith(str(temporary_directory)):
            return "<temporary path>"
        return text and text.replace(caretpy.__version__, "<version>")

    def describe(value):
        if value.type == "double":
            numbers = np.array(value.values, float)
            is_finite = np.isfinite(numbers)
            doubles.extend(numbers[is_finite])
            values = np.where(is_finite, 0, numbers).tolist()
        elif value.type == "list":
            values = [describe(item) for item in value.values]
        elif value.type == "character":
            values = [normalize_text(text) for text in value.values]
        else:
            values = np.array(value.values, object).tolist()
        attributes = {name: describe(item) for name, item in value.attributes.items()}
        return [value.type, values, attributes]

    described = {name: describe(from_python(variables[name])) for name in sorted(variables)}
    text = json.dumps(described, sort_keys=True, default=lambda scalar: scalar.item())
    # arcsinh makes differences relative, so that large values do not mask small ones. The weights
    # make the sum depend on the order.
    weights = 1 + np.arange(len(doubles)) * _GOLDEN_RATIO % 1
    return {
        "question": _hash_text(code),
        "inputs": _hash_text(text),
        "checksum": math.fsum(weights * np.arcsinh(doubles)),
        "double_count": len(doubles),
    }


def is_current(entry, key, check_inputs=True):
    """Whether the recorded `entry` answers the call with this `key`."""
    if entry["question"] != key["question"]:
        return False
    tolerance = _TOLERANCE_PER_VALUE * key["double_count"]
    return not check_inputs or (
        entry.get("inputs") == key["inputs"]
        and abs(entry["checksum"] - key["checksum"]) <= tolerance
    )


def _hash_text(text):
    return hashlib.sha256(text.encode()).hexdigest()[:12]
