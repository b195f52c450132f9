"""A user's functions and classes: their source, and the values that they reference."""

import ast
import dis
import inspect
import site
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partialmethod
from importlib.util import find_spec, resolve_name
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any

_OPERAND_INSTRUCTIONS = {
    *("LOAD_CONST", "LOAD_SMALL_INT", "LOAD_GLOBAL", "LOAD_ATTR", "BINARY_OP", "COMPARE_OP"),
}
_IGNORED_SYNTAX = {"annotation", "returns", "type_comment", "ctx", "kind"}


class SourceError(Exception):
    """A function's source is not available. The message says why, and what to do."""


def is_library_path(path: str | None) -> bool:
    """Whether the file `path` belongs to Python or an installed package. None means built in."""
    directories = sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()
    return path is None or path.startswith((*directories, "<frozen "))


def is_own_function(function: FunctionType) -> bool:
    """``functools.wraps`` gives a user's function caretpy's module name, but not its globals."""
    return str(function.__globals__.get("__name__")).startswith("caretpy.")


def is_library_function(function: FunctionType) -> bool:
    return is_own_function(function) or is_library_path(function.__code__.co_filename)


def is_library_module(name: str | None) -> bool:
    if name == "__main__" or (module := sys.modules.get(str(name))) is None:
        return False
    package = str(name).partition(".")[0]
    paths = [vars(module).get("__file__"), *vars(module).get("__path__", ())]
    is_built_in = not any(paths) and (
        package in sys.stdlib_module_names or (package != name and is_library_module(package))
    )
    return package == "caretpy" or is_built_in or any(map(is_library_path, filter(None, paths)))


def unwrap_member(member: Any) -> Any:
    """Return the function behind a property or another decorated member of a class."""
    if isinstance(member, property):
        return member.fget
    if isinstance(member, cached_property | partialmethod):
        return member.func
    return member if isinstance(member, FunctionType) else getattr(member, "__wrapped__", member)


def is_user_method(member: Any) -> bool:
    """Whether a member of a class is a function that neither a library nor Python supplied."""
    if not isinstance(function := unwrap_member(member), FunctionType):
        return False
    return any(
        isinstance(each, FunctionType) and not is_library_function(each) and not _is_template(each)
        for each in (function, inspect.unwrap(function))
    )


def _is_template(function: FunctionType) -> bool:
    """Whether ``dataclass`` or ``namedtuple`` generated this method."""
    is_named_tuple = str(function.__globals__.get("__name__")).startswith("namedtuple_")
    return is_named_tuple or function.__code__.co_qualname.startswith("__create_fn__")


def read_syntax(function: FunctionType) -> Any:
    """Return the syntax tree of `function` as lists, without layout, comments or annotations."""
    definition = _find_definition(function)
    return _dump_syntax([definition.args, definition.body])


def _find_definition(function: FunctionType) -> ast.FunctionDef | ast.Lambda:
    code = function.__code__
    try:
        nodes, compiled = _parse_source("".join(inspect.findsource(function)[0]))
    except (OSError, SyntaxError) as error:
        raise SourceError(
            "its source is not available. Define it in a file, a notebook cell or the interactive "
            "interpreter, not with exec or on standard input"
        ) from error
    candidates = [node for node in nodes if _is_source_of(node, code)]
    # Test runners and debuggers add instructions, so the running code may have more operands.
    operands = _list_operands(code)
    if not candidates or not any(
        (each.co_name, each.co_firstlineno) == (code.co_name, code.co_firstlineno)
        and _list_operands(each) <= operands
        for each in compiled
    ):
        raise SourceError(
            f"{code.co_filename} has changed since it was run. Run or import that file again"
        )
    return candidates[-1]  # the innermost


@lru_cache(maxsize=8)
def _parse_source(source: str) -> tuple[list[ast.FunctionDef | ast.Lambda], list[CodeType]]:
    """Return the function definitions in `source`, outermost first, and its code objects."""
    with warnings.catch_warnings(action="ignore"):  # they were shown when the source was run
        tree = ast.parse(source)
        module = compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    return nodes, list(_walk_code(module))


def _is_source_of(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
        return (node.name, first_line) == (code.co_name, code.co_firstlineno)
    body = node.body  # only the columns tell apart two lambdas on one line
    return ("<lambda>", node.lineno) == (code.co_name, code.co_firstlineno) and all(
        (body.lineno, body.col_offset) <= (line, column)
        and (end_line, end_column) <= (body.end_lineno, body.end_col_offset)
        for line, end_line, column, end_column in code.co_positions()
        if end_column
    )


def _dump_syntax(node: Any) -> Any:
    """Empty fields are left out, as each version of Python adds some."""
    if isinstance(node, list):
        return [_dump_syntax(item) for item in node]
    if isinstance(node, ast.Constant):
        return ["Constant", ascii(node.value)]
    if isinstance(node, ast.AST):
        fields = {name: value for name, value in ast.iter_fields(node) if value}
        names = sorted(fields.keys() - _IGNORED_SYNTAX)
        return [type(node).__name__, *([name, _dump_syntax(fields[name])] for name in names)]
    return node


def _walk_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType) and constant.co_name != "__annotate__":
            yield from _walk_code(constant)


def _list_instructions(code: CodeType) -> list[dis.Instruction]:
    return [instruction for each in _walk_code(code) for instruction in dis.get_instructions(each)]


def _list_operands(code: CodeType) -> set[tuple[str, Any]]:
    return {
        (instruction.opname, instruction.argval)
        for instruction in _list_instructions(code)
        if instruction.opname in _OPERAND_INSTRUCTIONS
        and isinstance(instruction.argval, int | float | str)
        and instruction.argval == instruction.argval  # a folded NaN would match nothing
    }


def find_references(function: FunctionType) -> dict[str, Any]:
    """Return, by name, the defaults, closure variables, globals and imports that `function` uses.

    A user's module is replaced by those of its attributes that the function names, or by all of
    them if the function uses the module itself as a value, as in ``score(data, settings)``.
    """
    code, namespace = function.__code__, function.__globals__
    references = {
        f"default {name}": value
        for name, value in [
            *enumerate(function.__defaults__ or ()),
            *(function.__kwdefaults__ or {}).items(),
        ]
    }
    references |= {f"attribute {name}": value for name, value in vars(function).items()}
    references |= get_closure(function)
    for instruction in _list_instructions(code):
        name = instruction.argval
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in namespace:
            references[name] = namespace[name]
    definition = _find_definition(function)
    references |= _import_users_modules(definition, namespace.get("__package__"))
    names = {
        name
        for each in _walk_code(code)
        for name in (*each.co_names, *each.co_consts)
        if isinstance(name, str) and not name.startswith("__")
    }
    expanded = _expand_modules(references, names, _find_value_names(definition), ())
    return dict(sorted(expanded, key=lambda pair: pair[0]))


def get_closure(function: FunctionType) -> dict[str, Any]:
    """Return the variables of enclosing functions that are bound."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    closure = {}
    for name, cell in cells:
        with suppress(ValueError):  # the cell is empty
            closure[name] = cell.cell_contents
    return closure


def _import_users_modules(definition: ast.AST, parent: str | None) -> dict[str, ModuleType]:
    """Import what the statements in `definition` would, other than libraries.

    `parent` is the package against which relative imports are resolved.
    """
    modules = {}
    for node in ast.walk(definition):
        if isinstance(node, ast.Import):
            names, members = [alias.name for alias in node.names], []
        elif isinstance(node, ast.ImportFrom):
            names = [resolve_name("." * node.level + (node.module or ""), parent)]
            members = [alias.name for alias in node.names]
        else:
            continue
        for name in names:
            if _is_users_package(name.partition(".")[0]):
                with suppress(ImportError):  # the function raises or handles it when it runs
                    __import__(name, fromlist=members)  # a member may be a submodule
                    modules[f"import {name}"] = sys.modules[name]
    return modules


def _is_users_package(package: str) -> bool:
    if package in ("caretpy", "__main__") or (spec := find_spec(package)) is None:
        return False
    # A namespace package has directories but no file.
    paths = [spec.origin] if spec.has_location else spec.submodule_search_locations or []
    return not all(map(is_library_path, paths))


def _find_value_names(definition: ast.AST) -> set[str]:
    """Return the variables and attributes that are used other than to access an attribute."""
    nodes = list(ast.walk(definition))
    owners = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    names = {
        node.id if isinstance(node, ast.Name) else node.attr
        for node in nodes
        if isinstance(node, ast.Name | ast.Attribute) and node not in owners
    }
    aliases = [node for node in nodes if isinstance(node, ast.alias) and node.asname in names]
    return names | {alias.name.rpartition(".")[2] for alias in aliases}


def _expand_modules(
    references: dict[str, Any],
    names: set[str],
    value_names: set[str],
    parents: tuple[ModuleType, ...],
) -> Iterator[tuple[str, Any]]:
    for name, reference in references.items():
        value = reference.resolve() if isinstance(reference, LazyImportType) else reference
        if not isinstance(value, ModuleType) or is_library_module(value.__name__):
            yield name, value
        elif value not in parents:
            variable = name.removeprefix("import ").rpartition(".")[2]
            is_value = variable in value_names or variable.startswith(("default ", "attribute "))
            attributes = {
                f"{name}.{key}": attribute
                for key, attribute in vars(value).items()
                if key in names or (is_value and not key.startswith("__"))
            }
            yield from _expand_modules(attributes, names, value_names, (*parents, value))
