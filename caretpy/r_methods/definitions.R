# Finding caret's model lists, and preparing the session to run one. `definition` is an
# `RDefinition` of definition.py.

definitions <- new.env()

is_model_list <- function(value) {
  is.list(value) && is.function(value[["fit"]]) && is.function(value[["predict"]])
}

# Returns the model list that `code` leaves in `variable`, or else as its value or its only one.
evaluate_model_code <- function(code, variable) {
  scope <- new.env(parent = globalenv())
  value <- eval(parse(text = code, keep.source = FALSE), scope)
  variables <- names(Filter(is_model_list, mget(ls(scope), scope)))
  if (is.null(variable) && length(variables) < 2 && is_model_list(value)) return(list(model = value))
  if (is.null(variable) && length(variables) == 1) variable <- variables
  if (!isTRUE(variable %in% variables)) {
    if (!length(variables)) stop("it defines no list with the functions `fit` and `predict`.")
    stop("`variable` must be one of its model lists: ", toString(sQuote(variables, FALSE)), ".")
  }
  list(model = scope[[variable]], variable = variable)
}

# Returns an environment with the `model` list and what is cached about it.
find_definition <- function(definition) {
  if (is.null(definitions[[definition$key]])) {
    found <- if (is.null(definition$code)) {
      list(model = getModelInfo()[[definition$method]])
    } else {
      evaluate_model_code(definition$code, definition$variable)
    }
    if (is.null(found$model)) stop("this version of caret has no such method.")
    definitions[[definition$key]] <- list2env(found)
  }
  definitions[[definition$key]]
}

list_attached <- function(packages) packages[paste0("package:", packages) %in% search()]

# Loads the model's packages. Those in use go to the front of the search path, because mgcv and
# gam, for example, mask each other's `s`, and a session outlives a call of train.
activate_packages <- function(packages, required) {
  for (package in packages) loadNamespace(package)
  in_use <- union(list_attached(packages), required)
  if (all(paste0("package:", in_use) %in% search()[1 + seq_along(in_use)])) return()
  for (package in list_attached(in_use)) {
    detach(paste0("package:", package), character.only = TRUE, force = TRUE)
  }
  for (package in in_use) library(package, character.only = TRUE, warn.conflicts = FALSE)
}

describe_model <- function(entry) {
  model <- entry$model
  required <- c("library", "type", "parameters", "grid", "fit", "predict", "prob")
  if (length(absent <- setdiff(required, names(model)))) {
    stop("the model list lacks ", toString(sQuote(absent, FALSE)), ".")
  }
  parameters <- as.character(model$parameters$parameter)
  labels <- as.character(model$parameters$label)
  list(
    variable = as.character(entry$variable),
    label = paste(model$label, collapse = " "),
    packages = as.character(model$library),
    tasks = tolower(model$type),
    parameters = parameters,
    parameter_labels = if (length(labels)) labels else parameters,
    functions = names(Filter(is.function, model)),
    takes_weights = !"wts" %in% names(formals(model$fit)) || "wts" %in% all.names(body(model$fit))
  )
}

# Returns the argument names in the model's packages and in stats, and the names in its `fit`.
list_argument_names <- function(entry) {
  packages <- lapply(c(entry$model$library, "stats"), function(name) as.list(asNamespace(name)))
  functions <- Filter(is.function, c(unlist(packages, recursive = FALSE), entry$model$fit))
  formal_names <- lapply(functions, function(each) names(formals(each)))
  unique(c(unlist(formal_names, use.names = FALSE), all.names(body(entry$model$fit))))
}
