"""`caretList`, `caretStack` and `caretEnsemble` against caretEnsemble, from the seed alone."""

import numpy as np
import pytest

import caretpy as cp
from tests.support.cases import load_xy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SCRIPT = """suppressMessages(library(caretEnsemble))
plain <- function(x) lapply(x, identity)
set.seed(seed)
models <- {list_code}
answer <- list(after_list = runif(1), names = names(models), held_out = plain(predict(models)))
answer$results <- lapply(models, function(fit) fit$results[[fit$metric]])
answer$list_summary <- capture.output(print(summary(models)))
stack <- {stack_code}
answer$after_stack <- runif(1)
answer$error <- stack$error[[stack$ens_model$metric]]
answer$printout <- capture.output(print(stack))
answer$members <- plain(predict(models, newdata, excluded_class_id = 0L))
answer$predicted <- plain(predict(stack, newdata))
answer$bounds <- plain(predict(stack, newdata, se = TRUE, level = 0.9))
answer$stack_held_out <- plain(predict(stack))
if (is.factor(y)) answer$classes <- as.character(predict(stack, newdata, return_class_only = TRUE))
answer$importance <- as.list(varImp(stack, newdata, normalize = FALSE))
answer$summary <- capture.output(print(summary(stack)))
answer$after_summary <- runif(1)
answer"""


def load_task(name):
    """Return the training predictors and outcome, and held-out ones."""
    x, y = load_xy(name)
    columns = {"Sonar": slice(8, 14), "BloodBrain": [0, 1, 3, 4, 5, 7]}.get(name, slice(None))
    x, is_new = x.iloc[:, columns], np.arange(len(x)) % 4 == 3
    return x[~is_new], y[~is_new], x[is_new], y[is_new]


def list_specs(x, y, **_):
    tune_list = {
        "my knn": cp.caretModelSpec("knn", tuneGrid={"k": [3, 9]}, preProcess=["center", "scale"]),
        "rf": cp.caretModelSpec("rf", tuneLength=1, ntree=15),
    }
    return cp.caretList("y ~ .", data=x.assign(y=y), tuneList=tune_list, methodList=["rpart"])


def list_on_repeats(x, y, **_):
    control = cp.trainControl("repeatedcv", number=3, repeats=2)
    return cp.caretList(x, y, trControl=control, methodList=["lm", "knn", "pls"], tuneLength=2)


def list_on_bootstraps(x, y, **_):
    control = cp.trainControl(index=cp.createResample(y, 3))
    return cp.caretList(x, y, trControl=control, methodList=["lda", "rpart"], metric="Kappa")


def list_separate_fits(x, y, **_):
    control = cp.trainControl("cv", 3, savePredictions="all", returnData=False)
    return [cp.train(x, y, method, trControl=control) for method in ("knn", "pls", "knn")]


def list_methods(*methods):
    code = f"caretList(x, y, methodList = c({', '.join(map(repr, methods))}))"
    return code, lambda x, y, **_: cp.caretList(x, y, methodList=methods)


GREEDY = "caretEnsemble(models)", lambda models, **_: cp.caretEnsemble(models)
LINEAR = (
    'caretStack(models, method = "glm")',
    lambda models, **_: cp.caretStack(models, method="glm"),
)
CASES = {
    "two classes, greedy": ("Sonar", list_methods("glm", "knn", "rpart"), GREEDY),
    "two classes, glm": ("Sonar", list_methods("lda", "knn"), LINEAR),
    "three classes, greedy": (
        "iris",
        list_methods("lda", "rpart", "knn"),
        (
            "caretEnsemble(models, tuneLength = 3)",
            lambda models, **_: cp.caretEnsemble(models, tuneLength=3),
        ),
    ),
    "three classes, specs, forest": (
        "iris",
        (
            """caretList(y ~ ., data = cbind(x, y = y), methodList = "rpart", tuneList = list(
              `my knn` = caretModelSpec("knn", tuneGrid = data.frame(k = c(3, 9)),
                                        preProcess = c("center", "scale")),
              rf = caretModelSpec("rf", tuneLength = 1, ntree = 15)))""",
            list_specs,
        ),
        (
            "caretStack(models, excluded_class_id = 3L, ntree = 15)",
            lambda models, **_: cp.caretStack(models, excluded_class_id=3, ntree=15),
        ),
    ),
    "regression, other folds for each member": (
        "BloodBrain",
        (
            """caretList(x, y, trControl = trainControl("repeatedcv", number = 3, repeats = 2),
              methodList = c("lm", "knn", "pls"), tuneLength = 2)""",
            list_on_repeats,
        ),
        GREEDY,
    ),
    "bootstraps that miss rows": (
        "Sonar",
        (
            """caretList(x, y, trControl = trainControl(index = createResample(y, 3)),
              methodList = c("lda", "rpart"), metric = "Kappa")""",
            list_on_bootstraps,
        ),
        LINEAR,
    ),
    "new rows": (
        "BloodBrain",
        list_methods("lm", "rpart"),
        (
            'caretStack(models, newdata, new_y, method = "lm")',
            lambda models, newdata, new_y: cp.caretStack(models, newdata, new_y, method="lm"),
        ),
    ),
    "separate fits": (
        "BloodBrain",
        (
            """as.caretList(lapply(c("knn", "pls", "knn"), function(method) train(x, y, method,
              trControl = trainControl("cv", 3, savePredictions = "all", returnData = FALSE))))""",
            list_separate_fits,
        ),
        GREEDY,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_stack_matches_caret_ensemble(name, r, assert_matches_r):
    task, (list_code, build_list), (stack_code, build_stack) = CASES[name]
    x, y, newdata, new_y = load_task(task)
    script = SCRIPT.format(list_code=list_code, stack_code=stack_code)
    expected = r(script, x=x, y=y, newdata=newdata, new_y=new_y, seed=5)

    def check(stage, actual):
        assert_matches_r("caretStack", stage, actual, expected[stage])

    cp.set_seed(5)
    models = build_list(x, y)
    check("after_list", cp.runif(1))
    stack = build_stack(models, newdata=newdata, new_y=new_y)
    models = stack.models
    check("names", list(models))
    check("results", {key: fit.results[fit.metric] for key, fit in models.items()})
    check("held_out", cp.predict(models))
    assert str(cp.summary(models)).splitlines() == list(expected["list_summary"])
    check("after_stack", cp.runif(1))
    check("error", stack.error[stack.metric])
    check("members", cp.predict(models, newdata, excluded_class_id=0))
    check("predicted", cp.predict(stack, newdata))
    check("bounds", cp.predict(stack, newdata, se=True, level=0.9))
    check("stack_held_out", cp.predict(stack))
    if "classes" in expected:
        check("classes", cp.predict(stack, newdata, return_class_only=True).tolist())
    check("importance", cp.varImp(stack, newdata=newdata, normalize=False).to_dict())
    assert str(cp.summary(stack)).splitlines() == list(expected["summary"])
    check("after_summary", cp.runif(1))
    assert str(stack).strip() == "\n".join(expected["printout"]).strip()
    assert not stack.differences


def test_members_that_hold_out_other_rows_are_paired_by_position_only_under_emulation(
    r, assert_matches_r
):
    x, y, _, _ = load_task("BloodBrain")
    rows = np.arange(len(y))
    training_rows = [rows[40:], rows[:20].tolist() + rows[60:].tolist()]
    expected = r(
        """fits <- lapply(training_rows, function(rows) train(x, y, "lm", trControl = trainControl(
          index = list(A = as.integer(unlist(rows) + 1)), savePredictions = "final")))
        as.list(predict(caretEnsemble::as.caretList(fits)))""",
        x=x,
        y=y,
        training_rows=[np.array(rows) for rows in training_rows],
    )
    controls = [cp.trainControl(index=[rows], savePredictions="final") for rows in training_rows]
    fits = [cp.train(x, y, "lm", trControl=control) for control in controls]
    with cp.emulate(caret=r.caret_version):
        assert_matches_r("caretStack", "pairs", cp.caretEnsemble(fits).models.predict(), expected)
    stack = cp.caretEnsemble(fits)
    held_out = stack.models.predict()
    assert held_out.index.tolist() == list(range(20, 40))
    assert_matches_r("caretStack", "rows", held_out["lm"], expected["lm"][20:])
    assert_matches_r("caretStack", "rows", held_out["lm.1"], expected["lm.1"][:20])
    assert "every member" in stack.differences[0]


def test_resamples_of_a_list_match_caret(r, assert_matches_r):
    x, y, _, _ = load_task("Sonar")
    expected = r(
        """set.seed(2)
        scores <- resamples(caretEnsemble::caretList(x, y, methodList = c("glm", "knn")))
        list(values = scores$values, correlations = unname(modelCor(scores)))""",
        x=x,
        y=y,
    )
    scores = cp.resamples(cp.caretList(x, y, methodList=["glm", "knn"], seed=2))
    assert_matches_r("caretList", "resamples", scores.values, expected["values"])
    assert_matches_r(
        "caretList", "modelCor", cp.modelCor(scores).to_numpy(), expected["correlations"]
    )
