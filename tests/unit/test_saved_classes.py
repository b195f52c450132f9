"""Declarations of saved classes agree with the code, and with what released versions wrote."""

import dataclasses
import re
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import pytest

import caretpy
from caretpy.metrics.scoring import Summary
from caretpy.serialization import declarations
from caretpy.serialization.declarations import (
    SavedClass,
    add_fields,
    find_by_tag,
    find_declaration,
    read_index,
)
from caretpy.serialization.format_1 import read_classes
from tests.support.saved import FIXTURES

DECLARATIONS = [find_by_tag(entry.tag, object) for entry in read_index()]
CLASSES = [each for each in DECLARATIONS if isinstance(each, SavedClass)]


@pytest.mark.parametrize("declaration", CLASSES, ids=lambda declaration: declaration.tag)
def test_declaration_lists_the_fields_of_its_dataclass(declaration):
    """To add a field: list it in the package's saved.py, with an `add_fields` migration."""
    expected = [field.name for field in dataclasses.fields(declaration.target) if field.init]
    assert sorted(declaration.attributes.values()) == sorted(expected)
    for layout in declaration.layouts.values():
        assert len(layout.stored_names.split()) == len(layout.dtype.names)


@pytest.mark.parametrize("released", read_classes().values(), ids=lambda released: released.tag)
def test_migrations_turn_the_fields_of_format_1_into_the_declared_ones(released):
    declaration = find_by_tag(released.tag, SavedClass)
    fields = dict.fromkeys(released.fields.split())
    for migrate in declaration.migrations:
        fields = migrate(fields)
    assert fields.keys() == declaration.attributes.keys()


def test_index_finds_every_declaration_by_tag_and_by_name():
    root = Path(caretpy.__file__).parents[1]
    for path in root.glob("caretpy/**/*saved.py"):
        import_module(".".join(path.relative_to(root).with_suffix("").parts))
    indexed = sorted((entry.tag, entry.target_name) for entry in read_index())
    assert indexed == sorted((t, d.target.__name__) for t, d in declarations._BY_TAG.items())


def test_every_public_summary_function_is_declared():
    public = [getattr(caretpy, name) for name in caretpy.__all__ if name.endswith("Summary")]
    summaries = [function for function in public if isinstance(function, Summary)]
    assert len(summaries) >= 5
    assert [find_declaration(each).tag for each in summaries] == [f.__name__ for f in summaries]


def test_fixtures_hold_every_class_of_format_1():
    paths = [*FIXTURES.glob("0.1.2/*.caretpy"), *FIXTURES.glob("checkpoints-2/*/job-*")]
    covered = set()
    for path in paths:
        with zipfile.ZipFile(path) as archive:
            covered |= set(re.findall(r'"class": "(.*?)"', archive.read("manifest.json").decode()))
    missing = {read_classes()[path].tag for path in read_classes().keys() - covered}
    parts_of_method_records = {"parameter", "sort_key", "submodel_grouping", "batch_predictor"}
    assert missing == {f"method.{name}" for name in parts_of_method_records}


def test_loading_imports_only_the_family_in_the_file():
    script = "import sys, caretpy; caretpy.load(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", script, FIXTURES / "0.1.2" / "knn-regression.caretpy"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "knn" in modules
    assert not re.findall(r"caretpy\S*(?:forest|svm|gbm|rpart)", modules)


def test_record_is_migrated_from_each_version_to_renamed_attributes():
    renamed = dataclasses.make_dataclass("Renamed", ["row_count", "weights", "offset"])
    attributes = {"n": "row_count", "weights": "weights", "offset": "offset"}
    migrations = [add_fields(weights=None), add_fields(offset=0)]
    declaration = SavedClass("toy", renamed, attributes, migrations)
    assert declaration.build_record({"n": 3}, 1) == renamed(3, None, 0)
    assert declaration.build_record({"n": 3, "weights": [1]}, 2) == renamed(3, [1], 0)
    assert declaration.get_fields(renamed(3, [1], 2)) == {"n": 3, "weights": [1], "offset": 2}
    with pytest.raises(ValueError, match=r"missing or unknown fields \['offset'\]"):
        declaration.build_record({"n": 3, "weights": [1]}, 3)
    with pytest.raises(ValueError, match="version 4 of the class 'toy'"):
        declaration.build_record({}, 4)
