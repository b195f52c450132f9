"""The commands' options and help. This imports nothing heavy, so that --help is fast."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import caretpy

SUMMARIES = ("twoClassSummary", "multiClassSummary", "mnLogLoss", "prSummary")
_SCHEMES = (
    *("boot", "boot632", "optimism_boot", "boot_all"),
    *("cv", "repeatedcv", "LOOCV", "LGOCV", "oob", "none"),
    *("adaptive_cv", "adaptive_boot", "adaptive_LGOCV"),
)
_MULTIPLE_VALUES: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
_EXIT_CODES = """\
exit codes:
    0  success
    1  parity found a difference from R
    2  invalid options or data, or a fit that failed
    3  parity needs R, rpy2 or an R package that is missing
  130  interrupted
  141  the output pipe was closed"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(formatter_class=layout, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See {self.prog} --help.")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="caretpy",
        description="Tune, compare and apply models as R's caret does, from tables in files.",
        epilog=_EXIT_CODES,
    )
    parser.add_argument("--version", action="version", version=f"caretpy {caretpy.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, purpose: str, example: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            epilog=f"example:\n  caretpy {name} " + example.replace("\n", " \\\n    "),
        )

    _add_train_options(add_command("train", "tune one method, and print the fit", _TRAIN_EXAMPLE))
    _add_study_options(
        add_command(
            "study", "compare descriptors and methods by nested cross-validation", _STUDY_EXAMPLE
        )
    )
    _add_predict_options(
        add_command("predict", "apply a saved fit to new rows, and write CSV", _PREDICT_EXAMPLE)
    )
    _add_parity_options(
        add_command("parity", "check caretpy against your own R", "--methods rf knn")
    )
    return parser


_TRAIN_EXAMPLE = "iris.csv --outcome Species --method knn\n--resampling cv --grid k=1:15 --seed 1"
_STUDY_EXAMPLE = (
    "dragon.csv moe.xlsx --outcome logS --id name --methods pls rf\n"
    "--tune-length pls:20 --grid rf:mtry=5,10,20\n"
    "--seed 1 --checkpoint progress --report study.html"
)
_PREDICT_EXAMPLE = "fit.caretpy new.csv --id name --probabilities\n--output predicted.csv"
_FILE_FORMATS = "CSV, TSV, Excel (.xlsx) or Parquet, with a header"


def _add_train_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE --outcome COLUMN [--method METHOD] [options]"
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help=_FILE_FORMATS)
    add("--method", default="rf", help="such as knn, or r:NAME to run it in R (default: rf)")
    _add_column_options(parser)
    add = parser.add_argument_group("resampling").add_argument
    schemes = f"{', '.join(_SCHEMES)} (default: boot)"
    add("--resampling", choices=_SCHEMES, default="boot", metavar="SCHEME", help=schemes)
    add(
        "--number",
        type=_build_integer_parser(1),
        metavar="N",
        help="folds (10), or other resamples (25)",
    )
    add("--repeats", type=_build_integer_parser(1), metavar="N", help="repeats of the folds (1)")
    proportion = "LGOCV's training proportion (0.75)"
    add("--p", type=_parse_decimal, default=0.75, metavar="FRACTION", help=proportion)
    _add_tuning_options(parser, prefix="")
    _add_execution_options(parser)
    _add_reading_options(parser)


def _add_study_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [FILE ...] --outcome COLUMN --methods METHOD ... [options]"
    add = parser.add_argument
    sets = (
        f"a descriptor set, named after its file: {_FILE_FORMATS}. Rows take the first file's order"
    )
    add("files", type=Path, nargs="+", metavar="FILE", help=sets)
    add(
        "--methods",
        required=True,
        metavar="METHOD",
        help="such as svmRadial rf pls, or r:NAME to run it in R",
        **_MULTIPLE_VALUES,
    )
    _add_column_options(parser)
    add = parser.add_argument_group("resampling").add_argument
    for loop, repeats in (("outer", 10), ("inner", 1)):
        add(
            f"--{loop}-folds",
            type=_build_integer_parser(2),
            default=10,
            metavar="N",
            help="(default: 10)",
        )
        default = f"(default: {repeats})"
        add(
            f"--{loop}-repeats",
            type=_build_integer_parser(1),
            default=repeats,
            metavar="N",
            help=default,
        )
    scrambles = "repeat the study N times with the outcome shuffled"
    add("--scrambles", type=_build_integer_parser(0), default=0, metavar="N", help=scrambles)
    one_stream = "run the outer folds in order on one random stream, as a hand-written R loop does"
    add("--no-reseed", dest="reseed", action="store_false", help=one_stream)
    _add_tuning_options(parser, prefix="[METHOD:]")
    add = _add_execution_options(parser)
    add("--report", type=Path, metavar="FILE.html", help="write a page, with CSV tables beside it")
    resume = "keep finished folds, so that the same command resumes; needs --seed"
    add("--checkpoint", type=Path, metavar="DIRECTORY", help=resume)
    _add_reading_options(parser)


def _add_predict_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL FILE [options]"
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a saved model, or R's .rds or .RData file")
    add("file", type=Path, metavar="FILE", help=f"the new rows: {_FILE_FORMATS}")
    add("--id", metavar="COLUMN", help="a column to copy to the output")
    add("--probabilities", action="store_true", help="add a column for each class")
    pair = "which model of a saved study to use (default: the best)"
    add("--pair", nargs=2, metavar=("DESCRIPTORS", "METHOD"), help=pair)
    add("--output", type=Path, metavar="FILE", help="(default: standard output)")
    _add_reading_options(parser)


def _add_parity_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"{parser.epilog}\n\n{_EXIT_CODES}"
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--methods",
        metavar="METHOD",
        help="(default: svmRadial svmPoly rf knn pls)",
        **_MULTIPLE_VALUES,
    )
    add("--all", action="store_true", help="every method that R has too")
    add = parser.add_argument
    add("--seed", type=int, default=1, metavar="N", help="(default: 1)")
    add("--report", type=Path, metavar="FILE", help="write every stage to a .md or .json file")


def _add_column_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("columns (all others are predictors)").add_argument
    add("--outcome", required=True, metavar="COLUMN", help="the column to predict")
    add("--id", metavar="COLUMN", help="the row labels, which match rows between files")
    add("--ignore", metavar="COLUMN", help="leave these out", **_MULTIPLE_VALUES)
    add("--classify", action="store_true", help="treat a numeric outcome as classes")
    add(
        "--factors",
        metavar="COLUMN",
        help="treat these as classes, whatever they hold",
        **_MULTIPLE_VALUES,
    )
    missing = (
        "incomplete rows are an error (fail), dropped (omit), or left to an imputer or a model "
        "that takes them (pass). The default is pass if there is one, and fail if not"
    )
    add("--na-action", choices=("fail", "omit", "pass"), help=missing)


def _add_tuning_options(parser: argparse.ArgumentParser, prefix: str) -> None:
    scope = "A setting without METHOD: applies to every method." if prefix else None
    add = parser.add_argument_group("tuning", scope).add_argument
    grid = "candidates, crossed: C=1,2,4 sigma=0.01, or k=1:20, or k=1:19:2"
    add("--grid", metavar=f"{prefix}NAME=VALUES", help=grid, **_MULTIPLE_VALUES)
    length = "without a grid, the number of values of each parameter (3)"
    add("--tune-length", metavar=f"{prefix}N", help=length, **_MULTIPLE_VALUES)
    add("--search", choices=("grid", "random"), default="grid", help="(default: grid)")
    arguments = "the model's own arguments, such as ntree=1000"
    add("--arg", metavar=f"{prefix}NAME=VALUE", help=arguments, **_MULTIPLE_VALUES)
    steps = "such as nzv center scale pca medianImpute; refitted in each resample"
    add("--preprocess", metavar="STEP", help=steps, **_MULTIPLE_VALUES)
    add("--metric", help="the score to optimize (default: Accuracy or RMSE)")
    scores = f"other scores: {', '.join(SUMMARIES)}. --metric ROC, logLoss or AUC implies one"
    add("--summary", choices=SUMMARIES, metavar="NAME", help=scores)
    add("--class-probs", action="store_true", help="fit class probabilities too")
    rules = ("best", "oneSE", "tolerance")
    add("--selection", choices=rules, default="best", help="how to choose (default: best)")
    add(
        "--sampling",
        choices=("down", "up", "smote", "rose"),
        help="balance the classes in each resample",
    )


def _add_execution_options(parser: argparse.ArgumentParser) -> Callable[..., Any]:
    add = parser.add_argument_group("running and saving").add_argument
    add("--seed", type=int, metavar="N", help="as R's set.seed; without it, every run differs")
    add("--emulate-r", metavar="VERSION", help="draw as this R did, such as 3.5.3")
    add("--emulate-caret", metavar="VERSION", help="give this caret's numbers, such as 6.0-22")
    locales = "sort labels as R does in this locale: C, or en_US (the default)"
    add("--emulate-locale", choices=("C", "en_US"), metavar="LOCALE", help=locales)
    add(
        "--jobs",
        type=_build_integer_parser(1),
        metavar="N",
        help="threads (default: one for each core)",
    )
    add("--save", type=Path, metavar="FILE", help="save the result, for predict or caretpy.load")
    return add


def _add_reading_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading files").add_argument
    add("--encoding", default="utf-8", metavar="NAME", help="such as cp1252 (default: utf-8)")
    separators = "the cell delimiter (default: a tab, ';', ',' or '|', whichever fits)"
    add("--separator", type=_parse_character, metavar="MARK", help=separators)
    decimal = "'.' or ',' (default: '.', unless the file clearly has decimal commas)"
    add("--decimal", choices=(".", ","), metavar="MARK", help=decimal)
    missing = "markers of a missing value, besides an empty cell (default: NA)"
    add("--na-strings", nargs="*", default=["NA"], metavar="TEXT", help=missing)
    add(
        "--skip",
        type=_build_integer_parser(0),
        default=0,
        metavar="N",
        help="lines above the header",
    )
    add("--sheet", metavar="NAME", help="which sheet of a workbook (default: the first visible)")


def _build_integer_parser(low: int) -> Callable[[str], int]:
    def parse_integer(text: str) -> int:
        if not text.isdecimal() or int(text) < low:
            raise argparse.ArgumentTypeError(f"{text!r} is not an integer of at least {low}")
        return int(text)

    return parse_integer


def _parse_decimal(text: str) -> float:
    from caretpy.rcompat.decimals import parse_number

    try:
        return parse_number(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a decimal number") from None


def _parse_character(text: str) -> str:
    mark = "\t" if text in ("tab", r"\t") else text
    if len(mark) != 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, or 'tab'")
    return mark
