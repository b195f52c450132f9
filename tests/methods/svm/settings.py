"""How the shared suites call the methods of the svm family."""

from tests.support.families import MethodSettings

SETTINGS = {
    "svmLinear": MethodSettings(
        grid={"C": [0.1, 1]},
        ineffective_arguments=[("classification", {"epsilon": 0.5}, "epsilon")],
    ),
    "svmPoly": MethodSettings(
        grid={"degree": [1, 2], "scale": [0.1, 1], "C": 1},
        constant_column_calls=[{"tuneGrid": {"degree": 2, "scale": 0.1, "C": 1}}],
    ),
    "svmRadial": MethodSettings(grid={"sigma": [0.1, 1], "C": [0.5, 4]}),
    "svmRadialWeights": MethodSettings(
        grid={"sigma": [0.1, 1], "C": 1, "Weight": [1, 3]}, random_multiclass=False
    ),
}
