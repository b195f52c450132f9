"""How the shared suites call the methods of the treebag family."""

from tests.support.families import MethodSettings

SETTINGS = {
    "treebag": MethodSettings(
        quick_arguments={"nbagg": 4},
        constant_column_calls=[{"nbagg": 3}],
        ineffective_arguments=[("regression", {"nbagg": 1, "ns": 50}, "ns")],
        doc_page="trees",
    )
}
