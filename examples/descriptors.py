"""How well drugs cross the blood-brain barrier, from their chemical descriptors."""

from caretpy import (
    compare_models,
    createDataPartition,
    data,
    findCorrelation,
    nearZeroVar,
    postResample,
    predict,
    preProcess,
    set_seed,
    train,
    trainControl,
    varImp,
)

brain = data("BloodBrain")

set_seed(7)
in_training = createDataPartition(brain["logBBB"], p=0.8, list=False)
x = brain.iloc[in_training].drop(columns="logBBB")
y = brain["logBBB"].iloc[in_training]

x = x.drop(columns=x.columns[nearZeroVar(x)])
x = x.drop(columns=x.columns[findCorrelation(x.corr(), cutoff=0.85)])
print(preProcess(x, method=["BoxCox", "center", "scale", "pca"]))

control = trainControl(method="repeatedcv", number=5, repeats=2, selectionFunction="oneSE")
set_seed(1)
pls = train(
    x,
    y,
    method="pls",
    preProcess=["center", "scale", "spatialSign"],
    tuneLength=8,
    trControl=control,
)
set_seed(1)
svm = train(x, y, method="svmRadial", tuneLength=6, trControl=control)
print(pls)
print(svm)
print(compare_models(pls, svm))

testing = brain.drop(index=in_training)
for name, score in postResample(predict(svm, testing), testing["logBBB"]).items():
    print(f"{name} {score:.6f}")
print(varImp(pls))
