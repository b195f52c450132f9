"""`SMOTE`, `ROSE` and their use in `trainControl`, against themis, ROSE and caret."""

import numpy as np
import pandas as pd
import pytest

import caretpy as cp
from tests.support.cases import Case, load_xy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
needs_themis = pytest.mark.r_packages("themis")


def load_frame(name):
    x, y = load_xy(name, complete=False)
    return x.assign(y=y)


def make_integer_frame(row_count, column_count, high):
    """Return small integers, so that many distinct rows are equidistant and some are equal."""
    generator = np.random.default_rng(1)
    x = pd.DataFrame(generator.integers(high, size=(row_count, column_count))).add_prefix("x")
    return x.assign(y=pd.Categorical(np.where(np.arange(row_count) % 3, "a", "b")))


SMOTE_CASES = {
    "iris": (lambda: load_frame("iris").iloc[20:130], {}),
    "Glass": (lambda: load_frame("Glass"), {"k": 3, "over_ratio": 0.7}),
    "Sonar": (lambda: load_frame("Sonar").iloc[70:, [*range(20), -1]], {"over_ratio": 1.01}),
    "one column": (lambda: make_integer_frame(60, 1, 12), {}),
    "narrow ties": (lambda: make_integer_frame(300, 3, 5), {"over_ratio": 1.5}),
    "wide ties": (lambda: make_integer_frame(300, 9, 2), {"over_ratio": 1.5}),
}


@needs_themis
@pytest.mark.parametrize("name", SMOTE_CASES)
def test_smote_matches_themis(name, r, assert_matches_r):
    load, options = SMOTE_CASES[name]
    frame = load().reset_index(drop=True)
    expected = r(
        """set.seed(3)
        list(data = do.call(themis::smote, c(list(frame, "y"), options)), after = runif(1))""",
        frame=frame,
        options=options,
    )
    cp.set_seed(3)
    actual = cp.SMOTE(frame, "y", **options)
    assert_matches_r("SMOTE", "rows", actual, expected["data"], 0)
    assert_matches_r("SMOTE", "generator", cp.runif(1), expected["after"], 0)


ROSE_CASES = {
    "numbers": ("Sonar", "y ~ V9 + V2 + V30", {}),
    "one number": ("Sonar", "y ~ V9", {"N": 77, "p": 0.8, "hmult_majo": 0.25, "hmult_mino": 0}),
    "factors and missing values": ("HouseVotes84", "y ~ .", {"p": 0.3}),
    "mixed": ("mixed", "y ~ .", {"seed": 9}),
}


@pytest.mark.parametrize("name", ROSE_CASES)
def test_rose_matches_r(name, r, assert_matches_r):
    table, formula, options = ROSE_CASES[name]
    if table == "mixed":
        cars = cp.data("mtcars")
        frame = cars[["am", "wt", "cyl", "hp"]].astype({"cyl": "category"})
        frame = frame.rename(columns={"am": "y"}).assign(y=1 - cars["am"])
    else:
        frame = load_frame(table)
    expected = r(
        """set.seed(3)
        data <- do.call(ROSE::ROSE, c(list(as.formula(formula), frame), options))$data
        list(data = data, levels = c(levels(data$y), "end"), after = runif(1))""",
        frame=frame,
        formula=formula,
        options={key.replace("_", "."): value for key, value in options.items()},
    )
    cp.set_seed(3)
    actual = cp.ROSE(formula, frame, **options).data
    assert_matches_r("ROSE", "rows", actual, expected["data"], 0)
    assert_matches_r("ROSE", "generator", cp.runif(1), expected["after"], 0)
    if table != "mixed":
        assert [*actual["y"].cat.categories, "end"] == list(expected["levels"])


def keep_minority_first(frame):
    """Keep a third of Sonar's first class, so that ROSE reverses the levels."""
    is_kept = (frame["Class"] == "R") | (np.arange(len(frame)) % 3 == 0)
    return frame.loc[is_kept, ["V4", "V11", "V12", "V21", "V36", "V45", "Class"]]


def keep_majority_first(frame):
    frame = keep_minority_first(frame)
    return frame.assign(Class=frame["Class"].cat.reorder_categories(["R", "M"]))


def insert_missing_values(frame):
    frame = keep_majority_first(frame)
    return frame.assign(V4=frame["V4"].mask(np.arange(len(frame)) % 9 == 0))


def add_factor(frame):
    frame = keep_minority_first(frame)
    return frame.assign(
        V4=pd.qcut(frame["V4"], 3, labels=["low", "middle", "high"]).astype(str).astype("category")
    )


def build_case(sampler, tag, method, prepare=keep_minority_first, first=True, **arguments):
    sampling = sampler if first else {"name": sampler, "first": False}
    control = {
        "number": 3,
        "sampling": sampling,
        "classProbs": True,
        **arguments.pop("control", {}),
    }
    return Case(f"Sonar:{tag}", method, prepare=prepare, control=control, tuneLength=2, **arguments)


def list_common_cases(sampler):
    imputed = {"prepare": insert_missing_values, "preProcess": "medianImpute"}
    return [
        build_case(sampler, "plain", "knn"),
        build_case(sampler, "boot", "rpart", control={"method": "boot"}),
        build_case(sampler, "first", "glm", keep_majority_first, preProcess=["center", "scale"]),
        build_case(sampler, "last", "lda", first=False, preProcess="pca"),
        build_case(sampler, "imputed", "rpart", first=False, **imputed),
        build_case(sampler, "formula", "lda", add_factor, formula=True),
    ]


ROSE_TRAIN_CASES = [
    *list_common_cases("rose"),
    build_case("rose", "incomplete", "lda", insert_missing_values, preProcess="medianImpute"),
    build_case("rose", "factor", "rf", add_factor, ntree=20),
    build_case("rose", "reversed", "svmRadial"),
    build_case("rose", "reversed", "gbm", verbose=False),
    build_case("rose", "weighted", "rpart", weighted=True, emulated=True),
    *(build_case("rose", "swapped", name, emulated=True) for name in ("glm", "glmnet", "pls")),
    build_case("rose", "swapped", "multinom", emulated=True, trace=False),
]


def format_case(case):
    return f"{case.method}-{case.name.partition(':')[2]}"


@pytest.mark.parametrize("case", ROSE_TRAIN_CASES, ids=format_case)
def test_train_with_rose_matches_caret(case, r, record_parity):
    case.check(False, r, record_parity)


@needs_themis
@pytest.mark.parametrize("case", list_common_cases("smote"), ids=format_case)
def test_train_with_smote_matches_caret(case, r, record_parity):
    case.check(False, r, record_parity)


@pytest.mark.live
@pytest.mark.parametrize("prepare", [keep_minority_first, keep_majority_first])
@pytest.mark.parametrize("method", ["rpart", "knn", "glm"])
def test_fit_from_r_predicts_the_classes_of_its_rose_sample(method, prepare, r, tmp_path):
    x, y = load_xy("Sonar")
    frame, path = prepare(x.join(y)), tmp_path / "fit.rds"
    expected = r(
        """fit <- train(Class ~ ., frame, method, tuneLength = 1,
          trControl = trainControl("none", sampling = "rose"))
        saveRDS(fit, path)
        predict(fit, frame, type = "prob")$M""",
        frame=frame,
        method=method,
        path=str(path),
    )
    fit = cp.readRDS(path)
    is_swapped = method == "glm" and prepare is keep_minority_first
    assert bool(fit.differences) == is_swapped
    assert fit.predict(frame, type="prob")["R" if is_swapped else "M"].tolist() == pytest.approx(
        expected
    )
