"""From a raw table to a final test: which animal left the scat?

Run it as ``python examples/tutorial.py OUTPUT_DIRECTORY``. It saves its figures there, and
docs/tutorial.md explains them.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt

import caretpy as cp

parser = argparse.ArgumentParser(description="Run the tutorial, and save its figures.")
parser.add_argument("output_directory", type=Path, help="the directory for the figures")
output_directory = parser.parse_args().output_directory
output_directory.mkdir(parents=True, exist_ok=True)


def save_figure(figure, name):
    figure.savefig(output_directory / f"tutorial-{name}.png", dpi=80)
    plt.close(figure)


# 1. The raw table has numeric columns, factors and missing values.
scat = cp.data("scat")
print("Missing values:", {name: n for name, n in scat.isna().sum().items() if n})

# 2. Ordinal labels become their ranks, and nominal ones become dummy variables. Neither step
# learns from the values, so both can come before the split.
location_levels = ["middle", "edge", "off_edge"]
ranked = scat.assign(Location=scat["Location"].cat.reorder_categories(location_levels).cat.codes)
x = cp.dummyVars("Species ~ .", ranked, fullRank=True).predict(ranked)
y = scat["Species"]

# 3. A quarter of each species is held out until the last step.
cp.set_seed(1)
rows = cp.createDataPartition(y, p=0.75, list=False)
x_train, y_train = x.iloc[rows], y.iloc[rows]
x_test, y_test = x.drop(index=x_train.index), y.drop(index=y_train.index)

# 4. Medians, means and SDs are estimated from the training rows alone.
save_figure(cp.featurePlot(x_train, y_train, "box", top=6), "features")
cleaning = cp.preProcess(x_train, ["nzv", "medianImpute", "center", "scale"])
clean = cleaning.predict(x_train)

# 5. Recursive elimination ranks the predictors afresh inside each fold.
outer = cp.rfeControl(cp.rfFuncs, method="repeatedcv", number=5, repeats=2)
selection = cp.rfe(clean, y_train, [2, 4, 6, 8, 12], rfeControl=outer, ntree=100, seed=1)
chosen = selection.optVariables
print("Chosen predictors:", chosen)
save_figure(cp.plot(selection), "selection")

# 6. Principal components show how well the species are already separated.
pca = cp.preProcess(clean[chosen], "pca", thresh=0.9)
save_figure(cp.plot(pca, newdata=clean[chosen], y=y_train), "pca")

# 7. Each learner searches its own grid. The same seed gives all of them the same folds.
control = cp.trainControl("repeatedcv", number=5, repeats=3, classProbs=True)
learners = {
    "knn": {"preProcess": "pca", "tuneGrid": {"k": [1, 3, 7, 15, 31]}},
    "rpart": {"tuneGrid": {"cp": [0.003, 0.03, 0.3]}},
    "rf": {"tuneGrid": {"mtry": [1, 2]}, "ntree": 100},
    "svmRadial": {"tuneGrid": {"sigma": [0.01, 0.05, 0.25], "C": [0.25, 1, 4, 16]}},
}
fits = {
    method: cp.train(clean[chosen], y_train, method, trControl=control, seed=1, **settings)
    for method, settings in learners.items()
}
save_figure(cp.plot(fits["svmRadial"]), "tuning")
save_figure(cp.plotComplexity(fits["knn"]), "complexity")
compared = cp.resamples(fits)
save_figure(cp.bwplot(compared), "resamples")

# 8. Only the best model is evaluated on the test rows, and only once.
best_method = compared.scores("Accuracy").mean().idxmax()
new = cleaning.predict(x_test)
result = cp.confusionMatrix(fits[best_method].predict(new), y_test)
low, accuracy, high = result.overall[["AccuracyLower", "Accuracy", "AccuracyUpper"]]
interval = f"95% interval {low:.2f} to {high:.2f}"
print(f"Winner: {best_method}, with test accuracy {accuracy:.2f} ({interval})")
save_figure(cp.plot(result), "confusion")
save_figure(cp.plotROC(fits[best_method].predict(new, type="prob"), y_test), "roc")
