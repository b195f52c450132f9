"""How the shared suites call the methods of the gausspr family."""

from tests.support.families import MethodSettings

# kernlab cannot classify more rows than it was fitted to, which down-sampling makes likely.
SETTINGS = {
    "gaussprPoly": MethodSettings(
        random_down_sampling=False,
        grid={"degree": [1, 2], "scale": [0.01, 0.1]},
        constant_column_calls=[{"tuneGrid": {"degree": 2, "scale": 0.1}}],
    ),
    "gaussprRadial": MethodSettings(
        random_down_sampling=False,
        grid={"sigma": [0.1, 1]},
        ineffective_arguments=[
            ("classification", {"var": 0.5}, "var"),
            ("regression", {"tol": 0.1}, "tol"),
        ],
    ),
}
