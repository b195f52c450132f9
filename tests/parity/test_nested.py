from pathlib import Path

import pytest

from caretpy import emulate, nestedTrain, trainControl, twoClassSummary
from tests.support.cases import load_xy

R_NESTED_LOOP = (Path(__file__).parents[2] / "r_reference" / "nested.R").read_text(encoding="utf-8")
REPEATED_CV = {"method": "repeatedcv", "number": 3, "repeats": 2}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def assert_nested_matches_r(nested, expected, assert_matches_r):
    stage = f"nestedTrain with {nested.method}"
    assert_matches_r(
        "nestedTrain", f"{stage}: fold scores and choices", nested.resample, expected["resample"]
    )
    assert_matches_r("nestedTrain", f"{stage}: inner tables", nested.tuning, expected["tuning"])
    assert_matches_r(
        "nestedTrain",
        f"{stage}: predictions",
        nested.pred[list(expected["pred"])],
        expected["pred"],
    )
    assert_matches_r(
        "nestedTrain", f"{stage}: final tuning", nested.finalModel.results, expected["final"]
    )


@pytest.mark.parametrize(
    ("method", "name", "arguments"),
    [
        ("svmRadial", "Sonar", {"tuneLength": 3}),
        ("svmRadial", "mtcars", {"tuneLength": 3}),
        ("svmPoly", "iris", {"tuneLength": 2}),
        ("rf", "Glass", {"tuneLength": 2, "ntree": 20}),
        ("rf", "Servo", {"tuneLength": 2, "ntree": 20}),
        ("knn", "Glass", {"tuneLength": 5, "preProcess": ["center", "scale"]}),
        ("pls", "gasoline", {"tuneLength": 8}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_repeated_cv_matches_r(method, name, arguments, r, assert_matches_r):
    x, y = load_xy(name)
    expected = r(
        R_NESTED_LOOP
        + """do.call(nested_train, c(list(x, y, 4, function(y) createMultiFolds(y, 3, 2),
                method = method, trControl = trainControl("cv", 3)), arguments))""",
        x=x,
        y=y,
        method=method,
        arguments=arguments,
    )
    inner, outer = trainControl("cv", 3), trainControl(**REPEATED_CV)
    assert_nested_matches_r(
        nestedTrain(x, y, method, outerControl=outer, trControl=inner, seed=4, **arguments),
        expected,
        assert_matches_r,
    )


@pytest.mark.parametrize(
    ("scheme", "r_split_call"),
    [("LGOCV", "createDataPartition(y, 3, 0.75)"), ("boot", "createResample(y, 3)")],
    ids=["LGOCV", "boot"],
)
def test_other_outer_schemes_scored_by_roc(scheme, r_split_call, r, assert_matches_r):
    x, y = load_xy("Sonar")
    expected = r(
        R_NESTED_LOOP
        + f"""inner <- trainControl("cv", 3, classProbs = TRUE, summaryFunction = twoClassSummary,
                                    sampling = "down")
        nested_train(x, y, 2, function(y) {r_split_call}, method = "knn", metric = "ROC",
                     trControl = inner, summary = twoClassSummary)""",
        x=x,
        y=y,
    )
    inner = trainControl("cv", 3, classProbs=True, summaryFunction=twoClassSummary, sampling="down")
    outer = trainControl(scheme, 3)
    with emulate(caret="7.0-1"):  # R's loop splits a bootstrap's copies across inner folds
        nested = nestedTrain(x, y, "knn", metric="ROC", outerControl=outer, trControl=inner, seed=2)
    assert_nested_matches_r(nested, expected, assert_matches_r)
    assert not nested.differences


def test_inner_folds_of_an_outer_bootstrap_are_drawn_over_distinct_rows(r, assert_matches_r):
    """R is given those folds as an explicit `index`, drawn from the seed that `train` would use."""
    x, y = load_xy("Sonar")
    expected = r(
        """train <- function(x, y, ...) {
          sources <- sub("[.].*", "", rownames(x))
          distinct <- !duplicated(sources)
          state <- .Random.seed
          set.seed(sample.int(.Machine$integer.max, 1))
          folds <- createFolds(y[distinct], 3, returnTrain = TRUE)
          index <- lapply(folds, function(rows) which(sources %in% sources[distinct][rows]))
          assign(".Random.seed", state, globalenv())
          caret::train(x, y, trControl = trainControl("cv", index = index), ...)
        }
        """
        + R_NESTED_LOOP
        + """nested_train(x, y, 2, function(y) createResample(y, 3), method = "knn")""",
        x=x,
        y=y,
    )
    controls = {"outerControl": trainControl("boot", 3), "trControl": trainControl("cv", 3)}
    nested = nestedTrain(x, y, "knn", seed=2, **controls)
    assert_nested_matches_r(nested, expected, assert_matches_r)
    assert any("Copies of a row" in note for note in nested.differences)
