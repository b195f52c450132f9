"""Groups tests for ``pytest -n auto --dist loadgroup``.

The tests of one file share cached fits, so they run on one worker. The suites that cover every
method cache by method, so they are split by family, whose kernels one worker then compiles.
"""

import pytest

from caretpy.methods.registry import FAMILIES
from tests.support.families import FAMILY_TESTS_DIRECTORY


def get_group_name(item):
    if item.path.parent == FAMILY_TESTS_DIRECTORY and hasattr(item, "callspec"):
        method = item.callspec.params.get("method")
        for family, methods in FAMILIES.items():
            if method in methods:
                return family
    return item.nodeid.partition("::")[0]


@pytest.hookimpl(tryfirst=True)  # xdist reads the markers in the same hook
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(get_group_name(item)))
