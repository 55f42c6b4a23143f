"""Telling a function's state (the counters and caches that it writes to) from its settings."""

import inspect
from collections import deque
from collections.abc import Iterable, Iterator
from types import CellType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, TypeAlias

from bakeoff.evals.bytecode import Step, Use, nested, uses
from bakeoff.evals.source_code import is_users

CONTAINERS = (dict, list, set, deque, tuple, frozenset)
# The id of an object, with the attribute or key that is assigned; with None, all of it is state.
Place: TypeAlias = tuple[int, Step | None]
# A function, with those of its arguments that are known before it is called.
Bound: TypeAlias = tuple[FunctionType, dict[str, Any]]


def cells_of(function: FunctionType) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return None


def defaults_of(function: FunctionType) -> dict[str, Any]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    named = zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
    return dict(named) | (function.__kwdefaults__ or {})


def state_of(functions: Iterable[Bound], methods: Iterable[tuple[str, Bound]]) -> set[Place]:
    """What is written to by the functions, and by the methods that they could call. What only a
    constructor or an unused setter assigns is a setting."""
    waiting: dict[str, list[Bound]] = {}
    running = list(functions)
    for name, method in methods:
        is_implicit = name.startswith("__") and not name.endswith(("init__", "new__"))
        (running if is_implicit else waiting.setdefault(name, [])).append(method)
    state: set[Place] = set()
    for function, given in running:
        state.update(_written(function, defaults_of(function) | given))
        for code in nested(function.__code__):
            running += [method for name in code.co_names for method in waiting.pop(name, ())]
    return state


def _written(function: FunctionType, given: dict[str, Any]) -> Iterator[Place]:
    scope, cells = function.__globals__, cells_of(function)
    writes = [use for use in uses(function.__code__) if use.effect in ("assign", "mutate")]
    rebound = [use for use in writes if use.effect == "assign" and not use.steps]
    for use in writes:
        if use in rebound:
            if use.is_global or use.name in cells:
                yield (id(scope), (use.name,)) if use.is_global else (id(cells[use.name]), None)
        elif use.is_global:
            yield from _target(scope.get(use.name), use)
        elif use.name in cells:
            yield from _target(contents(cells[use.name]), use)
        elif Use(use.name, False, effect="assign") not in rebound:  # else it may be a copy
            yield from _target(given.get(use.name), use)


def _target(value: Any, use: Use) -> Iterator[Place]:
    steps = list(use.steps)
    assigned = steps.pop() if use.effect == "assign" else None
    for step in steps:
        if isinstance(value, CONTAINERS) or not isinstance(step, str):
            assigned = None
            break
        found = inspect.getattr_static(value, step, None)
        value = getattr(value, step, None) if isinstance(found, MemberDescriptorType) else found
    if isinstance(value, ModuleType) and isinstance(assigned, str):
        yield id(vars(value)), (assigned,)
    elif assigned and isinstance(assigned, tuple) == isinstance(value, dict):
        yield id(value), assigned
    elif isinstance(value, CONTAINERS) or not (
        value is None or callable(value) or isinstance(value, ModuleType) or is_users(type(value))
    ):
        yield id(value), None
