"""A recording's key detects changed inputs, and ignores what differs between machines."""

import numpy as np
import pandas as pd
import pytest

import caretpy
from tests.support.recording_keys import compute_key, is_current

X = pd.DataFrame({"small": [0.1, 0.2, 0.0], "large": [1e9, np.nan, -3e12], "label": [*"abc"]})
VARIABLES = {"x": X, "k": 3, "path": "/first/fit.rds"}
ENTRY = compute_key("f(x, k)", VARIABLES, "/first")


@pytest.mark.parametrize(
    "changes",
    [
        {"k": 4},
        {"extra": None},
        {"x": X.assign(small=[0.1, 0.200001, 0.0])},
        {"x": X.assign(small=[0.2, 0.1, 0.0])},
        {"x": X.assign(large=[1e9, -3e12, np.nan])},
        {"x": X.assign(label=[*"abd"])},
        {"x": X.rename(columns={"small": "other"})},
    ],
)
def test_changed_variables_are_detected(changes):
    assert not is_current(ENTRY, compute_key("f(x, k)", VARIABLES | changes, "/first"))


def test_changed_code_is_detected():
    assert not is_current(ENTRY, compute_key("g(x, k)", VARIABLES, "/first"), check_inputs=False)


def test_last_bits_and_temporary_paths_are_ignored():
    x = X.assign(small=X["small"] + 1e-16, large=X["large"] * (1 + 1e-15))
    variables = {"path": "/second/fit.rds", "k": 3, "x": x}
    assert is_current(ENTRY, compute_key("f(x, k)", variables, "/second"))


def test_version_is_ignored(monkeypatch):
    entry = compute_key("text", {"text": f"# caretpy {caretpy.__version__}"}, "/first")
    monkeypatch.setattr(caretpy, "__version__", "99.0")
    assert is_current(entry, compute_key("text", {"text": "# caretpy 99.0"}, "/first"))
