# After definitions.R: the operations that session.py requests. Its value is their dispatcher.

fitted_models <- new.env()

read_doubles <- function(bytes) {
  values <- readBin(bytes, "double", length(bytes) / 8)
  replace(values, is.na(values), NA)
}

write_doubles <- function(values) writeBin(as.double(values), raw())

read_factor <- function(codes, levels) {
  factor(codes, seq_along(levels$labels) - 1, levels$labels, ordered = levels$ordered)
}

read_predictors <- function(table) {
  row_names <- paste0("X", seq_len(table$row_count))
  x <- matrix(read_doubles(table$values), table$row_count, dimnames = list(row_names, table$names))
  if (table$is_matrix) return(x)
  x <- as.data.frame(x)
  for (name in names(table$factors)) x[[name]] <- read_factor(x[[name]], table$factors[[name]])
  x
}

read_outcome <- function(outcome) {
  y <- read_doubles(outcome$values)
  if (is.null(outcome$levels)) y else read_factor(y, outcome$levels)
}

read_table <- function(columns) data.frame(columns, check.names = FALSE)

write_table <- function(table) {
  lapply(table, function(column) if (is.character(column)) factor(column) else unname(column))
}

find_fitted <- function(fitted) {
  if (!is.null(fitted$serialized)) fitted_models[[fitted$key]] <- unserialize(fitted$serialized)
  fitted_models[[fitted$key]]
}

# Returns a list with the output of `compute` for the fitted candidate, and for each submodel.
predict_submodels <- function(compute, entry, fitted, x, submodels) {
  if (!is.null(submodels)) {
    grid <- read_table(submodels)
    if (is.null(entry$submodel_columns)) {
      entry$submodel_columns <- unique(unlist(lapply(entry$model$loop(grid)$submodels, names)))
    }
    submodels <- grid[-1, intersect(c(entry$submodel_columns), names(grid)), drop = FALSE]
    rownames(submodels) <- NULL
  }
  output <- compute(entry$model, find_fitted(fitted), read_predictors(x), param = submodels)
  if (is.null(submodels)) list(output) else output
}

capture_printout <- function(value) {
  state <- .Random.seed
  on.exit(assign(".Random.seed", state, globalenv()))
  paste(capture.output(if (isS4(value)) methods::show(value) else print(value)), collapse = "\n")
}

operations <- list(
  describe = describe_model,
  argument_names = list_argument_names,
  check = function(entry) {
    if (is.function(entry$model[["check"]])) entry$model[["check"]](entry$model$library)
    NULL
  },
  grid = function(entry, x, y, length, search) {
    write_table(entry$model$grid(
      x = read_predictors(x), y = read_outcome(y), len = as.double(length), search = search
    ))
  },
  loop = function(entry, grid) {
    groups <- entry$model$loop(read_table(grid))
    lapply(seq_len(nrow(groups$loop)), function(index) {
      fitted <- groups$loop[index, , drop = FALSE]
      submodels <- if (index <= length(groups$submodels)) groups$submodels[[index]]
      write_table(if (NROW(submodels)) expandParameters(fitted, submodels) else fitted)
    })
  },
  sort = function(entry, results) {
    results$.index <- seq_len(nrow(results)) - 1L
    sorted <- entry$model$sort(results)
    if (!setequal(sorted$.index, results$.index)) stop("`sort` must return the whole table.")
    list(rows = sorted$.index, levels = lapply(sorted, levels))
  },
  fit = function(entry, key, x, y, weights, candidate, last, class_probs, dots) {
    y <- read_outcome(y)
    classes <- if (is.factor(y)) structure(levels(y), ordered = is.ordered(y)) else NA
    create_model <- function(...) {
      createModel(
        x = read_predictors(x), y = y, wts = if (!is.null(weights)) read_doubles(weights),
        method = entry$model, tuneValue = read_table(candidate), obsLevels = classes, pp = NULL,
        last = last, sampling = NULL, classProbs = class_probs, ...
      )
    }
    fitted_models[[key]] <- fitted <- do.call(create_model, dots)$fit
    list(
      attached = as.character(list_attached(entry$model$library)),
      serialized = if (last) serialize(fitted, NULL) else raw(),
      printout = if (last) tryCatch(capture_printout(fitted), error = conditionMessage) else ""
    )
  },
  predict = function(entry, fitted, x, submodels, classes) {
    lapply(predict_submodels(predictionFunction, entry, fitted, x, submodels), function(output) {
      if (is.list(output)) output <- unlist(output)
      write_doubles(if (is.null(classes)) output else match(as.character(output), classes) - 1)
    })
  },
  prob = function(entry, fitted, x, submodels, classes) {
    lapply(predict_submodels(probFunction, entry, fitted, x, submodels), function(output) {
      if (length(absent <- setdiff(classes, colnames(output)))) {
        stop("`prob` returned no column for the classes ", toString(sQuote(absent, FALSE)), ".")
      }
      write_doubles(as.matrix(output[, classes, drop = FALSE]))
    })
  },
  oob = function(entry, fitted) unlist(entry$model$oob(find_fitted(fitted))),
  varImp = function(entry, fitted, dots) {
    object <- find_fitted(fitted)
    # Some definitions, such as gbm's, call their package's functions unqualified.
    activate_packages(entry$model$library, entry$model$library)
    scores <- as.matrix(do.call(function(...) entry$model$varImp(object, ...), dots))
    list(values = write_doubles(scores), rows = rownames(scores), columns = colnames(scores))
  },
  predictors = function(entry, fitted) as.character(entry$model$predictors(find_fitted(fitted))),
  summary = function(entry, fitted) {
    object <- find_fitted(fitted)
    capture_printout(eval(quote(summary(object)), list(object = object), globalenv()))
  }
)

# A `continued` stream keeps the draws of code that omits PutRNGstate, as it would in R.
load_generator <- function(bytes, continued) {
  state <- readBin(bytes, "integer", length(bytes) / 4)
  if (continued && identical(state, globalenv()$.Random.seed)) return()
  assign(".Random.seed", state, globalenv())
  sample.int(1L, 0L) # calls GetRNGstate
}

function(operation, definition, arguments, attached, released, generator, continued) {
  rm(list = intersect(unlist(released), names(fitted_models)), envir = fitted_models)
  entry <- find_definition(definition)
  if (operation != "describe") activate_packages(entry$model$library, unlist(attached))
  if (!is.null(generator)) load_generator(generator, continued)
  warnings <- character()
  reply <- tryCatch(
    withCallingHandlers(
      list(value = do.call(operations[[operation]], c(entry, arguments))),
      warning = function(condition) warnings <<- union(warnings, conditionMessage(condition))
    ),
    error = function(condition) list(error = conditionMessage(condition))
  )
  state <- if (!is.null(generator)) writeBin(globalenv()$.Random.seed, raw())
  c(reply, list(warnings = warnings, generator = state))
}
