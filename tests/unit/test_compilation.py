import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import caretpy

DRAW_SCRIPT = "import caretpy; caretpy.set_seed(1); print(f'{caretpy.runif(1)[0]:.7f}')"
EXPECTED_OUTPUT = "0.2655087\n"  # R's set.seed(1); runif(1)
NOTICE = "caretpy: compiling kernels, once for this machine...\n"


@pytest.fixture
def start_script(tmp_path):
    """Return a function that starts a script on a copy of the package with an empty cache."""
    package, ignore = Path(caretpy.__file__).parent, shutil.ignore_patterns("__pycache__")
    shutil.copytree(package, tmp_path / "caretpy", ignore=ignore)
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(tmp_path / "home")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return lambda script: subprocess.Popen(
        [sys.executable, "-B", "-c", script], cwd=tmp_path, env=environment, **pipes
    )


def test_concurrent_processes_compile_and_later_ones_use_the_cache(start_script):
    outputs, messages = zip(
        *[run.communicate() for run in [start_script(DRAW_SCRIPT), start_script(DRAW_SCRIPT)]],
        strict=True,
    )
    assert outputs == (EXPECTED_OUTPUT, EXPECTED_OUTPUT)
    assert NOTICE in messages
    assert set(messages) <= {NOTICE, ""}
    assert start_script(DRAW_SCRIPT).communicate() == (EXPECTED_OUTPUT, "")


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache directory is set as on Linux")
@pytest.mark.parametrize("has_home", [True, False])
def test_a_read_only_install_compiles(start_script, tmp_path, has_home):
    # Permissions do not stop root, but a file at the directory's path does.
    (tmp_path / "caretpy/__pycache__").touch()
    if not has_home:
        (tmp_path / "home").touch()
    assert start_script(DRAW_SCRIPT).communicate() == (EXPECTED_OUTPUT, NOTICE)
    assert start_script(DRAW_SCRIPT).communicate() == (EXPECTED_OUTPUT, "" if has_home else NOTICE)


def test_editing_a_callee_in_another_file_invalidates_the_cache(start_script, tmp_path):
    caller, callee = tmp_path / "caretpy/caller.py", tmp_path / "caretpy/callee.py"
    caller.write_text(
        "from caretpy.callee import get_value\nfrom caretpy.runtime.jit import jit_kernel\n"
        "@jit_kernel\ndef call(): return get_value()"
    )
    for value in (1, 2):
        callee.write_text(
            f"from caretpy.runtime.jit import jit_inline\n"
            f"@jit_inline\ndef get_value(): return {value}"
        )
        output, _ = start_script("from caretpy.caller import call; print(call())").communicate()
        assert output == f"{value}\n"


def test_corrupt_cache_entries_are_recompiled(start_script, tmp_path):
    start_script(DRAW_SCRIPT).communicate()
    emptied, *others = sorted(tmp_path.rglob("*.nbc"))
    emptied.write_bytes(b"")
    for path in others:
        path.write_bytes(path.read_bytes().replace(b"\x89", b"\x88"))
    assert start_script(DRAW_SCRIPT).communicate() == (EXPECTED_OUTPUT, NOTICE)
    assert start_script(DRAW_SCRIPT).communicate() == (EXPECTED_OUTPUT, "")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_failed_cache_write_does_not_raise(start_script, tmp_path):
    quota = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    assert start_script(quota + DRAW_SCRIPT).communicate() == (EXPECTED_OUTPUT, NOTICE)
    assert [*tmp_path.rglob("*.nbc"), *tmp_path.rglob("*.partial")] == []


def test_user_code_without_a_module_compiles_without_the_notice(start_script):
    script = "import caretpy.runtime.jit, numba; print(numba.njit(eval('lambda: 1', {}))())"
    assert start_script(script).communicate() == ("1\n", "")
