"""A clinical prediction study: does imaging of carotid plaque predict stroke?

Run it from the project's root. Data: Kuhn and Johnson (2019), from R's modeldata package.
"""

from caretpy import (
    auc,
    ci_auc,
    coords,
    createDataPartition,
    cv_glmnet,
    predict,
    read_csv,
    roc,
    roc_test,
    set_seed,
    train,
    trainControl,
    twoClassSummary,
)

patients = read_csv("examples/stroke.csv", stringsAsFactors=True)
set_seed(2024)
rows = createDataPartition(patients["stroke"], p=0.65, list=False)
training = patients.iloc[rows]
testing = patients.drop(index=training.index)

lasso = cv_glmnet(training.iloc[:, 1:], training["stroke"], family="binomial", nfolds=5)
print(f"lambda.min {lasso.lambda_min:.6f}, lambda.1se {lasso.lambda_1se:.6f}")

control = trainControl("cv", number=5, classProbs=True, summaryFunction=twoClassSummary)
forest = train("stroke ~ .", training, method="rf", metric="ROC", ntree=200, trControl=control)
print(forest)

lasso_risk = predict(lasso, testing.iloc[:, 1:], s="lambda.min", type="response")
forest_risk = predict(forest, testing, type="prob")["yes"]
roc1 = roc(testing["stroke"], lasso_risk, levels=["no", "yes"], direction="<")
roc2 = roc(testing["stroke"], forest_risk, levels=["no", "yes"], direction="<")
for curve in (roc1, roc2):
    print(auc(curve))
    print(ci_auc(curve))
    for name, value in coords(curve, "best").iloc[0].items():
        print(f"{name} {value:.6f}")
print(roc_test(roc1, roc2))
