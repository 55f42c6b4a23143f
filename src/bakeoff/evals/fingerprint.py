"""A digest of a function that changes when an edit could change what it returns.

It covers the function's code, the user's functions and classes that it reaches, and the values that
they read. What they write to is state, and counts only by the statements that create it, so that a
counter or a cache does not throw paid outputs away. Where that cannot be told, the value counts:
paying again is better than ranking stale outputs.
"""

import argparse
import ast
import datetime
import hashlib
import logging
import numbers
import operator
import re
import secrets
import sys
import typing
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from functools import cached_property, partial
from importlib.util import resolve_name
from pathlib import PurePath
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, NamedTuple

import msgspec

from bakeoff.evals import source_code
from bakeoff.evals.bytecode import Step, uses
from bakeoff.evals.source_code import is_users
from bakeoff.evals.state import CONTAINERS, Bound, Place, cells_of, contents, defaults_of, state_of
from bakeoff.records.encoding import digest
from bakeoff.records.secrets import redact

_CONSTANTS: tuple[type, ...] = (str, int, type(None), bytes, numbers.Number, PurePath, Enum, range)
_CONSTANTS += (datetime.date, datetime.timedelta, operator.itemgetter, operator.attrgetter)
_NAMESPACES = (SimpleNamespace, argparse.Namespace)
_STATE = object()


class _Name(NamedTuple):
    """A variable: of a module, or of the functions around the code `inside`."""

    scope: dict[str, Any]
    file: str
    name: str
    inside: CodeType | None = None

    @classmethod
    def of(cls, module: ModuleType, name: str) -> "_Name":
        return cls(vars(module), vars(module).get("__file__") or "", name)

    def imported_by(self, statement: ast.ImportFrom) -> list["_Name"]:
        """The same variable in the user's module that it comes from."""
        path = "." * statement.level + (statement.module or "")
        with suppress(ImportError, KeyError):
            module = sys.modules[resolve_name(path, self.scope.get("__package__"))]
            names = [
                each.name for each in statement.names if self.name == (each.asname or each.name)
            ]
            return [self.of(module, name) for name in names if is_users(module)]
        return []


def fingerprint(*things: Any) -> str:
    try:
        whole = _Walk(things, set())
        state = whole.state()
        return digest((_Walk(things, state) if state else whole).parts)
    except Exception:  # looking at a proxy runs its code; what cannot be read is never the same
        return secrets.token_hex(8)


def reads_state_of(function: Any, other: Any) -> bool:
    """Whether `function` reads something that `other` writes to, and does not write to it too."""
    with suppress(Exception):
        reader = _Walk((function,), set())
        return bool(reader.places & (_Walk((other,), set()).state() - reader.state()))
    return True


class _Walk:
    """`parts` describes each object that is reached, and refers to the others by number."""

    def __init__(self, things: tuple[Any, ...], state: set[Place]) -> None:
        self.places: set[Place] = set()
        self._state = state
        self._found: list[Any] = [things]  # holding each object keeps its id from being reused
        self._numbers: dict[int, int] = {}
        self._defined: set[object] = set()
        self._functions: list[Bound] = []
        self._methods: list[tuple[str, Bound]] = []
        self.parts = [self._described(each) for each in self._found]

    def state(self) -> set[Place]:
        methods = {function for _, (function, _) in self._methods}
        functions = [(f, given) for f, given in self._functions if given or f not in methods]
        return state_of(functions, self._methods)

    def _is_state(self, holder: Any, step: Step | None = None) -> bool:
        self.places.add(place := (id(holder), step))
        return place in self._state

    def _value(self, value: Any) -> Any:
        if isinstance(value, _CONSTANTS):
            return repr(redact(value) if type(value) is str else value)
        if self._is_state(value):
            return None
        if type(value) in (tuple, frozenset):
            return self._described(value)
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self._found)
            self._found.append(value)
        return self._numbers[id(value)]

    def _described(self, value: Any) -> Any:
        kind = type(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, CodeType):
            code = (value.co_code + value.co_exceptiontable).hex()
            return [code, value.co_names, value.co_varnames, self._value(value.co_consts)]
        if isinstance(value, type):
            return self._class(value) if is_users(value) else value.__qualname__
        if isinstance(value, ModuleType):
            return source_code.module_source(value.__name__) if is_users(value) else value.__name__
        if isinstance(value, partial):
            self._bind(value.func, value.args, value.keywords)
            return self._value((value.func, value.args, value.keywords))
        if isinstance(value, MethodType):
            self._bind(value.__func__, (value.__self__,), {})
            return self._value((value.__func__, value.__self__))
        if isinstance(value, BuiltinFunctionType):
            return [value.__qualname__, self._value(value.__self__)]
        if isinstance(value, re.Pattern):
            return self._value((value.pattern, value.flags))
        if arguments := typing.get_args(value):
            return self._value((typing.get_origin(value), arguments))
        return [self._value(kind), self._items(value), self._attributes(value)]

    def _items(self, value: Any) -> Any:
        if isinstance(value, dict | MappingProxyType):
            return [
                [self._value(key), self._value(item)]
                for key, item in list(value.items())
                if not (type(key) is str and self._is_state(value, (key,)))
            ]
        if isinstance(value, CONTAINERS):
            items = [self._value(item) for item in list(value)]
            return sorted(items, key=str) if isinstance(value, set | frozenset) else items
        if hasattr(type(value), "tobytes"):
            return hashlib.sha256(value.tobytes()).hexdigest()
        return None

    def _attributes(self, value: Any) -> Any:
        kind = type(value)
        if kind in CONTAINERS or isinstance(value, logging.Logger):
            return None
        members = {n: member for base in kind.__mro__[::-1] for n, member in vars(base).items()}
        own = dict(vars(value)) if "__dict__" in members else {}
        if is_open := _is_open(value):
            slots = [n for n, member in members.items() if isinstance(member, MemberDescriptorType)]
            own |= {name: getattr(value, name, None) for name in slots if name[:2] != "__"}
            for name, member in members.items():
                self._note_method(name, member, value)
        return [
            [name, self._value(item)]
            for name, item in sorted([*own.items(), ("", _wrapped(value))], key=lambda p: p[0])
            if not isinstance(members.get(name), cached_property)
            and not self._is_state(value, name)
            # The insides of a library's object are its own business: connections, locks, tallies.
            and (is_open or not name or _is_setting(name, item))
        ]

    def _class(self, kind: type) -> Any:
        members = {}
        for name, member in list(vars(kind).items()):
            self._note_method(name, member, kind if isinstance(member, classmethod) else None)
            is_plumbing = name.startswith(("__", "_abc")) and not isinstance(member, FunctionType)
            if not (is_plumbing or self._is_state(kind, name)):
                members[name] = member
        schema = None
        with suppress(Exception):  # a model is asked for by its schema, descriptions and all
            schema = kind.model_json_schema()  # type: ignore[attr-defined]
        annotations = getattr(kind, "__annotations__", None) or None
        return self._value((kind.__name__, kind.__bases__, members, annotations, schema))

    def _note_method(self, name: str, member: Any, instance: Any) -> None:
        function = member
        while inner := _wrapped(function):
            function = inner
        if isinstance(function, FunctionType):
            given = dict.fromkeys(function.__code__.co_varnames[:1], instance)
            self._methods.append((name, (function, given)))

    def _bind(self, function: Any, args: tuple[Any, ...], keywords: Mapping[str, Any]) -> None:
        if isinstance(function, FunctionType):
            given = dict(zip(function.__code__.co_varnames, args, strict=False))
            self._functions.append((function, given | dict(keywords)))

    def _function(self, function: FunctionType) -> Any:
        code, cells = function.__code__, cells_of(function)
        self._functions.append((function, {}))
        parts = [self._value((code, defaults_of(function), _wrapped(function)))]
        if not is_users(function):
            held = [contents(cell) for cell in cells.values() if not self._is_state(cell)]
            return [parts, [self._value(item) for item in held if _is_setting("", item)]]
        parts.append(self._attributes(function))
        switches = source_code.switches(code)
        for name, is_global, steps, effect in uses(code):
            if effect == "import":
                # An import may be relative, or late because it needs `setup`, so it is not run.
                package = function.__globals__.get("__package__") or ""
                parts.append(source_code.module_source(name, package))
            elif effect == "read" and (is_global or name in cells) and not name.startswith("__"):
                source = _Name(function.__globals__, code.co_filename, name)
                if is_global:
                    value = self._global(source)
                else:
                    source = source._replace(inside=code)
                    value = _STATE if self._is_state(cells[name]) else contents(cells[name])
                parts.append(self._read(source, value, steps, name in switches))
        return parts

    def _global(self, source: _Name) -> Any:
        is_state = self._is_state(source.scope, (source.name,))
        return _STATE if is_state else source.scope.get(source.name)

    def _read(
        self, source: _Name, value: Any, steps: tuple[Step, ...] = (), is_switch: bool = False
    ) -> Any:
        """The part of a variable that `steps` lead to, so that its other parts may change."""
        for step in steps:
            if isinstance(value, ModuleType) and isinstance(step, str) and is_users(value):
                source = _Name.of(value, step)
                value = self._global(source)
            elif self._is_state(value) or self._is_state(value, step):
                value = _STATE
            elif isinstance(step, tuple) and type(value) is dict and step[0] in value:
                value = value[step[0]]
            elif isinstance(step, str) and _has_field(value, step):
                value = vars(value)[step]
            else:
                break
        statements = source_code.definitions(source.file, source.name, source.inside)
        if value is _STATE or (not isinstance(value, _CONSTANTS) and self._is_state(value)):
            return self._definition(source)
        if not _is_data(value):
            return [self._value(value), self._definition(source)]
        is_constant = isinstance(value, _CONSTANTS)
        if (is_switch and (statements or not is_constant)) or (
            is_constant and source_code.differs_every_time(statements)
        ):
            return self._definition(source)
        return self._value(value)

    def _definition(self, source: _Name) -> Any:
        """How a variable is made, for when its value says too little or too much."""
        if (key := (id(source.scope), *source[1:])) in self._defined:
            return None
        self._defined.add(key)
        parts: list[Any] = []
        for statement in source_code.definitions(source.file, source.name, source.inside):
            if isinstance(statement, ast.ImportFrom):
                parts += map(self._definition, source.imported_by(statement))
                continue
            parts.append(ast.dump(statement))
            for name in source_code.names_in([statement]):
                other = source._replace(name=name, inside=None)
                if source.inside and source_code.definitions(source.file, name, source.inside):
                    parts.append(self._definition(source._replace(name=name)))
                elif name != source.name and not name.startswith("__"):
                    parts.append(self._read(other, self._global(other)))
        return parts


def _is_open(value: Any) -> bool:
    """Whether all of its attributes are settings."""
    kind = type(value)
    is_record = isinstance(value, (*_NAMESPACES, msgspec.Struct)) or hasattr(kind, "model_fields")
    return is_record or is_users(kind)


def _has_field(value: Any, name: str) -> bool:
    is_cached = isinstance(getattr(type(value), name, None), cached_property)
    return _is_open(value) and not is_cached and name in getattr(value, "__dict__", ())


def _is_setting(name: str, value: Any) -> bool:
    return name[:1] != "_" and (isinstance(value, (*_CONSTANTS, tuple)) or callable(value))


def _is_data(value: Any) -> bool:
    """Whether its value says all that there is to say about it."""
    if isinstance(value, _CONSTANTS):
        return True
    try:
        return isinstance(value, CONTAINERS) and bool(msgspec.json.encode(value))
    except (TypeError, ValueError, RecursionError):
        return False


def _wrapped(value: Any) -> Any:
    """The function inside a decorator or a descriptor."""
    if isinstance(value, property):
        return value.fget
    if isinstance(value, cached_property):
        return value.func
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    return getattr(value, "__dict__", {}).get("__wrapped__") if callable(value) else None
