import shlex
from pathlib import Path

import pytest

from caretpy.cli import main
from tests.support.command import TEXT


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in a new directory, and return its exit code, output and messages."""
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(TEXT, encoding="utf-8")

    def run(line):
        capsys.readouterr()
        code = main(shlex.split(line))
        out, err = capsys.readouterr()
        return code, out, [line for line in err.splitlines() if "compiling" not in line]

    return run


@pytest.fixture
def closed_figures():
    import matplotlib.pyplot as plt

    yield
    plt.close("all")
