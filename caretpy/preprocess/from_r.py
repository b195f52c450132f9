"""Conversion of a ``preProcess`` object saved by R."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from caretpy.inputs.tables import Predictors
from caretpy.preprocess.boxcox import BoxCox
from caretpy.preprocess.components import Ica, Pca
from caretpy.preprocess.filters import Remove
from caretpy.preprocess.fitted import PreProcess
from caretpy.preprocess.fitting import expand_wildcards
from caretpy.preprocess.imputation import KnnImpute, MedianImpute
from caretpy.preprocess.options import Options, validate_options
from caretpy.preprocess.plan import merge_unique
from caretpy.preprocess.power_transforms import (
    OLD_LOG_TOLERANCE,
    Exponential,
    InverseHyperbolicSine,
    YeoJohnson,
)
from caretpy.preprocess.registry import STEP_NAMES, WILDCARDS
from caretpy.preprocess.scaling import Center, Range, Scale, SpatialSign
from caretpy.preprocess.step import Columns, Step
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.formats import as_text
from caretpy.rcompat.objects import RObject, to_python
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.named import NamedComponents
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import format_quoted_list
from caretpy.serialization.validation import validate_recursively


@dataclass(frozen=True)
class _RFields:
    """The fields of R's object. `method` holds the column names that the predictors use."""

    fields: dict[str, Any]
    method: dict[str, Columns]
    options: Options
    names: Columns

    @property
    def retained_columns(self) -> Columns:
        return (*self.method.get("keep", ()), *self.method.get("spatialSign", ()))

    def read_vector(self, field: str, columns: Columns) -> FloatArray:
        return _read_array(self.fields[field], len(columns))


@register_r_class("preProcess")
def convert_preprocessing(saved: RObject) -> PreProcess:
    """Convert a bare ``preProcess``. R saves its columns by step, and not their overall order."""
    method = NamedComponents.from_object(NamedComponents.from_object(saved)["method"])
    columns = sorted(map(method.get_strings, method), key=len, reverse=True)
    return read_preprocessing(saved, merge_unique(*columns), {})


def read_preprocessing(saved: RObject, names: Columns, factors: dict[int, Levels]) -> PreProcess:
    """Return R's transform, for predictors with these `names` and `factors`."""
    if not saved.inherits("preProcess"):
        raise ValueError("This R object is not the result of preProcess.")
    try:
        fields = to_python(saved) | {
            "knnSummary": _get_function_name(NamedComponents.from_object(saved)["knnSummary"])
        }
        fitted = _convert_fields(fields, tuple(names), dict(factors))
        validate_recursively(fitted)
        # Transforming zero rows checks that each step finds its columns.
        fitted.transform(Predictors(np.empty((0, len(names))), fitted.names, fitted.factors))
    except (AttributeError, IndexError, KeyError, OverflowError, TypeError) as error:
        raise ValueError(f"The saved preProcess object is damaged: {error!r}.") from error
    return fitted


def _get_function_name(function: RObject) -> str | None:
    """Return the name of ``knnSummary``, given as a string or a generic. The default is "mean"."""
    if function.type == "character":
        return str(function.values[0])
    if function.type == "builtin":
        return None
    return next(iter(function.get_attribute("generic")), "mean")


def _convert_fields(
    fields: dict[str, Any], names: Columns, factors: dict[int, Levels]
) -> PreProcess:
    if not isinstance(fields["method"], dict):
        raise ValueError("This preProcess object is from an early caret. Fit it again.")
    if "bagImpute" in fields["method"]:
        raise ValueError('Preprocessing with "bagImpute" cannot be read from R. Fit it again here.')
    if unknown := [step for step in fields["method"] if step not in STEP_NAMES]:
        raise ValueError(
            f"The saved preprocessing has the unknown steps {format_quoted_list(unknown)}."
        )
    method = {
        step: _match_column_names(columns, names) for step, columns in fields["method"].items()
    }
    saved = _RFields(fields, method, _read_options(fields), names)
    steps = {name: read(saved, method[name]) for name, read in _READERS.items() if method.get(name)}
    wildcards = fields.get("wildcards") or {}
    used_wildcards = (
        wildcard for wildcard, step in WILDCARDS.items() if len(wildcards.get(step.upper(), ()))
    )
    if signed := expand_wildcards((*method.get("spatialSign", ()), *used_wildcards), steps):
        steps["spatialSign"] = SpatialSign(signed)
    return PreProcess(steps, method, names, factors, int(fields["dim"][0]), saved.options)


def _read_options(fields: dict[str, Any]) -> Options:
    values = {key: fields[key][0] for key in ("thresh", "pcaComp", "k") if fields[key] is not None}
    return validate_options(values | {"rangeBounds": fields.get("rangeBounds")}, "preProcess")


def _match_column_names(saved: Any, names: Columns) -> Columns:
    """Return the items of `names` that R's names refer to, ignoring a formula's backticks."""
    name_by_text = {as_text(name).replace("`", ""): name for name in names}
    r_names = [name.replace("`", "") for name in (() if saved is None else saved)]
    if unknown := [name for name in r_names if name not in name_by_text]:
        raise ValueError(
            f"The saved preprocessing uses the unknown columns {format_quoted_list(unknown)}."
        )
    return tuple(name_by_text[name] for name in r_names)


def _read_array(saved: Any, *shape: int) -> FloatArray:
    """Return an array of this `shape`, in which one size may be -1, or raise ValueError."""
    return np.array(saved, float, order="C").reshape(shape)


def _collect_fit_field(fits: dict[str, Any], field: str) -> FloatArray:
    return _read_array([np.asarray(fit[field], float).item() for fit in fits.values()], len(fits))


def _read_box_cox(saved: _RFields, columns: Columns) -> BoxCox:
    fits = saved.fields["bc"]
    summaries = _read_array([np.asarray(fit["summary"])[:6] for fit in fits.values()], len(fits), 6)
    return BoxCox(
        _match_column_names(fits, saved.names),
        _collect_fit_field(fits, "lambda"),
        float(_collect_fit_field(fits, "fudge")[0]),
        np.nan_to_num(_collect_fit_field(fits, "n")).astype(np.int64),
        summaries.T,
        _collect_fit_field(fits, "skewness"),
    )


def _read_yeo_johnson(saved: _RFields, columns: Columns) -> YeoJohnson:
    lambdas = saved.fields["yj"]
    if lambdas is None:  # none could be estimated
        return YeoJohnson((), np.empty(0))
    if isinstance(lambdas, dict):  # up to caret 6.0-76, each is a fit by the car package
        columns = _match_column_names(lambdas, saved.names)
        return YeoJohnson(columns, _collect_fit_field(lambdas, "lambda"), OLD_LOG_TOLERANCE)
    return YeoJohnson(columns, saved.read_vector("yj", columns))


def _read_exponential(saved: _RFields, columns: Columns) -> Exponential:
    fits = {
        name: fit
        for name, fit in dict(saved.fields["et"]).items()
        if not np.isnan(fit["lambda"][0])
    }
    return Exponential(_match_column_names(fits, saved.names), _collect_fit_field(fits, "lambda"))


def _read_range(saved: _RFields, columns: Columns) -> Range:
    ranges = _read_array(saved.fields["ranges"], 2, len(columns))
    return Range(columns, ranges, saved.options.rangeBounds)


def _read_knn_imputer(saved: _RFields, columns: Columns) -> KnnImpute:
    donors = _read_array(saved.fields["data"], -1, len(columns))
    if not donors.size or not np.isfinite(donors).all():
        raise ValueError('The saved rows for "knnImpute" are absent or not finite.')
    if (summary := saved.fields["knnSummary"]) not in ("mean", "median"):
        raise ValueError("Its `knnSummary` is neither mean nor median, so it cannot be read.")
    return KnnImpute(columns, donors, saved.options.k, summary)


def _read_pca(saved: _RFields, columns: Columns) -> Pca:
    return Pca(
        columns, saved.retained_columns, _read_array(saved.fields["rotation"], len(columns), -1)
    )


def _read_ica(saved: _RFields, columns: Columns) -> Ica:
    whitening = _read_array(saved.fields["ica"]["K"], len(columns), -1)
    count = whitening.shape[1]
    return Ica(
        columns,
        saved.retained_columns,
        whitening,
        _read_array(saved.fields["ica"]["W"], count, count),
    )


_READERS: dict[str, Callable[[_RFields, Columns], Step]] = {
    "remove": lambda saved, columns: Remove(columns),
    "invHyperbolicSine": lambda saved, columns: InverseHyperbolicSine(columns),
    "BoxCox": _read_box_cox,
    "YeoJohnson": _read_yeo_johnson,
    "expoTrans": _read_exponential,
    "center": lambda saved, columns: Center(columns, saved.read_vector("mean", columns)),
    "scale": lambda saved, columns: Scale(columns, saved.read_vector("std", columns)),
    "range": _read_range,
    "knnImpute": _read_knn_imputer,
    "medianImpute": lambda saved, columns: MedianImpute(
        columns, saved.read_vector("median", columns)
    ),
    "pca": _read_pca,
    "ica": _read_ica,
}
