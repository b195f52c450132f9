"""How the shared suites call the methods of the pam family."""

from tests.support.families import MethodSettings

SETTINGS = {
    "pam": MethodSettings(
        grid={"threshold": [0, 1, 2]},
        ineffective_arguments=[("classification", {"n_threshold": 5}, "n_threshold")],
        random_loocv=True,
    )
}
