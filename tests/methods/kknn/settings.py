"""How the shared suites call the methods of the kknn family."""

from tests.support.families import MethodSettings

SETTINGS = {
    "kknn": MethodSettings(
        grid={"kmax": [3, 12], "distance": [1, 2], "kernel": ["optimal", "inv"]},
        constant_column_calls=[{"tuneGrid": {"kmax": 5, "distance": 2, "kernel": "cos"}}],
        ineffective_arguments=[("classification", {"ykernel": 1}, "ykernel")],
        random_loocv=True,
    )
}
