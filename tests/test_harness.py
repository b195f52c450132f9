"""The pytest plugins of tests/support, run on a small suite in a temporary directory."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SUITE = """
import pytest

@pytest.mark.parametrize("method", ["lda", "qda", "knn"])
def test_shared(method, request):
    print("group:", request.node.get_closest_marker("xdist_group").args[0])

@pytest.mark.caret("7.1-0")
def test_other_version(r): ...

@pytest.mark.live
def test_live(r): ...
"""
RECORDINGS = {"other_version", "shared_knn", "live", "renamed"}


@pytest.fixture
def project(tmp_path):
    shutil.copytree(ROOT / "tests" / "support", tmp_path / "tests" / "support")
    shutil.copy(ROOT / "conftest.py", tmp_path)
    (tmp_path / "pytest.ini").write_text("[pytest]\ntestpaths = tests\npythonpath = .\n")
    (tmp_path / "tests" / "methods").mkdir()
    (tmp_path / "tests" / "methods" / "test_suite.py").write_text(SUITE)
    directory = tmp_path / "r_reference" / "recorded" / "suite"
    directory.mkdir(parents=True)
    for name in RECORDINGS:
        (directory / f"{name}.json.gz").touch()
    return tmp_path


def run_pytest(project, *arguments):
    command = [sys.executable, "-m", "pytest", "--without-r", *arguments]
    return subprocess.run(command, cwd=project, capture_output=True, text=True, timeout=600)


def list_recordings(project):
    return {path.name.removesuffix(".json.gz") for path in project.rglob("*.json.gz")}


def test_pruning_deletes_only_orphans(project):
    result = run_pytest(project, "--collect-only", "--prune-recordings", "-k", "shared")
    assert result.returncode == 0, result.stdout
    assert list_recordings(project) == {"other_version", "shared_knn"}


@pytest.mark.parametrize("paths", [[], ["tests/methods"]], ids=["import error", "path"])
def test_pruning_after_partial_collection_deletes_nothing(project, paths):
    (project / "tests" / "test_broken.py").write_text("raise ImportError")
    result = run_pytest(project, "--collect-only", "--prune-recordings", *paths)
    assert "needs every test" in result.stderr
    assert list_recordings(project) == RECORDINGS


def test_shared_suite_is_grouped_by_family(project):
    lines = run_pytest(project, "-s", "-k", "shared").stdout.splitlines()
    groups = [line.partition("group: ")[2] for line in lines if "group: " in line]
    assert groups == ["discriminant", "discriminant", "knn"]
