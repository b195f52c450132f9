"""Every supported input type gives the same result, and invalid input raises a clear error."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

import caretpy
from caretpy import (
    confusionMatrix,
    createFolds,
    createResample,
    emulate,
    expand_grid,
    groupKFold,
    predict,
    thresholder,
    train,
    trainControl,
    twoClassSummary,
    varImp,
)
from caretpy.rcompat.emulation import Emulation, current_emulation
from caretpy.rcompat.factors import sort_levels
from tests.support.cases import load_xy

X, Y = load_xy("iris")
MIXED = X.assign(
    count=np.arange(150) % 5,
    flag=(np.arange(150) % 3 == 0).astype(float),
    colour=pd.Categorical(
        np.array(["blue", "Green", "red"])[np.arange(150) % 3], ["blue", "Green", "red"]
    ),
    Species=Y,
)


def fit_model(*data, method="pls", **arguments):
    return train(
        *data, method=method, **{"trControl": trainControl("cv", 3), "seed": 1, **arguments}
    )


def convert_factors_to_text(frame):
    return frame.astype({"colour": str, "Species": str})


FRAMES = {
    "nullable": lambda f: f.convert_dtypes(),
    "arrow": lambda f: convert_factors_to_text(f).convert_dtypes(dtype_backend="pyarrow"),
    "booleans": lambda f: f.astype({"flag": bool}),
    "nullable booleans": lambda f: f.astype({"flag": "boolean"}),
    "objects": lambda f: f.astype(object),
    "text": convert_factors_to_text,
    "unused categories": lambda f: f.assign(
        colour=f.colour.cat.set_categories(["black", "blue", "Green", "red"]),
        Species=f.Species.cat.add_categories("none"),
    ),
    "repeated index": lambda f: f.set_axis(["row"] * len(f)),
    "two-level index": lambda f: f.set_index([f.index // 10, f.index % 10]),
    "polars": lambda f: pl.from_pandas(convert_factors_to_text(f)),
    "polars categoricals": lambda f: pl.from_pandas(convert_factors_to_text(f)).cast(
        {"colour": pl.Categorical}
    ),
    "dict of lists": lambda f: f.to_dict("list"),
}


@pytest.mark.parametrize("form", FRAMES)
def test_a_frame_in_any_form_gives_the_same_fit(form):
    frame, reference = FRAMES[form](MIXED), fit_model("Species ~ .", MIXED)
    x = (
        {k: v for k, v in frame.items() if k != "Species"}
        if isinstance(frame, dict)
        else frame[list(MIXED)[:-1]]
    )
    for other in (fit_model("Species ~ .", frame), fit_model(x, frame["Species"])):
        assert_frame_equal(other.results, reference.results)
        assert other.predict(frame).tolist() == reference.predict(MIXED).tolist()


@pytest.mark.parametrize(
    "convert", [np.asarray, np.asfortranarray, lambda v: np.asarray(v).tolist()]
)
def test_arrays_and_lists(convert):
    other, reference = (
        fit_model(convert(X), convert(Y), method="knn"),
        fit_model(X, Y, method="knn"),
    )
    assert_frame_equal(other.results, reference.results)
    assert other.coefnames == ["V1", "V2", "V3", "V4"]
    assert reference.predict(convert(X)).tolist() == other.predict(convert(X)).tolist()


def test_a_boolean_outcome_is_classified():
    assert fit_model(X, Y == "setosa").predict(X.head(1)).tolist() == [True]


def test_unused_levels_are_reported_and_kept_on_request():
    frame = FRAMES["unused categories"](MIXED)
    assert "Unused categories" in str(fit_model("Species ~ .", frame))
    with emulate(caret="7.0-1"):
        assert "colourblue" in fit_model("Species ~ .", frame).coefnames


def test_a_few_numbers_in_text_are_classes():
    codes = Y.cat.codes.astype(str)
    for other in (fit_model(X, codes.tolist()), fit_model("y ~ .", X.assign(y=codes))):
        assert other.levels == ["0", "1", "2"]
        assert_frame_equal(other.results, fit_model(X, Y).results)
    assert confusionMatrix(other.predict(X).tolist(), codes).table.shape == (3, 3)


@pytest.mark.parametrize(
    "labels", [["pred", "obs"], ["ncomp", "rowIndex"], ["Resample", "weights"]]
)
def test_a_class_may_be_named_like_a_column_of_predictions(labels):
    def summary(data, lev, model):
        return twoClassSummary(data, lev, model)

    def fit_with_labels(labels):
        y = pd.Categorical.from_codes(np.arange(100) // 50, labels)
        settings = {"classProbs": True, "savePredictions": True, "summaryFunction": summary}
        return fit_model(X[50:], y, metric="ROC", trControl=trainControl(index=index, **settings))

    index = [np.arange(0, 100, 2), np.arange(1, 100, 2)]
    colliding, reference = fit_with_labels(labels), fit_with_labels(["a", "b"])
    assert_frame_equal(colliding.results, reference.results)
    assert_frame_equal(thresholder(colliding, [0.5]), thresholder(reference, [0.5]))
    assert colliding.pred[f"{labels[0]}.prob"].equals(reference.pred["a"])
    assert list(colliding.predict(X, type="prob")) == labels


def test_a_predictor_may_be_named_like_the_outcome_of_the_training_data():
    x = X.rename(columns={"Petal.Width": ".outcome"})
    for other in (fit_model(x, Y, method="knn"), fit_model("y ~ .", x.assign(y=Y), method="knn")):
        assert other.trainingData[".outcome"].equals(x[".outcome"])
        assert list(varImp(other).importance.index) == list(x)


def test_one_row_of_new_data_in_any_form():
    for model in (fit_model("Species ~ .", MIXED), fit_model(MIXED.iloc[:, :-1], Y)):
        expected = model.predict(MIXED.iloc[[60]], type="prob")
        assert_frame_equal(predict(model, MIXED.iloc[60], "prob"), expected)
        assert_frame_equal(model.predict(MIXED.iloc[60].to_dict(), "prob").set_axis([60]), expected)


def test_na_action_omit_drops_incomplete_new_rows():
    model, new = fit_model(X, Y), replace_cell("Petal.Width", 1, np.nan).head(3)
    assert model.predict(new, na_action="na.pass").isna().tolist() == [False, True, False]
    assert model.predict(new, na_action="omit").index.tolist() == [0, 2]


def test_grids_and_seeds_in_other_forms():
    assert fit_model(X, Y, tuneGrid=pd.Series({"ncomp": 2.0})).bestTune == {"ncomp": 2}
    assert fit_model(X, Y, tuneGrid={"ncomp": np.array(2)}).bestTune == {"ncomp": 2}
    assert expand_grid(depth=[1, None])["depth"].tolist() == [1, None]
    dose = pd.Categorical(["low", "high"], ["low", "high"], ordered=True)
    assert expand_grid(dose=dose, x=[1, 2])["dose"].dtype == dose.dtype
    assert trainControl(seeds={"Fold1": [1, 2], "final": 3}).seeds == [[1, 2], [3]]


def replace_cell(column, row, value):
    x = X.astype({column: object}) if isinstance(value, str) else X.copy()
    x.loc[row, column] = value
    return x


ONE_BASED = {name: rows + 1 for name, rows in {"a": np.arange(75, 150), "b": np.arange(75)}.items()}
INVALID_CALLS = {
    "150 rows but `y` has 149": lambda: fit_model(X, Y[1:]),
    "index": lambda: fit_model(X, Y.sample(frac=1, random_state=0)),
    "'Petal.Width' have missing values": lambda: fit_model(
        replace_cell("Petal.Width", 3, np.nan), Y
    ),
    "'Petal.Width' have infinite": lambda: fit_model(replace_cell("Petal.Width", 3, np.inf), Y),
    "missing or infinite values, at rows 3": lambda: fit_model(X, Y.mask(Y.index == 3)),
    "only one class": lambda: fit_model(X[:50], Y[:50]),
    "'Sepal.Width' holds numbers stored as text.*'n.d.'": lambda: fit_model(
        replace_cell("Sepal.Width", 0, "n.d."), Y
    ),
    "`y` holds numbers stored as text": lambda: fit_model(X, X["Sepal.Width"].astype(str)),
    "'day' holds dates": lambda: fit_model(X.assign(day=pd.Timestamp("2020-01-01")), Y),
    "'when' holds dates": lambda: fit_model(X.assign(when=datetime.date(2020, 1, 1)), Y),
    "repeats the column names": lambda: fit_model(X.set_axis(list("aabc"), axis=1), Y),
    "Did you mean 'svmRadial'": lambda: fit_model(X, Y, method="svmradial"),
    "one of caret's, but caretpy lacks it.*'glmnet'": lambda: fit_model(X, Y, method="glmnet_h2o"),
    "Did you mean 'preProcess'": lambda: fit_model(X, Y, preprocess="center"),
    "Did you mean 'classProbs'": lambda: trainControl(classprobs=True),
    "tunes 'k', so give it in the grid": lambda: fit_model(X, Y, method="knn", k=3),
    "`k` must be an integer": lambda: fit_model(X, Y, method="knn", tuneGrid={"k": 2.5}),
    "`ncomp` must be at least 1": lambda: fit_model(X, Y, tuneGrid={"ncomp": [0, 1]}),
    "`index` holds the row 150.*Subtract 1": lambda: fit_model(
        X, Y, trControl=trainControl(index=ONE_BASED)
    ),
    "`seeds` must be a list of length 4": lambda: fit_model(
        X, Y, trControl=trainControl("cv", 3, seeds=[[1]])
    ),
    "fits one candidate": lambda: fit_model(X, Y, trControl=trainControl("none"), tuneLength=2),
    "does not apply to classification": lambda: fit_model(X, Y, metric="RMSE"),
    "Did you mean 'Accuracy'": lambda: fit_model(X, Y, metric="accuracy"),
    "classProbs=True": lambda: fit_model(X, Y, metric="ROC"),
    "no out-of-bag": lambda: fit_model(X, Y, trControl=trainControl("oob")),
    "must come from trainControl": lambda: fit_model(X, Y, trControl={"method": "cv"}),
    "lacks the columns 'Petal.Width'": lambda: fit_model(X, Y).predict(X.iloc[:, :3]),
    "'colour' has levels.*'pink'": lambda: fit_model("Species ~ .", MIXED).predict(
        MIXED.assign(colour="pink")
    ),
    "'day' holds dates stored as text": lambda: fit_model(X.assign(day="2020-01-31"), Y),
    "`y` holds numbers stored as text.*'n.d.'": lambda: fit_model(X, ["1", "2", "n.d."] * 50),
    "write `.rows.`": lambda: trainControl(index=createResample(Y, 3, list=False)),
    "not pairs of arrays": lambda: trainControl(index=[(np.arange(100), np.arange(100, 150))]),
    "`indexFinal` holds no rows": lambda: trainControl(indexFinal=[]),
    "'AllData'": lambda: fit_model(
        X, Y, trControl=trainControl("boot632", index={"AllData": [0, 60]})
    ),
    "Lower `number`": lambda: fit_model(X, Y, trControl=trainControl(number=10**9)),
    "or `repeats`": lambda: fit_model(X, Y, trControl=trainControl("repeatedcv", repeats=10**9)),
    "`times` must be at most": lambda: createResample(Y, 10**9),
    "`tuneLength` must be at most": lambda: fit_model(X, Y, tuneLength=10**12),
    "too large for svmPoly": lambda: fit_model(X, Y, method="svmPoly", tuneLength=10**6),
    "270,000 rows": lambda: fit_model(X, Y, method="svmPoly", tuneLength=300),
    "`metric` must be one name": lambda: fit_model(X, Y, metric=["Accuracy"]),
    "must take .x, metric, maximize.": lambda: fit_model(
        X, Y, trControl=trainControl(selectionFunction=lambda x: 0)
    ),
    "'ncomp', a parameter's name": lambda: fit_model(
        X, Y, trControl=trainControl(summaryFunction=lambda *_: {"ncomp": 1})
    ),
    "one number each": lambda: fit_model(
        X, Y, trControl=trainControl(summaryFunction=lambda *_: {"both": np.ones(2)})
    ),
    "not trained on: 'red'": lambda: fit_model(
        MIXED.iloc[:, :-1], Y, subset=MIXED["colour"] != "red"
    ).predict(MIXED),
    "Did you mean 'type'": lambda: fit_model(X, Y).predict(X, typ="prob"),
    "one value for each row": lambda: createResample(10),
    "at least 2 groups": lambda: groupKFold(["a"] * 5),
    "at least 2 values": lambda: createFolds([1]),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_invalid_input_raises(message):
    with pytest.raises((TypeError, ValueError), match=message):
        INVALID_CALLS[message]()


@pytest.mark.parametrize(
    "call",
    [
        caretpy.downSample,
        lambda x, y: caretpy.preProcess(x, "conditionalX", outcome=y),
        lambda x, y: caretpy.BoxCoxTrans(np.arange(1.0, len(y) + 1), x),
    ],
)
def test_a_shuffled_frame_pairs_with_an_array_by_position(call):
    iris = caretpy.data("iris").sample(frac=1, random_state=1)
    x, y = iris.iloc[:, :4], iris["Species"].to_numpy()
    results = []
    for table in (x, x.reset_index(drop=True)):
        caretpy.set_seed(1)
        results.append(str(call(table, y)))
    assert results[0] == results[1]


def test_a_reordered_table_of_counts_is_read_by_its_labels():
    counts = pd.DataFrame([[8, 1], [2, 9]])
    for table in (
        counts,
        counts.loc[[1, 0]],
        counts[[1, 0]].set_axis([0, 1]),
        counts.set_axis([True, False], axis=1),
    ):
        assert caretpy.confusionMatrix(table).overall["Accuracy"] == 0.85
    with pytest.raises(ValueError, match="Say which"):
        caretpy.confusionMatrix(counts[[1, 0]])


def test_splitting_classes_with_the_same_text_raises():
    with pytest.raises(ValueError, match="have the same text"):
        caretpy.createFolds(pd.Categorical([0.3, 0.1 + 0.2, 0.5] * 10), 3)


def test_the_locale_nests_and_does_not_reproduce_bugs():
    with emulate(locale="C"):
        assert not current_emulation.get().reproduces_caret_bugs
        with emulate(r="3.5.3"):
            assert current_emulation.get() == Emulation(r="3.5.3", locale="C")
        with emulate(locale="en_US"):
            assert sort_levels(["Yes", "no"]) == ["no", "Yes"]
        assert sort_levels(["no", "Yes"]) == ["Yes", "no"]
    with (
        pytest.raises(ValueError, match=r"`locale` must be .* not 'sv_SE'"),
        emulate(locale="sv_SE"),
    ):
        pass
