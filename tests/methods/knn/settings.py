"""How the shared suites call the methods of the knn family."""

from tests.support.families import MethodSettings

SETTINGS = {
    "knn": MethodSettings(
        grid={"k": [1, 4, 9]},
        constant_column_calls=[
            {"tuneGrid": {"k": 5}},
            {"tuneGrid": {"k": 5}, "distance": "mahalanobis"},
        ],
        random_loocv=True,
    )
}
