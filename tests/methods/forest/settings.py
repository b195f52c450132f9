"""How the shared suites call the methods of the forest family."""

from tests.support.families import MethodSettings

SETTINGS = {
    "rf": MethodSettings(
        quick_arguments={"ntree": 12},
        grid={"mtry": [1, 3]},
        ineffective_arguments=[
            ("classification", {"ntree": 3, "importance": True, "nPerm": 3}, "nPerm")
        ],
        random_oob=True,
    )
}
