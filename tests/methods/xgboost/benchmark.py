"""Benchmark cases and baseline estimators of the xgboost family."""

from functools import partial

from benchmarks.spec import LARGE, SMALL, WIDE, BenchmarkCase, MethodBenchmark
from caretpy.methods.xgboost.library import import_xgboost

_BASELINE_NAMES = {"nrounds": "n_estimators", "lambda": "reg_lambda", "alpha": "reg_alpha"}
_FEW_ROUNDS = {"nrounds": [2, 4, 6]}


def build_baseline(candidate, context, **settings):
    xgboost = import_xgboost()
    estimator = xgboost.XGBClassifier if context.is_classification else xgboost.XGBRegressor
    settings |= {_BASELINE_NAMES.get(name, name): value for name, value in candidate.items()}
    return estimator(learning_rate=settings.pop("eta"), n_jobs=1, **settings)


def _build_benchmark(grid, **settings):
    return MethodBenchmark(
        [
            BenchmarkCase(SMALL, {"tuneGrid": grid}, {"nthread": 1}),
            BenchmarkCase(WIDE[:1] + LARGE[:1], {"tuneGrid": grid | _FEW_ROUNDS}, {"nthread": 1}),
        ],
        partial(build_baseline, **settings),
        targets=(2, 2),
        growth_arguments={"tuneGrid": grid},
    )


_TREE_GRID = {
    "nrounds": [10, 20, 30],
    "max_depth": [2, 3],
    "eta": 0.3,
    "gamma": 0,
    "colsample_bytree": 0.8,
    "min_child_weight": 1,
    "subsample": 0.75,
}
BENCHMARKS = {
    "xgbTree": _build_benchmark(_TREE_GRID),
    "xgbDART": _build_benchmark(_TREE_GRID | {"rate_drop": 0.1, "skip_drop": 0.5}, booster="dart"),
    "xgbLinear": _build_benchmark(
        {"nrounds": [10, 20, 30], "lambda": [0, 0.1], "alpha": 0, "eta": 0.3}
    ),
}
