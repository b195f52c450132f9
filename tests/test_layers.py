"""The package's imports follow the table in docs/architecture.md."""

import ast
import re
from pathlib import Path

import pytest

from caretpy.methods.registry import FAMILIES

ROOT = Path(__file__).parents[1]


def read_layers():
    """Return the layer of each subpackage, counted from the top of the table."""
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    cells = re.findall(r"(?m)^\| (`.*?) \|", page.partition("\n## ")[0])
    return {part: row for row, cell in enumerate(cells) for part in re.findall(r"`(\w+)[/.]", cell)}


def read_imports():
    """Return the modules that each module imports, at its top level or inside a function."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "caretpy").rglob("*.py")
    }
    imports = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imports[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                names = [f"{node.module}.{alias.name}" for alias in node.names]
                imports[module] |= {name if name in paths else node.module for name in names}
    return imports


@pytest.fixture(scope="module")
def imports():
    return read_imports()


def get_package(module):
    """Return "tuning" for ``caretpy.tuning.control``, and None for a module outside caretpy."""
    return module.split(".")[1] if module.startswith("caretpy.") else None


def test_table_lists_every_package(imports):
    assert set(read_layers()) == set(map(get_package, imports)) - {None}


def test_imports_point_down_the_table(imports):
    rows = read_layers()
    not_downward = [
        f"{module} imports {name}"
        for module, names in imports.items()
        for name in names
        if (own := get_package(module)) and (other := get_package(name))
        if other != own and rows[other] <= rows[own]
    ]
    assert not_downward == []


def test_only_parity_imports_rpy2(imports):
    users = [module for module in imports if any(n.startswith("rpy2") for n in imports[module])]
    assert set(map(get_package, users)) == {"parity"}


def test_no_two_modules_import_each_other(imports):
    cycles = [
        (module, name)
        for module, names in imports.items()
        for name in names
        if module < name and module in imports.get(name, ())
    ]
    assert cycles == []


def get_family(module):
    match = re.match(r"caretpy\.methods\.(\w+)", module)
    return match[1] if match and match[1] in FAMILIES else None


def test_only_families_import_a_family(imports):
    """An ensemble may build on another family, as bagged trees do on rpart."""
    violations = [
        f"{module} imports {name}"
        for module, names in imports.items()
        for name in names
        if get_family(name) and not get_family(module)
    ]
    assert violations == []


def test_every_family_package_is_registered():
    packages = (ROOT / "caretpy" / "methods").glob("*/__init__.py")
    assert {path.parent.name for path in packages} == set(FAMILIES)
