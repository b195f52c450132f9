"""The `r` fixture: real R's answer, live through rpy2 or else as it was recorded."""

import gzip
import json
import re
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from caretpy import set_seed
from caretpy.methods.registry import find_model
from caretpy.parity.bridge import RUnavailableError, get_caret_version, require_packages, run_r
from caretpy.parity.suite import list_r_backed_methods
from caretpy.rcompat.objects import RObject, to_python
from tests.support.recording_keys import compute_key, is_current

RECORDED = Path(__file__).parents[2] / "r_reference" / "recorded"
PINNED_CARET = "7.0-1"  # of `make test`, and so of each recording without a `caret` marker

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="save live R's answers")
    parser.addoption("--require-r", action="store_true", help="fail if R cannot be started")
    parser.addoption("--without-r", action="store_true", help="use the recorded answers only")


def pytest_configure(config):
    config.addinivalue_line("markers", "live: needs R itself, so it is skipped without R")
    config.addinivalue_line(
        "markers", "caret(version): only this caret gives the answers; otherwise they are replayed"
    )
    config.addinivalue_line(
        "markers",
        "r_packages(*names): only an R with these gives the answers; otherwise they are replayed",
    )
    required = any(map(config.getoption, ("require_r", "record", "parity_report")))
    if required and (problem := get_r_error()):
        raise pytest.UsageError(problem)


@cache
def get_r_error():
    try:
        require_packages("caret")
    except RUnavailableError as error:
        return str(error)
    return None


@cache
def has_r_packages(*packages):
    try:
        require_packages(*packages)
    except RUnavailableError:
        return False
    return True


def has_marked_packages(node):
    return all(has_r_packages(*marker.args) for marker in node.iter_markers("r_packages"))


def list_runnable_methods(caret_version):
    """Return the built-in methods that the installed R can repeat."""
    methods = list_r_backed_methods(caret_version)
    return [method for method in methods if has_r_packages(find_model(method).library)]


def is_live(config):
    return not config.getoption("without_r") and get_r_error() is None


@cache
def get_live_caret_version():
    return get_caret_version()


def get_recorded_caret_version(node):
    marker = node.get_closest_marker("caret")
    return marker.args[0] if marker else PINNED_CARET


def get_answer_caret_version(node):
    """Return the caret version behind the answers of R in the test `node`, live or replayed."""
    is_answered_live = node.get_closest_marker("live") or can_run_live(node)
    return get_live_caret_version() if is_answered_live else get_recorded_caret_version(node)


def can_run_live(node):
    """Whether R is present, with the caret version and packages that the test's markers name."""
    if not (is_live(node.config) and has_marked_packages(node)):
        return False
    marker = node.get_closest_marker("caret")
    return marker is None or marker.args[0] == get_live_caret_version()


def pytest_runtest_setup(item):
    if item.get_closest_marker("live") and not is_live(item.config):
        pytest.skip("needs live R")
    if item.get_closest_marker("live") and not has_marked_packages(item):
        pytest.skip("needs the R packages of `make test-r44`")


def pytest_terminal_summary(terminalreporter, config):
    if not is_live(config):
        terminalreporter.write_line(
            "Without R: parity was checked against recorded answers, and the live cases were "
            "skipped. `make test` installs R and runs them."
        )


@pytest.fixture(autouse=True)
def _fresh_generator():
    set_seed(0, sample_kind="Rejection")


@pytest.fixture
def r(request, tmp_path_factory):
    """Return ``r(code, **variables)``, which gives the value of R code as Python objects.

    With R it runs the code, and checks that the answer has been recorded (``pytest --record``) for
    those without R. Tests marked `live` keep no record. A test marked ``caret("7.1-0")`` replays
    its record unless R has that version; select a library that has it with ``R_LIBS``.
    So does a test marked ``r_packages("klaR")`` unless R has that package.
    ``r.caret_version`` is the version that answers.
    """
    caret_version = get_answer_caret_version(request.node)
    if request.node.get_closest_marker("live"):

        def ask_live(code, **variables):
            return to_python(run_r(code, **variables))

        ask_live.caret_version = caret_version
        yield ask_live
        return
    live = can_run_live(request.node)
    recording = live and request.config.getoption("record")
    # A test may pass other inputs to another version of caret.
    is_recorded_version = caret_version == get_recorded_caret_version(request.node)
    if recording and not is_recorded_version:
        pytest.skip(f"recorded with caret {PINNED_CARET}, but R has {caret_version}")
    path = get_recording_path(request.node)
    recorded = read_recording(path)
    answers = []

    def ask(code, **variables):
        key = compute_key(code, variables, tmp_path_factory.getbasetemp())
        earlier = recorded[len(answers) :][:1]
        if not recording and not (earlier and is_current(earlier[0], key, is_recorded_version)):
            pytest.fail(f"{path.name} is missing or out of date: run pytest --record")
        answer = run_r(code, **variables) if live else _decode_object(earlier[0]["answer"])
        answers.append(key | {"caret": caret_version, "answer": answer})
        return to_python(answer)

    ask.caret_version = caret_version
    yield ask
    if recording and answers:
        write_recording(path, answers)


def read_recording(path):
    return json.loads(gzip.decompress(path.read_bytes())) if path.exists() else []


def write_recording(path, entries):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(entries, default=_encode_object, separators=(",", ":"))
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


def get_recording_path(node):
    name = re.sub(r"[^\w.=-]+", "_", node.name.removeprefix("test_")).strip("_")
    return RECORDED / node.path.stem.removeprefix("test_") / f"{name}.json.gz"


def _encode_object(value):
    return [value.type, value.values, value.attributes]


def _decode_object(encoded):
    kind, values, attributes = encoded
    values = [_decode_object(item) for item in values] if kind == "list" else values
    return RObject(kind, values, {name: _decode_object(item) for name, item in attributes.items()})
