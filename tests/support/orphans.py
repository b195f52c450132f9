"""``pytest --collect-only --prune-recordings`` deletes the recordings that belong to no test.

It goes by the collected tests, not by those that ran, so it keeps the answers that only another
version of caret gives.
"""

import pytest

from tests.support.reference import RECORDED, get_recording_path


def pytest_addoption(parser):
    parser.addoption("--prune-recordings", action="store_true", help="delete unused recordings")


def pytest_configure(config):
    if not config.getoption("prune_recordings"):
        return
    is_filtered = any(map(config.getoption, ("ignore", "ignore_glob", "lf")))
    if is_filtered or config.args_source != pytest.Config.ArgsSource.TESTPATHS:
        raise pytest.UsageError("--prune-recordings needs every test: remove paths and filters.")
    config.pluginmanager.register(RecordingPruner())


class RecordingPruner:
    def __init__(self):
        self.uncollected_modules = []

    def pytest_collectreport(self, report):
        if not report.passed:
            self.uncollected_modules.append(report.nodeid)

    @pytest.hookimpl(tryfirst=True)  # before -k and -m deselect any
    def pytest_collection_modifyitems(self, items):
        if self.uncollected_modules:
            raise pytest.UsageError(
                f"--prune-recordings needs every test, but {self.uncollected_modules} "
                "failed or were skipped in collection."
            )
        used = {get_recording_path(item) for item in items if not item.get_closest_marker("live")}
        for path in set(RECORDED.rglob("*.json.gz")) - used:
            path.unlink()
