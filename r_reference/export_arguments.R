# Writes caretpy/methods/r_arguments.txt. Run from the project's root, in each R environment: a
# method keeps its line if its package is not installed.
#
# The methods below run with any unknown argument of train. Each is listed with the functions that
# its `...` reaches, as R ignores only a name that matches none of their formal arguments.

svm <- "kernlab ksvm"
network <- c("nnet nnet.default", "nnet nnet.formula")
pls <- c("pls mvr", "pls kernelpls.fit", "pls oscorespls.fit", "pls widekernelpls.fit", "caret plsda.default")
linear <- c("stats lm", "stats lm.fit")
c50 <- "C50 C5.0.default"
FUNCTIONS <- list(
  avNNet = c(network, "caret avNNet.default"), multinom = c(network, "nnet multinom"), nnet = network,
  pcaNNet = c(network, "caret pcaNNet.default"),
  C5.0 = c50, C5.0Rules = c50, C5.0Tree = c50,
  cubist = "Cubist cubist.default",
  enet = "elasticnet enet", ridge = "elasticnet enet",
  gaussprPoly = "kernlab gausspr", gaussprRadial = "kernlab gausspr",
  glmnet = "glmnet glmnet",
  glmStepAIC = c("MASS stepAIC", "stats glm"), lmStepAIC = c("MASS stepAIC", linear), lm = linear,
  kernelpls = pls, pcr = pls, pls = pls, simpls = pls, widekernelpls = pls,
  kknn = "kknn train.kknn", knn = c("caret knn3.matrix", "caret knn3Train", "caret knnregTrain"),
  lda = c("MASS lda.default", "MASS lda.matrix"), qda = c("MASS qda.default", "MASS qda.matrix"),
  LogitBoost = "caTools LogitBoost", null = "caret nullModel.default",
  naive_bayes = c("naivebayes naive_bayes.default", "stats density.default"),
  nb = c("klaR NaiveBayes.default", "stats density.default"), rda = "klaR rda.default",
  ranger = "ranger ranger", rf = "randomForest randomForest.default",
  svmLinear = svm, svmPoly = svm, svmRadial = svm, svmRadialCost = svm, svmRadialSigma = svm,
  svmRadialWeights = svm, svmLinear2 = "e1071 svm.default",
  treebag = c("ipred ipredbagg.factor", "ipred ipredbagg.numeric", "rpart rpart")
)

list_formals <- function(package, name) {
  f <- get(name, asNamespace(package))
  if (isS4(f)) f <- unRematchDefinition(getMethod(f, "matrix"))
  setdiff(names(formals(f)), "...")
}

path <- "caretpy/methods/r_arguments.txt"
lines <- if (file.exists(path)) readLines(path) else character()
names(lines) <- sub(" .*", "", lines)
for (method in names(FUNCTIONS)) {
  parts <- strsplit(FUNCTIONS[[method]], " ")
  if (all(vapply(parts, function(part) requireNamespace(part[1], quietly = TRUE), TRUE))) {
    formal_names <- unique(unlist(lapply(parts, function(part) list_formals(part[1], part[2]))))
    lines[method] <- paste(c(method, formal_names), collapse = " ")
  }
}
writeLines(sort(lines, method = "radix"), path)
