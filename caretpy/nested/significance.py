"""Paired tests between workflows that were scored on the same, overlapping, resamples."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from caretpy.rcompat.inference import adjust_p_values, run_t_test
from caretpy.runtime.arrays import FloatArray

StudyKey = tuple[Any, Any]  # (descriptor set name, method label)
_KEY_COLUMNS = ("descriptors1", "method1", "descriptors2", "method2")


def _run_corrected_t_test(differences: FloatArray, test_train_ratio: float) -> dict[str, float]:
    """Run Nadeau and Bengio's (2003) t-test. `test_train_ratio` is held-out / training rows."""
    test = run_t_test(differences, correction=test_train_ratio)
    return {
        "difference": test.estimate,
        "lower": test.conf_int[0],
        "upper": test.conf_int[1],
        "t": test.statistic,
        "df": test.parameter,
        "p": test.p_value,
    }


def run_paired_tests(
    scores: dict[StudyKey, FloatArray],
    pairs: Iterable[tuple[StudyKey, StudyKey]],
    test_train_ratio: float,
    adjustment: str,
) -> pd.DataFrame:
    """Test each of `pairs`, and adjust the p-values for the number of `pairs`."""
    table = pd.DataFrame(
        dict(zip(_KEY_COLUMNS, (*first, *second), strict=True))
        | _run_corrected_t_test(scores[first] - scores[second], test_train_ratio)
        for first, second in pairs
    )
    return table.assign(pAdjusted=adjust_p_values(table["p"].to_numpy(), adjustment))
