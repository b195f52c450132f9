"""How the shared suites call the methods of the ada family."""

from tests.support.families import MethodSettings

SETTINGS = {
    "ada": MethodSettings(
        quick_arguments={"tuneGrid": {"iter": [3, 6], "maxdepth": 2, "nu": 0.1}},
        grid={"iter": [2, 5], "maxdepth": [1, 2], "nu": 0.3},
        ineffective_arguments=[
            ("classification", {"type": "gentle", "parms": {"split": "gini"}}, "parms")
        ],
        doc_page="trees",
    )
}
