# One analysis, to be run under any version of R and caret. It writes its numbers to a file named
# for those versions, which tests/parity/test_old_versions.py compares with `emulate`.
#   Rscript analysis.R OUTPUT_DIRECTORY [Rounding]

suppressMessages(library(caret))
output_directory <- commandArgs(TRUE)[1]
rounding <- getRversion() < "3.6.0" || length(commandArgs(TRUE)) > 1
if (rounding && getRversion() >= "3.6.0") suppressWarnings(RNGkind(sample.kind = "Rounding"))

lines <- character()
note <- function(name, values) {
  set.seed(1)
  # What an old version cannot do is left out.
  numbers <- tryCatch(suppressWarnings(c(unlist(values), runif(1))), error = function(e) message(name, ": ", e))
  if (is.null(numbers)) return(invisible())
  lines <<- c(lines, paste(c(name, sprintf("%.17g", numbers)), collapse = ","))
}
scores <- function(fit) {
  fit$results[do.call(order, fit$results[names(fit$bestTune)]), intersect(c("Accuracy", "RMSE"), names(fit$results))]
}

x <- round(iris[1:4])
rare <- factor(rep(c("a", "b", "c"), c(12, 3, 1)))
even <- data.frame(.k = c(4, 2, 4))
cv <- trainControl(method = "cv", number = 5)

note("partition", createDataPartition(mtcars$mpg, p = 0.9))
note("folds", createFolds(rare, k = 5))
if (exists("groupKFold")) note("groups", groupKFold(rep(letters[7:1], 2), 3))
note("knn", scores(train(x, iris$Species, method = "knn", tuneGrid = even, trControl = cv)))
note("boot632", scores(train(x, iris$Species, method = "knn", trControl = trainControl(method = "boot632", number = 4))))
note("none", as.integer(predict(train(x, iris$Species, method = "knn", tuneGrid = even[1, , drop = FALSE],
                                      trControl = trainControl(method = "none")), x)))
note("svmRadial", scores(train(mtcars[-1], mtcars$mpg, method = "svmRadial", trControl = cv)))
note("rf", scores(train(iris[1:4], iris$Species, method = "rf", ntree = 20, trControl = cv)))
note("oob", scores(train(mtcars[-1], mtcars$mpg, method = "rf", ntree = 20, trControl = trainControl(method = "oob"))))
note("findCorrelation", sort(findCorrelation(cor(mtcars), 0.7)))

name <- sprintf("caret_%s_R_%s_%s.csv", packageDescription("caret")$Version, getRversion(),
                if (rounding) "Rounding" else "Rejection")
writeLines(lines, file.path(output_directory, name))
