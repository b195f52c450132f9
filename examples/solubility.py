"""A solubility study, written as papers write it: one seed, then a loop over folds and methods.

Usage: python solubility.py TABLE.csv, with descriptors and a last column of log solubilities.
Without a table, blood-brain partitioning stands in for solubility.
"""

import sys

from caretpy import (
    RMSE,
    createFolds,
    data,
    nearZeroVar,
    nestedStudy,
    predict,
    read_csv,
    set_seed,
    train,
    trainControl,
)

compounds = read_csv(sys.argv[1]) if sys.argv[1:] else data("BloodBrain")
x, y = compounds.iloc[:, :-1], compounds.iloc[:, -1]
x = x.drop(columns=x.columns[nearZeroVar(x, freqCut=9)])

methods = {
    "svmRadial": {"tuneLength": 4},
    "rf": {"tuneGrid": {"mtry": [5, 20]}, "ntree": 50},
    "pls": {"tuneLength": 10, "preProcess": ["center", "scale"]},
}
inner = trainControl(method="cv", number=3)

set_seed(42)
rmse = {method: [] for method in methods}
for rows in createFolds(y, k=4, returnTrain=True).values():
    held_out = x.index.delete(rows)
    for method, arguments in methods.items():
        fit = train(x.iloc[rows], y.iloc[rows], method, trControl=inner, **arguments)
        rmse[method].append(RMSE(predict(fit, x.loc[held_out]), y.loc[held_out]))
for method, scores in rmse.items():
    print(method, *(f"{score:.6f}" for score in scores))

# One call equals that loop, and adds a null model, paired tests, checkpoints and a report.
set_seed(42)
outer = trainControl(method="cv", number=4)
study = nestedStudy(x, y, methods, outerControl=outer, trControl=inner, reseed=False)
for method, scores in rmse.items():
    assert study["all", method].resample["RMSE"].tolist() == scores
