"""Tune the five main methods on the Sonar data, and compare them on the same folds."""

import time

from caretpy import data, resamples, summary, train, trainControl

sonar = data("Sonar")
control = trainControl(method="repeatedcv", number=10, repeats=3)

fits = {}
for method in ("svmRadial", "svmPoly", "rf", "knn", "pls"):
    started = time.perf_counter()
    fits[method] = train(
        "Class ~ .",
        data=sonar,
        method=method,
        preProcess=["center", "scale"],
        trControl=control,
        seed=1,
    )
    print(fits[method])
    print(f"({time.perf_counter() - started:.1f} s, including any compilation)\n")

print(summary(resamples(fits)))
