"""Prints docs/reference.md, from the signatures and docstrings of the public interface."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import bakeoff

_HEAD = """# Python reference

Every public name, as `bakeoff.NAME`. `make reference` writes this page from the source.
"""
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def page() -> str:
    return "\n".join([_HEAD, *_entries(bakeoff, "")])


def _entries(module: ModuleType, prefix: str) -> Iterator[str]:
    for name in sorted(module.__all__, key=str.lower):
        thing = getattr(module, name)
        if isinstance(thing, ModuleType):
            yield from _entries(thing, f"{name}.")
        elif inspect.isfunction(thing) or inspect.isclass(thing):
            node = _node(thing)
            lines = _class(thing, node) if isinstance(node, ast.ClassDef) else _function(node, "")
            yield f"## {prefix}{name}\n\n```py\n" + "\n".join(lines) + "\n```\n"


def _node(thing: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def _class(kind: type, node: ast.ClassDef) -> Iterator[str]:
    own = [each for each in kind.__mro__[::-1] if each.__module__.startswith("bakeoff.")]
    yield f"class {node.name}{f'({kind.__base__.__name__})' * issubclass(kind, Exception)}:"
    yield from _docstring(node, "    ")
    body = [each for base in own for each in _node(base).body]
    for each in body:
        if isinstance(each, ast.AnnAssign) and not (field := ast.unparse(each)).startswith("_"):
            yield f"    {field}"
    for name, method in {each.name: each for each in body if isinstance(each, _Function)}.items():
        if name == "__init__" or not name.startswith("_"):
            yield from _function(method, "    ")


def _function(node: _Function, indent: str) -> Iterator[str]:
    for decorator in map(ast.unparse, node.decorator_list):
        if decorator in ("property", "classmethod"):
            yield f"{indent}@{decorator}"
    kind = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    returns = ast.unparse(node.returns) if node.returns else "None"
    line = f"{kind} {node.name}({ast.unparse(node.args)}) -> {returns}"
    # Broken only after commas, by hiding every other space from the wrapper.
    hidden = line.replace(" ", "\0").replace(",\0", ", ")
    for part in textwrap.wrap(hidden, 96 - len(indent), subsequent_indent=" " * 8):
        yield indent + part.replace("\0", " ")
    yield from _docstring(node, indent + "    ")


def _docstring(node: Any, indent: str) -> Iterator[str]:
    if text := ast.get_docstring(node):
        yield textwrap.indent(f'"""{text}"""', indent)


if __name__ == "__main__":
    print(page(), end="")
