# Good or bad credit: three models tuned on the area under the ROC curve.
library(caret)
data(GermanCredit)

credit <- GermanCredit[-nearZeroVar(GermanCredit)]
set.seed(100)
in_training <- createDataPartition(credit$Class, p = 0.6, list = FALSE)
training <- credit[in_training, ]
testing <- credit[-in_training, ]

control <- trainControl(method = "cv", number = 5, classProbs = TRUE,
                        summaryFunction = twoClassSummary, sampling = "down")
set.seed(1)
svm <- train(Class ~ ., data = training, method = "svmRadial", metric = "ROC", trControl = control)
set.seed(1)
forest <- train(Class ~ ., data = training, method = "rf", ntree = 100, metric = "ROC",
                trControl = control)
set.seed(1)
plsda <- train(Class ~ ., data = training, method = "pls", preProcess = c("center", "scale"),
               tuneLength = 5, metric = "ROC", trControl = control)
print(svm)
print(forest)
print(plsda)

results <- resamples(list(SVM = svm, Forest = forest, PLS = plsda))
print(summary(results))
print(summary(diff(results)))

print(confusionMatrix(predict(forest, testing), testing$Class, positive = "Bad"))
print(varImp(forest))
