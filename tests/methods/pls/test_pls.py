import pytest

from caretpy import train, trainControl, twoClassSummary
from tests.support.cases import Case, build_parity_test, load_xy

ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
COLLINEAR = {
    "tolerance": 1e-6,
    "cause": "On collinear spectra, R's shortcut for the coefficients adds rounding noise.",
}
UNSCALED = {
    "tolerance": 1e-6,
    "cause": "On columns of very different scales, R's simpls drifts from R's own pls by 1e-8.",
}
PRICE = "price ~ beds + baths + sqft + latitude"


def drop_speaker_column(frame):
    return frame.drop(columns="V1")


test_train = build_parity_test(
    [
        *(
            case
            for method in ("pls", "kernelpls", "widekernelpls", "simpls")
            for case in [
                Case("Sonar", method, tuneLength=6, metric="ROC", control=ROC),
                Case("Vehicle", method, tuneLength=8, control={"classProbs": True}),
                Case("oil", method, tuneLength=4, control={"search": "random"}),
            ]
        ),
        *(
            case
            for method in ("pls", "kernelpls", "widekernelpls", "simpls", "pcr")
            for case in [
                Case("gasoline", method, tuneLength=10, control={"savePredictions": "all"}),
                Case("Servo", method, tuneLength=3),
                Case("mtcars", method, tuneLength=5, scale=True, control={"search": "random"}),
            ]
        ),
        Case("Vowel", "pls", tuneLength=5, prepare=drop_speaker_column),
        # Enough rows for the folds to share the Gram matrix.
        Case(
            "Vowel:tall",
            "pls",
            tuneLength=8,
            prepare=drop_speaker_column,
            control={"classProbs": True, "number": 10},
        ),
        Case("Sacramento", "pls", formula=f"{PRICE} + type", tuneLength=5, control={"number": 10}),
        Case("Sacramento:boot", "pls", formula=PRICE, control={"method": "boot"}),
        Case("Sacramento:boot", "simpls", formula=PRICE, control={"method": "boot"}, **UNSCALED),
        Case("BloodBrain", "pls", tuneGrid={"ncomp": [7, 2, 4]}),
        Case("tecator", "pls", outcome="fat", tuneLength=20, **COLLINEAR),
        Case("tecator", "pcr", outcome="fat", tuneLength=20),
    ]
)


@pytest.mark.parametrize(
    ("method", "algorithm"),
    [("pls", "oscorespls"), ("kernelpls", "kernelpls"), ("simpls", "simpls"), ("pcr", "svdpc")],
)
def test_coefficients_match_the_pls_package(method, algorithm, r, assert_matches_r):
    x, y = load_xy("gasoline")
    expected = r(
        "pls::mvr(y ~ as.matrix(x), ncomp = 6, method = algorithm)$coefficients[, 1, c(1, 6)]",
        x=x,
        y=y,
        algorithm=algorithm,
    )
    fit = train(x, y, method, tuneGrid={"ncomp": 6}, trControl=trainControl("none"))
    assert_matches_r(
        method, "mvr: coefficients", fit.finalModel.coefficients[:, 0, [0, 5]], expected
    )
