"""Arrow, polars and Parquet categoricals give the same levels in the library and the command."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from caretpy import load, train, trainControl
from caretpy.inputs.frames import read_outcome, read_predictors
from caretpy.rcompat.factors import Levels

LABELS = ["yes", "Maybe", "no"] * 8
ORDER, SORTED = ("no", "yes", "Maybe"), ("Maybe", "no", "yes")


def build_table(labels, categories=None, ordered=False):
    return pa.table(pd.DataFrame({"g": pd.Categorical(labels, categories, ordered)}))


def build_polars_frame(dtype):
    return pl.DataFrame({"g": pl.Series(LABELS, dtype=dtype)})


def convert_to_arrow_dtypes(table):
    return table.to_pandas(types_mapper=pd.ArrowDtype)


CONTAINERS = {
    "table": lambda table: (table, table["g"]),
    "batch": lambda table: (table.to_batches()[0], table["g"].chunk(0)),
    "chunks": lambda table: (chunked := pa.concat_tables([table[:1], table[1:]]), chunked["g"]),
    "ArrowDtype": lambda table: (frame := convert_to_arrow_dtypes(table), frame["g"]),
    "extension array": lambda table: ({"g": (a := convert_to_arrow_dtypes(table)["g"].array)}, a),
    "dict": lambda table: ({"g": table["g"]}, table),
}


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("container", CONTAINERS)
def test_arrow_dictionaries_keep_levels_and_orderedness(container, ordered):
    x, y = CONTAINERS[container](build_table(LABELS, ORDER, ordered))
    assert read_predictors(x).factors == {0: Levels(ORDER, ordered)}
    assert read_outcome(y).levels == Levels(ORDER, ordered)
    fit = train(x, y, "rpart", tuneGrid={"cp": 0}, trControl=trainControl("none"), minsplit=2)
    assert fit.predict(x).tolist() == LABELS


def test_conversion_keeps_the_index_and_does_not_modify_the_input():
    frame = convert_to_arrow_dtypes(build_table(LABELS, ORDER)).set_axis([7] * len(LABELS))
    fit = train(frame, frame["g"], "null", trControl=trainControl("none"))
    assert fit.predict(frame).index.equals(frame.index)
    assert isinstance(frame["g"].dtype, pd.ArrowDtype)


def test_nulls_and_duplicates_in_a_dictionary_are_not_levels():
    outcome = read_outcome(pa.DictionaryArray.from_arrays([0, 1, 2, 3], ["b", None, "a", "b"]))
    assert (outcome.levels.labels, outcome.values.tolist()) == (("b", "a"), [0, -1, 1, 0])


SOURCES = {
    "unordered": (build_table(LABELS, ORDER), Levels(ORDER)),
    "ordered": (build_table(LABELS, ORDER, True), Levels(ORDER, True)),
    "integers": (build_table([10, 2, 1] * 8), Levels((1, 2, 10))),
    "ordered floats": (build_table([1.5, 0.5] * 12, ordered=True), Levels((0.5, 1.5), True)),
    "booleans": (build_table([True, False] * 12), Levels((False, True))),
    "string_view": (pa.table({"g": pa.array(LABELS, pa.string_view())}), Levels(SORTED)),
    "polars Enum": (build_polars_frame(pl.Enum(ORDER)), Levels(ORDER)),
    "polars Categorical": (build_polars_frame(pl.Categorical), Levels(SORTED)),
}


@pytest.mark.parametrize("source", SOURCES)
def test_parquet_gives_the_same_levels_in_the_library_and_the_command(run, source):
    table, expected = SOURCES[source]
    if isinstance(table, pl.DataFrame):
        table = table.with_columns(y="g")
        table.write_parquet("t.parquet", row_group_size=2)
    else:
        table = table.append_column("y", table["g"])
        parquet.write_table(table, "t.parquet", row_group_size=2)
    assert read_outcome(table["g"]).levels == expected
    for data in (table, parquet.read_table("t.parquet")):
        assert read_predictors(data).factors[0] == expected
    assert run("train t.parquet --outcome y --method null --resampling none --save fit.zip")[0] == 0
    assert load("fit.zip").trainingData.dtypes.tolist() == [expected.dtype] * 2
    assert load("fit.zip").levels == list(expected.labels)
    assert run("predict fit.zip t.parquet")[::2] == (0, [])
