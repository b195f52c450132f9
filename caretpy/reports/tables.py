"""The tables of a report. Those about a model start with its descriptors and method."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import pandas as pd

from caretpy.nested import NestedStudy, NestedTrain
from caretpy.nested.significance import StudyKey
from caretpy.nested.study_result import NULL_MODEL_KEY
from caretpy.rcompat.formats import as_text
from caretpy.tuning.result import Train

KEY_COLUMNS = ["descriptors", "method"]


class ReportData:
    """A uniform view of a study or of a single nested result. `fits` are sorted, best first."""

    def __init__(self, result: NestedStudy | NestedTrain) -> None:
        self.study = result if isinstance(result, NestedStudy) else None
        self.fits: dict[StudyKey, NestedTrain]
        if isinstance(result, NestedStudy):
            self.fits = {key: result[key] for key in result.ranking}
        else:
            self.fits = {("all", result.method): result}
        self.models = {key: fit for key, fit in self.fits.items() if key != NULL_MODEL_KEY}
        self.best_key, self.best = next(iter(self.models.items()))
        self._filter_importances: dict[str, pd.DataFrame] = {}

    def format_name(self, key: StudyKey) -> str:
        if key == NULL_MODEL_KEY:
            return "null model"
        has_one_set = len({descriptors for descriptors, _ in self.models}) == 1
        return as_text(key[1]) if has_one_set else f"{as_text(key[1])} on {as_text(key[0])}"

    @cached_property
    def importances(self) -> dict[StudyKey, pd.DataFrame]:
        """Each model's importances, or else the filter's, which are slow and so computed once."""
        importances = {}
        for key, fit in self.models.items():
            if fit.importances is not None:
                importances[key] = fit.importanceStability()
            elif isinstance(fit.finalModel, Train) and fit.finalModel.data is not None:
                if fit.checksum not in self._filter_importances:
                    self._filter_importances[fit.checksum] = fit.importanceStability()
                importances[key] = self._filter_importances[fit.checksum]
        return importances

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table by the name of its file. One that does not apply is empty."""
        study, best, empty = self.study, self.best, pd.DataFrame()
        scrambling = study.scrambling if study else None
        importances = {
            k: _move_index_to_column(table, "predictor") for k, table in self.importances.items()
        }
        return {
            "comparison": study.results if study else empty,
            "tests": study.tests() if study else empty,
            "scrambling": empty if scrambling is None else scrambling,
            "scores": self._tabulate_fits(lambda fit: _move_index_to_column(fit.results, "score")),
            "repeats": self._tabulate_fits(_tabulate_repeats),
            "folds": self._tabulate_fits(_tabulate_folds),
            "predictions": self._tabulate_fits(_tabulate_predictions),
            "confusion": self._tabulate_fits(_tabulate_confusion),
            "optimism": self._tabulate_fits(_tabulate_optimism, self.models),
            "parameters": self._tabulate_fits(_tabulate_parameters, self.models),
            "tuning": self._tabulate_fits(_tabulate_tuning, self.models),
            "importances": _stack_tables(importances),
            "failures": self._tabulate_fits(lambda fit: fit.failures),
            "notes": self._tabulate_fits(lambda fit: pd.DataFrame({"note": fit.differences})),
            "settings": self._tabulate_fits(_tabulate_settings, self.models),
            "seeds": _move_index_to_column(best.seeds, "Resample"),
            "checksums": self._tabulate_fits(_tabulate_checksum, self.models).drop_duplicates(
                ["descriptors", "SHA256"]
            ),
            "versions": _move_index_to_column(
                pd.Series(_get_versions(best), name="version"), "software"
            ),
        }

    def _tabulate_fits(
        self,
        tabulate: Callable[[NestedTrain], Any],
        fits: dict[StudyKey, NestedTrain] | None = None,
    ) -> pd.DataFrame:
        return _stack_tables({key: tabulate(fit) for key, fit in (fits or self.fits).items()})


def _stack_tables(tables: dict[StudyKey, pd.DataFrame | None]) -> pd.DataFrame:
    """Concatenate `tables` after their keys. A table may have its own column "method" too."""
    present = {key: table for key, table in tables.items() if table is not None and len(table)}
    if not present:
        return pd.DataFrame()
    keys = [key for key, table in present.items() for _ in range(len(table))]
    stacked = pd.concat(_make_integers_nullable(list(present.values())), ignore_index=True)
    return pd.concat([pd.DataFrame(keys, columns=KEY_COLUMNS), stacked], axis=1)


def _make_integers_nullable(tables: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Use Int64, or the missing values that concatenation adds would turn 5 into 5.0."""
    return [
        table.astype({name: "Int64" for name, dtype in table.dtypes.items() if dtype == "int64"})
        for table in tables
    ]


def _move_index_to_column(table: pd.DataFrame | pd.Series, name: str) -> pd.DataFrame:
    return table.rename_axis(name).reset_index()


def _tabulate_repeats(fit: NestedTrain) -> pd.DataFrame:
    return fit.repeats.join(fit.pooled.add_prefix("pooled")).reset_index()


def _tabulate_folds(fit: NestedTrain) -> pd.DataFrame:
    table = fit.resample.drop(columns="parameter", errors="ignore").set_index("Resample")
    table.insert(len(fit.perfNames), "innerScore", fit.innerScores)
    return table.reset_index()


def _tabulate_predictions(fit: NestedTrain) -> pd.DataFrame:
    data = fit.training_data
    if data is None or data.index.equals(pd.RangeIndex(len(data.index))) or "ID" in fit.pred:
        return fit.pred
    ids = pd.Series(data.index.to_flat_index()[fit.pred["rowIndex"]], fit.pred.index, name="ID")
    return pd.concat([ids, fit.pred], axis=1)


def _tabulate_confusion(fit: NestedTrain) -> pd.DataFrame | None:
    if fit.confusion is None:
        return None
    return pd.concat(fit.confusion, names=["Repeat"]).stack().rename("count").reset_index()


def _tabulate_optimism(fit: NestedTrain) -> pd.DataFrame:
    return _move_index_to_column(fit.optimism.to_frame().T.dropna(), "score")


def _tabulate_parameters(fit: NestedTrain) -> pd.DataFrame:
    return _move_index_to_column(fit.parameterStability, "parameter").assign(
        final=lambda table: pd.Series(
            [fit.bestTune[name] for name in table["parameter"]], dtype=object
        )
    )


def _tabulate_tuning(fit: NestedTrain) -> pd.DataFrame | None:
    tables = {name: table for name, table in fit.tuning.items() if table is not None and len(table)}
    return pd.concat(tables, names=["Resample"]).reset_index(0) if tables else None


def _tabulate_settings(fit: NestedTrain) -> pd.DataFrame | None:
    final = fit.finalModel
    if not isinstance(final, Train):
        return None
    steps = final.call.preProcess
    row = {
        "model": final.modelInfo.label or final.method,
        "inner": fit.innerDescription,
        "candidates": len(final.grid),
        "preProcess": steps if isinstance(steps, str) else ", ".join(steps or ()),
        "arguments": ", ".join(
            f"{name} = {_format_truncated(value)}" for name, value in final.dots.items()
        ),
    }
    return pd.DataFrame([row])


def _format_truncated(value: Any) -> str:
    text = " ".join(as_text(value).split())
    return text if len(text) <= 60 else f"{text[:59]}…"


def _tabulate_checksum(fit: NestedTrain) -> pd.DataFrame:
    data = fit.training_data
    rows, columns = (None, None) if data is None else data.x.values.shape
    return pd.DataFrame([{"rows": rows, "predictors": columns, "SHA256": fit.checksum}])


def _get_versions(fit: NestedTrain) -> dict[str, str]:
    emulation = fit.start.emulation
    emulated = {
        "emulated R": emulation.r,
        "emulated caret": emulation.caret,
        "emulated locale": emulation.locale,
    }
    return fit.versions | {name: version for name, version in emulated.items() if version}
