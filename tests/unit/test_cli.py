"""The command gives the library's results."""

import io
import json
import shlex
import signal
import subprocess
import sys
import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import caretpy
from caretpy import data, emulate, load, nestedStudy, save, train, trainControl, twoClassSummary
from caretpy.parity import bridge, suite
from caretpy.parity.comparison import Check
from caretpy.parity.result import Verification
from tests.support.command import (
    FIT,
    LINES,
    STUDY,
    TABLE,
    TEXT,
    assert_read_exactly,
    build_csv_with_cell,
    get_error_message,
)

COMMAND = [sys.executable, "-m", "caretpy.cli"]


@pytest.mark.parametrize("name", ["Species", "log S (mol/L)", "a`b\\", "TRUE", "2", "."])
def test_train_prints_the_fit(run, name):
    iris = data("iris")
    iris.rename(columns={"Species": name}).to_csv("iris.csv", index=False)
    expected = train("Species ~ .", data=iris, method="knn", seed=1)
    line = f"train iris.csv --outcome {shlex.quote(name)} --method knn --seed 1"
    assert run(line) == (0, f"{expected}\n", [])


@pytest.mark.parametrize(
    ("options", "arguments", "versions"),
    [
        (
            "--method knn --resampling repeatedcv --number 3 --repeats 2 --grid k=1:5:2,8 "
            "--preprocess center,scale --metric Kappa --selection oneSE --sampling down --jobs 1",
            {
                "method": "knn",
                "trControl": trainControl(
                    "repeatedcv", 3, 2, selectionFunction="oneSE", sampling="down"
                ),
                "tuneGrid": {"k": [1, 3, 5, 8]},
                "preProcess": ["center", "scale"],
                "metric": "Kappa",
            },
            {},
        ),
        (
            "--method lda --metric ROC --resampling LGOCV --number 4 --p 0.6 --arg prior=.2,.8",
            {
                "method": "lda",
                "metric": "ROC",
                "prior": [0.2, 0.8],
                "trControl": trainControl(
                    "LGOCV", 4, p=0.6, classProbs=True, summaryFunction=twoClassSummary
                ),
            },
            {},
        ),
        (
            "--method knn --tune-length 2 --search random --emulate-r 3.5.3 --emulate-caret 6.0-80",
            {"method": "knn", "tuneLength": 2, "trControl": trainControl(search="random")},
            {"r": "3.5.3", "caret": "6.0-80"},
        ),
    ],
)
def test_options_reach_train(run, options, arguments, versions):
    cars = data("mtcars")[["am", "gear", "wt", "hp", "qsec"]]
    cars.to_csv("cars.csv")
    cars = cars.drop(columns="hp").astype({"am": "category", "gear": "category"})
    with emulate(**versions) if versions else nullcontext():
        expected = train("am ~ .", data=cars, seed=3, **arguments)
    columns = "--outcome am --classify --factors gear --ignore hp"
    assert run(f"train cars.csv {columns} --seed 3 {options}")[:2] == (0, f"{expected}\n")


def test_numeric_class_labels_sort_by_value_and_keep_their_spelling(run):
    TABLE.assign(y=["10", "9", "007"] * 10).to_csv("t.csv", index=False)
    run(f"train t.csv --id id {FIT} --method lda --classify --ignore site")
    assert load("fit.zip").levels == ["007", "9", "10"]


def test_warnings_are_single_lines_that_name_options(run):
    TABLE.assign(y=[0, 1] * 15).to_csv("t.csv", index=False)
    code, _, messages = run(f"train t.csv {FIT}")
    assert code == 0
    assert all(line.startswith("caretpy: warning: ") for line in messages)
    assert "Did you mean --id id?" in messages[0]
    assert "'000' are read as numbers" in messages[1]
    assert messages[2].endswith("For classification, add --classify.")


@pytest.mark.parametrize("name", ["`p`", "`tuneGrid`", 'method="cv"', 'na_action="omit"'])
def test_column_named_like_a_parameter_is_printed_unchanged(run, name):
    assert f"no column {name!r}" in get_error_message(
        run(f"train t.csv {FIT} --ignore {shlex.quote(name)}")
    )


@pytest.mark.parametrize(
    "command", ["train t.csv --method lda", "study t.csv --methods lda --outer-repeats 1"]
)
def test_failed_fits_name_options_and_keep_column_names(run, command):
    table = TABLE.assign(y=["no", "yes"] * 15, **{"`p`": 1.0})
    table.to_csv("t.csv", index=False)
    message = get_error_message(run(f"{command} --id id --outcome y --seed 1"))
    assert "`p`" in message.replace("\\", "")  # a formula escapes the backticks
    assert "as --preprocess nzv does" in message


def test_missing_values_can_be_dropped_or_imputed(run):
    Path("t.csv").write_text(build_csv_with_cell("?"), encoding="utf-8")
    line = f"train t.csv --id id {FIT} --na-strings '?'"
    assert "1 of 30 rows were dropped" in run(f"{line} --na-action omit")[2][0]
    assert "004" not in load("fit.zip").trainingData.index
    assert run(f"{line} --preprocess medianImpute")[1].count("30 samples") == 1


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", "required: COMMAND"),
        ("train t.csv", "required: --outcome"),
        (f"train absent.csv {FIT}", "absent.csv: No such file"),
        (f"train t.csv {FIT} --outcome Y", "no column 'Y'. Did you mean 'y'?"),
        (f"train t.csv {FIT} --id y", "cannot also be"),
        (f"train t.csv {FIT} --ignore c", "no column 'c'"),
        (f"train t.csv {FIT} --method knm", "Did you mean 'knn'"),
        (f"train t.csv {FIT} --id id --method knn --grid n=1", "--grid has a column 'n'"),
        (f"train t.csv {FIT} --id id --method knn --arg k=3", "--grid k=3"),
        (f"train t.csv {FIT} --method rf --arg ntrees=3", "Did you mean 'ntree'"),
        (f"train t.csv {FIT} --resampling LGOCV --p 2", "--p must be"),
        (f"train t.csv {FIT} --id id --tune-length 0", "--tune-length must be at least 1"),
        (
            f"train t.csv {FIT} --id id --method knn --grid k=1,2",
            "--resampling none fits one candidate",
        ),
        (f"train t.csv {FIT} --id id --method lda", "For classes, add --classify."),
        (f"study t.csv {STUDY} --sampling up", "--sampling balances"),
        (f"train t.csv {FIT} --emulate-r new", "--emulate-r new: "),
        (f"train t.csv {FIT} --grid k", "NAME=VALUE"),
        (f"train t.csv {FIT} --grid k=9:1", "must be increasing"),
        (f"train t.csv {FIT} --jobs 0", "at least 1"),
        (f"train t.csv {FIT} --encoding nonsense", "--encoding nonsense is unknown"),
        (f"train t.csv {FIT} --save ./t.csv", "would overwrite the input"),
        (f"study t.csv {STUDY} --grid rf:mtry=2", "none of the methods"),
        (f"study t.csv t.csv {STUDY}", "given twice"),
        ("study t.csv u.csv --outcome y --methods lm", "need --id"),
        ("study t.csv --outcome y --methods lm --checkpoint c", "needs --seed"),
        (f"study absent.csv {STUDY} --report no/r.html", "--report cannot write"),
        (f"study absent.csv {STUDY} --save .", "--save cannot write"),
        (f"study absent.csv {STUDY} --checkpoint t.csv", "--checkpoint cannot write"),
        (f"study r_tables/folds.csv {STUDY} --report r.html", "would overwrite the input"),
        (f"study t.csv {STUDY} --report r.html --save r.html", "both write"),
        ("predict t.csv t.csv", "was not saved by caretpy"),
        ("predict fit.zip t.csv --output fit.zip", "would overwrite the input"),
        ("parity --report r.txt", ".md or .json"),
    ],
)
def test_invalid_command_prints_one_error_line(run, line, expected):
    assert expected in get_error_message(run(line))
    assert Path("t.csv").read_text(encoding="utf-8") == TEXT


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "xls"])
def test_file_with_wrong_suffix_is_an_error(run, suffix):
    Path("t.csv").rename(f"t.{suffix}")
    assert f"t.{suffix}" in get_error_message(run(f"train t.{suffix} {FIT}"))


def test_a_study_matches_rows_by_id(run):
    TABLE[["id", "a", "y"]].to_csv("first.csv", index=False)
    TABLE[["y", "b", "site", "id"]].sample(frac=1, random_state=1).to_parquet("second.parquet")
    TABLE[["id", "y"]][::-1].to_csv("outcome.tsv", sep="\t", index=False)
    expected = nestedStudy(
        {"first": TABLE[["a"]], "second": TABLE[["b", "site"]]},
        TABLE["y"],
        {"lm": {}, "knn": {"tuneGrid": {"k": [2, 3]}}},
        outerControl=trainControl("cv", 3),
        trControl=trainControl("cv", 2),
        scrambles=1,
        seed=1,
    )
    line = (
        f"study first.csv second.parquet outcome.tsv {STUDY} --methods knn --grid knn:k=2,3 "
        "--scrambles 1 --checkpoint progress"
    )
    assert run(f"{line} --save s.zip --report s.html") == (0, f"{expected}\n", [])
    assert run(line) == (0, f"{expected}\n", [])
    assert "other resamples or seeds" in get_error_message(run(f"{line} --seed 2"))
    predictions = pd.read_csv("s_tables/predictions.csv", dtype={"ID": str})
    assert predictions["ID"].tolist() == TABLE["id"][predictions["rowIndex"]].tolist()
    for pair in (("first", "knn"), ("second", "lm")):
        out = run(f"predict s.zip t.csv --pair {' '.join(pair)}")[1]
        assert [*map(float, out.split()[1:])] == expected[pair].predict().tolist()


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda t: t.drop([3, 5]), "u.csv lacks '003', '005'"),
        (lambda t: t.replace({"007": "7"}), "t.csv lacks '7'; u.csv lacks '007'"),
        (lambda t: t.replace({"007": "006"}), "u.csv, line 9, column 'id': the IDs '006' are rep"),
        (lambda t: t.replace({"007": ""}), "u.csv, line 9, column 'id': the ID is missing"),
        (lambda t: t.drop(columns="id"), "u.csv has no column 'id'"),
        (lambda t: t.assign(y=t["y"].mask(t["id"] == "002", 5)), "outcome of '002' is '5.0', but"),
    ],
)
def test_mismatched_tables_are_an_error(run, change, expected):
    change(TABLE).to_csv("u.csv", index=False)
    assert expected in get_error_message(run(f"study t.csv u.csv {STUDY}"))


def test_predict_reads_columns_with_training_types(run):
    table = TABLE.assign(
        code=pd.Categorical([4, 6] * 15), flag=TABLE["a"] > 0, y=["=no", "yes", "yes"] * 10
    )
    fit = train("y ~ log(b) + code + site + flag", data=table, method="knn", seed=1)
    save(fit, "fit.zip")
    table.drop(columns=["y", "a"]).astype({"code": float}).iloc[:, ::-1].to_csv("new.csv")
    assert run("predict fit.zip new.csv --id id --probabilities --output p.csv") == (0, "", [])
    actual = pd.read_csv("p.csv", dtype=str)
    assert actual.columns.tolist() == ["id", "pred", "'=no", "yes"]
    assert actual["id"].tolist() == TABLE["id"].tolist()
    assert actual["pred"].str.lstrip("'").tolist() == fit.predict(table).tolist()
    assert [*map(float, actual["yes"])] == fit.predict(table, type="prob")["yes"].tolist()


def test_predict_errors_locate_invalid_values(run):
    run(f"train t.csv --id id {FIT}")

    def predict(content):
        Path("new.csv").write_text(content, encoding="utf-8")
        return run("predict fit.zip new.csv --id id")

    assert "line 6, column 'site': the model was not" in get_error_message(
        predict(build_csv_with_cell("x", "site"))
    )
    assert "line 2, column 'a': 'low' is not" in get_error_message(
        predict(LINES[0] + "1,low,2,None,3")
    )
    message = get_error_message(predict(TABLE.drop(columns="b").to_csv()))
    assert "lacks the columns 'b'" in message
    assert "use --skip" in message
    code, out, (warning,) = predict(build_csv_with_cell(""))
    assert (code, out.splitlines()[5]) == (0, "004,")
    assert "new.csv, line 6" in warning


def test_predictions_without_ids_align_with_the_input_rows(run):
    run(f"train t.csv --id id {FIT}")
    Path("new.csv").write_text("".join([*LINES[:3], ",,,,\n", LINES[0], *LINES[3:]]), "utf-8")
    expected = run("predict fit.zip t.csv")[1].splitlines()
    expected[3:3] = ['""', '""']
    assert run("predict fit.zip new.csv")[1].splitlines() == expected
    with_ids = run("predict fit.zip t.csv --id id")
    assert run("predict fit.zip new.csv --id id") == with_ids


@pytest.mark.parametrize("name", ["new.csv", "new.xlsx"])
def test_an_empty_cell_in_a_single_column_gets_an_empty_prediction(run, name):
    run(f"train t.csv --ignore id b site {FIT}")
    Path("new.csv").write_text("a\n1\n\n2\n")
    pd.DataFrame({"a": [1, None, 2]}).to_excel("new.xlsx", index=False)
    predicted = pd.read_csv(io.StringIO(run(f"predict fit.zip {name}")[1]))["pred"]
    assert predicted.isna().tolist() == [False, True, False]


@pytest.mark.live
def test_predict_takes_a_fit_from_r(run):
    code = """fit <- train(mpg ~ wt + gear, transform(mtcars, gear = factor(gear)), method = "lm")
              saveRDS(fit, file.path(directory, "fit.rds"))
              write.csv2(mtcars, file.path(directory, "cars.csv"))
              unname(predict(fit))"""
    expected = bridge.run_r(code, directory=str(Path.cwd())).values
    actual = pd.read_csv(io.StringIO(run("predict fit.rds cars.csv")[1]))
    assert actual["row.names"][0] == "Mazda RX4"
    np.testing.assert_allclose(actual["pred"], expected, rtol=1e-8)


@pytest.mark.live
def test_parity_passes_against_r(run):
    code, out, _ = run("parity --methods knn --report r.json")
    *results, version = out.splitlines()
    assert (code, [line[:9] for line in results]) == (0, ["pass  knn"] * 2)
    assert version.startswith("Compared under caret ")
    assert json.loads(Path("r.json").read_text(encoding="utf-8"))["passed"]


def test_parity_exits_with_1_after_a_mismatch(run, monkeypatch):
    good = Verification("knn", [Check("grid", 0.0, 1e-8, "from the seed")], {}, [])
    bad = replace(good, checks=[replace(good.checks[0], difference=0.5)])
    monkeypatch.setattr(suite, "run_standard_checks", lambda *_: [("one", bad), ("two", good)])
    assert run("parity") == (1, "FAIL  one: at grid\npass  two: largest difference 0\n", [])


def test_parity_exits_with_3_without_r(run, monkeypatch):
    monkeypatch.setattr(bridge, "_get_r_interface", bridge._get_r_interface.__wrapped__)
    monkeypatch.setitem(sys.modules, "rpy2", None)
    code, out, (message,) = run("parity --all")
    assert (code, out) == (3, "")
    assert "pip install rpy2" in message


def test_help_and_version_import_nothing_heavy():
    script = """if True:
        import sys
        from caretpy.cli import main
        lines = ["--version", "-h", "train -h", "study -h", "predict -h", "parity -h"]
        sys.exit(any(main(line.split()) for line in lines) or "numpy" in sys.modules)"""
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert out.startswith(f"caretpy {caretpy.__version__}".encode())


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals and pipes")
def test_closed_pipe_prints_no_error_and_saves_the_fit(run):
    run(f"train t.csv --id id {FIT} --save compiled.zip")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, *f"train t.csv --id id {FIT}".split()], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    assert_read_exactly()


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals and pipes")
def test_interrupt_in_a_finalizer_is_reraised(run, monkeypatch):
    class Interrupted:
        def __del__(self):
            raise KeyboardInterrupt

    def run_slowly(argv):
        Interrupted()
        for _ in range(3000):
            time.sleep(0.01)
        return 0

    monkeypatch.setattr("caretpy.cli._run_command", run_slowly)
    previous_handler = signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # background jobs ignore it
    try:
        assert run("parity") == (130, "", [])
    finally:
        signal.signal(signal.SIGINT, previous_handler)


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals and pipes")
def test_interrupt_ends_a_study_without_messages(run):
    line = f"study t.csv {STUDY} --outer-repeats 500 --checkpoint progress"
    process = subprocess.Popen(
        [*COMMAND, *line.split()],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # background jobs ignore it
    )
    deadline = time.monotonic() + 300
    try:
        while process.poll() is None and not any(Path().glob("progress/job-*")):
            assert time.monotonic() < deadline, "no checkpoint job was written before the timeout"
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        messages = process.communicate(timeout=60)[1].decode().splitlines()
    finally:
        process.kill()
    assert (process.returncode, [line for line in messages if "compiling" not in line]) == (130, [])


@pytest.mark.parametrize(("locale", "expected"), [("C", ["Yes", "no"]), ("en_US", ["no", "Yes"])])
def test_the_locale_option_orders_the_levels(run, locale, expected):
    TABLE.assign(y=["no", "Yes"] * 15).to_csv("t.csv", index=False)
    assert run(f"train t.csv --id id {FIT} --method null --emulate-locale {locale}")[0] == 0
    assert load("fit.zip").levels == expected
