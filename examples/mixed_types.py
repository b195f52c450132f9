"""Which animal left a scat: a table of factors and numbers, with missing values."""

from caretpy import (
    confusionMatrix,
    createDataPartition,
    data,
    predict,
    set_seed,
    train,
    trainControl,
)

scat = data("scat")

set_seed(3)
in_training = createDataPartition(scat["Species"], p=0.75, list=False)
training = scat.iloc[in_training]
testing = scat.drop(index=in_training)

control = trainControl(method="LGOCV", number=6, sampling="up")
form = "Species ~ . - Year - Month - Mass + log(Mass) + Site:Length"
set_seed(1)
neighbours = train(
    form,
    data=training,
    method="knn",
    preProcess=["nzv", "knnImpute"],
    metric="Kappa",
    trControl=control,
)
set_seed(1)
tree = train(form, data=training, method="rpart", metric="Kappa", trControl=control)
print(neighbours)
print(tree)
print(tree.finalModel)

print(confusionMatrix(neighbours))
print(confusionMatrix(predict(neighbours, testing), testing["Species"]))
