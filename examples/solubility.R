# A solubility study, written as papers write it: one seed, then a loop over folds and methods.
# Usage: Rscript solubility.R TABLE.csv, with descriptors and a last column of log solubilities.
# Without a table, blood-brain partitioning stands in for solubility.
library(caret)

if (length(path <- commandArgs(TRUE))) {
  compounds <- read.csv(path)
} else {
  data(BloodBrain)
  compounds <- cbind(bbbDescr, logBBB)
}
y <- compounds[[ncol(compounds)]]
x <- compounds[-ncol(compounds)]
x <- x[-nearZeroVar(x, freqCut = 9)]

methods <- list(
  svmRadial = list(tuneLength = 4),
  rf = list(tuneGrid = data.frame(mtry = c(5, 20)), ntree = 50),
  pls = list(tuneLength = 10, preProcess = c("center", "scale"))
)
inner <- trainControl(method = "cv", number = 3)

set.seed(42)
folds <- createFolds(y, k = 4, returnTrain = TRUE)
rmse <- matrix(NA, length(folds), length(methods), dimnames = list(names(folds), names(methods)))
for (fold in names(folds)) {
  rows <- folds[[fold]]
  for (method in names(methods)) {
    fit <- do.call(train, c(list(x[rows, ], y[rows], method, trControl = inner), methods[[method]]))
    rmse[fold, method] <- RMSE(predict(fit, x[-rows, ]), y[-rows])
  }
}
for (method in names(methods)) cat(method, sprintf("%.6f", rmse[, method]), "\n")
