"""How the shared suites call the methods of the C5.0 family."""

from caretpy import C5_0Control
from tests.support.families import MethodSettings

_CANDIDATE = {"trials": 3, "model": "tree", "winnow": False}

SETTINGS = {
    "C5.0": MethodSettings(
        quick_arguments={"tuneGrid": {**_CANDIDATE, "model": ["tree", "rules"]}},
        grid={"trials": 3, "model": ["tree", "rules"], "winnow": [True, False]},
        ineffective_arguments=[
            (
                "classification",
                {"control": C5_0Control(winnow=True), "tuneGrid": _CANDIDATE},
                "winnow",
            )
        ],
        single_candidate=_CANDIDATE,
        random_weighted_formula=False,
    ),
    "C5.0Rules": MethodSettings(random_weighted_formula=False),
    "C5.0Tree": MethodSettings(random_weighted_formula=False),
}
