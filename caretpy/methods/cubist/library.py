"""The only calls into the C core of the optional ``cubist`` package.

The package's estimator is not used: it rejects categorical columns, and writes the user's column
names into the core's text formats. The core does not validate its input, so the arguments must
come from `encoding` and `model_text`.
"""

import ctypes
import threading
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from caretpy.runtime.arrays import FloatArray

# The core keeps all its state in global variables. It holds the GIL, but another thread could
# run between the generator's reset and the fit.
_CORE_LOCK = threading.Lock()


def import_core() -> ModuleType:
    """Return the extension module, or raise ImportError with the install command."""
    try:
        return import_module("_cubist")
    except ImportError as error:
        raise ImportError(
            'The method "cubist" needs the cubist package: pip install "cubist~=1.2.2"'
        ) from error


@cache
def _find_generator_indices() -> list[ctypes.c_int]:
    """Return the two indices of the core's random generator, which restarts if they are equal."""
    path = import_core().__file__
    try:
        return [ctypes.c_int.in_dll(ctypes.PyDLL(path), name) for name in ("KRFp", "KRSp")]
    except ValueError as error:
        raise ImportError(
            f"{path} does not export its random generator's state, so its fits would not be "
            "reproducible. Use a Linux or macOS build of the cubist package."
        ) from error


def require_core() -> None:
    """Raise ImportError unless the core is installed and can fit reproducibly."""
    import_core()
    _find_generator_indices()


def run_fit(
    schema: bytes,
    rows: bytes,
    committee_count: int,
    control: Mapping[str, Any],
    estimates_max_distance: bool,
) -> tuple[str, str]:
    """Return the model text and the report of a fit.

    The maximum neighbour distance is estimated from random pairs of rows. The core never reseeds
    its generator, so without the reset the estimate would depend on the process's earlier fits.
    """
    with _CORE_LOCK:
        for index in _find_generator_indices():
            index.value = 0
        model, report = import_core()._cubist(
            namesv_=schema,
            datav_=rows,
            unbiased_=control["unbiased"],
            compositev_=b"yes" if estimates_max_distance else b"no",
            neighbors_=int(estimates_max_distance),
            committees_=committee_count,
            sample_=0.0,
            seed_=0,
            rules_=control["rules"],
            extrapolation_=control["extrapolation"],
            cv_=0,
            modelv_=b"",
            outputv_=b"",
        )
    if not model:
        raise ValueError(f"The cubist library failed to fit: {report.decode().strip()}")
    return model.decode(), report.decode()


def run_prediction(
    schema: bytes, training_rows: bytes, model: bytes, new_rows: bytes, row_count: int
) -> FloatArray:
    """Return the predictions for `new_rows`, which must have `row_count` lines, at least one."""
    with _CORE_LOCK:
        predictions, report = import_core()._predictions(
            new_rows, schema, training_rows, model, np.full(row_count, np.nan), b""
        )
    if b"***" in report:
        raise ValueError(f"The cubist library failed to predict: {report.decode().strip()}")
    return predictions
