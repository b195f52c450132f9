"""How the shared suites call svmLinear2."""

from tests.support.families import MethodSettings

SETTINGS = {
    "svmLinear2": MethodSettings(
        grid={"cost": [0.1, 1]},
        constant_column_calls=[{"tuneGrid": {"cost": 1}}],
        ineffective_arguments=[
            ("classification", {"epsilon": 0.5}, "epsilon"),
            ("regression", {"gamma": 0.5}, "gamma"),
        ],
    )
}
