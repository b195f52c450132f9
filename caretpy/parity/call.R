# Turns `request`, which request.py describes, into arguments for caret's train.

from_caret <- function(name) getExportedValue("caret", name)

control <- request$control
if (!is.null(control$summaryFunction)) control$summaryFunction <- from_caret(control$summaryFunction)
if (is.list(control$sampling)) {
  control$sampling$func <- getSamplingInfo(control$sampling$name, regex = FALSE)[[1]]
}

arguments <- request$arguments
for (name in names(request$constructors)) {
  members <- intersect(request$constructors[[name]], names(arguments))
  if (length(members)) {
    arguments[[name]] <- do.call(getExportedValue("stats", arguments[[name]]), arguments[members])
    arguments[members] <- NULL
  }
}

train_on <- function(table, control) {
  if (!is.null(table$form)) {
    table <- c(list(as.formula(table$form), na.action = quote(na.pass)), table[names(table) != "form"])
  }
  do.call(train, c(table, arguments, list(trControl = do.call(trainControl, control))))
}

predicted <- function(fit, newdata, type) {
  answer <- predict(fit, newdata, type = type, na.action = na.pass)
  if (is.factor(answer)) match(answer, levels(fit)) - 1L else unname(as.matrix(answer)[, , drop = type == "raw"])
}

generator <- function() as.numeric(.Random.seed[-1])
restore_generator <- function(state) assign(".Random.seed", c(.Random.seed[1], state), envir = globalenv())

if (getRversion() >= "3.6.0") RNGkind(sample.kind = request$sample_kind)
set.seed(if (is.null(request$seed)) 0L else request$seed)
if (is.null(request$seed)) restore_generator(request$generator)
