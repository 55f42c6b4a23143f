"""Sending users' code and values to workers, which do not have the eval's files."""

import functools
import io
import marshal
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from bakeoff.evals.outputs import SCRIPT

_CACHED = type(functools.cache(print))


class Codec:
    """A class that travels as code goes once, with the plan. After that it is named by its place
    in `classes`, so that each side keeps its own and nothing is sent twice."""

    def __init__(self, classes: list[type]) -> None:
        self._classes = classes
        self._places = {id(kind): place for place, kind in enumerate(classes)}

    def dumps(self, value: Any) -> bytes:
        pickler = _Pickler(file := io.BytesIO())
        if self._places:
            pickler.persistent_id = lambda each: self._places.get(id(each))
        pickler.dump(value)
        return file.getvalue()

    def loads(self, data: bytes) -> Any:
        unpickler = _Unpickler(io.BytesIO(data))
        unpickler.classes = self._classes
        return unpickler.load()


def pack(plan: Any) -> tuple[bytes, Codec]:
    pickler = _Pickler(file := io.BytesIO())
    pickler.dump(plan)
    pickler.dump(pickler.classes)
    return file.getvalue(), Codec(pickler.classes)


def unpack(data: bytes) -> tuple[Any, Codec]:
    unpickler = pickle.Unpickler(io.BytesIO(data))
    return unpickler.load(), Codec(unpickler.load())


@contextmanager
def travelling(folder: Path | None) -> Iterator[None]:
    """Meanwhile, evals' files and the modules that they import from `folder` are sent as code."""
    modules = [each for each in list(sys.modules.values()) if _travels(each, folder)]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            if module.__name__ in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.unregister_pickle_by_value(module)


def _travels(module: Any, folder: Path | None) -> bool:
    if type(module) is not ModuleType or sys.modules.get(name := module.__name__) is not module:
        return False
    if name.startswith(SCRIPT):
        return True
    file = Path(vars(module).get("__file__") or "")
    is_beside = folder and file in (folder / f"{name}.py", folder / name / "__init__.py")
    return bool(is_beside) and name != "bakeoff"


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.classes: list[type] = []

    def reducer_override(self, value: Any) -> Any:
        if type(value) is CodeType:  # cloudpickle would drop the file's name, which errors give
            return marshal.loads, (marshal.dumps(value),)
        if type(value) is _CACHED and _is_sent_as_code(value.__wrapped__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented:
            self.classes.append(value)
        return reduced


class _Unpickler(pickle.Unpickler):
    classes: list[type]

    def persistent_load(self, place: int) -> type:
        return self.classes[place]


def _is_sent_as_code(function: Any) -> bool:
    name = function.__module__
    sent = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    return name.partition(".")[0] in sent or "<locals>" in function.__qualname__


def _cached(function: Callable[..., Any], settings: dict[str, Any]) -> Any:
    """With an empty cache, which makes it the way to give each worker a client of its own."""
    return functools.lru_cache(**settings)(function)
