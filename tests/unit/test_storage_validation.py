"""Whatever `save` writes loads, and whatever `load` returns is safe to predict with."""

import datetime
import io
import json
import warnings
import zipfile
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PureWindowsPath
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from caretpy import data, load, save, train, trainControl
from caretpy.serialization.archive import write_archive
from caretpy.serialization.codec import Encoder
from caretpy.serialization.validation import validate_recursively
from tests.support.saved import FIXTURES, build_table, read_expected

IRIS = data("iris")
COLUMNS = {
    "sparse": pd.arrays.SparseArray([0.0, 1.5, 0.0], fill_value=0.0),
    "sparse booleans": pd.arrays.SparseArray([False, True, False]),
    "decimal": [Decimal("1.10"), None, Decimal("-3E+2")],
    "fraction": [Fraction(1, 3), Fraction(2), 1j],
    "uuid": [UUID(int=number) for number in range(3)],
    "path": [Path("a/b.png"), PureWindowsPath("C:/a"), Path("/")],
    "bytes": [b"", b"\xff", b"a"],
    "times": [datetime.time(1, 2), datetime.timedelta(days=1), pd.NaT],
    "daily": pd.date_range("2020-03-28", periods=3, tz="Europe/Paris", unit="s"),
    "fixed zone": pd.date_range("2020-01-01T00:00+05:30", periods=3, freq="MS"),
    "dateutil zone": pd.date_range("2020", periods=3, tz="dateutil/Asia/Tokyo"),
    "business days": pd.bdate_range("2020", periods=3, freq="C", holidays=["2020-01-02"]),
    "months": pd.date_range("2020-01-15", periods=3, freq=pd.DateOffset(months=1)),
    "durations": pd.timedelta_range("1h", periods=3, freq="90min"),
    "periods": pd.period_range("2020", periods=3, freq="Q"),
    "intervals": pd.cut([1, 5, 9], 2),
    "date intervals": pd.interval_range(pd.Timestamp("2020", tz="UTC"), periods=3),
    "nullable": pd.array([2**62 + 1, None, 1], "Int64"),
    "text": pd.array(["a", None, "é"], "string"),
    **{
        f"arrow {array.type}": pd.arrays.ArrowExtensionArray(array)
        for array in (
            pa.array(["b", None, "a"]),
            pa.array([Decimal("1.5"), None, Decimal(2)]),
            pa.array([1, 2, None], pa.timestamp("ms", "Asia/Tokyo")),
            pa.DictionaryArray.from_arrays([1, 0, 1], ["z", "a", "unused"], ordered=True),
        )
    },
}


@pytest.mark.parametrize("values", COLUMNS.values(), ids=COLUMNS)
def test_column_and_index_round_trip(values, tmp_path):
    frame = pd.DataFrame({"values": values, "number": 1.5}).set_axis(pd.Index(values, name="label"))
    write_archive([frame, list(frame.index)], tmp_path / "frame", Encoder())
    loaded, labels = load(tmp_path / "frame")
    assert_frame_equal(loaded, frame, check_exact=True)
    assert getattr(loaded.index, "freq", None) == getattr(frame.index, "freq", None)
    assert list(map(str, labels)) == list(map(str, frame.index))


@pytest.mark.parametrize(
    "frame",
    [
        IRIS.astype({"Petal.Width": pd.SparseDtype(float, 0.0)}),
        pa.Table.from_pandas(IRIS).to_pandas(types_mapper=pd.ArrowDtype),
        IRIS.assign(**{"Petal.Width": IRIS["Petal.Width"].astype(str).map(Decimal)}),
        IRIS.set_axis([UUID(int=number) for number in range(150)]),
        IRIS.set_axis(pd.date_range("2020", periods=150, tz="Europe/Paris")),
    ],
)
def test_fit_keeps_its_training_frame(frame, tmp_path):
    fit = train("Species ~ .", frame, "knn", trControl=trainControl("none"), seed=1)
    save(fit, tmp_path / "fit")
    loaded = load(tmp_path / "fit")
    assert_frame_equal(loaded.trainingData, fit.trainingData, check_exact=True)
    assert loaded.predict().equals(fit.predict())


def test_gbm_with_an_ordered_factor_is_valid(tmp_path):
    """Its splits on that factor are thresholds, so they have no table of levels."""
    table = build_table()
    x = table[["a"]].assign(f=table["f"].cat.as_ordered())
    fit = train(x, table["numeric"], "gbm", trControl=trainControl("none"), verbose=False, seed=1)
    save(fit, tmp_path / "fit")
    assert load(tmp_path / "fit").predict(x).equals(fit.predict(x))


def load_fixture(name):
    return load(FIXTURES / "0.1.2" / f"{name}.caretpy")


def test_fit_that_would_not_load_does_not_replace_a_file(tmp_path):
    fit = load_fixture("knn-regression")
    save(fit, tmp_path / "fit")
    before = (tmp_path / "fit").read_bytes()
    with pytest.raises(ValueError, match=r"Nothing was written.*`k` must be"):
        save(replace(fit, finalModel=replace(fit.finalModel, k=99)), tmp_path / "fit")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_cycle_in_a_tree_is_rejected():
    forest, tree, boosted = map(load_fixture, ["rf-regression", "rpart-regression", "gbm-factor"])
    validate_recursively([forest, tree, boosted])
    links = forest.finalModel.forest[0].node_links
    node_index = np.flatnonzero(links[:, 1])[1]
    links[node_index, 1] = node_index
    tree.finalModel.tree.nodes["right"][1] = 1
    boosted.finalModel.trees["first_child"][0, 1] = 1
    for fit in (forest, tree, boosted):
        with pytest.raises(ValueError, match="must precede its children"):
            validate_recursively(fit)


@pytest.mark.parametrize(
    ("model", "schema", "message"),
    [
        ("rf-classification", "rf-factor", "4 predictors, but would receive 3"),
        ("rf-classification", "rf-regression", "3 classes"),
        ("naive_bayes-factor", "naive_bayes-kernel", "3 predictors"),
    ],
)
def test_model_that_does_not_match_its_schema_is_rejected(model, schema, message):
    with pytest.raises(ValueError, match=message):
        validate_recursively(
            replace(load_fixture(schema), finalModel=load_fixture(model).finalModel)
        )


def list_array_mutations(array):
    """Return arrays with other shapes, dtypes and values."""
    mutations = [array[:-1], array[:0], array[..., :-1], array[None], np.concat([array, array])]
    for name in array.dtype.names or [...]:
        if array[name].dtype.kind in "iuf" and array.size:
            for value in (10**9, -(10**9), 0, 1, 1000):
                mutations.append(array.copy())
                mutations[-1][name] = np.array(value).astype(array[name].dtype)
    return mutations + ([] if array.dtype.names else [array.astype(np.int8)])


def list_slots(node):
    """Yield the container and key of each array, number and list in a manifest."""
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        is_array = isinstance(child, dict) and child.get("is") == "array"
        if is_array or (isinstance(child, int | float | list) and key != "version"):
            yield node, key
        if isinstance(child, dict | list) and not is_array:
            yield from list_slots(child)


def write_mutation(entries, generator, path):
    """Change one value that prediction may read, keeping the zip's checksums valid."""
    manifest, entries = json.loads(entries["manifest.json"]), dict(entries)
    fields = manifest["value"]["fields"]
    parts = ("finalModel", "preProcess", "schema", "end", "bestTune", "steps", "fit")
    slots = list(list_slots({name: fields[name] for name in parts if name in fields}))
    node, key = slots[generator.integers(len(slots))]
    if isinstance(node[key], dict):
        name, buffer = f"{node[key]['number']}.npy", io.BytesIO()
        mutations = list_array_mutations(np.atleast_1d(np.load(io.BytesIO(entries[name]))))
        np.save(buffer, mutations[generator.integers(len(mutations))])
        entries[name] = buffer.getvalue()
    else:
        options = [node[key][:-1], node[key] * 2] if isinstance(node[key], list) else [0, -7, 10**6]
        node[key] = options[generator.integers(len(options))]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (entries | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


def count_rejected_mutations(name, mutation_count, path):
    with zipfile.ZipFile(FIXTURES / "0.1.2" / f"{name}.caretpy") as archive:
        entries = {entry: archive.read(entry) for entry in archive.namelist()}
    generator, table, rejected_count = np.random.default_rng(0), build_table(), 0
    for _ in range(mutation_count):
        write_mutation(entries, generator, path)
        try:
            fit = load(path)
        except ValueError:
            rejected_count += 1
            continue
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            assert len(fit.predict(table)) == len(table)
    return rejected_count


MUTATED = [
    *(name for name in read_expected("0.1.2") if name.endswith(("-classification", "-factor"))),
    *("preprocessed", "preProcess-bagImpute", "preProcess-knnImpute"),
]


@pytest.mark.parametrize("name", MUTATED)
def test_inconsistent_file_is_rejected_or_predicts_without_a_crash(name, tmp_path):
    assert count_rejected_mutations(name, 20, tmp_path / "fit") > 0


def test_flipped_bit_in_a_large_array_raises_value_error(tmp_path):
    path, x = tmp_path / "fit", np.random.default_rng(0).normal(size=(500, 4))
    save(train(x, x[:, 0], "knn", trControl=trainControl("none")), path)
    content = path.read_bytes()
    start = content.rindex(b"\x93NUMPY", 0, content.index(b"(500, 4)"))
    for position in range(start, start + 140):
        path.write_bytes(
            content[:position] + bytes([content[position] ^ 16]) + content[position + 1 :]
        )
        with pytest.raises(ValueError, match="is damaged"):
            load(path)
