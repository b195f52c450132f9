"""Whole calls of `train` with the earth family, compared with caret."""

from tests.support.cases import Case, build_parity_test

PROBABILITIES = {"classProbs": True, "number": 2}
TWO_FOLDS = {"number": 2}
TWO_DEGREES = {"nprune": [3, 8, 3, 8], "degree": [2, 2, 1, 1]}
TWO_SIZES = {"nprune": [3, 6], "degree": 1}


def drop_missing(frame):
    return frame.dropna()


def drop_location(frame):
    return frame.drop(columns=["city", "zip"])


def select_last_columns(count, row_count=None):
    return lambda frame: frame.iloc[:row_count, -count - 1 :]


test_train_matches_caret = build_parity_test(
    [
        Case("mtcars", "earth", control={"search": "random", **TWO_FOLDS}),
        Case("Servo", "earth", weighted=True, nk=9, control={"method": "boot", **TWO_FOLDS}),
        Case("Sacramento", "earth", prepare=drop_location, formula=True, control=TWO_FOLDS),
        Case("gasoline", "earth", prepare=select_last_columns(55), control=TWO_FOLDS, tuneLength=2),
        Case(
            "airquality",
            "earth",
            preProcess="medianImpute",
            tuneGrid=TWO_DEGREES,
            control=TWO_FOLDS,
        ),
        Case("GermanCredit", "earth", prepare=select_last_columns(20, 300), control=PROBABILITIES),
        Case(
            "iris",
            "earth",
            control=PROBABILITIES,
            glm={"family": "binomial", "maxit": 8},
            tuneGrid=TWO_SIZES,
        ),
        Case("Servo", "earth", pmethod="exhaustive", tuneGrid=TWO_DEGREES, control=TWO_FOLDS),
        Case("HouseVotes84", "gcvEarth", prepare=drop_missing, control=PROBABILITIES),
        Case(
            "Vehicle",
            "fda",
            prepare=select_last_columns(8, 300),
            control=PROBABILITIES,
            tuneGrid=TWO_DEGREES,
        ),
        Case(
            "scat",
            "fda",
            prepare=drop_missing,
            weighted=True,
            nk=7,
            control=PROBABILITIES,
            tuneGrid=TWO_SIZES,
        ),
        Case("mtcars", "bagEarth", B=2, tuneGrid=TWO_DEGREES, control=TWO_FOLDS),
        Case(
            "Sonar",
            "bagEarth",
            prepare=select_last_columns(5),
            B=2,
            tuneGrid=TWO_SIZES,
            control=PROBABILITIES,
            emulated=True,
        ),
    ]
)
