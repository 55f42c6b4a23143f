"""The eval's own modules: which of them are sent as code, and what the others must be told."""

import marshal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os.path import realpath
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

import cloudpickle

from bakeoff.evals.outputs import SCRIPT

Globals: TypeAlias = dict[str, dict[str, Any]]


@contextmanager
def travelling(folder: Path | None) -> Iterator[None]:
    """Meanwhile, evals' files and the modules that they import from `folder` are sent as code.

    So is a module that is still being imported: importing it again would start this run again.
    """
    beside = _beside(folder)
    modules = [
        module
        for name, module in _loaded()
        if name.startswith(SCRIPT)
        or name in beside
        or getattr(module.__spec__, "_initializing", False)
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            if module.__name__ in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.unregister_pickle_by_value(module)


def globals_beside(folder: Path | None) -> Globals:
    return {name: dict(vars(module)) for name, module in _beside(folder).items()}


def settings_in(now: Globals, before_setup: Globals) -> Globals:
    """What a fresh import might lack: plain data, and whatever `setup` assigned."""
    return {
        module: {
            name: value
            for name, value in values.items()
            if not name.startswith("__")
            and (before_setup.get(module, values).get(name) is not value or _is_plain(value))
        }
        for module, values in now.items()
    }


def adopt(settings: Globals) -> None:
    for name, module in _loaded():
        own = vars(module)
        for key, value in settings.get(name, {}).items():
            # What is equal stays, since other objects may share it.
            if not (key in own and _is_plain(value) and _is_plain(own[key]) and own[key] == value):
                own[key] = value


def _loaded() -> list[tuple[str, ModuleType]]:
    modules = list(sys.modules.items())
    return [(name, m) for name, m in modules if type(m) is ModuleType and m.__name__ == name]


def _beside(folder: Path | None) -> dict[str, ModuleType]:
    if folder is None:
        return {}
    tops = {path.name.removesuffix(".py") for path in folder.glob("*")} - {"bakeoff"}
    return {
        name: module
        for name, module in _loaded()
        if name.partition(".")[0] in tops and _is_at(module, folder.joinpath(*name.split(".")))
    }


def _is_at(module: ModuleType, place: Path) -> bool:
    found = vars(module).get("__path__") or [vars(module).get("__file__") or ""]
    return any(realpath(each) in (realpath(place), realpath(f"{place}.py")) for each in found)


def _is_plain(value: Any) -> bool:
    with suppress(ValueError):  # marshal writes an array as bytes, which comparing gives away
        return type(copy := marshal.loads(marshal.dumps(value))) is type(value) and copy == value
    return False
