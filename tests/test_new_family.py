"""Follows "Adding a method family" in docs/architecture.md, in a temporary copy of the project."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
GUIDE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
SHARED_SUITE = "tests/methods/test_every_model.py"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Return a copy with the guide's new package, and its one entry in the registry."""
    project = tmp_path_factory.mktemp("project")
    for name in ("caretpy", "tests/support", "tests/methods", "parity_reports"):
        shutil.copytree(ROOT / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
    (project / "r_reference").mkdir()
    for name in ("conftest.py", "pyproject.toml", "r_reference/caret_methods.csv"):
        shutil.copy(ROOT / name, project / name)
    package = project / "caretpy" / "methods" / "quantile"
    package.mkdir()
    pattern = r"(?ms)^```python notest\n# caretpy/methods/quantile/(\S+)\n(.*?)^```$"
    for name, source in re.findall(pattern, GUIDE):
        (package / name).write_text(source, encoding="utf-8")
    entry = re.search(r'`("quantile": .*?)`', GUIDE)[1]
    registry = package.with_name("registry.py")
    source = registry.read_text(encoding="utf-8")
    registry.write_text(source.replace("FAMILIES = {", "FAMILIES = {" + entry), encoding="utf-8")
    return project


def run_python(project, *arguments):
    result = subprocess.run(
        [sys.executable, *arguments],
        cwd=project,
        env=os.environ | {"PYTHONPATH": str(project)},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_new_family_trains_saves_and_loads_in_another_process(project):
    training = """import caretpy as cp
fit = cp.train("mpg ~ wt", cp.data("mtcars"), "quantile", tuneGrid={"level": [0.5, 1]}, seed=1)
cp.save(fit, "fit.zip")"""
    run_python(project, "-c", training)
    loading = "import caretpy as cp; print(cp.load('fit.zip').predict({'wt': [3.0]}).tolist())"
    assert run_python(project, "-c", loading).strip() == "[19.2]"


def test_new_family_is_enrolled_in_the_shared_suite(project):
    output = run_python(
        project, "-m", "pytest", "--without-r", "-v", "-k", "quantile", SHARED_SUITE
    )
    expected = re.findall(r"(?m)^def (test_\w+)", (ROOT / SHARED_SUITE).read_text(encoding="utf-8"))
    assert expected
    assert set(re.findall(r"::(test_\w+)\[quantile\S* PASSED", output)) == set(expected)


def test_new_family_is_listed_in_the_method_table(project):
    code = "from tests.support.method_table import *; print(build_method_table())"
    assert "| `quantile` | built in | level | regression |" in run_python(project, "-c", code)
