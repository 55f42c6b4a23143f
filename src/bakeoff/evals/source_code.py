"""What a module's source says about its names: where each is defined, and which are written to."""

import ast
import linecache
from collections.abc import Iterator
from functools import lru_cache
from types import FunctionType

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_MUTATORS = {"append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear"}


@lru_cache(maxsize=64)
def _parsed(text: str) -> list[ast.stmt]:
    try:
        return ast.parse(text).body
    except SyntaxError:  # a notebook cell with magics, or a file in the middle of an edit
        return []


def _module_of(function: FunctionType) -> list[ast.stmt]:
    filename = function.__code__.co_filename
    linecache.checkcache(filename)
    return _parsed("".join(linecache.getlines(filename)))


def definitions(function: FunctionType, name: str) -> list[ast.stmt]:
    """The top-level statements of the function's module that give `name` its value."""
    return [
        statement
        for statement in _module_of(function)
        if not isinstance(statement, (*_FUNCTIONS, ast.ClassDef)) and name in _written(statement)
    ]


def names_read(statement: ast.stmt) -> list[str]:
    return sorted({node.id for node in ast.walk(statement) if isinstance(node, ast.Name)})


def written_by(function: FunctionType) -> set[str]:
    """Names that the function changes, and `self.name` for attributes: its state, not its setup."""
    line = function.__code__.co_firstlineno
    return {
        name
        for statement in _module_of(function)
        if line <= (statement.end_lineno or 0)
        and line >= min(n.lineno for n in [statement, *getattr(statement, "decorator_list", [])])
        for node in ast.walk(statement)
        if isinstance(node, _FUNCTIONS)
        and line in [n.lineno for n in [node, *getattr(node, "decorator_list", [])]]
        for name in _written(node)
    }


def _written(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(getattr(node, "ctx", None), ast.Store) or (
            isinstance(node, ast.Attribute) and node.attr in _MUTATORS
        ):
            path = []
            while isinstance(node, ast.Attribute | ast.Subscript):
                path.append(getattr(node, "attr", ""))
                node = node.value
            if isinstance(node, ast.Name):
                yield f"self.{path[-1]}" if node.id == "self" and path else node.id
