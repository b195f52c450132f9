"""The command reads common file layouts, and reports the location of invalid content."""

import re
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from caretpy import load
from caretpy.inputs.files.readers import read_sheet
from caretpy.inputs.files.sheets import ReadOptions
from tests.support.command import (
    FIT,
    LINES,
    TABLE,
    TEXT,
    assert_read_exactly,
    build_csv_with_cell,
    get_error_message,
)

EQUIVALENT_FILES = {
    "plain": TEXT,
    "semicolons": TABLE.to_csv(index=False, sep=";"),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "byte-order mark": "\ufeff" + TABLE.to_csv(index=False, quoting=1),
    "minus signs": TEXT.replace("-", "−"),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "empty rows": "\n,,,,\n" + "\n".join(LINES) + ",,,,\n  \n",
    "empty columns": "".join(f",{line[:-1]},,\n" for line in LINES),
    "trailing separators": LINES[0] + "".join(f"{line[:-1]},\n" for line in LINES[1:]),
    "spaces": TABLE.to_csv(index=False, sep=";").replace(";", " ; "),
    "write.csv": TABLE.to_csv(quoting=2),
    "write.table": TABLE.to_csv(sep="\t").removeprefix("\t"),
    "pandas twice": TABLE.to_csv(index_label="Unnamed: 0"),
    "title": "Solubility, 2024\n\n" + TEXT,
    "padded title": "Solubility,,,,\n" + TEXT,
    "joined files": "".join([*LINES[:9], LINES[0], *LINES[9:]]),
}


@pytest.mark.parametrize("form", EQUIVALENT_FILES)
def test_equivalent_files_give_the_same_table(run, form):
    Path("t.csv").write_bytes(EQUIVALENT_FILES[form].encode())
    code, _, messages = run(f"train t.csv --id id {FIT}")
    assert (code, len(messages)) == (0, "title" in form)
    assert_read_exactly()


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (TEXT.encode("cp1252"), "--encoding cp1252"),
        (TEXT.encode("utf-16"), "--encoding utf-16"),
        (TABLE.to_csv(index=False, decimal=",").encode(), "--decimal ,"),
        (TABLE.to_csv(index=False, sep=" ").encode(), "--separator ' '"),
        (("one,two,three,four,five\n" + TEXT).encode(), "--skip 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_undetectable_format_requires_an_option(run, content, options):
    Path("t.csv").write_bytes(content)
    assert options.split()[0] in get_error_message(run(f"train t.csv --id id {FIT}"))
    assert run(f"train t.csv --id id {FIT} {options}")[0] == 0
    assert_read_exactly()


def test_pandas_index_in_parquet_is_not_a_predictor(run):
    TABLE.set_axis(pd.Index(np.arange(len(TABLE)) ** 2, name="row")).to_parquet("t.parquet")
    code, _, (message,) = run(f"train t.parquet --id id {FIT}")
    assert (code, "'row' is the frame's index" in message) == (0, True)
    assert_read_exactly()


@pytest.mark.parametrize(
    "layout", [{"index": True}, {"index": False, "columns": TABLE.columns[::-1]}]
)
def test_totals_row_is_detected_in_any_column_order(run, layout):
    TABLE.assign(id=[*TABLE["id"][:-1], "Total"]).to_csv("t.csv", **layout)
    assert "row of totals" in get_error_message(run(f"train t.csv --id id {FIT}"))


def test_reader_names_parameters_for_library_callers(tmp_path):
    (path := tmp_path / "t.csv").write_bytes(TEXT.encode("cp1252"))
    with pytest.raises(ValueError, match='as in encoding="cp1252"'):
        read_sheet(path, ReadOptions())
    assert len(read_sheet(path, ReadOptions(encoding="cp1252"))) == len(TABLE)


def test_parquet_keeps_its_types(run):
    order = ["nan", "Zürich, east", "None"]
    shuffled_index = np.random.default_rng(1).permutation(30)
    table = TABLE.astype({"site": pd.CategoricalDtype(order), "b": int}).set_axis(shuffled_index)
    table.to_parquet("t.parquet")
    assert run(f"train t.parquet --id id {FIT}")[::2] == (0, [])
    assert_read_exactly()
    assert load("fit.zip").trainingData["site"].cat.categories.tolist() == order


def test_workbook_matches_csv(run):
    table = TABLE.round(12)
    table.to_csv("t.csv", index=False)
    with pd.ExcelWriter("t.xlsx") as book:
        table[["id"]].to_excel(book, sheet_name="notes")
        table.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    options = "--outcome y --id id --method lm --seed 1"
    assert run(f"train t.xlsx --sheet data {options}") == run(f"train t.csv {options}")
    assert "see --sheet" in run(f"train t.xlsx {options}")[2][0]


INVALID_FILES = {
    "stray text": (
        build_csv_with_cell("n.d."),
        "line 6, column 'a': 'n.d.' is not a number",
        "--na-strings",
    ),
    "stray outcome": (build_csv_with_cell("?", "y"), "line 6, column 'y': '?'", "--classify"),
    "limit": (build_csv_with_cell("<0.1"), "line 6, column 'a': '<0.1'", "limit"),
    "units": (TABLE.assign(b="5.1 cm").to_csv(), "line 2, column 'b': '5.1 cm'", "unit"),
    "percents": (TABLE.assign(b="12%").to_csv(), "line 2, column 'b': '12%'", "--factors"),
    "thousands": (TABLE.assign(a=1, y=2, b="1,234").to_csv(sep=";"), "'1,234'", "--decimal ,"),
    "mixed marks": (
        TABLE.assign(b="1.234").to_csv(sep=";", decimal=","),
        "line 2, column 'b': '1.234'",
        "--decimal .",
    ),
    "dates": (TABLE.assign(b="2024-01-02").to_csv(), "column 'b': '2024-01-02' is a date", "--ign"),
    "names": (TABLE.assign(b="C" + TABLE["id"]).to_csv(), "column 'b'", "--ignore"),
    "error value": (
        build_csv_with_cell("#REF!", "site"),
        "line 6, column 'site': '#REF!'",
        "--na-strings",
    ),
    "infinite": (build_csv_with_cell("-Inf"), "line 6, column 'a'", "infinite"),
    "missing value": (
        build_csv_with_cell("#N/A"),
        "line 6, column 'a': the value is missing",
        "--na-action omit",
    ),
    "NA as a class": (build_csv_with_cell("NA", "site"), "line 6, column 'site'", "--na-strings"),
    "no outcome": (build_csv_with_cell("", "y"), "line 6, column 'y'", "--na-action omit"),
    "long row": (TEXT + "x,1,5,2,None,3\n", "line 32 has 6 cells", "decimal comma"),
    "bare commas": ("id,a,y\n" + "x,1,5,2,5,3,5\n" * 3, "line 2 has 7 cells", "decimal comma"),
    "short row": (TEXT + "\nSource: us\n", "line 33 has 1 cell ('Source: us')", "delete"),
    "totals": (TEXT + "Total,1,2,,3\n", "line 32, column 'id': 'Total'", "Delete"),
    "open quote": (TEXT + '"x,1,2,3,4\n', "line 32", "quotation mark"),
    "repeated name": (TEXT.replace("a,b", "a,a", 1), "repeats the column names 'a'", "Rename"),
    "no name": (TEXT.replace("a,b", "a,", 1), "column 3 has no name", "line 2"),
    "only a header": (LINES[0], "t.csv", "no rows"),
    "nothing": ("\n", "t.csv", "empty"),
}


@pytest.mark.parametrize("case", INVALID_FILES)
def test_invalid_file_error_has_location_and_remedy(run, case):
    content, *fragments = INVALID_FILES[case]
    Path("t.csv").write_text(content, encoding="utf-8")
    message = get_error_message(run(f"train t.csv --id id {FIT}"))
    assert [fragment for fragment in fragments if fragment not in message] == []


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("none", "look alike"),
        ("None.", "look alike"),
        ("Zürich-east", "look alike"),
        ("Zürich,\xa0east", "look alike"),
        ("3.5", "read as a class too"),
    ],
)
def test_ambiguous_label_warns(run, label, expected):
    Path("t.csv").write_text(build_csv_with_cell(label, "site"), encoding="utf-8")
    code, _, (warning,) = run(f"train t.csv --id id {FIT}")
    assert (code, expected in warning, repr(label) in warning) == (0, True, True)


def test_punctuation_within_numbers_distinguishes_labels(run):
    TABLE.assign(site=["dose 1.5", "dose 15", "-", "?", "none"] * 6).to_csv("t.csv", index=False)
    assert run(f"train t.csv --id id {FIT}")[::2] == (0, [])


def test_only_delimited_text_and_options_use_r_decimal_conversion(run):
    """`read.csv` is one unit in the last place off for 1.280806; a workbook stores doubles."""
    table = TABLE.assign(a=[1.280806, *TABLE["a"][1:]])
    table.to_csv("t.csv", index=False)
    table.to_excel("t.xlsx", index=False)
    for name, expected in (("t.csv", 1.2808060000000001), ("t.xlsx", 1.280806)):
        run(f"train {name} --id id {FIT} --method rpart --grid cp=1.280806")
        assert load("fit.zip").trainingData["a"].iloc[0] == expected
        assert load("fit.zip").bestTune == {"cp": 1.2808060000000001}


def write_formula_workbook(stored_values, recalculates=True, cell_type="n"):
    """Write TABLE with formulas in C2 and C3, whose stored values are given as XML."""
    TABLE.assign(b=["=1+1", "=1+2", *TABLE["b"][2:]]).to_excel(
        "source.xlsx", index=False, engine="openpyxl"
    )
    with zipfile.ZipFile("source.xlsx") as source, zipfile.ZipFile("t.xlsx", "w") as target:
        for name in source.namelist():
            xml = source.read(name).decode()
            for row, value in enumerate(stored_values, 2):
                cell = f'<c r="C{row}" t="{cell_type}"><f>1+1</f>{value}</c>'
                xml = re.sub(f'<c r="C{row}".*?</c>', cell, xml)
            target.writestr(name, xml if recalculates else xml.replace('fullCalcOnLoad="1"', ""))


@pytest.mark.parametrize(
    ("stored_values", "cell"),
    [(["<v>0</v>"] * 2, "C2"), (["<v/>"] * 2, "C2"), (["<v>2</v>", ""], "C3")],
)
def test_an_uncalculated_formula_is_an_error_unless_its_column_is_ignored(run, stored_values, cell):
    write_formula_workbook(stored_values)
    message = get_error_message(run(f"train t.xlsx --id id {FIT} --na-action omit"))
    assert f"cell {cell}: the formula has no calculated value" in message
    assert run(f"train t.xlsx --id id {FIT} --ignore b")[0] == 0


@pytest.mark.parametrize(("values", "recalculates"), [([0, 0], False), ([0, 3], True)])
def test_a_calculated_formula_gives_its_value(run, values, recalculates):
    write_formula_workbook([f"<v>{value}</v>" for value in values], recalculates)
    assert run(f"train t.xlsx --id id {FIT}")[::2] == (0, [])
    assert load("fit.zip").trainingData["b"].tolist()[:2] == values


def test_a_formula_that_calculates_empty_text_is_a_missing_value(run):
    write_formula_workbook(["<v></v>"] * 2, recalculates=False, cell_type="str")
    assert "row 2, column 'b': the value is missing" in get_error_message(
        run(f"train t.xlsx --id id {FIT}")
    )


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_worksheet_is_read_only_by_name(run, state):
    TABLE.to_excel("t.xlsx", index=False)
    book = openpyxl.load_workbook("t.xlsx")
    hidden = book.create_sheet("lookup", 0)
    hidden.sheet_state, book.active = state, 1
    book.save("t.xlsx")
    assert run(f"train t.xlsx --id id {FIT}")[::2] == (0, [])
    assert "is empty" in get_error_message(run(f"train t.xlsx --sheet lookup --id id {FIT}"))


def test_a_decimal_comma_in_a_workbook_applies_to_text_cells_only(run):
    TABLE.assign(b=["1,5", "2,5"] * 15).to_excel("t.xlsx", index=False)
    assert run(f"train t.xlsx --id id {FIT} --decimal ,")[0] == 0
    actual = load("fit.zip").trainingData
    assert actual["b"].tolist() == [1.5, 2.5] * 15
    assert actual["a"].tolist() == pd.read_excel("t.xlsx")["a"].tolist()


def test_decomposed_accents_match_the_training_levels(run):
    run(f"train t.csv --id id {FIT}")
    Path("new.csv").write_text(unicodedata.normalize("NFD", TEXT))
    assert run("predict fit.zip new.csv") == run("predict fit.zip t.csv")
