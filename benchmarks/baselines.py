"""The two peers of every method: caret itself, and a grid search over baseline estimators."""

from functools import partial

from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from benchmarks.spec import BaselineContext, collect_benchmarks
from benchmarks.timing import Timer, time_r

R_TRAIN = """do.call(train, c(list(x, y, method = method, tuneGrid = grid, trControl = trainControl(
    "cv", index = lapply(index, function(rows) rows + 1L))), dots))"""


def build_caret_timer(x, y, index, method: str, grid, arguments) -> Timer:
    """Return a timer of caret's ``train`` on the 0-based training rows `index`."""
    dots = {name.replace("_", "."): value for name, value in arguments.items()}
    return partial(time_r, R_TRAIN, x=x, y=y, index=index, method=method, grid=grid, dots=dots)


def build_grid_search(method: str, grid, context: BaselineContext, cv, n_jobs: int) -> GridSearchCV:
    """Return a search over the baseline estimators of the candidates in `grid`."""
    build_baseline = collect_benchmarks()[method].build_baseline
    estimators = [build_baseline(candidate, context) for candidate in grid]
    scoring = "accuracy" if context.is_classification else "neg_root_mean_squared_error"
    pipeline = Pipeline([("baseline", estimators[0])])
    return GridSearchCV(pipeline, {"baseline": estimators}, scoring=scoring, cv=cv, n_jobs=n_jobs)
