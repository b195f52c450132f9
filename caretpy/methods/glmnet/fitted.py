"""A fitted regularisation path: its coefficients and predictions at any lambda."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Predictors
from caretpy.methods.charts import Chart
from caretpy.methods.fitted_model import FittedModel
from caretpy.methods.probabilities import softmax
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.formats import format_numbers, round_to_digits, zap_small
from caretpy.rcompat.printing import format_matrix
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_choice, validate_float

_PREDICTION_TYPES = ("link", "response", "coefficients", "nonzero", "class")


@dataclass(frozen=True, eq=False, repr=False)
class Glmnet(FittedModel):
    """A regularisation path, with the glmnet package's fields.

    `intercepts` and `slopes` are indexed by lambda, then by class (there is just one unless the
    family is multinomial), then by predictor. `a0` and `beta` show them as R does.
    `lambdaOpt` is the lambda that `train` chose, and None after a direct call.

    >>> from caretpy import data, train
    >>> grid = {"alpha": 1, "lambda": [0.5, 1.0]}
    >>> fit = train("mpg ~ .", data=data("mtcars"), method="glmnet", tuneGrid=grid, seed=1)
    >>> fit.finalModel.coef(s=2).loc[lambda slopes: slopes != 0].round(2).to_dict()
    {'(Intercept)': 31.87, 'cyl': -0.8, 'hp': -0.0, 'wt': -2.02}
    """

    family: str
    xNames: tuple[Any, ...]
    levels: Levels | None
    lambda_: FloatArray
    intercepts: FloatArray
    slopes: FloatArray
    dev_ratio: FloatArray
    nulldev: float
    npasses: int
    nobs: int
    lambdaOpt: float | None

    train_method = "glmnet"
    keeps_direct_predictors = True

    @property
    def df(self) -> IntArray:
        """The number of predictors with a nonzero coefficient at each lambda."""
        return self.slopes.any(axis=1).sum(axis=1)

    @property
    def a0(self) -> pd.Series | pd.DataFrame:
        table = pd.DataFrame(self.intercepts.T, self._classes, self._step_names)
        return table if self._classes else table.iloc[0].rename(None)

    @property
    def beta(self) -> pd.DataFrame | dict[Any, pd.DataFrame]:
        """A row for each predictor and a column for each lambda; by class if multinomial."""
        tables = [
            pd.DataFrame(b, list(self.xNames), self._step_names)
            for b in self.slopes.transpose(1, 2, 0)
        ]
        return dict(zip(self._classes, tables, strict=True)) if self._classes else tables[0]

    @property
    def _classes(self) -> list[Any] | None:
        return list(self.levels.labels) if self.levels and self.family == "multinomial" else None

    @property
    def _step_names(self) -> list[str]:
        return [f"s{m}" for m in range(len(self.lambda_))]

    def coef(self, s: Any = None) -> Any:
        """Return the coefficients at the lambda `s`: a series, or a frame by class if multinomial.

        A list of lambdas gives a frame with a column for each, in a dict by class if multinomial.
        The default is `lambdaOpt`, or else the whole path.
        """
        lambdas, labels = self._read_lambdas(s)
        intercepts, slopes = self.interpolate_path(lambdas)
        values = np.concatenate([intercepts[..., None], slopes], axis=2).T + 0.0
        names = ["(Intercept)", *self.xNames]
        if labels is None:
            table = pd.DataFrame(values[..., 0], names, self._classes)
            return table if self._classes else table[0].rename(None)
        tables = [pd.DataFrame(values[:, k], names, labels) for k in range(values.shape[1])]
        return dict(zip(self._classes, tables, strict=True)) if self._classes else tables[0]

    def predict(
        self, newdata: Any = None, /, s: Any = None, type: str = "link", *, newx: Any = None
    ) -> Any:
        """Predict the rows `newx`, which may come first by position, at `s` as in `coef`.

        `type` is "link", "response", "class", "coefficients", or "nonzero" for the 0-based indices
        of the columns in use. One lambda gives a series, and several give a column each.
        Multinomial links and responses are by (row, class), or an array by (row, class, lambda).
        """
        type = match_choice(type, "type", _PREDICTION_TYPES[: None if self.levels else -1])
        if type == "coefficients":
            return self.coef(s)
        lambdas, labels = self._read_lambdas(s)
        if type == "nonzero":
            return self._find_nonzero_columns(lambdas, labels)
        if newdata is not None and newx is not None:
            raise TypeError("Pass the rows to predict once: by position, or as `newx`.")
        x, rows = self.read_newdata(newx if newdata is None else newdata)
        values = self.compute_links(x.values, lambdas)
        if type == "class":
            classes = [rows.to_series(codes, self.levels) for codes in self.classify(values).T]
            return classes[0] if labels is None else pd.concat(classes, axis=1, keys=labels)
        if type == "response":
            values = self.invert_link(values)
        if not self._classes:
            values = values[..., 0]
            return rows.to_series(values[:, 0]) if labels is None else rows.to_frame(values, labels)
        if labels is None:
            return rows.to_frame(values[:, 0], self._classes)
        return rows.pad(values.transpose(0, 2, 1), np.nan)

    def predict_point(self, newdata: Any) -> Any:
        return self.predict(newdata, type="class" if self.levels else "response")

    def predict_distribution(self, newdata: Any) -> Any:
        self.require_classes()
        if self.lambdaOpt is None and len(self.lambda_) > 1:
            raise ValueError("Probabilities need one lambda. Use cv_glmnet, or fit one `lambda_`.")
        s = self.lambda_[0] if self.lambdaOpt is None else self.lambdaOpt
        return self.predict(newdata, s, "response")

    def _read_lambdas(self, s: Any) -> tuple[FloatArray, list[str] | None]:
        """Return the lambdas that `s` selects, and their labels unless it is a single number."""
        s = self.lambdaOpt if s is None else s
        if s is None:
            return self.lambda_, self._step_names
        if not np.ndim(s):
            return np.array([validate_float(s, "s", low=0)]), None
        lambdas = np.array([validate_float(value, "s", low=0) for value in s])
        if not len(lambdas):
            raise ValueError("`s` is empty. Pass at least one lambda.")
        return lambdas, [f"s={text}" for text in format_numbers(lambdas)]

    def _find_nonzero_columns(self, lambdas: FloatArray, labels: list[str] | None) -> Any:
        by_class: list[Any] = []
        for slopes in self.interpolate_path(lambdas)[1].transpose(1, 0, 2):
            columns = list(map(np.flatnonzero, slopes))
            by_class.append(dict(zip(labels, columns, strict=True)) if labels else columns[0])
        return dict(zip(self._classes, by_class, strict=True)) if self._classes else by_class[0]

    def interpolate_path(self, lambdas: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return `intercepts` and `slopes` at other `lambdas`."""
        intercepts, slopes = zip(*map(self._interpolate, lambdas), strict=True)
        return np.array(intercepts), np.array(slopes)

    def compute_links(self, values: FloatArray, lambdas: FloatArray) -> FloatArray:
        """Return the linear predictors by (row, lambda, class).

        Equal rows get equal results, which BLAS does not guarantee, so that they tie in an AUC.
        """
        intercepts, slopes = self.interpolate_path(lambdas)
        slopes = np.ascontiguousarray(slopes.reshape(intercepts.size, -1).T)
        links = np.einsum("ij,jk->ik", values, slopes)
        return links.reshape(len(values), *intercepts.shape) + intercepts

    def classify(self, links: FloatArray) -> IntArray:
        """Return the class codes for `links`, whose last axis is the class."""
        return links.argmax(axis=-1) if self._classes else (links[..., 0] > 0).astype(np.int64)

    def invert_link(self, links: FloatArray) -> FloatArray:
        """Return means, or the probabilities of the second class, or of every class."""
        if self._classes:
            return softmax(links.reshape(-1, links.shape[-1])).reshape(links.shape)
        return 1 / (1 + np.exp(np.minimum(-links, 709))) if self.levels else links

    def build_chart(self, xvar: str = "lambda", sign_lambda: int = -1, which: Any = None) -> Chart:
        """Plot the coefficients against the log of "lambda", their L1 "norm", or the "dev"iance.

        `which` is the class of a multinomial model, by default the first.
        """
        classes = self._classes or [None]
        which = classes[0] if which is None else validate_choice(which, "which", classes)
        slopes = self.slopes[:, classes.index(which)]
        label, positions = {
            "lambda": compute_lambda_axis(self.lambda_, sign_lambda),
            "norm": ("L1 Norm", np.abs(slopes).sum(axis=1)),
            "dev": ("Fraction Deviance Explained", self.dev_ratio),
        }[match_choice(xvar, "xvar", ("lambda", "norm", "dev"))]
        used = np.flatnonzero(slopes.any(axis=0))
        columns = {
            label: np.tile(positions, len(used)),
            "Coefficients": slopes.T[used].ravel(),
            "variable": [self.xNames[j] for j in np.repeat(used, len(slopes))],
        }
        ylab = None if which is None else f"Coefficients: Response {which}"
        return Chart(pd.DataFrame(columns), label, "Coefficients", group="variable", ylab=ylab)

    def compute_link(self, x: Predictors, s: float) -> FloatArray:
        """Return the linear predictors at lambda `s`, a column for each class."""
        intercepts, slopes = self._interpolate(s)
        return x.values @ slopes.T + intercepts

    def _interpolate(self, s: float) -> tuple[FloatArray, FloatArray]:
        """Return the intercepts and slopes at lambda `s`, interpolated linearly within the path.

        Beyond either end of the path, they are those of that end.
        """
        next_index = int(np.count_nonzero(self.lambda_ > s))
        if next_index in (0, len(self.lambda_)):
            return self.intercepts[max(next_index - 1, 0)], self.slopes[max(next_index - 1, 0)]
        larger, smaller = self.lambda_[next_index - 1 : next_index + 1]
        fraction = (s - smaller) / (larger - smaller)
        intercepts, slopes = (
            fraction * path[next_index - 1] + (1 - fraction) * path[next_index]
            for path in (self.intercepts, self.slopes)
        )
        return intercepts, slopes

    def __str__(self) -> str:
        columns = {
            "Df": self.df.tolist(),
            "%Dev": zap_small([round_to_digits(100 * ratio, 2) for ratio in self.dev_ratio], 5),
            "Lambda": zap_small([float(f"{value:.4g}") for value in self.lambda_], 5),
        }
        cells = [(name, format_numbers(values, 5)) for name, values in columns.items()]
        table = format_matrix(cells, [str(m + 1) for m in range(len(self.lambda_))])
        call = self.direct_call or f'glmnet(x = x, y = y, family = "{self.family}")'
        return f"\nCall:  {call} \n\n{table}{self.format_notes()}"


def compute_lambda_axis(lambdas: FloatArray, sign_lambda: int) -> tuple[str, FloatArray]:
    """Return the label of a plot's axis, and the positions of `lambdas` on it."""
    is_negated = validate_choice(sign_lambda, "sign_lambda", (-1, 1)) < 0
    with np.errstate(divide="ignore"):
        return "-" * is_negated + "Log(λ)", sign_lambda * np.log(lambdas)
