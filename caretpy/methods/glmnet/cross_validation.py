"""The cross-validation of a path, and its result."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.methods.charts import Chart
from caretpy.methods.fitted_model import FittedModel
from caretpy.methods.folds import map_folds
from caretpy.methods.glmnet.fitted import Glmnet, compute_lambda_axis
from caretpy.methods.glmnet.fitting import fit_glmnet
from caretpy.methods.glmnet.measures import MEASURE_NAMES, compute_aucs, compute_row_losses
from caretpy.methods.glmnet.methods import compute_importance
from caretpy.methods.spec import FitContext
from caretpy.rcompat.formats import format_numbers, zap_small
from caretpy.rcompat.printing import format_matrix
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.sums import compute_sum
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.choices import match_choice


@dataclass(frozen=True, eq=False, repr=False)
class CvGlmnet(FittedModel):
    """A path, `glmnet_fit`, and its cross-validated scores, with the fields of R's ``cv.glmnet``.

    Attributes:
        name: The measure.
        cvm, cvsd, nzero: At each of `lambda_`, the mean score, its standard error, and the number
            of nonzero coefficients.
        fit_preval, foldid: With ``keep``, the held-out linear predictors and each row's fold.
    """

    glmnet_fit: Glmnet
    name: str
    lambda_: FloatArray
    cvm: FloatArray
    cvsd: FloatArray
    nzero: IntArray
    fit_preval: FloatArray | None = None
    foldid: IntArray | None = None

    @property
    def cvup(self) -> FloatArray:
        return self.cvm + self.cvsd

    @property
    def cvlo(self) -> FloatArray:
        return self.cvm - self.cvsd

    @property
    def index(self) -> dict[str, int]:
        """The 0-based indices in `lambda_` of `lambda_min` and `lambda_1se`."""
        losses = -self.cvm if self.name == "AUC" else self.cvm
        best = int(losses.argmin())
        return {"min": best, "1se": int((losses <= losses[best] + self.cvsd[best]).argmax())}

    @property
    def lambda_min(self) -> float:
        """The largest lambda with the best score."""
        return float(self.lambda_[self.index["min"]])

    @property
    def lambda_1se(self) -> float:
        """The largest lambda whose score is within one standard error of the best."""
        return float(self.lambda_[self.index["1se"]])

    def _read_lambda(self, s: Any) -> Any:
        if not isinstance(s, str):
            return s
        name = match_choice(s, "s", ("lambda.1se", "lambda.min"))
        return self.lambda_min if name == "lambda.min" else self.lambda_1se

    def coef(self, s: Any = "lambda.1se") -> Any:
        """Return the coefficients at "lambda.1se", "lambda.min", or the lambdas `s`."""
        return self.glmnet_fit.coef(self._read_lambda(s))

    def predict(
        self, newdata: Any = None, /, s: Any = "lambda.1se", type: str = "link", *, newx: Any = None
    ) -> Any:
        """Predict with `glmnet_fit`, at `s` as in `coef`."""
        return self.glmnet_fit.predict(newdata, self._read_lambda(s), type, newx=newx)

    def predict_point(self, newdata: Any) -> Any:
        return self.predict(newdata, type="class" if self.glmnet_fit.levels else "response")

    def predict_distribution(self, newdata: Any) -> Any:
        self.require_classes()
        return self.predict(newdata, type="response")

    def varImp(self, s: Any = "lambda.1se") -> pd.DataFrame:
        return compute_importance(self.glmnet_fit, s=self._read_lambda(s))

    def build_chart(self, sign_lambda: int = -1) -> Chart:
        """Plot the scores and their standard errors, with lines at the two selected lambdas."""
        label, positions = compute_lambda_axis(self.lambda_, sign_lambda)
        columns = {name: getattr(self, name) for name in ("cvm", "cvlo", "cvup", "nzero")}
        return Chart(
            pd.DataFrame({label: positions, **columns}),
            label,
            "cvm",
            kind="points",
            interval=("cvlo", "cvup"),
            x_references=positions[list(self.index.values())].tolist(),
            ylab=self.name,
        )

    def __str__(self) -> str:
        rows = np.array(list(self.index.values()))
        columns = {
            "Lambda": self.lambda_[rows],
            "Index": rows + 1,
            "Measure": self.cvm[rows],
            "SE": self.cvsd[rows],
            "Nonzero": self.nzero[rows],
        }
        cells = [(name, format_numbers(zap_small(v.tolist(), 4), 4)) for name, v in columns.items()]
        return (
            f"\nCall:  {self.direct_call} \n\nMeasure: {self.name} \n\n"
            f"{format_matrix(cells, list(self.index))}{self.format_notes()}"
        )


@dataclass(frozen=True, eq=False)
class FoldPlan:
    """The validated arguments of `cv_glmnet`. `foldid` counts from 0, without gaps."""

    foldid: IntArray
    measure: str
    alignment: str
    grouped: bool
    keep: bool


def cross_validate_path(
    path: Glmnet, training: FitContext, alpha: float, plan: FoldPlan, stream: Stream
) -> CvGlmnet:
    """Refit `path` without each fold, and score the fold's rows at the lambdas of `path`."""
    x, y, lambdas = training.x, training.y, path.lambda_
    weights = np.ones(len(y)) if training.weights is None else training.weights
    is_by_fraction = plan.alignment == "fraction"
    # A fold's own path stops once it has passed this lambda.
    candidate = {"alpha": alpha, "lambda": 0.0 if is_by_fraction else lambdas[-1]}
    held_out = np.empty((len(y) if plan.keep else 0, *path.intercepts.shape))

    def score_fold(fold: int) -> tuple[FloatArray, FloatArray]:
        """Return scores by (row, lambda) and their weights; a single row if they are grouped."""
        rows, kept = np.flatnonzero(plan.foldid == fold), np.flatnonzero(plan.foldid != fold)
        subset = replace(training, x=x.take(kept), y=y.take(kept), weights=weights[kept])
        model = fit_glmnet(replace(subset, grid=[candidate], last=False), candidate, stream)
        steps = np.arange(len(lambdas)).clip(max=len(model.lambda_) - 1)
        links = model.compute_links(
            x.values[rows], model.lambda_[steps] if is_by_fraction else lambdas
        )
        if plan.keep:
            held_out[rows] = links
        if plan.measure == "auc":
            scores = compute_aucs(model.invert_link(links)[..., 0], y.take(rows), weights[rows])
        else:
            losses = compute_row_losses(model, links, y.take(rows), plan.measure)
            if not plan.grouped:
                return losses, weights[rows]
            scores = _average_rows(losses, weights[rows])
        return scores[None], compute_sum(weights[rows, None])

    results = map_folds(score_fold, int(plan.foldid.max()) + 1, training)
    scores, score_weights = map(np.concatenate, zip(*results, strict=True))
    means = _average_rows(scores, score_weights)
    errors = np.sqrt(_average_rows((scores - means) ** 2, score_weights) / (len(scores) - 1))
    if np.isnan(errors).any():
        raise ValueError(f"No fold has a defined {plan.measure!r}. Pass another `foldid`.")
    counts = np.ceil(np.median(np.count_nonzero(path.slopes, axis=2), axis=1)).astype(np.int64)
    result = CvGlmnet(
        path, MEASURE_NAMES[path.family][plan.measure], lambdas, means, errors, counts
    )
    if not plan.keep:
        return result
    links = held_out.transpose(0, 2, 1) if path.family == "multinomial" else held_out[..., 0]
    return replace(result, fit_preval=np.ascontiguousarray(links), foldid=plan.foldid)


def _average_rows(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Return weighted column means, skipping undefined rows. R's rounding decides their ties."""
    is_defined = ~np.isnan(values[:, 0])
    if not is_defined.all():
        values, weights = values[is_defined], weights[is_defined]
    with np.errstate(invalid="ignore"):
        return compute_sum(values * weights[:, None]) / compute_sum(weights)
