"""`report`, which writes the page and its CSV files."""

import os
from pathlib import Path

from caretpy.nested import NestedStudy, NestedTrain
from caretpy.reports.page import render_page
from caretpy.reports.spreadsheets import format_csv, get_tables_directory
from caretpy.reports.tables import ReportData
from caretpy.serialization.atomic import open_atomic_write


def report(result: NestedStudy | NestedTrain, path: str | os.PathLike[str]) -> Path:
    """Write a study or a nested result as one HTML page that needs no other file, and no network.

    The tables go in a directory beside it, as CSV with full precision: ``study.html`` gets
    ``study_tables/``. Each file appears only when it is complete, the page last. Returns its path.

    >>> import tempfile
    >>> from caretpy import data, nestedTrain, trainControl
    >>> outer = trainControl("cv", number=4)
    >>> nested = nestedTrain("mpg ~ .", data("mtcars"), "pls", outerControl=outer, seed=1)
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     sorted(p.name for p in report(nested, f"{directory}/pls.html").parent.iterdir())
    ['pls.html', 'pls_tables']
    """
    if not isinstance(result, NestedStudy | NestedTrain):
        raise TypeError(
            "report(result, path) takes the result of nestedStudy or nestedTrain, not a "
            f"{type(result).__name__}."
        )
    path = Path(path)
    if path.is_dir():
        raise ValueError(
            f"`path` must name the page, as in {path / 'study.html'}, not a directory."
        )
    with open_atomic_write(path) as page_file:
        report_data, directory = ReportData(result), get_tables_directory(path)
        page_file.write(render_page(report_data, directory.name).encode())
        csv_texts = {
            name: format_csv(table) for name, table in report_data.tables.items() if len(table)
        }
        directory.mkdir(exist_ok=True)
        for name in report_data.tables:
            if name in csv_texts:
                with open_atomic_write(directory / f"{name}.csv") as file:
                    file.write(csv_texts[name].encode())
            else:  # remove the stale table of an earlier report
                (directory / f"{name}.csv").unlink(missing_ok=True)
    return path
