"""Sending users' code and values to workers, which do not have the eval's files."""

import functools
import io
import marshal
import pickle
from collections.abc import Callable, Iterable
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from bakeoff.evals.cluster.classes import complete, mended
from bakeoff.records.secrets import holds_secret, redact

_CACHED = type(functools.cache(print))


class Codec:
    """A class that travels as code goes once, with the plan. After that it is named by its place
    in `classes`, so that each side keeps its own and nothing is sent twice."""

    def __init__(self, classes: list[type]) -> None:
        self._classes = classes
        self._places = {id(kind): place for place, kind in enumerate(classes)}

    def dumps(self, value: Any, keyless: bool = False) -> bytes:
        """A worker's answers are `keyless`, since the coordinator does not know its keys."""

        def stand_in(each: Any) -> int | str | None:
            if keyless and type(each) is str and holds_secret(each):
                return redact(each)
            return self._places.get(id(each))

        pickler = _Pickler(file := io.BytesIO())
        pickler.persistent_id = stand_in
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


def classes_in(values: Iterable[Any]) -> set[type]:
    pickler = _Pickler(io.BytesIO())
    pickler.dump(list(values))
    return pickler.met


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.met: set[type] = set()
        self.classes: list[type] = []

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is CodeType:  # cloudpickle would drop the file's name, which errors give
            return marshal.loads, (marshal.dumps(value),)
        if kind is _CACHED and _is_sent_as_code(value.__wrapped__.__module__, value.__qualname__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if kind is functools.cached_property:  # which holds a lock
            return kind, (value.func,), {"attrname": value.attrname}
        if kind is ModuleType and _is_sent_as_code(value.__name__):
            names = {name: each for name, each in vars(value).items() if name != "__builtins__"}
            return _Module, (self.globals_ref.setdefault(id(vars(value)), {}),), names
        if not issubclass(kind, type):
            return super().reducer_override(value)
        self.met.add(value)
        if _is_sent_as_code(value.__module__, value.__qualname__):
            complete(value)
        if (reduced := super().reducer_override(value)) is NotImplemented or len(reduced) < 3:
            return reduced
        self.classes.append(value)
        return mended(value, reduced)


class _Module:
    """Its names are its functions' globals. cloudpickle would give them separate copies."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.__dict__ = names


class _Unpickler(pickle.Unpickler):
    classes: list[type]

    def persistent_load(self, stand_in: int | str) -> type | str:
        return stand_in if isinstance(stand_in, str) else self.classes[stand_in]


def _is_sent_as_code(module: str, name: str = "") -> bool:
    sent = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    return module in sent or module.partition(".")[0] in sent or "<locals>" in name


def _cached(function: Callable[..., Any], settings: dict[str, Any]) -> Any:
    """With an empty cache, which makes it the way to give each worker a client of its own."""
    return functools.lru_cache(**settings)(function)
