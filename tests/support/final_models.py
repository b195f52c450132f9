"""Comparing a final model with R's, both as trained here and as read from R's file."""

from caretpy import readRDS, train, trainControl

_TRAIN_AND_SAVE = """
invisible(capture.output(fit <- do.call(train, c(
  list(x, y, method, tuneGrid = expand.grid(grid), trControl = trainControl("none")), arguments))))
fit$call <- fit$dots <- NULL
saveRDS(fit, path <- tempfile())
model <- fit$finalModel
list(
  file = as.integer(readBin(path, "raw", file.size(path))),
  predicted = unname(predict(fit, x)),
  prob = if (is.factor(y)) predict(fit, x, type = "prob"),
  fields = %s
)
"""


def train_in_both(r, assert_matches_r, directory, fields_code, x, y, method, grid, **arguments):
    """Return our fit and R's fit through `readRDS`, and the value of `fields_code` on R's `model`.

    Both fits must predict `x` as R does.
    """
    r_arguments = {name.replace("_", "."): value for name, value in arguments.items()}
    expected = r(
        _TRAIN_AND_SAVE % fields_code, x=x, y=y, method=method, grid=grid, arguments=r_arguments
    )
    path = directory / "fit.rds"
    path.write_bytes(bytes(map(int, expected["file"])))
    fits = (
        train(x, y, method, tuneGrid=grid, trControl=trainControl("none"), **arguments),
        readRDS(path),
    )
    for fit, source in zip(fits, ("final model", "readRDS"), strict=True):
        assert_matches_r(method, f"{source}: predictions", fit.predict(x), expected["predicted"])
        if fit.levels:
            assert_matches_r(
                method, f"{source}: probabilities", fit.predict(x, "prob"), expected["prob"]
            )
    return fits, expected["fields"]
