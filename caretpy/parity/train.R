# After call.R: repeats a fit with caret, and reports every stage.

fit <- train_on(request$table, control)
answer <- list(
  index = fit$control$index,
  indexOut = fit$control$indexOut,
  seeds = if (is.list(fit$control$seeds)) fit$control$seeds,
  results = fit$results,
  bestTune = fit$bestTune,
  resample = fit$resample,
  pred = fit$pred,
  printout = capture.output(print(fit)),
  after_training = generator(),
  predicted = predicted(fit, request$newdata, "raw"),
  prob = if (fit$control$classProbs) predicted(fit, request$newdata, "prob"),
  after_predicting = generator()
)
if (!is.null(fit$preProcess)) {
  raw <- request$unprocessed
  if (!is.null(fit$coefnames)) raw <- `colnames<-`(as.matrix(raw), fit$coefnames)
  answer$preprocessed <- unname(data.matrix(predict(fit$preProcess, raw)))
}
answer
