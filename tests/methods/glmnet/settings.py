"""How the shared suites call the methods of the glmnet family."""

from tests.support.families import MethodSettings

SETTINGS = {
    "glmnet": MethodSettings(
        grid={"alpha": [0, 1], "lambda": [0.001, 0.05, 5]},
        constant_column_calls=[{"tuneGrid": {"alpha": 0.5, "lambda": 0.01}}],
        ineffective_arguments=[
            ("regression", {"lambda_": [1, 1e-4], "nlambda": 5}, "nlambda"),
            ("classification", {"type_gaussian": "naive"}, "type_gaussian"),
        ],
    )
}
