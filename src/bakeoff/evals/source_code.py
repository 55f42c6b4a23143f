"""What source files say: which code is the user's own, and where a name gets its value."""

import ast
import linecache
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LIBRARIES = (sysconfig.get_path("stdlib"), "<frozen", f"{Path(__file__).parents[1]}{os.sep}")
_ASIDES = {"sleep", "print"}
_NEVER_THE_SAME = {"time", "monotonic", "perf_counter", "now", "uuid4", "mkdtemp", "getpid"}


def is_users(thing: FunctionType | ModuleType | type) -> bool:
    """Whether it comes from outside the standard library and installed packages."""
    if isinstance(thing, FunctionType):
        return _is_users_file(thing.__code__.co_filename)
    module = thing if isinstance(thing, ModuleType) else sys.modules.get(thing.__module__)
    if module is None:
        return True
    file = vars(module).get("__file__") or next(iter(vars(module).get("__path__", ())), "")
    return module.__name__ not in sys.builtin_module_names and _is_users_file(file)


def _is_users_file(file: str) -> bool:
    return not (file.startswith(_LIBRARIES) or "-packages" in file)


def definitions(file: str, name: str, inside: CodeType | None = None) -> list[ast.AST]:
    """The statements that make or change `name`: at the top of the file, or in the functions
    around the code `inside`."""
    tree = _tree(file)
    scopes = [tree] if inside is None else _around(tree, inside)
    statements = [statement for scope in scopes for statement in _statements(scope)]
    return [statement for statement in statements if name in _subjects(statement)]


def names_in(trees: Iterable[ast.AST]) -> list[str]:
    return sorted({n.id for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Name)})


def differs_every_time(statements: Iterable[ast.AST]) -> bool:
    """Whether they read a clock or make up a unique name."""
    return any(_called(node) in _NEVER_THE_SAME for each in statements for node in ast.walk(each))


def switches(code: CodeType) -> set[str]:
    """The names that a function reads only to raise, wait or print: no output comes from them."""
    for function in _around(_tree(code.co_filename), code, itself=True):
        used, todo = set(), list[ast.AST](function.body)
        for node in todo:
            if not _is_aside(node):
                todo += ast.iter_child_nodes(node)
                used.add(getattr(node, "id", None))
        return set(names_in(function.body)) - used
    return set()


def module_source(name: str, package: str = "") -> list[str]:
    """The code of the user's module or package, and of those it imports, without running any.
    A name that cannot be found is taken to be relative to `package`."""
    top = name.partition(".")[0]
    names, dumps = [top if _spec(top) else package.partition(".")[0]], []
    for top in names:
        spec = _spec(top)
        folders = list(spec.submodule_search_locations or ()) if spec else []
        for place in filter(_is_users_file, folders or [spec.origin or ""] if spec else []):
            for file in sorted(Path(place).rglob("*.py")) if folders else [place]:
                tree = _tree(str(file))
                dumps.append(ast.dump(tree))
                names += [n for n in dict.fromkeys(_imported(tree)) if n not in names]
    return dumps


def _spec(name: str) -> ModuleSpec | None:
    try:
        return None if name == "__main__" else find_spec(name)
    except ValueError:  # an empty name, or a module that was run as a script
        return None


def _imported(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _tree(file: str) -> ast.Module:
    linecache.checkcache(file)
    return _parsed("".join(linecache.getlines(file)))


@lru_cache(maxsize=64)
def _parsed(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):  # a notebook cell with magics, or a file in mid-edit
        return ast.parse("")


def _around(tree: ast.Module, code: CodeType, itself: bool = False) -> list[Any]:
    """The functions that the code is nested in, or else its own definition."""
    line = code.co_firstlineno
    return [
        node
        for node in _functions(tree)
        if (first := min(n.lineno for n in [node, *node.decorator_list])) <= line <= node.end_lineno
        and itself == (first == line and node.name == code.co_name)
    ]


@lru_cache(maxsize=64)
def _functions(tree: ast.Module) -> list[Any]:
    return [node for node in ast.walk(tree) if isinstance(node, _FUNCTIONS)]


def _statements(scope: ast.AST) -> Iterator[ast.AST]:
    """Those of one scope, taken out of any `if`, `try` or loop that holds them."""
    for node in ast.iter_child_nodes(scope):
        if hasattr(node, "body") and not isinstance(node, (*_FUNCTIONS, ast.ClassDef, ast.expr)):
            yield from _statements(node)
        elif isinstance(node, ast.stmt | ast.withitem):
            yield node


def _subjects(statement: ast.AST) -> Iterator[str]:
    """`a` for `a = ...`, `a[k] += ...`, `a.configure(...)`, `@a.tool` and `from m import a`."""
    if isinstance(statement, ast.ImportFrom):
        yield from (alias.asname or alias.name for alias in statement.names)
    nodes = [getattr(statement, field, None) for field in ("target", "optional_vars")]
    nodes += getattr(statement, "targets", [])
    actions = [statement.value] if isinstance(statement, ast.Expr) else []
    for action in actions + getattr(statement, "decorator_list", []):
        if isinstance(method := getattr(action, "func", action), ast.Attribute):
            nodes.append(method)
    for node in nodes:
        while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
            node = node.value
        nodes += getattr(node, "elts", [])
        if isinstance(node, ast.Name):
            yield node.id


def _is_aside(node: ast.AST) -> bool:
    if isinstance(node, ast.If):
        return all(map(_is_aside, node.body + node.orelse))
    if isinstance(node, ast.Expr | ast.Await):
        return _called(node.value) in _ASIDES or _is_aside(node.value)
    return isinstance(node, ast.Raise)


def _called(node: ast.AST) -> str | None:
    function = getattr(node, "func", None)
    return getattr(function, "attr", None) or getattr(function, "id", None)
