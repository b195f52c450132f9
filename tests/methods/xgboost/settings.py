"""How the shared suites call the methods of the xgboost family."""

from tests.support.families import MethodSettings

# Nothing is sampled by row or column, so that any version of xgboost matches R's.
TREE = {
    "nrounds": 6,
    "max_depth": 2,
    "eta": 0.3,
    "gamma": 0,
    "colsample_bytree": 1,
    "min_child_weight": 1,
    "subsample": 1,
}
DART = TREE | {"rate_drop": 0.4, "skip_drop": 0.2}
LINEAR = {"nrounds": 6, "lambda": 0.1, "alpha": 0.01, "eta": 0.3}


def _build_settings(candidate, varied, sampled):
    return MethodSettings(
        quick_arguments={"tuneGrid": candidate | {"nrounds": [3, 6], **varied}, "nthread": 1},
        grid=candidate | {"nrounds": [2, 9], **sampled},
        constant_column_calls=[{"tuneGrid": candidate}],
        ineffective_arguments=[
            ("regression", {"tuneGrid": candidate, "scale_pos_weight": 2}, "scale_pos_weight")
        ],
        single_candidate=candidate,
    )


SETTINGS = {
    "xgbTree": _build_settings(TREE, {"max_depth": [1, 2]}, {"subsample": 0.7}),
    "xgbDART": _build_settings(DART, {"max_depth": [1, 2]}, {"subsample": 0.7}),
    "xgbLinear": _build_settings(LINEAR, {"lambda": [0, 0.1]}, {"eta": [0.1, 0.3]}),
}
