"""`read_csv` on files as users save them, and its messages."""

import gzip
import io

import pandas as pd
import pytest

from caretpy import read_csv, train
from caretpy.inputs.files.columns import read_numbers, read_strings
from caretpy.inputs.files.readers import read_sheet
from caretpy.inputs.files.sheets import ReadOptions

CLEAN = 'dose,site\n1.5,"Zürich, CH"\n2.5,Oslo\n'
SAVED = {
    "byte order mark": (CLEAN.encode("utf-8-sig"), {}),
    "declared byte order mark": (CLEAN.encode("utf-8-sig"), {"fileEncoding": "UTF-8-BOM"}),
    "crlf": (CLEAN.replace("\n", "\r\n").encode(), {}),
    "cr": (CLEAN.replace("\n", "\r").encode(), {}),
    "trailing blank lines": ((CLEAN + "\n\r\n").encode(), {}),
    "no final newline": (CLEAN.strip().encode(), {}),
    "latin1": (CLEAN.encode("latin1"), {"encoding": "latin1"}),
    "utf-16": (CLEAN.encode("utf-16"), {"fileEncoding": "UTF-16"}),
}


@pytest.mark.parametrize("case", SAVED)
def test_saved_form_equals_clean_file(case, tmp_path):
    content, arguments = SAVED[case]
    (tmp_path / "a.csv").write_bytes(content)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(content))
    expected = pd.DataFrame({"dose": [1.5, 2.5], "site": ["Zürich, CH", "Oslo"]})
    for file in (tmp_path / "a.csv", str(tmp_path / "a.csv.gz"), io.BytesIO(content)):
        pd.testing.assert_frame_equal(read_csv(file, **arguments), expected)


def test_command_reads_the_same_doubles(tmp_path):
    (path := tmp_path / "a.csv").write_text("a,b\n1.280806,1\n2.5,2\n")
    numbers = read_numbers(read_sheet(path, ReadOptions()), "a")
    assert numbers.tolist() == read_csv(path)["a"].tolist() != [1.280806, 2.5]


@pytest.mark.parametrize("separator", [",", "§"])
def test_command_keeps_a_quotation_mark_inside_a_cell(separator, tmp_path):
    text = 'a,b\n5",1\n"x,""y""",2\n6",3\n'.replace(",", separator)
    (path := tmp_path / "a.csv").write_text(text, encoding="utf-8")
    sheet = read_sheet(path, ReadOptions(separator=separator))
    assert read_strings(sheet, "a") == ['5"', f'x{separator}"y"', '6"']


def test_wrong_encoding_names_the_parameter():
    with pytest.raises(ValueError, match=r"not utf-8 text.*fileEncoding"):
        read_csv(io.BytesIO(CLEAN.encode("latin1")))


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("", {}, "no lines to read"),
        ("a\n1", {"skip": 5}, "after `skip=5`"),
        ('a,b\n5",2\n6",3', {}, "line 2: a quotation mark"),
        ('a,b\n1,2\n3,"x', {}, "line 3: a quotation mark"),
        ("a,b\n1,1\n2,2\n3,3\n4,4\n5,5\n6,6,7", {}, "line 7 has 3 cells"),
        ("title\na,b,c\n1,2,3", {}, "`skip` for a title"),
        ("a,b\n1", {"fill": False}, "`fill=True`"),
        ("a\n1\n1.5", {"colClasses": "integer"}, "line 3, column 'a': '1.5' is not integer"),
        ("a\n3/4/2020", {"colClasses": "Date"}, "year-month-day"),
        ("a\n1", {"colClasses": "numerc"}, "Did you mean 'numeric'"),
        ("a,b\nx,1\nx,2", {"row_names": "a"}, "'x' are repeated"),
        ("a,b\nx,1", {"row_names": 2}, "`row_names` must be one of 0, 1"),
        ("a\n1", {"sep": "::"}, "`sep` must be one ASCII character"),
    ],
)
def test_bad_input_names_the_cause(text, arguments, message):
    with pytest.raises(ValueError, match=message):
        read_csv(text=text, **arguments)


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("a;b\n1;2", {}, "`sep=';'`"),
        ("a;b\n1,5;x", {"sep": ";"}, "`dec=','`"),
        ("a\n1\n2\n?", {}, r"line 4, column 'a': '\?' is not a number"),
        ("a,b\n1,2\n,", {}, "lines 3 have only empty cells"),
        ("a,b\n1,2\n3", {}, "line 3 has 1 cells"),
        ("a,b\n1,2,\n3,4,", {}, "each heading names the column to its right"),
        (",a,b\nx,1,2", {"row_names": 1}, "R's 1 is 0 here"),
    ],
)
def test_likely_misreading_warns(text, arguments, message):
    with pytest.warns(UserWarning, match=message) as caught:
        read_csv(text=text, **arguments)
    assert caught[0].filename == __file__


def test_unheaded_column_is_kept_on_request():
    frame = read_csv(text="a\n01,2\n01,3", row_names=None)
    assert frame.to_dict("list") == {"row.names": ["01", "01"], "a": [2, 3]}


def test_header_alone_gives_no_rows():
    assert read_csv(text="a,b\n").shape == (0, 2)


def test_dates_are_read_on_request():
    dates = read_csv(text="a\n2020-03-04\nNA\n2020/3/5", colClasses="Date")["a"]
    assert dates.tolist() == [pd.Timestamp(2020, 3, 4), pd.NaT, pd.Timestamp(2020, 3, 5)]


def test_nullable_columns_can_be_trained_on():
    rows = [f"{i},{i % 7 or ''},{['T', 'F', 'F', 'T', 'NA'][i % 5]}" for i in range(60)]
    frame = read_csv(text="\n".join(["y,count,flag", *rows]))
    fit = train("y ~ .", data=frame, method="lm", na_action="omit", seed=1)
    assert list(fit.coefnames) == ["count", "flagTRUE"]
