"""What a function reads and writes, from its bytecode: code typed at a prompt has no source."""

import dis
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Literal, NamedTuple, TypeAlias

# An attribute, or a constant key in a tuple of its own.
Step: TypeAlias = str | tuple[str]

_MUTATORS = {"append", "appendleft", "extend", "insert", "add", "update", "setdefault", "put"}
_MUTATORS |= {"pop", "popleft", "popitem", "remove", "discard", "clear"}


class Use(NamedTuple):
    """`config.llm["name"]` is the name `config` with the steps `llm` and `("name",)`."""

    name: str
    is_global: bool
    steps: tuple[Step, ...] = ()
    effect: Literal["read", "assign", "mutate", "import"] = "read"

    def then(self, step: Step) -> "Use":
        return self._replace(steps=(*self.steps, step))


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


@lru_cache(maxsize=1024)
def uses(code: CodeType) -> list[Use]:
    return list(dict.fromkeys(use for each in nested(code) for use in _uses(each)))


def _uses(code: CodeType) -> Iterator[Use]:
    # All the instructions of `a.b[c].d` start where `a` does, whatever runs between them.
    begun: dict[object, Use] = {}
    current: Use | None = None
    key: Step | None = None
    for op in dis.get_instructions(code):
        kind, name = op.opname, op.argval
        if "FAST" in kind and isinstance(name, tuple):  # two instructions in one, from Python 3.13
            name = name[-1]
        start = (op.positions.lineno, op.positions.col_offset) if op.positions else None
        is_attribute = kind in ("LOAD_ATTR", "LOAD_METHOD")
        if kind == "EXTENDED_ARG":
            continue
        if current and not key and kind == "LOAD_CONST" and isinstance(name, str):
            key = (name,)
            continue
        direct, step = current, key or name
        if is_attribute and name in _MUTATORS and (owner := begun.get(start)):
            yield owner._replace(effect="mutate")
        if direct and (kind == "BINARY_SUBSCR" or op.argrepr == "[]" if key else is_attribute):
            current = begun[start] = direct.then(step)
            key = None
            continue
        if direct and kind == ("STORE_SUBSCR" if key else "STORE_ATTR"):
            yield direct.then(step)._replace(effect="assign")
        else:
            if direct:
                yield direct
            if kind == "STORE_ATTR" and start in begun:
                yield begun[start].then(name)._replace(effect="assign")
            elif kind in ("STORE_SUBSCR", "DELETE_SUBSCR") and start in begun:
                yield begun[start]._replace(effect="mutate")
        current = key = None
        if kind.startswith(("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF")) or "LOAD_FAST" in kind:
            current = begun[start] = Use(name, kind in ("LOAD_GLOBAL", "LOAD_NAME"))
        elif kind in ("STORE_GLOBAL", "STORE_DEREF", "STORE_FAST"):
            yield Use(name, kind == "STORE_GLOBAL", effect="assign")
        elif kind == "IMPORT_NAME":
            yield Use(name, True, effect="import")
        elif kind.startswith("CALL"):
            begun.pop(start, None)
