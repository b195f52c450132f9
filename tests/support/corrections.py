"""Comparing a corrected fit with the explicit call in R that gives the correct result."""

from caretpy import trainControl

NO_RESAMPLING = trainControl("none")
THREE_FOLDS = trainControl("cv", number=3)
TRAIN = """
set.seed(1)
invisible(capture.output(fit <- do.call(train, c(
  list(x, y, method, tuneGrid = if (length(grid)) expand.grid(grid), tuneLength = 2,
       trControl = trainControl("cv", 3)), arguments))))
list(results = fit$results, predicted = unname(predict(fit, x)))
"""


def assert_matches_call(fit, x, expected, assert_matches_r, stage):
    assert_matches_r(fit.method, f"{stage}: results", fit.results, expected["results"])
    assert_matches_r(fit.method, f"{stage}: predictions", fit.predict(x), expected["predicted"])
