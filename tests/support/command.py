"""Running the `caretpy` command on a small table."""

import numpy as np
import pandas as pd

from caretpy import load

FIT = "--outcome y --method lm --resampling none --save fit.zip"
STUDY = (
    "--outcome y --id id --methods lm --outer-folds 3 --outer-repeats 1 --inner-folds 2 --seed 1"
)

_random = np.random.default_rng(1)
TABLE = pd.DataFrame(
    {
        "id": [f"{i:03}" for i in range(30)],
        "a": _random.normal(size=30),
        "b": _random.integers(1000, 3000, 30).astype(float),
        "site": ["None", "nan", "Zürich, east"] * 10,
        "y": _random.normal(size=30),
    }
)
TEXT = TABLE.to_csv(index=False, lineterminator="\n")
LINES = TEXT.splitlines(keepends=True)


def get_error_message(result):
    code, out, messages = result
    assert (code, out) == (2, "")
    assert messages[-1].startswith("caretpy: error: ")
    assert all(line.startswith("caretpy: warning: ") for line in messages[:-1])
    return messages[-1]


def assert_read_exactly():
    actual = load("fit.zip").trainingData.rename(columns={".outcome": "y"})
    assert actual.index.tolist() == TABLE["id"].tolist()
    assert actual.astype(object).to_dict("list") == TABLE.drop(columns="id").to_dict("list")


def build_csv_with_cell(value, column="a", row=4):
    table = TABLE.astype(object)
    table.loc[row, column] = value
    return table.to_csv(index=False)
