"""Whole calls of `train` with ranger match caret's."""

from tests.support.cases import Case, build_parity_test

PROBABILITIES = {"classProbs": True}
OUT_OF_BAG = {"method": "oob", "savePredictions": False}
RANDOM_SEARCH = {"search": "random"}


def build_case(name, **arguments):
    return Case(name, "ranger", **{"num_trees": 8, "tuneLength": 2} | arguments)


def select_homes(frame):
    return frame.drop(columns=["city", "zip"]).iloc[::4]


def build_grid(splitrule, *mtry):
    return {"mtry": list(mtry), "splitrule": [splitrule], "min.node.size": [3]}


test_ranger_matches_caret = build_parity_test(
    [
        build_case("Sonar", control=PROBABILITIES),
        build_case("iris", control=RANDOM_SEARCH, tuneLength=5),
        build_case("iris:oob", control=OUT_OF_BAG, tuneLength=3),
        build_case("Glass", weighted=True, formula=True, emulated=True),
        build_case("Soybean", prepare=lambda frame: frame.dropna().iloc[::2], emulated=True),
        build_case("HouseVotes84", tuneGrid=build_grid("gini", 2, 7)),
        build_case("Sonar:wide", prepare=lambda frame: frame.iloc[::5]),
        build_case("Sacramento", prepare=select_homes, control=RANDOM_SEARCH, tuneLength=4, seed=2),
        build_case("Sacramento:oob", prepare=select_homes, control=OUT_OF_BAG),
        build_case("Servo", weighted=True, control={"savePredictions": "all"}),
        build_case("airquality", tuneGrid=build_grid("variance", 2, 4)),
        build_case("mtcars", quantreg=True, preProcess=["center", "scale"]),
        build_case("gasoline"),
        build_case("warpbreaks"),
        build_case("Vehicle", prepare=lambda frame: frame.iloc[::5]),
        build_case("mtcars:boot632", control={"method": "boot632", "selectionFunction": "oneSE"}),
        build_case(
            "iris:rules",
            tuneGrid={"splitrule": ["gini", "extratrees"], "min.node.size": [1, 4], "mtry": [2, 3]},
        ),
    ]
)
