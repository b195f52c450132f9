"""`report`: a self-contained page, and CSV tables that are safe to open in a spreadsheet."""

import csv
import runpy
import sys
from base64 import b64decode
from functools import partial
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from caretpy import (
    data,
    lmSBF,
    load,
    nestedStudy,
    nestedTrain,
    plot,
    report,
    save,
    sbf,
    sbfControl,
    trainControl,
)
from caretpy.reports import markup, writing
from caretpy.reports.spreadsheets import format_csv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROOT = Path(__file__).parents[2]
CARS, IRIS = data("mtcars").rename(index="car {}".format), data("iris")
SMALL = {"outerControl": trainControl("cv", 3), "trControl": trainControl("cv", 3), "seed": 1}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))
        self.images = [
            ElementTree.fromstring(b64decode(link.partition(",")[2]))
            for link in self.links
            if link.startswith("data:image/svg")
        ]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text


def read_table(page, name):
    with (page.parent / f"{page.stem}_tables" / f"{name}.csv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return pd.DataFrame(rows, columns=header)


@pytest.fixture(scope="module")
def study():
    sets = {"engine": CARS[["cyl", "disp", "hp"]], "body": CARS[["wt", "drat", "qsec"]]}
    outer = {"outerControl": trainControl("repeatedcv", 3, 2)}
    return nestedStudy(sets, CARS["mpg"], ["knn", "pls"], scrambles=1, **SMALL | outer)


@pytest.fixture(scope="module")
def page_path(study, tmp_path_factory):
    return report(study, tmp_path_factory.mktemp("report") / "cars.html")


@pytest.fixture(scope="module")
def nested():
    return nestedTrain("mpg ~ wt + hp", CARS, "lm", **SMALL)


def test_page_is_self_contained(page_path):
    page = Page(page_path)
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert "script" not in page.tags
    assert "url(" not in page.text
    assert len(page.images) == 1 + 2 * 4


def test_page_contains_scores_and_provenance(study, page_path):
    text, best = Page(page_path).text, study.results.iloc[0]
    fit = study[best["descriptors"], best["method"]]
    assert f"is {best['method']} on {best['descriptors']}, with a held-out RMSE of" in text
    assert f"{best['RMSE']:.3f} ± {best['RMSESD']:.3f}" in text
    for fragment in (fit.checksum, fit.versions["NumPy"], "seed 1 ", *map(str, fit.seeds)):
        assert fragment in text
    for heading in ("Paired tests", "Scrambled outcome", "Scores by repeat", "Optimism"):
        assert heading in text


def test_paired_test_lists_the_better_model_first(study, page_path):
    null = study.tests().query("method2 == 'null'")
    assert f"{null['lower'].iloc[0]:.3f} to ".replace("-", "−") in Page(page_path).text
    first, second = (study[tuple(row)].estimate["RMSE"] for row in study.results.to_numpy()[:2, :2])
    assert f"−{second - first:.3f}" in Page(page_path).text


def test_p_values_are_adjusted_over_the_comparisons_shown(study, page_path):
    tests = study.compare_with_best()
    assert len(tests) == 4
    assert tests["pAdjusted"].min() == pytest.approx(4 * tests["p"].min())
    text = Page(page_path).text
    assert markup.format_p_values(tests["pAdjusted"])[tests["p"].argmin()] in text
    assert "in this table (4)" in text
    assert "in this table (6)" in text
    assert f"{tests['pAdjusted'].max():.3f}"[:-1] in str(study)


@pytest.mark.parametrize(
    ("columns", "outcome", "caveat"),
    [
        (["wt", "hp"], "mpg", None),
        (["qsec"], "mpg", "cannot be distinguished from the null model"),
        (["qsec"], "drat", "No model does better than the null model"),
    ],
)
def test_the_best_model_is_compared_with_the_null_model(columns, outcome, caveat, tmp_path):
    outer = {"outerControl": trainControl("cv", 8)}
    study = nestedStudy(CARS[columns], CARS[outcome], ["lm"], **SMALL | outer)
    for text in (str(study), Page(report(study, tmp_path / "study.html")).text):
        assert caveat in text if caveat else "null model, which ignores" not in text


def test_a_given_index_is_not_called_a_bootstrap(tmp_path):
    control = trainControl(index=[np.arange(20), np.arange(12, 32)])
    study = nestedStudy(CARS[["wt"]], CARS["mpg"], ["lm"], **SMALL | {"outerControl": control})
    for text in (str(study), Page(report(study, tmp_path / "study.html")).text):
        assert "User-supplied index (2 resamples)" in text
        assert "Bootstrapped" not in text


@pytest.mark.parametrize(("fold_count", "box_count"), [(5, 0), (6, 2)])
def test_few_scores_are_drawn_as_points(fold_count, box_count):
    outer = {"outerControl": trainControl("cv", fold_count)}
    study = nestedStudy(CARS[["wt"]], CARS["mpg"], ["lm"], **SMALL | outer)
    lines = plot(study, figure=Figure()).axes[0].lines
    assert sum(line.get_gid() == "median" for line in lines) == box_count
    points = [x for line in lines if line.get_gid() == "values" for x in line.get_xdata()]
    assert points == [score for key in study.ranking for score in study[key].resample["RMSE"]]


def test_the_tables_keep_every_digit(study, page_path):
    for name, table in (("comparison", study.results), ("tests", study.tests())):
        for column, values in table.select_dtypes("number").items():
            actual = [float(cell or "nan") for cell in read_table(page_path, name)[column]]
            np.testing.assert_array_equal(actual, values)
    fit, model_query = study["body", "knn"], "descriptors == 'body' and method == 'knn'"
    predictions, folds = (
        read_table(page_path, name).query(model_query) for name in ("predictions", "folds")
    )
    assert [*map(float, predictions["pred"])] == fit.pred["pred"].tolist()
    assert predictions["ID"].tolist() == CARS.index[fit.pred["rowIndex"]].tolist()
    assert [*map(int, folds["k"])] == fit.resample["k"].tolist()


def test_names_and_labels_are_escaped(tmp_path):
    labels = ["=1+1", "<script>alert(1)</script>", "$a_{$ 猫\x07"]
    x = IRIS.iloc[:, :4].set_axis(["@SUM(A1)", "-x", "<b>", "method"], axis=1)
    y = IRIS["Species"].cat.rename_categories(labels)
    inner = {"trControl": trainControl("cv", 3, classProbs=True)}
    result = nestedStudy({"+<i>": x}, y, {"</td>": {"method": "lda"}}, **SMALL | inner)
    path = report(result, tmp_path / "<u>.html")
    page = Page(path)
    assert not page.tags & {"script", "b", "i", "u"}
    assert all(name in page.text for name in ("+<i>", "</td>", "<b>"))
    assert "$a_{$ 猫" in "".join(page.images[1].itertext())
    assert set(read_table(path, "predictions")["obs"]) == {"'=1+1", *labels[1:]}
    assert "'=1+1" in read_table(path, "predictions")
    assert set(read_table(path, "importances")["predictor"]) == {
        "'@SUM(A1)",
        "'-x",
        "<b>",
        "method",
    }
    assert set(read_table(path, "checksums")["descriptors"]) == {"'+<i>"}


def test_only_formula_like_cells_are_escaped():
    cells = ["-1", "+", -0.1 - 0.2, "-1+2", " =A1", "a\r=A1", None, True]
    lines = ["-1", "+", "-0.30000000000000004", "'-1+2", "' =A1", '"a', '=A1"', '""', "TRUE"]
    assert format_csv(pd.DataFrame({"@": cells})).splitlines() == ["'@", *lines]


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([0.51234, -0.00001, np.nan], ["0.512", "0.000", "–"]),
        ([123456.7, 12.3], ["123457", "12"]),
        ([0.00012345], ["0.000123"]),
        ([1.2345e-12], ["1.23e−12"]),
    ],
)
def test_decimal_count_follows_the_magnitude(values, texts):
    assert markup.format_fixed(values) == texts


def test_a_saved_result_gives_the_same_bytes_in_any_style(nested, tmp_path):
    first = report(nested, tmp_path / "lm.html").read_bytes()
    save(nested, tmp_path / "lm.zip")
    with matplotlib.rc_context({"axes.facecolor": "black", "text.usetex": True}):
        assert report(load(tmp_path / "lm.zip"), tmp_path / "lm.html").read_bytes() == first


def test_stale_tables_are_deleted_and_other_files_kept(nested, tmp_path):
    (directory := tmp_path / "lm_tables").mkdir()
    (directory / "scrambling.csv").touch()
    (directory / "mine.csv").touch()
    report(nested, tmp_path / "lm.html")
    assert [(directory / f"{n}.csv").exists() for n in ("scrambling", "mine")] == [False, True]


def test_a_failure_leaves_the_earlier_page(nested, tmp_path, monkeypatch):
    (tmp_path / "lm.html").write_text("earlier")
    monkeypatch.setattr(writing, "format_csv", lambda table: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        report(nested, tmp_path / "lm.html")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [
        ("lm.html", "earlier")
    ]


def test_failed_folds_are_listed(tmp_path):
    def fit(x, y, *_):
        if len(y) < len(CARS) and y.max() < CARS["mpg"].max():
            raise ValueError("<no> convergence")
        return y.mean()

    model = {"fit": fit, "predict": lambda mean, newdata, *_: [mean] * len(newdata)}
    none = {"trControl": trainControl("none")}
    result = nestedTrain(CARS[["wt"]], CARS["mpg"], model | {"type": "Regression"}, **SMALL | none)
    path = report(result, tmp_path / "own.html")
    assert "<no> convergence" in Page(path).text
    assert read_table(path, "failures")["Resample"].tolist() == result.failures["Resample"].tolist()


@pytest.mark.parametrize(
    "make",
    [
        lambda x, y: nestedTrain(
            x,
            y,
            partial(sbf, sbfControl=sbfControl(lmSBF, "cv", number=2)),
            outerControl=trainControl("cv", 2),
            seed=1,
        ),
        lambda x, y: nestedStudy(x, y, "lm", **SMALL | {"outerControl": trainControl("LOOCV")}),
        lambda x, y: nestedTrain(
            x, y, "knn", **SMALL | {"trControl": trainControl("cv", 3, returnData=False)}
        ),
    ],
    ids=["selector", "leave-one-out", "no data kept"],
)
def test_report_of_other_result_types(make, tmp_path):
    path = report(make(CARS[["wt", "hp", "qsec"]], CARS["mpg"]), tmp_path / "other.html")
    assert "nan" not in Page(path).text
    assert read_table(path, "predictions")["rowIndex"].nunique() == len(CARS)


def test_invalid_arguments_raise(nested, tmp_path):
    with pytest.raises(TypeError, match="nestedStudy or nestedTrain, not a Train"):
        report(nested.finalModel, tmp_path / "a.html")
    with pytest.raises(ValueError, match="not a directory"):
        report(nested, tmp_path)
    with pytest.raises(FileNotFoundError, match="does not exist"):
        report(nested, tmp_path / "absent" / "a.html")


def test_the_example_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["nested_study.py", str(tmp_path / "out"), "--quick"])
    runpy.run_path(str(ROOT / "examples" / "nested_study.py"), run_name="__main__")
    for name, rows in (("blood-brain", 2 * 4 + 1), ("glass", 4 + 1)):
        methods = read_table(tmp_path / "out" / f"{name}.html", "comparison")["method"]
        assert (len(methods), methods.iloc[-1]) == (rows, "null")


def test_a_corrected_bootstrap_score_is_not_called_held_out(tmp_path):
    controls = SMALL | {"outerControl": trainControl("boot632", 3)}
    nested = nestedTrain("mpg ~ .", CARS, "pls", **controls)
    report(nested, tmp_path / "r.html")
    text = Page(tmp_path / "r.html").text
    corrected, plain = (
        markup.format_fixed([v])[0]
        for v in (nested.estimate["RMSE"], nested.resample["RMSE"].mean())
    )
    assert f"bootstrap-corrected RMSE of {corrected}" in text
    assert f"give {plain}" in text
