"""A digest of a function that changes when an edit could change what it returns.

It covers the function's code, the user's functions and classes that it reaches, the arguments that
it was built with and the statements that define the constants it reads. It leaves out state that
the function writes to, installed libraries and the environment, so that a counter, a cache or a
new key does not throw paid outputs away.
"""

import ast
import inspect
import re
import sys
import sysconfig
from collections.abc import Iterable
from enum import Enum
from functools import partial
from itertools import zip_longest
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import msgspec

from bakeoff.evals.source_code import definitions, names_read, written_by
from bakeoff.records.encoding import digest

_CONSTANTS = (str, bytes, int, float, complex, type(None), re.Pattern, PurePath, Enum, range)
_LIBRARIES = (sysconfig.get_path("stdlib"), "<frozen")
_DEEPEST = 40


def fingerprint(*things: Any) -> str:
    return digest(_Walk().value(things, 0))


def _is_users(thing: Any) -> bool:
    module = thing if isinstance(thing, ModuleType) else sys.modules.get(thing.__module__)
    name = getattr(module, "__name__", "").partition(".")[0]
    file = getattr(module, "__file__", None) or ""
    is_installed = file.startswith(_LIBRARIES) or "-packages" in file
    return not (is_installed or name == "bakeoff" or name in sys.builtin_module_names)


class _Walk:
    def __init__(self) -> None:
        self._seen: set[object] = set()
        self._met: dict[int, Any] = {}  # holding each object keeps its id from being reused

    def _is_new(self, key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def value(self, value: Any, depth: int, data: bool = True) -> Any:
        """Without `data`, only the code that is found inside the value counts."""
        depth += 1
        if isinstance(value, _CONSTANTS):
            return (
                (value.pattern if isinstance(value, re.Pattern) else repr(value)) if data else None
            )
        if depth > _DEEPEST:
            return None
        if isinstance(value, dict | list | tuple | set | frozenset):
            items = list(value.items() if isinstance(value, dict) else value)
            parts = [part for item in items if (part := self.value(item, depth, data))]
            return sorted(parts, key=str) if isinstance(value, set | frozenset) else parts
        if isinstance(value, partial):
            return self._partial(value, depth)
        if isinstance(value, MethodType):
            return self.value((value.__func__, value.__self__), depth, data)
        if isinstance(value, CodeType):
            return [value.co_code.hex(), value.co_names, self.value(value.co_consts, depth)]
        if isinstance(value, msgspec.Struct):
            return self.value((type(value), msgspec.structs.astuple(value)), depth, data)
        if isinstance(value, ModuleType):
            return value.__name__
        if id(value) in self._met:
            return None
        self._met[id(value)] = value
        if isinstance(value, FunctionType) and (depth <= 3 or _is_users(value)):
            return self._function(value, depth)
        if isinstance(value, type) and _is_users(value):
            members = {
                name: member.fget if isinstance(member, property) else member
                for name, member in vars(value).items()
                if isinstance(member, FunctionType) or not name.startswith(("__", "_abc"))
            }
            return self.value((value.__bases__, members), depth)
        if _is_users(type(value)):
            return self._instance(value, depth, data)
        wrapped = getattr(value, "__dict__", {}).get("__wrapped__") or (
            value.__func__ if isinstance(value, staticmethod | classmethod) else None
        )
        if wrapped:
            return self.value(wrapped, depth)
        is_named = isinstance(value, type | FunctionType | type(len) | type(str.upper))
        return (value if is_named else type(value)).__qualname__ if data else None

    def _partial(self, value: partial[Any], depth: int) -> Any:
        function = value.func
        is_plain = isinstance(function, FunctionType)
        names = function.__code__.co_varnames if is_plain else ()
        given = [*zip_longest(names[: len(value.args)], value.args), *value.keywords.items()]
        state = written_by(function) if isinstance(function, FunctionType) else set()
        return [self.value(function, depth - 1), self._arguments(given, state, depth)]

    def _arguments(self, given: Iterable[tuple[Any, Any]], state: set[str], depth: int) -> Any:
        return [
            [name, self.value(value, depth, name not in state or isinstance(value, _CONSTANTS))]
            for name, value in given
        ]

    def _instance(self, value: Any, depth: int, data: bool) -> Any:
        state = {
            name
            for kind in type(value).__mro__
            for method in vars(kind).values()
            if isinstance(method, FunctionType) and "init__" not in method.__name__
            for name in written_by(method)
        }
        names = getattr(value, "__dict__", None) or getattr(value, "__slots__", ())
        settings = {n: getattr(value, n, None) for n in names if f"self.{n}" not in state}
        return [self.value(type(value), depth), self.value(settings, depth, data)]

    def _function(self, function: FunctionType, depth: int) -> Any:
        code, state = function.__code__, written_by(function)
        defaults = function.__defaults__ or ()
        named = zip(
            reversed(code.co_varnames[: code.co_argcount]), reversed(defaults), strict=False
        )
        given = [*named, *(function.__kwdefaults__ or {}).items()]
        parts = [self.value(code, depth), self._arguments(given, state, depth)]
        arguments = _factory_arguments(function)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                value = cell.cell_contents
            except ValueError:  # not assigned yet
                continue
            is_setting = name in arguments or not isinstance(value, dict | list | set)
            parts.append(self.value(value, depth, is_setting and name not in state))
        names = _names_in(code)
        return parts + [self._global(function, name, names, state, depth) for name in names]

    def _global(
        self, function: FunctionType, name: str, names: list[str], state: set[str], depth: int
    ) -> Any:
        scope = function.__globals__
        if name not in scope or not self._is_new((id(scope), name, id(function))):
            return None
        value = scope[name]
        if isinstance(value, ModuleType) and _is_users(value):
            return self._members(value, names, depth)
        statements = definitions(function, name)
        # Prose is a prompt, perhaps read from a file. A key, a path or an address has no spaces.
        is_prose = isinstance(value, str) and " " in value
        by_value = name not in state and (is_prose or not statements)
        return [
            self.value(value, depth, by_value),
            [ast.dump(statement) for statement in statements],
            [
                self._global(function, other, names, state, depth)
                for statement in statements
                for other in names_read(statement)
            ],
        ]

    def _members(self, module: ModuleType, names: list[str], depth: int) -> Any:
        members = [vars(module)[name] for name in names if name in vars(module)]
        return [
            self._members(member, names, depth + 1)
            if isinstance(member, ModuleType) and depth < _DEEPEST and _is_users(member)
            else self.value(member, depth)
            for member in members
            if member is not module
        ]


def _names_in(code: CodeType) -> list[str]:
    inner = [name for c in code.co_consts if isinstance(c, CodeType) for name in _names_in(c)]
    return sorted({*code.co_names, *inner})


def _factory_arguments(function: FunctionType) -> tuple[str, ...]:
    """The parameters of the function that made this one."""
    outer, is_nested, _ = function.__code__.co_qualname.partition(".<locals>")
    code = getattr(function.__globals__.get(outer), "__code__", None) if is_nested else None
    if code is None:
        return function.__code__.co_freevars
    starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(
        code.co_flags & inspect.CO_VARKEYWORDS
    )
    return tuple(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred])
