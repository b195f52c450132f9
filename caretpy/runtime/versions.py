"""The software and the platform on which a result was computed."""

import platform
from functools import cache

import numba
import numpy as np
import pandas as pd

import caretpy


@cache
def get_python_versions() -> dict[str, str]:
    return {
        "caretpy": caretpy.__version__,
        "Python": platform.python_version(),
        "NumPy": np.__version__,
        "numba": numba.__version__,
        "pandas": pd.__version__,
        "platform": f"{platform.system()} {platform.machine()}",
    }
