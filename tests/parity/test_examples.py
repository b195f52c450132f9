import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def tokenize_output(lines):
    """Split each non-blank line into tokens, omitting R's echo of the call."""
    return [
        line.split()
        for line in lines
        if line.strip() and not line.startswith(("Call:", "summary."))
    ]


@pytest.mark.parametrize(
    "name", ["two_class", "descriptors", "mixed_types", "clinical", "solubility"]
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_example_output_matches_r(name, r, capsys, monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)
    monkeypatch.setattr("sys.argv", [name])
    script = (EXAMPLES / f"{name}.R").read_text(encoding="utf-8")
    expected = r(f"capture.output(invisible(local({{\n{script}\n}})))")
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    assert tokenize_output(capsys.readouterr().out.splitlines()) == tokenize_output(expected)
