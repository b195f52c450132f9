"""How the shared suites call ranger."""

from tests.support.families import MethodSettings

SETTINGS = {
    "ranger": MethodSettings(
        quick_arguments={"num_trees": 12, "importance": "impurity"},
        grid={"mtry": [1, 3], "splitrule": ["extratrees"], "min.node.size": [3]},
        ineffective_arguments=[
            (
                "classification",
                {"num_trees": 3, "scale_permutation_importance": True},
                "scale_permutation_importance",
            )
        ],
        random_oob=True,
        random_loocv=True,
    )
}
