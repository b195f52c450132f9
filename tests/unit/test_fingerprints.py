"""What the checksum of a checkpoint's settings does and does not depend on."""

import dataclasses
import enum
import importlib
import logging
import re
import subprocess
import sys
from collections import namedtuple
from functools import cache, cached_property, partial, wraps
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from caretpy import Model, getModelInfo, trainControl
from caretpy.serialization import declarations
from caretpy.serialization.fingerprints import compute_fingerprint

KNN = getModelInfo("knn")["knn"]


@pytest.fixture
def import_source(tmp_path, monkeypatch):
    """Return a function that imports source text as a new module, from a new file."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = set()

    def import_source(source, name="user_module"):
        directory = tmp_path / str(len(list(tmp_path.iterdir())))
        directory.mkdir()
        (directory / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(directory)
        sys.modules.pop(name, None)
        names.add(name)
        return importlib.import_module(name)

    yield import_source
    for name in names:
        del sys.modules[name]


def test_layout_comments_and_unused_globals_do_not_count(import_source):
    plain = import_source("A = 1\ndef f(x):\n    return x + A\n").f
    edited = import_source("\nB = 5\nA = 1\n\ndef f(x: int):  # why\n    return (x +\n  A)\n").f
    assert compute_fingerprint(plain) == compute_fingerprint(edited)


@pytest.mark.parametrize(
    "template",
    [
        "def f(x):\n    return x + {}",
        "A = {}\ndef f(x):\n    return [x + A for _ in x]",
        "A = {}\ndef g():\n    return f() + A\ndef f():\n    return lambda: g()",
        "A = {}\ndef f(x, *, a=A):\n    return a",
        "def g(a):\n    return lambda: a\nf = g({})",
        "_, f = lambda: 0, lambda: {}",
        "f = (lambda: lambda x: x + {})()",
        "class C:\n    a = {}\ndef f():\n    return C().a",
        "class B:\n    def m(self):\n        return {}\nclass C(B):\n    pass\nf = C()",
        "import numpy as np\nA = np.full(5000, 0.0)\nA[2500] = {}\nf = lambda: A",
        "def f():\n    return f.a\nf.a = {}",
        "def f(decorate):\n    @decorate({})\n    def g():\n        pass\n    return g",
        "from collections import defaultdict\nA = defaultdict(lambda: {})\nf = lambda: A[0]",
        "class C(dict):\n    def m(self):\n        return {}\nf = C()",
        "class C(list):\n    pass\nf = C()\nf.a = {}",
        "import typing\nclass C(typing.NamedTuple):\n    a: int\n    m = lambda _: {}\nf = C(0)",
        "import enum\nclass C(enum.IntEnum):\n    A = 0\n    def m(_):\n        return {}\nf = C.A",
        "import dataclasses as d\n@d.dataclass(slots=True)\nclass f:\n    a: int = {}",
        "from dataclasses import *\n@dataclass\nclass f:\n"
        "    a: int = field(default_factory=lambda: {})",
    ],
)
def test_source_and_referenced_values_count(template, import_source):
    first, same, other = (
        compute_fingerprint(import_source(template.format(n)).f) for n in (1, 1, 2)
    )
    assert first == same != other


@pytest.mark.parametrize(
    "source",
    [
        "import settings\nf = lambda: settings.A",
        "lazy from settings import A\nf = lambda: A",
        "def f():\n    from settings import A\n    return A",
    ],
)
def test_values_in_the_users_other_modules_count(source, import_source):
    def compute_checksum(settings):
        import_source(settings, "settings")
        return compute_fingerprint(import_source(source).f)

    assert (
        compute_checksum("A = 1") == compute_checksum("A = 1\nB = 2") != compute_checksum("A = 2")
    )


@pytest.mark.parametrize(
    "source",
    [
        "import settings\ng = lambda module: module.A\nf = lambda: g(settings)",
        "import settings\nNAME = 'A'\nf = lambda: getattr(settings, NAME)",
        "import settings\ndef f(module=settings):\n    return vars(module)",
        "def f():\n    import settings as module\n    return vars(module)",
    ],
)
def test_module_used_as_a_value_counts_by_all_attributes(source, import_source):
    def compute_checksum(settings):
        import_source(settings, "settings")
        return compute_fingerprint(import_source(source).f)

    assert compute_checksum("A = 1") == compute_checksum("A = 1") != compute_checksum("A = 2")


@pytest.mark.parametrize("has_init_file", [True, False])
@pytest.mark.parametrize(
    "statement", ["from project import costs", "import project.costs as costs"]
)
def test_submodule_imported_in_a_function_counts(
    statement, has_init_file, import_source, tmp_path_factory, monkeypatch
):
    function = import_source(f"def f():\n    {statement}\n    return costs.A").f

    def compute_checksum(settings):
        package = tmp_path_factory.mktemp("packages") / "project"
        package.mkdir()
        if has_init_file:
            (package / "__init__.py").touch()
        (package / "costs.py").write_text(settings)
        monkeypatch.syspath_prepend(package.parent)
        try:
            return compute_fingerprint(function)
        finally:
            for name in ("project", "project.costs"):
                sys.modules.pop(name, None)

    assert compute_checksum("A = 1") == compute_checksum("A = 1") != compute_checksum("A = 2")


def test_source_that_was_edited_after_import_is_an_error(import_source):
    module = import_source("def f(x):\n    return x * 2\n")
    Path(module.__file__).write_text("def f(x):\n    return x * 30\n")
    with pytest.raises(TypeError, match=r"function f .*user_module\.py has changed"):
        compute_fingerprint(module.f)


def test_function_without_source_is_an_error():
    with pytest.raises(TypeError, match=r"<lambda> \(`value\['fit'\]`\).*source is not available"):
        compute_fingerprint({"fit": eval("lambda x: x")})


def test_function_typed_into_the_interpreter_has_the_checksum_of_its_source(import_source):
    source = "A = 2\ndef f(x):\n    return x + A\n\n"
    script = (
        f"{source}from {compute_fingerprint.__module__} import compute_fingerprint\n"
        "print(compute_fingerprint(f))\n"
    )
    command = [sys.executable, "-i"]
    output = subprocess.run(command, input=script, capture_output=True, text=True, check=True)
    assert output.stdout.strip() == compute_fingerprint(import_source(source).f)


def test_generator_is_an_error_that_names_it():
    numbers = (number for number in range(3))
    with pytest.raises(TypeError, match=r"`numbers in .*<lambda>` is <generator"):
        compute_fingerprint(lambda: next(numbers))


def test_estimator_counts_by_its_methods_generator_and_fitted_state():
    def subclass(predict):
        return type("Mine", (Ridge,), {"predict": predict})()

    assert compute_fingerprint(subclass(lambda _, x: 0)) == compute_fingerprint(
        subclass(lambda _, x: 0)
    )
    assert compute_fingerprint(subclass(lambda _, x: 0)) != compute_fingerprint(
        subclass(lambda _, x: 1)
    )
    for wrap in (staticmethod, classmethod, property, cached_property, cache):
        first, other = subclass(wrap(lambda _: 0)), subclass(wrap(lambda _: 1))
        assert compute_fingerprint(first) != compute_fingerprint(other)
    for generator in (np.random.RandomState, np.random.default_rng):
        first, same, other = (
            compute_fingerprint(Ridge(random_state=generator(n))) for n in (1, 1, 2)
        )
        assert first == same != other
    assert compute_fingerprint(StandardScaler().fit([[1]])) != compute_fingerprint(
        StandardScaler().fit([[2]])
    )


@dataclasses.dataclass(frozen=True, slots=True)
class Settings:
    penalty: float = 0.0


class Mode(enum.Enum):
    FAST = 1
    EXACT = 2


Pair = namedtuple("Pair", "left right")


def decorate(number):
    @wraps(r2_score)
    def score(*arguments):
        return r2_score(*arguments) + number

    return score


@pytest.mark.parametrize(
    "build",
    [
        Settings,
        Mode,
        decorate,
        lambda n: Pair(n, Pair),
        lambda n: {"a", "b", n},
        lambda n: re.compile(str(n)),
        lambda n: logging.getLogger(str(n)),
        lambda n: [np.log, np.exp, np.mean][n],
        lambda n: [None, np.median, np.mean][n],
        lambda n: partial(r2_score, force_finite=n == 1),
        lambda n: make_pipeline(StandardScaler(), Ridge(n)),
        lambda n: numba.njit(lambda x: x + n),
        lambda n: pd.DataFrame({"a": [n], "b": ["text"]}),
        lambda n: dataclasses.replace(KNN, arguments={"distance": n}),
        lambda n: Model(method="mine", fit=KNN.fit, predict=lambda *_: n),
    ],
)
def test_equal_values_and_only_those_have_equal_checksums(build):
    assert (
        compute_fingerprint(build(1))
        == compute_fingerprint(build(1))
        != compute_fingerprint(build(2))
    )


def test_new_option_at_its_default_and_renamed_attribute_do_not_count(monkeypatch):
    def compute_checksum(fields, attributes):
        cls = dataclasses.make_dataclass("Control", fields)
        declaration = declarations.SavedClass("toy", cls, attributes)
        monkeypatch.setitem(declarations._BY_TARGET_ID, id(cls), declaration)
        return compute_fingerprint(cls(5))

    old = compute_checksum([("n", int, 10)], {"n": "n"})
    fields = [("fold_count", int, 10), ("is_adaptive", bool, False)]
    assert compute_checksum(fields, {"n": "fold_count", "adaptive": "is_adaptive"}) == old
    assert compute_fingerprint(trainControl("cv", 5)) != compute_fingerprint(trainControl("cv", 10))


def test_renaming_a_borrowed_function_does_not_count(monkeypatch):
    models = [
        dataclasses.replace(KNN, method="mine"),
        Model(method="mine", fit=KNN.fit, predict=KNN.predict),
    ]
    expected = compute_fingerprint(models)
    for function in (KNN.fit, KNN.predict, KNN.grid, Model.grid):
        monkeypatch.setattr(function, "__qualname__", "renamed")
        monkeypatch.setattr(function, "__name__", "renamed")
    assert compute_fingerprint(models) == expected
