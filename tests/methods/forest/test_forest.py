import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from caretpy import predictors, runif, set_seed, train, trainControl, twoClassSummary, varImp
from caretpy.inputs.frames import read_outcome, read_predictors
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.forest.from_r import convert_final_model
from caretpy.methods.forest.kernels.quicksort import argsort_quicksort
from caretpy.methods.forest.methods import build_mtry_grid
from caretpy.methods.registry import find_model
from caretpy.methods.spec import FitContext
from caretpy.parity.bridge import run_r
from caretpy.rcompat.session import select_stream
from tests.support.cases import Case, build_parity_test, load_xy

RF = find_model("rf")
ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
OOB = {"method": "oob", "savePredictions": "none"}


def drop_zip_column(frame):
    return frame.drop(columns="zip")


def drop_incomplete_rows(frame):
    frame = frame.dropna()
    return frame.assign(Class=frame["Class"].cat.remove_unused_categories())


test_train = build_parity_test(
    [
        Case("Sonar", "rf", ntree=20, metric="ROC", control=ROC),
        Case("Sonar:oob", "rf", ntree=30, tuneGrid={"mtry": [3, 60**0.5]}, control=OOB),
        Case("iris:bootstrap", "rf", ntree=10, importance=True, control={"method": "boot"}),
        Case("GermanCredit", "rf", ntree=6, classwt={"Good": 1, "Bad": 3}, cutoff=[0.4, 0.6]),
        Case("Glass", "rf", ntree=12, control={"search": "random"}, nodesize=3),
        Case("oil", "rf", ntree=10, tuneLength=2, emulated=True, control={"number": 2}),
        Case("Vehicle", "rf", ntree=6, sampsize=[40, 50, 60, 70], control={"classProbs": True}),
        Case("Soybean", "rf", ntree=6, prepare=drop_incomplete_rows, emulated=True),
        Case("BloodBrain", "rf", ntree=5),
        Case("gasoline", "rf", ntree=8, replace=False, maxnodes=6),
        Case("Servo", "rf", ntree=15, importance=True, nPerm=2),
        Case("Servo:oob", "rf", ntree=25, formula=True, control=OOB),
        Case("Sacramento", "rf", ntree=4, prepare=drop_zip_column, emulated=True),
    ]
)

RANDOM_FOREST_SCRIPT = """
set.seed(seed)
fit <- do.call(randomForest::randomForest, c(list(x = x, y = y, mtry = mtry), options))
after <- runif(1)
tree <- function(k) {
  if (fit$forest$ndbigtree[k] == 1) return(matrix(c(0, 0, 0, 0, -1, fit$forest$nodepred[1, k]), 1))
  unname(randomForest::getTree(fit, k))
}
list(
  trees = lapply(seq_len(fit$ntree), tree), after = after,
  errors = unname(if (is.factor(y)) fit$err.rate else cbind(fit$mse, fit$rsq)),
  predicted = unname(fit$predicted), times = unname(fit$oob.times),
  votes = unname(unclass(fit$votes)), confusion = unname(fit$confusion),
  importance = unname(fit$importance), importanceSD = unname(fit$importanceSD),
  localImportance = unname(fit$localImportance), proximity = unname(fit$proximity),
  inbag = unname(fit$inbag), printout = capture.output(print(fit))[-(1:3)],
  first = as.numeric(predict(fit, x)), second = as.numeric(predict(fit, x))
)"""


def normalize_by_expected(actual, expected):
    """Divide both by the largest expected magnitude, as importances can be very large."""
    scale = max(np.abs(np.nan_to_num(expected)).max(), 1)
    return np.asarray(actual) / scale, expected / scale


def assert_forest_matches_r(x, y, mtry, options, r, assert_matches_r, seed=1):
    r_options = {name.replace("_", "."): value for name, value in options.items()}
    expected = r(RANDOM_FOREST_SCRIPT, x=x, y=y, mtry=mtry, options=r_options, seed=seed)
    predictor_table, stream = read_predictors(x), select_stream(seed)
    rows, arguments = np.arange(len(y)), RF.arguments | options
    fit = RF.fit(
        FitContext(predictor_table, read_outcome(y), None, rows, arguments), {"mtry": mtry}, stream
    )
    code_offset = int(fit.type == "classification")
    trees = [fit.getTree(k).add([1, 1, 1, 0, 0, code_offset]) for k in range(fit.ntree)]
    assert_matches_r("rf", "trees", np.vstack(trees), np.vstack(expected["trees"]), 0)
    assert_matches_r("rf", "generator", stream.runif(1), expected["after"], 0)
    errors = fit.err_rate if code_offset else np.column_stack([fit.mse, fit.rsq])
    assert_matches_r("rf", "out-of-bag errors", *normalize_by_expected(errors, expected["errors"]))
    assert_matches_r("rf", "out-of-bag predictions", fit.predicted, expected["predicted"], 0)
    assert_matches_r("rf", "out-of-bag counts", fit.oob_times, expected["times"], 0)
    for name in ("votes", "confusion", "importance", "importanceSD", "localImportance"):
        assert (getattr(fit, name) is None) == (expected[name] is None)
        if expected[name] is not None:
            assert_matches_r("rf", name, *normalize_by_expected(getattr(fit, name), expected[name]))
    for name in ("proximity", "inbag"):
        assert (getattr(fit, name) is None) == (expected[name] is None)
        if expected[name] is not None:
            assert_matches_r("rf", name, getattr(fit, name), expected[name], 0)
    for prediction_name in (
        "first",
        "second",
    ):  # the second continues the first's tie-breaking draws
        assert_matches_r(
            "rf",
            "predictions",
            RF.predict(fit, predictor_table, {}, stream) + code_offset,
            expected[prediction_name],
            0,
        )
    assert str(fit).split("\n")[3:] == list(expected["printout"])


def load_forest_data(name):
    x, y = load_xy(name)
    x = x.drop(columns="zip", errors="ignore")
    return x, y.cat.remove_unused_categories() if y.dtype == "category" else y


FORESTS = {
    "iris": (2, {"ntree": 8, "localImp": True, "keep_inbag": True, "norm_votes": False}),
    "Sonar": (30, {"ntree": 4, "importance": True, "classwt": [1, 7], "cutoff": [0.3, 0.5]}),
    "Sonar:strata": (2, {"ntree": 4, "strata": np.arange(208) % 3, "sampsize": [9, 50, 30]}),
    "GermanCredit": (40, {"ntree": 2, "replace": False}),
    "HouseVotes84": (8, {"ntree": 4, "maxnodes": 7}),
    "Vowel": (4, {"ntree": 2, "sampsize": 300}),
    "Soybean": (12, {"ntree": 2, "importance": True}),
    "mtcars": (10, {"ntree": 20, "localImp": True, "nPerm": 3, "proximity": True, "nodesize": 1}),
    "esoph": (2, {"ntree": 12, "nodesize": 1}),
    "Servo": (2, {"ntree": 8, "importance": True, "nodesize": 2}),
    "Sacramento": (3, {"ntree": 1}),
    "BloodBrain": (100, {"ntree": 3}),
}


@pytest.mark.parametrize("name", FORESTS)
def test_forest_matches_r(name, r, assert_matches_r):
    assert_forest_matches_r(
        *load_forest_data(name.partition(":")[0]), *FORESTS[name], r, assert_matches_r
    )


def test_two_class_split_of_many_levels_matches_r(r, assert_matches_r):
    x, price = load_forest_data("Sacramento")
    y = pd.Series(pd.Categorical(np.where(price > price.median(), "dear", "cheap")))
    assert_forest_matches_r(x.head(300), y.head(300), 3, {"ntree": 3}, r, assert_matches_r)


@pytest.mark.parametrize("mtry", [1, 3])
def test_stale_threshold_on_equal_outcomes_matches_r(mtry, r, assert_matches_r):
    set_seed(mtry)
    x = pd.DataFrame(np.floor(runif(360, 0, 9)).reshape(-1, 3) * [1, 10, -1]).add_prefix("x")
    y = pd.Series(np.where(x["x0"] > 4, 0.1, 0.7))
    assert_forest_matches_r(x, y, mtry, {"ntree": 6}, r, assert_matches_r)


@pytest.mark.parametrize("name", ["Sonar", "iris", "mtcars"])
def test_importance_predictors_and_printout_match_caret(name, r, assert_matches_r):
    x, y = load_forest_data(name)
    expected = r(
        """grow <- function(...) {
          set.seed(1)
          train(x, y, "rf", trControl = trainControl("none"), ...)
        }
        plain <- grow(ntree = 3)
        fit <- grow(ntree = 20, importance = TRUE, nodesize = 2)
        score <- function(...) unname(as.matrix(varImp(...)$importance))
        list(
          score(plain), score(fit), score(fit, scale = FALSE), score(fit, type = 1),
          score(fit, type = 2), predictors(plain), capture.output(print(fit$finalModel))
        )""",
        x=x,
        y=y,
    )
    plain = train(x, y, "rf", trControl=trainControl("none"), ntree=3, seed=1)
    options = {"ntree": 20, "importance": True, "nodesize": 2}
    fit = train(x, y, "rf", trControl=trainControl("none"), seed=1, **options)
    actual_importances = [varImp(plain), varImp(fit), varImp(fit, scale=False)]
    actual_importances += [varImp(fit, type=1), varImp(fit, type=2)]
    for scores, expected_scores in zip(actual_importances, expected, strict=False):
        assert_matches_r("rf", "varImp", scores.importance.to_numpy(), expected_scores)
    assert predictors(plain) == list(expected[5])
    printed, expected_lines = str(fit.finalModel).split("\n"), list(expected[6])
    assert printed[3:] == expected_lines[3:]
    assert printed[2] == expected_lines[2].replace("..1", "20").replace("..2", "TRUE").replace(
        "..3", "2"
    )


@pytest.mark.parametrize("name", ["iris", "mtcars"])
def test_trace_matches_r(name, r, capsys):
    x, y = load_forest_data(name)
    expected = r(
        """set.seed(1)
        capture.output(fit <- train(
          x, y, "rf", trControl = trainControl("none"), ntree = 25, do.trace = 10
        ))""",
        x=x,
        y=y,
    )
    train(x, y, "rf", trControl=trainControl("none"), ntree=25, do_trace=10, seed=1)
    assert capsys.readouterr().out.splitlines() == list(expected)


def test_default_grids_match_r(r):
    shapes = [(p, n) for p in (1, 2, 3, 7, 60, 499, 500, 729, 2000, 4096) for n in (1, 2, 3, 5, 12)]
    code = "lapply(shapes, function(shape) var_seq(shape[1], classes, shape[2]))"
    for y in (Outcome(np.zeros(1)), read_outcome(["a"])):
        answers = r(code, shapes=[list(shape) for shape in shapes], classes=bool(y.levels))
        for (p, n), expected in zip(shapes, answers, strict=True):
            grid = build_mtry_grid(Predictors(np.zeros((1, p)), (*range(p),)), y, n, "grid", None)
            assert [candidate["mtry"] for candidate in grid] == expected.tolist()


def test_quicksort_tie_order_matches_r(r):
    lists = [
        np.floor(runif(size, 0, value_count))
        for size in range(2, 150, 7)
        for value_count in (2, 6, 40)
    ]
    code = 'lapply(lists, function(v) sort.int(v, method = "quick", index.return = TRUE)$ix - 1)'
    for values, expected in zip(lists, r(code, lists=lists), strict=True):
        for highest in (np.inf, *np.unique(values)):
            order, sorted_count = (
                argsort_quicksort(values, highest),
                np.count_nonzero(values <= highest),
            )
            assert order[:sorted_count].tolist() == expected[:sorted_count].tolist()


def make_random_column(column_type, n, rng):
    if column_type in ("few levels", "many levels", "ordered"):
        count = rng.integers(11, 54) if column_type == "many levels" else rng.integers(2, 11)
        labels = [f"l{i}" for i in range(count)]
        return pd.Categorical.from_codes(
            rng.integers(count, size=n), labels, column_type == "ordered"
        )
    return {
        "continuous": rng.normal(size=n),
        "tied": rng.integers(-3, 6, n) / 10,
        "binary": (rng.random(n) < 0.3).astype(float),
        "sparse": rng.exponential(size=n) * (rng.random(n) < 0.2),
        "constant": np.ones(n),
    }[column_type]


COLUMN_TYPES = [
    "continuous",
    "tied",
    "binary",
    "sparse",
    "constant",
    "few levels",
    "many levels",
    "ordered",
]
OPTIONS = {
    "replace": st.booleans(),
    "nodesize": st.integers(1, 8),
    "maxnodes": st.integers(2, 30),
    "importance": st.booleans(),
    "sampsize": st.integers(15, 20),
}


@pytest.mark.live
@settings(max_examples=40)
@given(
    n=st.integers(20, 200),
    column_types=st.lists(st.sampled_from(COLUMN_TYPES), max_size=24),
    classes=st.sampled_from([0, 0, 2, 2, 3, 9]),
    options=st.fixed_dictionaries({"ntree": st.integers(1, 4)}, optional=OPTIONS),
    seed=st.integers(1, 10**6),
)
def test_forest_on_random_data_matches_r(
    n, column_types, classes, options, seed, r, assert_matches_r
):
    rng = np.random.default_rng(seed)
    columns = [
        make_random_column(column_type, n, rng) for column_type in ("continuous", *column_types)
    ]
    x = pd.DataFrame(dict(enumerate(columns))).add_prefix("x")
    y = x["x0"] + rng.normal(size=n)
    y = pd.qcut(y, classes, list("abcdefghi"[:classes])) if classes else y.round(seed % 3)
    assume(y.nunique() > 1)
    assert_forest_matches_r(
        x, y, int(rng.integers(1, len(columns) + 1)), options, r, assert_matches_r, seed
    )


def import_r_forest(name, change=""):
    x, y = load_forest_data(name)
    code = f"""set.seed(1)
        fit <- randomForest::randomForest(x, y, ntree = 9, importance = TRUE, keep.inbag = TRUE)
        {change}
        fit"""
    columns = read_predictors(x)
    arguments = columns.names, columns.factors, read_outcome(y).levels, {}
    return convert_final_model(run_r(code, x=x, y=y), *arguments)


@pytest.mark.live
@pytest.mark.parametrize("name", ["iris", "Soybean", "Servo", "esoph"])
def test_imported_forest_equals_fitted_forest(name, assert_matches_r):
    x, y = load_forest_data(name)
    saved = import_r_forest(name)
    options = RF.arguments | {"ntree": 9, "importance": True, "keep_inbag": True}
    training = FitContext(read_predictors(x), read_outcome(y), options=options)
    grown = RF.fit(training, {"mtry": saved.mtry}, select_stream(1))
    assert_matches_r(
        "rf",
        "saved: predictions",
        saved.average_tree_predictions(training.x),
        grown.average_tree_predictions(training.x),
        0,
    )
    assert_matches_r("rf", "saved: importance", RF.varImp(saved), RF.varImp(grown))
    assert saved.getTree(8).equals(grown.getTree(8))
    assert np.array_equal(saved.inbag, grown.inbag)
    assert np.array_equal(saved.oob_votes, grown.oob_votes)
    assert str(saved).split("\n")[3:] == str(grown).split("\n")[3:]


@pytest.mark.live
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("iris", "fit$forest$treemap[1, , 1] <- 1:2"),
        ("iris", "fit$forest$treemap[1, , 1] <- 500:501"),
        ("iris", "fit$forest$bestvar[1, 1] <- 5L"),
        ("iris", "fit$forest$nodepred[] <- 4L"),
        ("iris", "fit$forest$ndbigtree[2] <- 1000L"),
        ("iris", "fit$forest$ncat[1] <- 3"),
        ("Servo", "fit$forest$leftDaughter[1, 1] <- NA"),
        ("Servo", "fit$forest$xbestsplit <- 1"),
        ("Servo", "fit$mse <- NULL"),
    ],
)
def test_importing_a_damaged_forest_raises(name, change):
    with pytest.raises(ValueError, match="damaged"):
        import_r_forest(name, change)


def make_two_class_outcome(*sizes):
    return pd.Series(np.repeat(["a", "b"], sizes), dtype="category")


@pytest.mark.parametrize(
    ("y", "arguments"),
    [
        (make_two_class_outcome(7, 18), {}),  # R's class weights differ from 1 in the last bit
        (make_two_class_outcome(15, 7), {}),
        (make_two_class_outcome(150, 140), {"classwt": np.array([1e9, 1])}),
        (pd.Series(np.arange(60) % 7 / 1.0), {}),
    ],
    ids=["7 and 18", "15 and 7", "extreme weights", "integer outcomes"],
)
def test_impurity_importance_matches_r_bit_for_bit(y, arguments, r, assert_matches_r):
    set_seed(1)
    x = pd.DataFrame(runif(len(y) * 40).reshape(-1, 40).round(2)).add_prefix("x")
    code = """set.seed(2)
        fit <- do.call(train, c(list(x, y, "rf", ntree = 20, tuneGrid = data.frame(mtry = 6),
            trControl = trainControl("none")), dots))
        unname(fit$finalModel$importance[, 1])"""
    no_resampling = trainControl("none")
    fit = train(
        x, y, "rf", ntree=20, tuneGrid={"mtry": 6}, trControl=no_resampling, seed=2, **arguments
    )
    assert_matches_r(
        "rf", "importance", fit.finalModel.impurity_importance, r(code, x=x, y=y, dots=arguments), 0
    )
