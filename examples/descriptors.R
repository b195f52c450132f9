# How well drugs cross the blood-brain barrier, from their chemical descriptors.
library(caret)
data(BloodBrain)

set.seed(7)
in_training <- createDataPartition(logBBB, p = 0.8, list = FALSE)
x <- bbbDescr[in_training, ]
y <- logBBB[in_training]

x <- x[-nearZeroVar(x)]
x <- x[-findCorrelation(cor(x), cutoff = 0.85)]
print(preProcess(x, method = c("BoxCox", "center", "scale", "pca")))

control <- trainControl(method = "repeatedcv", number = 5, repeats = 2, selectionFunction = "oneSE")
set.seed(1)
pls <- train(x, y, method = "pls", preProcess = c("center", "scale", "spatialSign"),
             tuneLength = 8, trControl = control)
set.seed(1)
svm <- train(x, y, method = "svmRadial", tuneLength = 6, trControl = control)
print(pls)
print(svm)
print(compare_models(pls, svm))

scores <- postResample(predict(svm, bbbDescr[-in_training, names(x)]), logBBB[-in_training])
cat(sprintf("%s %.6f\n", names(scores), scores), sep = "")
print(varImp(pls))
