# Writes caret_methods.csv, from which the table of methods describes those that run through R.
# Run from the project's root.

describe_method <- function(model) {
  data.frame(
    parameters = toString(setdiff(model$parameters$parameter, "parameter")),
    tasks = paste(sort(tolower(model$type)), collapse = " and "),
    takes_weights = "wts" %in% all.names(body(model$fit)),
    packages = toString(model$library)
  )
}

models <- caret::getModelInfo()
methods <- data.frame(method = names(models), do.call(rbind, lapply(models, describe_method)))
write.csv(methods, "r_reference/caret_methods.csv", row.names = FALSE)
