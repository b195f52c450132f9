# After call.R: draws the outer resamples and seeds, then trains on those that caretpy drew.

outer <- request$outer
y <- request$outcome
index <- if (!is.null(outer$given)) outer$given else switch(
  tolower(outer$method),
  cv = createFolds(y, outer$number, returnTrain = TRUE),
  repeatedcv = createMultiFolds(y, outer$number, outer$repeats),
  loocv = createFolds(y, length(y), returnTrain = TRUE),
  lgocv = createDataPartition(y, outer$number, outer$p),
  timeslice = createTimeSlices(y, outer$initialWindow, outer$horizon, outer$fixedWindow, outer$skip)$train,
  createResample(y, outer$number)
)
seeds <- if (outer$draws_seeds) sample.int(1000000, length(index)) else outer$seeds

predictors <- if (is.null(request$table$form)) "x" else "data"
part <- function(rows) {
  lapply(request$table, function(item) {
    if (is.data.frame(item)) item[rows, , drop = FALSE] else if (length(item) == length(y)) item[rows] else item
  })
}

cut_down <- function(control, rows) {
  kept <- function(numbers) rep(seq_along(rows), tabulate(numbers, length(y))[rows])
  if (!is.null(control[["index"]])) {
    splits <- lapply(control[c("index", "indexOut")], lapply, kept)
    usable <- lengths(splits$index) & lengths(splits$indexOut)
    control[names(splits)] <- lapply(splits, `[`, usable)
  }
  if (!is.null(control$indexFinal)) control$indexFinal <- kept(control$indexFinal)
  control
}

folds <- Map(outer$index, outer$indexOut, seq_along(outer$index), f = function(rows, held_out, fold) {
  if (length(outer$seeds)) set.seed(outer$seeds[fold]) else restore_generator(outer$generators[[fold]])
  fit <- train_on(part(rows), cut_down(control, rows))
  newdata <- part(held_out)[[predictors]]
  table <- data.frame(pred = predict(fit, newdata, na.action = na.pass), obs = y[held_out])
  if (fit$control$classProbs) table[levels(y)] <- predicted(fit, newdata, "prob")
  list(
    results = fit$results,
    bestTune = fit$bestTune,
    pred = if (is.factor(y)) as.integer(table$pred) - 1L else table$pred,
    scores = as.list(from_caret(outer$summaryFunction)(table, levels(y)))
  )
})
list(index = index, seeds = seeds, folds = folds)
