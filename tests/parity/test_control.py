"""Every resampling scheme and option of trainControl, compared with caret."""

import numpy as np

from caretpy import twoClassSummary
from tests.support.cases import Case, build_parity_test

ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
SEEDS = [[11, 12, 13], [21, 22, 23], [31, 32, 33], [41, 42, 43], [5]]
SLICES = {"method": "timeslice", "initialWindow": 30, "horizon": 6, "skip": 3}

test_train = build_parity_test(
    [
        Case("Sonar:repeated", "knn", control={"method": "repeatedcv", "repeats": 2}),
        Case("Sonar:none", "knn", control={"method": "none", "classProbs": True}),
        Case("mtcars:none", "pls", control={"method": "none"}),
        Case("Sonar:LOOCV", "knn", metric="ROC", control={"method": "LOOCV", **ROC}),
        Case("mtcars:LOOCV", "pls", control={"method": "LOOCV", "savePredictions": False}),
        Case("mtcars:loocv", "knn", control={"method": "loocv"}),
        Case("iris:LGOCV", "knn", control={"method": "LGOCV", "p": 0.55}),
        Case("BloodBrain:LGOCV", "pls", control={"method": "LGOCV", "number": 7}),
        Case("iris:boot632", "knn", control={"method": "boot632", "savePredictions": "all"}),
        Case("gasoline:boot632", "pls", control={"method": "boot632"}),
        Case("Sonar:optimism", "knn", tuneGrid={"k": [2, 4]}, control={"method": "optimism_boot"}),
        Case("Sonar:boot_all", "knn", metric="ROC", control={"method": "boot_all", **ROC}),
        Case("gasoline:boot_all", "pls", control={"method": "boot_all"}),
        Case("gasoline:timeslice", "pls", control=SLICES),
        Case("gasoline:growing", "knn", control={**SLICES, "fixedWindow": False}),
        Case("Sonar:down", "knn", control={"sampling": "down", "returnResamp": "all"}),
        Case("Glass:up", "knn", control={"sampling": "up", "returnResamp": "none"}),
        Case("gasoline:oneSE", "pls", tuneLength=10, control={"selectionFunction": "oneSE"}),
        Case("Sonar:tolerance", "pls", tuneLength=9, control={"selectionFunction": "tolerance"}),
        Case("iris:seeds", "knn", metric="Kappa", control={"seeds": SEEDS, "returnData": True}),
        Case("iris:indexFinal", "knn", control={"indexFinal": np.arange(0, 130, 2)}),
        Case("mtcars:bounds", "pls", control={"predictionBounds": [15, None]}, emulated=True),
        Case(
            "tecator:bounds",
            "pls",
            tuneLength=6,
            control={"predictionBounds": [True, True]},
            emulated=True,
        ),
        Case("mtcars:single", "knn", tuneGrid={"k": 3}, metric="Rsquared"),
    ]
)
