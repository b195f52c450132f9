# Which animal left a scat: a table of factors and numbers, with missing values.
library(caret)
data(scat)

set.seed(3)
in_training <- createDataPartition(scat$Species, p = 0.75, list = FALSE)
training <- scat[in_training, ]
testing <- scat[-in_training, ]

control <- trainControl(method = "LGOCV", number = 6, sampling = "up")
form <- Species ~ . - Year - Month - Mass + log(Mass) + Site:Length
set.seed(1)
neighbours <- train(form, data = training, method = "knn", na.action = na.pass,
                    preProcess = c("nzv", "knnImpute"), metric = "Kappa", trControl = control)
set.seed(1)
tree <- train(form, data = training, method = "rpart", na.action = na.pass,
              metric = "Kappa", trControl = control)
print(neighbours)
print(tree)
print(tree$finalModel)

print(confusionMatrix(neighbours))
print(confusionMatrix(predict(neighbours, testing, na.action = na.pass), testing$Species))
