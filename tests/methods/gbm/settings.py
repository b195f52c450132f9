"""How the shared suites call the methods of the gbm family."""

from tests.support.families import MethodSettings

_CANDIDATE = {"interaction.depth": 2, "shrinkage": 0.1, "n.minobsinnode": 5}

SETTINGS = {
    "gbm": MethodSettings(
        quick_arguments={
            "tuneGrid": {"n.trees": [3, 6], **_CANDIDATE, "interaction.depth": [1, 2]}
        },
        grid={"n.trees": [2, 9], **_CANDIDATE},
        constant_column_calls=[{"tuneGrid": {"n.trees": 9, **_CANDIDATE}}],
    )
}
