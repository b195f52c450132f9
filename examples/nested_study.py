"""The full protocol: 10 x 10 nested cross-validation, with about 20 candidates for each method.

    python examples/nested_study.py OUTPUT_DIRECTORY [--quick]

It runs a regression (blood-brain barrier permeability of 208 drugs, with two descriptor sets) and a
six-class problem (214 glass fragments), and writes a report for each. That takes some minutes;
if it is stopped, the same command resumes it.
"""

import argparse
from pathlib import Path

from caretpy import data, nestedStudy, report, trainControl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("output", type=Path)
parser.add_argument("--quick", action="store_true", help="3 folds, no repeats, small forests")
options = parser.parse_args()

folds, repeats, trees = (3, 1, 10) if options.quick else (10, 10, 100)
protocol = {
    "outerControl": trainControl("repeatedcv", number=folds, repeats=repeats),
    "trControl": trainControl("cv", number=folds),
    "preProcess": ["nzv", "center", "scale"],
    "seed": 1,
}


def build_shared_methods(columns):
    """Grids for scaled data, whose squared distances and inner products grow with the columns."""
    return {
        "svmRadial": {
            "tuneGrid": {
                "sigma": [w / columns for w in (0.125, 0.25, 0.5, 1)],
                "C": [1, 2, 4, 8, 16],
            }
        },
        "svmPoly": {
            "tuneGrid": {
                "degree": [2, 3],
                "scale": [0.1 / columns, 0.5 / columns],
                "C": [0.25, 0.5, 1, 2, 4],
            }
        },
        "rf": {"tuneGrid": {"mtry": range(1, min(columns, 20) + 1)}, "ntree": trees},
    }


def run_study(name, descriptors, outcome, methods):
    study = nestedStudy(
        descriptors, outcome, methods, checkpoint=options.output / f"{name}-checkpoint", **protocol
    )
    print(study, end="\n\n")
    report(study, options.output / f"{name}.html")


brain = data("BloodBrain")
descriptors = brain.drop(columns="logBBB")
surface = descriptors.filter(regex="vsa|sa[0-9a-z]?$|^sa")
sets = {"surface areas": surface, "all others": descriptors.drop(columns=surface.columns)}
run_study(
    "blood-brain", sets, brain["logBBB"], build_shared_methods(64) | {"pls": {"tuneLength": 20}}
)

glass = data("Glass")
sets = {"composition and refraction": glass.drop(columns="Type")}
run_study(
    "glass",
    sets,
    glass["Type"],
    build_shared_methods(9) | {"knn": {"tuneGrid": {"k": range(1, 21)}}},
)
