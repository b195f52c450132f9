"""Good or bad credit: three models tuned on the area under the ROC curve."""

from caretpy import (
    confusionMatrix,
    createDataPartition,
    data,
    diff,
    nearZeroVar,
    predict,
    resamples,
    set_seed,
    summary,
    train,
    trainControl,
    twoClassSummary,
    varImp,
)

credit = data("GermanCredit")
constant = nearZeroVar(credit, names=True)
credit = credit.drop(columns=constant)
set_seed(100)
in_training = createDataPartition(credit["Class"], p=0.6, list=False)
training = credit.iloc[in_training]
testing = credit.drop(index=in_training)

control = trainControl(
    method="cv", number=5, classProbs=True, summaryFunction=twoClassSummary, sampling="down"
)
set_seed(1)
svm = train("Class ~ .", data=training, method="svmRadial", metric="ROC", trControl=control)
set_seed(1)
forest = train("Class ~ .", data=training, method="rf", ntree=100, metric="ROC", trControl=control)
set_seed(1)
plsda = train(
    "Class ~ .",
    data=training,
    method="pls",
    preProcess=["center", "scale"],
    tuneLength=5,
    metric="ROC",
    trControl=control,
)
print(svm)
print(forest)
print(plsda)

results = resamples({"SVM": svm, "Forest": forest, "PLS": plsda})
print(summary(results))
print(summary(diff(results)))

print(confusionMatrix(predict(forest, testing), testing["Class"], positive="Bad"))
print(varImp(forest))
