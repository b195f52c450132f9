"""How the shared suites call the methods of the rpart family."""

from tests.support.families import MethodSettings

SETTINGS = {
    "rpart": MethodSettings(
        grid={"cp": [0, 0.02, 0.1]},
        constant_column_calls=[{"tuneGrid": {"cp": 0.01}}],
        ineffective_arguments=[
            ("regression", {"control": {"cp": 0.2}}, "cp"),
            ("regression", {"parms": {"split": "information"}}, "parms"),
        ],
        doc_page="trees",
    ),
    "rpart1SE": MethodSettings(constant_column_calls=[{}], doc_page="trees"),
    "rpart2": MethodSettings(
        grid={"maxdepth": [1, 2, 3, 6]},
        ineffective_arguments=[("regression", {"control": {"maxdepth": 2}}, "maxdepth")],
        doc_page="trees",
    ),
}
