"""The benchmark's data. docs/performance.md says what was tuned on them."""

from functools import cache

import numpy as np
import pandas as pd

from caretpy.parity.bridge import run_r
from caretpy.rcompat.objects import to_python

_LETTERS = 'data(LetterRecognition, package = "mlbench"); d <- LetterRecognition'
_FROM_R = {
    "small classes": 'data(PimaIndiansDiabetes, package = "mlbench"); PimaIndiansDiabetes[1:150, ]',
    "small numbers": "modeldata::concrete[seq(1, 900, by = 6), ]",
    "descriptors classes": "data(mdrr); cbind(mdrrDescr[-nearZeroVar(mdrrDescr)], mdrrClass)",
    "descriptors numbers": "data(cox2); cbind(cox2Descr[-nearZeroVar(cox2Descr)], log(cox2IC50))",
    "spectra numbers": "data(tecator); data.frame(absorp, endpoints[, 2])",
    "houses numbers": """d <- as.data.frame(Filter(is.numeric, modeldata::ames[1:150 * 19, ]))
        cbind(d[-c(nearZeroVar(d), match("Sale_Price", names(d)))], log(d$Sale_Price))""",
    "radar classes": 'data(Ionosphere, package = "mlbench"); Ionosphere[1:150, -(1:2)]',
    "diamonds numbers": """d <- data.matrix(ggplot2::diamonds[1:25000 * 2, ])
        data.frame(d[, -7], log(d[, 7]))""",
    "glass classes": 'data(Glass, package = "mlbench"); Glass',
    "vehicles classes": 'data(Vehicle, package = "mlbench"); Vehicle',
    "vowels classes": 'data(Vowel, package = "mlbench"); Vowel[-1]',
    "middling classes": 'data(Satellite, package = "mlbench"); Satellite[seq(1, 6000, by = 2), ]',
    "small ordered classes": """data(BloodBrain)
        cbind(bbbDescr[c(1:2, 4:6, 8:10)], cut(rank(logBBB), 4))""",
    "large ordered classes": """d <- ggplot2::diamonds[1:17000 * 3, ]
        data.frame(data.matrix(d[-2]), factor(d$cut, ordered = FALSE))""",
    "many classes": f"{_LETTERS}; cbind(d[-1], d[1])[1:1500, ]",
    "large classes": f"{_LETTERS}; cbind(d[-1], factor(as.integer(d$lettr) > 13, labels = 1:2))",
}
_SIMULATED = {"wide": (200, 2000), "large": (20_000, 20)}


@cache
def load_input(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return standardised predictors and an outcome, so that no peer is hurt by their scales."""
    frame = to_python(run_r(_FROM_R[name])) if name in _FROM_R else simulate_input(name)
    frame = frame.reset_index(drop=True)
    x, y = _standardize(frame.iloc[:, :-1]), frame.iloc[:, -1].rename("y")
    x.columns = [f"x{j}" for j in range(x.shape[1])]
    y = y.cat.rename_categories("c{}".format) if "classes" in name else _standardize(y)
    return x.copy(), y


def simulate_input(name: str) -> pd.DataFrame:
    """Correlated predictors, with a noisy and partly non-linear signal in a few of them."""
    n, p = _SIMULATED[name.split()[0]]
    random = np.random.default_rng(2024)
    x = random.normal(size=(n, 8)) @ random.normal(size=(8, p)) / 3 + random.normal(size=(n, p))
    y = x[:, :5].sum(axis=1) + np.sin(2 * x[:, 5]) + x[:, 6] * x[:, 7] / 2 + random.normal(size=n)
    return pd.DataFrame(x).assign(y=pd.Categorical((y > 0) * 1) if "classes" in name else y)


def _standardize(values):
    return (values - values.mean()) / values.std()


def describe_input(name: str) -> str:
    x, y = load_input(name)
    outcome = f"{y.nunique()} classes" if "classes" in name else "regression"
    return f"{len(x):,} × {x.shape[1]:,}, {outcome}"
