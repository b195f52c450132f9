# A clinical prediction study: does imaging of carotid plaque predict stroke?
# Run it from the project's root. Data: Kuhn and Johnson (2019), from the modeldata package.
library(caret)
library(glmnet)
library(pROC)

patients <- read.csv("examples/stroke.csv", stringsAsFactors = TRUE)
set.seed(2024)
rows <- createDataPartition(patients$stroke, p = 0.65, list = FALSE)
training <- patients[rows, ]
testing <- patients[-rows, ]

lasso <- cv.glmnet(as.matrix(training[-1]), training$stroke, family = "binomial", nfolds = 5)
cat(sprintf("lambda.min %.6f, lambda.1se %.6f\n", lasso$lambda.min, lasso$lambda.1se))

control <- trainControl("cv", number = 5, classProbs = TRUE, summaryFunction = twoClassSummary)
forest <- train(stroke ~ ., training, method = "rf", metric = "ROC", ntree = 200, trControl = control)
print(forest)

lasso_risk <- predict(lasso, as.matrix(testing[-1]), s = "lambda.min", type = "response")[, 1]
forest_risk <- predict(forest, testing, type = "prob")$yes
roc1 <- roc(testing$stroke, lasso_risk, levels = c("no", "yes"), direction = "<")
roc2 <- roc(testing$stroke, forest_risk, levels = c("no", "yes"), direction = "<")
for (curve in list(roc1, roc2)) {
  print(auc(curve))
  print(ci.auc(curve))
  best <- coords(curve, "best")[1, ]
  cat(sprintf("%s %.6f\n", names(best), unlist(best)), sep = "")
}
print(roc.test(roc1, roc2))
