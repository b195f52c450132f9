"""Small public data sets, exported from R's packages by ``r_reference/export_datasets.R``."""

import json
from importlib.resources import files
from typing import Any

import pandas as pd

from caretpy.runtime.validation import validate_choice

__all__ = ["data"]

_TABLES = files(__name__) / "tables"


def data(name: str) -> pd.DataFrame:
    """Return one of R's data sets as a single frame, with its outcomes last.

    ``frame.attrs`` names the `outcomes`, the R `package` it comes from, and its `credit`.

    >>> sonar = data("Sonar")
    >>> sonar.shape, sonar.attrs["outcomes"]
    ((208, 61), ['Class'])
    """
    catalogue = json.loads((_TABLES / "catalogue.json").read_text(encoding="utf-8"))
    entry = catalogue[validate_choice(name, "name", catalogue)]
    with (_TABLES / f"{name}.csv.xz").open("rb") as table:
        texts = pd.read_csv(table, compression="xz", dtype=object)
    frame = pd.DataFrame(
        {column: _convert_column(values, entry) for column, values in texts.items()}
    )
    frame.attrs = {key: entry[key] for key in ("outcomes", "package", "credit")}
    return frame


def _convert_column(texts: pd.Series, entry: dict[str, Any]) -> Any:
    """Python parses the numbers, since pandas' parser can be wrong in the last bit."""
    if texts.name in entry["levels"]:
        return pd.Categorical(texts, entry["levels"][texts.name], texts.name in entry["ordered"])
    return texts.to_numpy().astype(int if texts.name in entry["integers"] else float)
