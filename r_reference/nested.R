# Nested resampling written out with caret: the loop that caretpy.nestedTrain repeats.
# `outer` makes the outer training rows from y, and `...` goes to train.

nested_train <- function(x, y, seed, outer, ..., summary = defaultSummary, apply = lapply) {
  set.seed(seed)
  index <- outer(y)
  seeds <- sample.int(1000000, length(index))
  final_seed <- sample.int(1000000, 1)

  folds <- apply(seq_along(index), function(b) {
    rows <- index[[b]]
    set.seed(seeds[b])
    fit <- train(x[rows, , drop = FALSE], y[rows], ...)
    held_out <- data.frame(pred = predict(fit, x[-rows, , drop = FALSE]), obs = y[-rows])
    if (fit$control$classProbs) {
      held_out <- cbind(held_out, predict(fit, x[-rows, , drop = FALSE], type = "prob"))
    }
    scores <- as.list(summary(held_out, levels(y)))
    list(row = data.frame(scores, fit$bestTune, Resample = names(index)[b]),
         pred = held_out, tuning = fit$results)
  })

  set.seed(final_seed)
  list(
    resample = do.call(rbind, lapply(folds, `[[`, "row")),
    pred = do.call(rbind, lapply(folds, `[[`, "pred")),
    tuning = setNames(lapply(folds, `[[`, "tuning"), names(index)),
    final = train(x, y, ...)$results
  )
}
