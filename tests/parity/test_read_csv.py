"""`read_csv` beside R's ``read.csv``: names, classes and values, to the last bit."""

import numpy as np
import pandas as pd
import pytest

from caretpy import data, read_csv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

READ = """
names(arguments) <- gsub("_", ".", names(arguments))
arguments <- lapply(arguments, unlist)
if (is.numeric(arguments$row.names)) arguments$row.names <- arguments$row.names + 1
d <- suppressWarnings(do.call(read.csv, arguments))
get_class <- function(v) if (is.integer(v) && anyNA(v)) "numeric" else class(v)
list(names(d), unname(sapply(d, get_class)), unname(lapply(d, levels)),
     unname(lapply(d, function(column) if (is.factor(column)) as.character(column) else column)),
     if (.row_names_info(d) > 0) rownames(d))
"""
CELLS = [
    "T",
    "FALSE",
    "true",
    "True",
    " T",
    "1 ",
    " 1",
    "1.5 ",
    " NA",
    "NA ",
    '"NA"',
    "0x1A",
    "0x1.8p1",
    "1d2",
    "1e",
    "1L",
    "inf",
    "-Infinity",
    "nan",
    "NaN",
    "NAN",
    "-NaN",
    "+5",
    "2147483647",
    "-2147483648",
    " ",
    '""',
    "1.",
    ".",
    "007",
    'a"b"c',
    '"a""b"',
    '"a,b"',
    '"a\nb"',
    "1e5",
    "1.280806",
    '"1"',
    "-0",
    "--1",
    "é",
]
CASES = {
    "single cells": (",".join(CELLS), {"header": False}),
    "cells above a blank": (",".join(CELLS) + "\n" + "," * (len(CELLS) - 1), {"header": False}),
    "cells above 1": (",".join(CELLS) + "\n" + ",".join("1" * len(CELLS)), {"header": False}),
    "upper-case NaN": ("a,b,c\n1,1.0,nan\nNAN,NAN,NAN", {}),
    "names": (' a ," b ",,a,a.1,1x,_x,.5,if,in,NA,a b,é%,X,a, "q" ,m²,²m,µg,...,a.b\n1', {}),
    "unchecked names": ("a b,1,a b\n1,2,3", {"check_names": False}),
    "blank and short rows": ("\n\na ,b,c\n1,x,T\n\n  \n,,\n2\n3,y,F\n\n", {}),
    "kept blank lines": ("a,b\n1,x\n\n2,y", {"blank_lines_skip": False}),
    "late trailing separator": ("a,b\n1,1\n2,2\n3,3\n4,4\n5,5\n6,6,\n7,7", {}),
    "decimal commas": ("a;b\n1,280806;2.5\n3;4", {"sep": ";", "dec": ","}),
    "tabs": ("a\tb\tc\n\t x\t1\n2\t\t3", {"sep": "\t", "strip_white": True}),
    "whitespace": ('a  b\n 1 "x y"\n\n2\tz  ', {"sep": ""}),
    "stripped": ('a,b\n "x" , y z \n" x ", NA', {"strip_white": True}),
    "no quoting": ('a,b\n5",2\n6",3', {"quote": ""}),
    "comments": ('# it"s\na,b\n1,"#2" # c\n#\n3,x', {"comment_char": "#"}),
    "markers": ("a,b,c\n?,NA,-99.0\n1,,-99", {"na_strings": ["?", "", "-99"]}),
    "factors": ("a,b\nb,1\nB,2\n,3\nNA,4\n_a,5\n10,6", {"stringsAsFactors": True}),
    "as is": ("a\nb\nc", {"as_is": False}),
    "classes": (
        "a,b,c,d,e,f\n10,true,1,01,x,1\n2,F, 2 ,NA,y,2\n,,,,,",
        {"colClasses": ["factor", "logical", "integer", "character", "NULL", "numeric"]},
    ),
    "named classes": ("a b,c\n1,2", {"colClasses": {"a.b": "factor"}}),
    "recycled class": ("a,b\n1,2", {"colClasses": "character"}),
    "title and footer": ('t"\n\na,b\n1,"x\ny"\n\n2,z\nend,",', {"skip": 1, "nrows": 2}),
    "column names": ("1,2\n3,4", {"header": False, "col_names": ["x y", "z"]}),
    "short header": ("b\n01,2\n02,3", {}),
    "row names by index": (",b\n1.50,2\n2,3", {"row_names": 0}),
    "row names by name": ("a,b\n1,y\n2,x", {"row_names": "b", "stringsAsFactors": True}),
    "row names given": ("a\n1\n2", {"row_names": ["x", "y"]}),
}


def get_r_class(column):
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "factor"
    return {"b": "logical", "i": "integer", "f": "numeric", "O": "character"}[column.dtype.kind]


def list_values(column):
    return [None if pd.isna(value) else value for value in column]


def check_text(text, arguments, r, assert_matches_r):
    names, classes, levels, columns, row_names = r(READ, arguments={"text": text, **arguments})
    frame = read_csv(text=text, **arguments)
    assert frame.columns.tolist() == list(names)
    assert [get_r_class(column) for _, column in frame.items()] == list(classes)
    assert_matches_r("read_csv", "names", frame.columns, names, 0)
    for (_, actual), expected, expected_levels in zip(frame.items(), columns, levels, strict=True):
        assert list_values(actual) == list_values(expected)
        if expected_levels is not None:
            assert actual.cat.categories.tolist() == list(expected_levels)
    if row_names is None:
        assert frame.index.equals(pd.RangeIndex(len(frame)))
    else:
        assert frame.index.tolist() == list(row_names)


@pytest.mark.parametrize("case", CASES)
def test_rules_match_r(case, r, assert_matches_r):
    check_text(*CASES[case], r, assert_matches_r)


def test_decimals_match_r_to_the_last_bit(r, assert_matches_r):
    values = np.random.default_rng(1).integers(-(10**15), 10**15, 300) / 1e13
    text = "\n".join(f"{v:.6f},{v!r},{v:.20e}" for v in values.tolist())
    check_text(text, {"header": False}, r, assert_matches_r)


def test_mixed_types_match_r(r, assert_matches_r):
    text = data("Servo").to_csv(lineterminator="\n")
    check_text(text, {"stringsAsFactors": True}, r, assert_matches_r)
