"""Files written by released versions. Never rewrite a fixture: add a migration instead."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest

from caretpy import load, save
from caretpy.serialization.fingerprints import compute_fingerprint
from tests.support.saved import FIXTURES, capture_outputs, read_expected

EXPECTED = read_expected("0.1.2")


def normalize_printout(text):
    """Remove what has changed on purpose since 0.1.2.

    A verification's table has lost its margin, and a study adjusts `pVersusBest`, which it computes
    when it is printed, over fewer comparisons.
    """
    if text.startswith("Verification"):
        return re.sub(r"(?m)^ +", "", text)
    if not (table := re.search(r"(?s)pVersusBest\n.*pVersusBest: .*?\n", text)):
        return text
    return text.replace(table[0], re.sub(r"(?m) +\S+$|adjustment .*", "", table[0]))


@pytest.mark.parametrize("name", EXPECTED)
def test_file_from_0_1_2_prints_and_predicts_as_it_did(name):
    observed = capture_outputs(load(FIXTURES / "0.1.2" / f"{name}.caretpy"))
    assert list(observed) == list(EXPECTED[name])
    for key, expected in EXPECTED[name].items():
        if isinstance(expected, str):
            assert normalize_printout(observed[key]) == normalize_printout(expected)
        else:
            actual = pd.DataFrame(observed[key]).replace({None: np.nan})
            pd.testing.assert_frame_equal(actual, pd.DataFrame(expected), rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("name", EXPECTED)
def test_file_from_0_1_2_is_unchanged_by_saving_it_again(name, tmp_path):
    old = load(FIXTURES / "0.1.2" / f"{name}.caretpy")
    save(old, tmp_path / "fit")
    assert compute_fingerprint(load(tmp_path / "fit")) == compute_fingerprint(old)
    with zipfile.ZipFile(tmp_path / "fit") as archive:
        assert b"caretpy." not in archive.read("manifest.json")
