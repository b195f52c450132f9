"""The docs are run: every Python block, every link, and the generated reference."""

import inspect
import re
from pathlib import Path

import pytest

import caretpy
from tests.support import method_table
from tests.support.api import build_reference_page

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# The Python blocks of a release's docs, which must keep running. Never edit them.
RELEASED_PAGES = sorted((ROOT / "tests" / "fixtures").glob("docs-*/*.md"))


def parametrize_pages(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def read_blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text(encoding="utf-8"))


def run_blocks(page, code):
    exec(compile("\n".join(code), str(page), "exec"), {"__name__": "__docs__"})


@parametrize_pages(PAGES + RELEASED_PAGES)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_blocks(page, read_blocks(page, "python"))


@pytest.mark.live
@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_pages([page for page in PAGES + RELEASED_PAGES if read_blocks(page, "python needs-r")])
def test_examples_that_need_r_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_blocks(page, read_blocks(page, "python(?: needs-r)?"))


@parametrize_pages(PAGES)
def test_link_targets_exist(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_shows_what_both_languages_print(r, capsys):
    readme = ROOT / "README.md"
    run_blocks(readme, read_blocks(readme, "python")[:1])
    r_output = r("capture.output(eval(parse(text = text)))", text=read_blocks(readme, "r")[0])
    assert capsys.readouterr().out.splitlines() == list(r_output)
    assert read_blocks(readme, "text")[0].splitlines() == [line.rstrip() for line in r_output]


@pytest.mark.parametrize("name", caretpy.__all__)
def test_every_public_name_is_documented_with_an_example(name):
    assert ">>>" in inspect.getdoc(getattr(caretpy, name))
    assert re.search(rf"\b{name}\b", (ROOT / "docs" / "from-r.md").read_text(encoding="utf-8"))


def test_method_table_is_current():
    current = method_table.PAGE.read_text(encoding="utf-8")
    assert current == method_table.build_method_table(), "run: make method-table"


def test_api_reference_is_current():
    current = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert current == build_reference_page(), "run: make api-reference"
