"""Checking settings against their types, with errors that name the setting."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

import msgspec

from bakeoff.records.errors import InputError, placed, unknown

S = TypeVar("S", bound=msgspec.Struct)

_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text",
    "bool": "true or false",
    "array": "a list",
    "object": "a mapping",
}


def validated(data: Mapping[str, Any], kind: type[S], where: str = "", noun: str = "option") -> S:
    """The mapping as a struct. Numbers and booleans may be given as text."""
    for name in data:
        if name not in kind.__struct_encode_fields__:
            raise unknown(noun, name, kind.__struct_encode_fields__, where)
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:
        if any(hasattr(value, "tolist") for value in data.values()):  # NumPy's numbers
            data = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in data.items()}
            return validated(data, kind, where, noun)
        problem, _, path = str(error).partition(" - at `$.")
        name = path.removesuffix("`")
        if wanted := re.match(r"Expected `(\w+)[^`]*`(.*?)(, got .*)?$", problem):
            given = f", not {data[name]!r:.60}" if name in data else ""
            problem = f"must be {_WORDS.get(wanted[1], wanted[1])}{wanted[2]}{given}"
        elif problem.startswith("Invalid enum value") and name in data:
            hint = get_type_hints(kind)[name]
            choices = [
                c
                for part in (hint, *get_args(hint))
                if get_origin(part) is Literal
                for c in get_args(part)
            ]
            problem = f"must be one of {', '.join(map(str, choices))}, not {data[name]!r:.60}"
        raise InputError(placed(where, f"{name} {problem}.").strip()) from None


def listed(wanted: str | Iterable[Any], known: Iterable[str] = ()) -> list[Any]:
    """Names given one by one or separated by commas. A known name may itself hold a comma."""
    whole = set(known)
    return [
        part.strip() if isinstance(part, str) and part not in whole else part
        for item in ([wanted] if isinstance(wanted, str) else wanted)
        for part in (item.split(",") if isinstance(item, str) and item not in whole else [item])
    ]


def selected(kind: str, wanted: str | Iterable[Any] | None, known: Iterable[str]) -> list[str]:
    """The known names that were asked for, in their own order; all of them if none were."""
    names = dict.fromkeys(known)
    if wanted is None:
        return list(names)
    chosen = dict.fromkeys(map(str, listed(wanted, names)))
    for name in chosen:
        if name not in names:
            raise unknown(kind, name, names)
    return [name for name in names if name in chosen]


def checked_pair(a: str, b: str, known: Collection[str], board: str) -> None:
    for name in (a, b):
        if name not in known:
            raise unknown("variant", name, known, board)
    if a == b:
        raise InputError(f"Name two different variants, not {a!r} twice.")
